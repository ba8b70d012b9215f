from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import carla_ast
from carla_ast.cli._options import SUT_HELP, RunFolder, SutArgs, Trust, parse_settings


def command(
    folder: RunFolder,
    finding: Annotated[int | None, Argument(show_default="1", help="A finding's number.")] = None,
    episode: Annotated[int | None, Option(help="A stored episode, in place of a finding's example.")] = None,
    sut: Annotated[str | None, Option(metavar="SPEC", show_default="the run's", help=SUT_HELP)] = None,
    sut_args: SutArgs = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", show_default="DIR/replay-EPISODE.gif", help="The video: .gif or .mp4.")
    ] = None,
    trust: Trust = False,
) -> None:
    """Play one failure again in this process, where a breakpoint in the planner is hit, and film it."""
    arguments = parse_settings("--sut-arg", sut_args)
    carla_ast.replay(folder, finding, episode=episode, sut=sut, sut_args=arguments, out=out, trust=trust)
