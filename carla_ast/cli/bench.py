from pathlib import Path
from typing import Annotated

from typer import Option, Typer

import carla_ast

Out = Annotated[Path | None, Option(metavar="DIR", show_default="runs/bench-NAME", help="The folder for the results.")]
Quick = Annotated[bool, Option("--quick", help="A small version, to see that it works.")]

command = Typer(no_args_is_help=True, help="Measure the search, the paper's method or the speed.")


@command.command()
def bugs(
    out: Out = None,
    quick: Quick = False,
    development: Annotated[
        bool, Option("--development", help="Use the bugs that the search is tuned on, not the held-out ones.")
    ] = False,
) -> None:
    """How many planted bugs each search method triggers and reports."""
    carla_ast.bench("bugs", out=out, quick=quick, development=development)


@command.command()
def defects(out: Out = None, quick: Quick = False) -> None:
    """The kinds of collision that each search method finds, on planners with one planted defect."""
    carla_ast.bench("defects", out=out, quick=quick)


@command.command()
def paper(
    out: Out = None,
    quick: Quick = False,
    model: Annotated[
        str | None, Option("--model", metavar="NAME", help="Also fill the LLM rows, with this model.")
    ] = None,
    url: Annotated[str | None, Option("--url", metavar="URL", help="Its OpenAI-compatible endpoint.")] = None,
) -> None:
    """The paper's tables and figures, ours beside the published ones."""
    carla_ast.bench("paper", out=out, quick=quick, model=model, url=url)


@command.command()
def planners(out: Out = None, quick: Quick = False) -> None:
    """What each way of plugging in a planner costs, and what workers gain."""
    carla_ast.bench("planners", out=out, quick=quick)


@command.command()
def rules(out: Out = None, quick: Quick = False) -> None:
    """How soon the default search finds a planted defect for each rule."""
    carla_ast.bench("rules", out=out, quick=quick)


@command.command()
def speed(out: Out = None, quick: Quick = False) -> None:
    """Steps a second, start-up time and memory."""
    carla_ast.bench("speed", out=out, quick=quick)


@command.command()
def vehicles(out: Out = None, quick: Quick = False) -> None:
    """Adversarial vehicles, trained by reinforcement learning."""
    carla_ast.bench("vehicles", out=out, quick=quick)
