from pathlib import Path
from typing import Annotated

from typer import Exit, Option

import carla_ast
from carla_ast.cli._options import RunFolder, Sut, SutArgs, parse_settings


def command(
    run: RunFolder,
    sut: Sut,
    sut_args: SutArgs = None,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Write the result as JUnit XML.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Keep the episodes that fail now, as a run.")] = None,
    probes: Annotated[
        int | None, Option(show_default="1, and 12 or more around some", help="Episodes to try around each failure.")
    ] = None,
    workers: Annotated[int, Option(help="Copies of the planner that run at once.")] = 1,
    ray: Annotated[str | None, Option(metavar="ADDRESS", help="Run the workers on this Ray cluster.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the run in --out.")] = False,
) -> None:
    """Test a new version of the planner on a run's failures. Exits 1 if any remains."""
    result = carla_ast.check(
        run,
        sut,
        sut_args=parse_settings("--sut-arg", sut_args),
        junit=junit,
        out=out,
        probes=probes,
        workers=workers,
        ray=ray,
        overwrite=overwrite,
    )
    if not result.passed:
        raise Exit(1)
