from pathlib import Path
from typing import Annotated

from typer import Option

import carla_ast
from carla_ast.cli._options import Sut, SutArgs, parse_settings


def command(
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write tuning.json to.")],
    sut: Sut,
    scenario: Annotated[str, Option(metavar="NAME|FILE", help="What to play.")] = "crosswalk",
    method: Annotated[str, Option(metavar="NAME", help="The method to tune.")] = "ppo",
    trials: Annotated[int, Option(help="Settings to try, the defaults first.")] = 20,
    seeds: Annotated[int, Option(help="Runs for each trial.")] = 2,
    steps: Annotated[int, Option(help="The most calls to the planner in each run.")] = 30_000,
    seed: Annotated[int, Option(help="The first seed.")] = 0,
    ranges: Annotated[
        list[str] | None, Option("--range", metavar="KEY=[LOW,HIGH]", help="Tune this in place of the usual ones.")
    ] = None,
    sut_args: SutArgs = None,
    method_args: Annotated[
        list[str] | None, Option("--method-arg", metavar="KEY=VALUE", help="A setting to hold fixed.")
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Go on with the tuning in --out, given the same options.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the result in --out.")] = False,
) -> None:
    """Find the settings with which a method finds the most kinds of failure."""
    carla_ast.tune(
        scenario,
        sut,
        out=out,
        method=method,
        trials=trials,
        seeds=seeds,
        steps=steps,
        seed=seed,
        ranges=parse_settings("--range", ranges),
        sut_args=parse_settings("--sut-arg", sut_args),
        method_args=parse_settings("--method-arg", method_args),
        resume=resume,
        overwrite=overwrite,
    )
