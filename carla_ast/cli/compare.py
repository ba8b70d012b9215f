from pathlib import Path
from typing import Annotated

from typer import Argument

import carla_ast


def command(
    folders: Annotated[
        list[Path], Argument(metavar="DIR...", help="Runs, or folders of runs; the first is the baseline.")
    ],
) -> None:
    """Put planners or versions side by side, with intervals over seeds."""
    carla_ast.compare(*folders)
