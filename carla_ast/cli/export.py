from pathlib import Path
from typing import Annotated

from typer import Option

import carla_ast
from carla_ast.cli._options import RunFolder


def command(
    run: RunFolder,
    out: Annotated[Path, Option(metavar="FOLDER", help="Where to write the scenarios, their road and an index.")],
    player: Annotated[str, Option(metavar="esmini|scenario-runner", help="What is to play them.")] = "esmini",
    finding: Annotated[list[int] | None, Option(metavar="N", help="Only this finding. May be repeated.")] = None,
    episode: Annotated[list[int] | None, Option(metavar="N", help="A stored episode. May be repeated.")] = None,
    all_failures: Annotated[bool, Option("--all", help="Every stored episode that breaks a rule.")] = False,
    near_misses: Annotated[bool, Option("--near-misses", help="Every stored near miss.")] = False,
    contrasts: Annotated[bool, Option("--contrasts", help="Beside each example, its contrast, which passes.")] = False,
    replay_ego: Annotated[bool, Option("--replay-ego", help="The ego repeats what it did in the run.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the export in --out.")] = False,
) -> None:
    """Write a run's findings as OpenSCENARIO, with the ego left to your planner."""
    carla_ast.export(
        run,
        out=out,
        player=player,
        findings=finding or (),
        episodes=episode or (),
        all_failures=all_failures,
        near_misses=near_misses,
        contrasts=contrasts,
        replay_ego=replay_ego,
        overwrite=overwrite,
    )
