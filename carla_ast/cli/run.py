from pathlib import Path
from typing import Annotated

from typer import Option

import carla_ast
from carla_ast.cli._options import SUT_HELP, SutArgs, Trust, parse_settings
from carla_ast.errors import InputError


def command(
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write the run to.")],
    sut: Annotated[str | None, Option(metavar="SPEC", help=SUT_HELP)] = None,
    scenario: Annotated[str | None, Option(metavar="NAME|FILE", show_default="crosswalk", help="What to play.")] = None,
    method: Annotated[str | None, Option(metavar="NAME", show_default="guided", help="How to search.")] = None,
    steps: Annotated[int | None, Option(show_default="30000", help="The most calls to the planner, in all.")] = None,
    minutes: Annotated[float | None, Option(help="The most time, in all.")] = None,
    seed: Annotated[int | None, Option(show_default="0", help="The same seed gives the same failures.")] = None,
    workers: Annotated[
        int | None, Option(show_default="1", help="Copies of the planner that run at once; 0 runs it in this process.")
    ] = None,
    ray: Annotated[str | None, Option(metavar="ADDRESS", help="Run the workers on this Ray cluster.")] = None,
    limits: Annotated[str | None, Option(metavar="walking|running|child", help="What pedestrians can do.")] = None,
    policy: Annotated[Path | None, Option(help="A saved policy, or its run, to start from.")] = None,
    sut_args: SutArgs = None,
    method_args: Annotated[
        list[str] | None, Option("--method-arg", metavar="KEY=VALUE", help="A setting for the method.")
    ] = None,
    simulator: Annotated[str | None, Option(metavar="twin|carla", show_default="twin", help="Where to play.")] = None,
    simulator_args: Annotated[
        list[str] | None, Option("--simulator-arg", metavar="KEY=VALUE", help="A setting for the simulator.")
    ] = None,
    servers: Annotated[
        list[str] | None, Option("--server", metavar="HOST:PORT", help="A CARLA server; repeat it to use several.")
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Go on with the run in --out.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the run in --out.")] = False,
    trust: Trust = False,
) -> None:
    """Search a planner for collisions that a careful driver would have avoided, and for other broken rules."""
    simulator_settings = parse_settings("--simulator-arg", simulator_args)
    if servers and "server" in (simulator_settings or {}):
        raise InputError("The server is given twice, with --server and with --simulator-arg server=. Keep one.")
    if servers:
        simulator, simulator_settings = simulator or "carla", (simulator_settings or {}) | {"server": servers}
    carla_ast.run(
        scenario,
        sut,
        out=out,
        method=method,
        steps=steps,
        minutes=minutes,
        seed=seed,
        workers=workers,
        ray=ray,
        limits=limits,
        policy=policy,
        sut_args=parse_settings("--sut-arg", sut_args),
        method_args=parse_settings("--method-arg", method_args),
        simulator=simulator,
        simulator_args=simulator_settings,
        resume=resume,
        overwrite=overwrite,
        trust=trust,
    )
