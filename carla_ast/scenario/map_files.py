"""From what a scenario calls a map to its file."""

import os
from pathlib import Path

from carla_ast.errors import InputError
from carla_ast.scenario.schema import Place

TOWN_FOLDER = Path("CarlaUE4/Content/Carla/Maps")


def find_map(place: Place, folder: Path) -> Place:
    """The same place with the absolute path of its map. A bare word such as Town03 is one of CARLA's towns."""
    name = place.map.strip()
    if not name.replace("_", "").isalnum():
        path = folder / os.path.expanduser(name.replace("\\", "/"))
        return place.model_copy(update={"map": os.path.abspath(path)})
    homes = [folder]
    if installation := os.environ.get("CARLA_ROOT"):
        maps = Path(installation) / TOWN_FOLDER
        homes += [maps / "OpenDrive", *sorted(maps.glob("*/OpenDrive"))]
    for path in (path for home in homes for path in sorted(home.glob("*.xodr"))):
        if path.stem.lower() == name.lower():
            return place.model_copy(update={"map": os.path.abspath(path), "town": path.stem})
    raise InputError(
        f"Cannot find the road network of the CARLA town {name!r}. Set CARLA_ROOT to your CARLA installation, or copy "
        f"{TOWN_FOLDER / 'OpenDrive' / name}.xodr from it (or from its container) into {folder.resolve()}. "
        "For a map of your own, give the file's name with its suffix."
    )
