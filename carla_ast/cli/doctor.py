from typing import Annotated

from typer import Exit, Option

import carla_ast
from carla_ast.cli._options import Sut, SutArgs, parse_settings


def command(
    sut: Sut,
    sut_args: SutArgs = None,
    scenario: Annotated[str, Option(metavar="NAME|FILE", help="Whose road, car and step to use.")] = "crosswalk",
) -> None:
    """Try a planner in a few easy scenes, to see whether it is plugged in properly."""
    if not carla_ast.doctor(sut, sut_args=parse_settings("--sut-arg", sut_args), scenario=scenario).passed:
        raise Exit(1)
