from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import carla_ast


def command(
    map: Annotated[str, Argument(metavar="MAP", help="An OpenDRIVE file, or a CARLA town such as Town03.")],
    picture: Annotated[
        Path | None, Option(metavar="FILE", show_default="MAP-sites.png", help="Where to draw them.")
    ] = None,
) -> None:
    """List the crosswalks and other places on a map where a scenario can be laid."""
    carla_ast.sites(map, picture=picture or f"{Path(map).stem}-sites.png")
