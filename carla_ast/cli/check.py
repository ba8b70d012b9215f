from pathlib import Path
from typing import Annotated

from typer import Exit, Option

import carla_ast
from carla_ast.cli._options import RunFolder, Sut, SutArgs, Trust, parse_settings


def command(
    run: RunFolder,
    sut: Sut,
    sut_args: SutArgs = None,
    steps: Annotated[
        int | None, Option(show_default="what the run spent", help="The most calls to the planner.")
    ] = None,
    minutes: Annotated[float | None, Option(help="The most time.")] = None,
    all_failures: Annotated[bool, Option("--all", help="Go on after the first failure.")] = False,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Write the result as JUnit XML.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Keep the check's episodes, as a run.")] = None,
    probes: Annotated[
        int | None, Option(help="Try this many episodes around every stored collision, whatever they cost.")
    ] = None,
    workers: Annotated[int, Option(help="Copies of the planner that run at once.")] = 1,
    ray: Annotated[str | None, Option(metavar="ADDRESS", help="Run the workers on this Ray cluster.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the run in --out.")] = False,
    trust: Trust = False,
) -> None:
    """Test a new version of the planner on a run's failures, and around them. Exits 1 unless it is clear."""
    result = carla_ast.check(
        run,
        sut,
        sut_args=parse_settings("--sut-arg", sut_args),
        steps=steps,
        minutes=minutes,
        all_failures=all_failures,
        junit=junit,
        out=out,
        probes=probes,
        workers=workers,
        ray=ray,
        overwrite=overwrite,
        trust=trust,
    )
    if not result.passed:
        raise Exit(1)
