from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import carla_ast


def command(
    folders: Annotated[
        list[Path], Argument(metavar="DIR...", help="Runs, or folders of runs; the first is the baseline.")
    ],
    out: Annotated[Path | None, Option(metavar="FILE", help="Also write the comparison as a web page.")] = None,
) -> None:
    """Put planners or versions side by side, with intervals over seeds."""
    carla_ast.compare(*folders, out=out)
