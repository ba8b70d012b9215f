"""The scenario library."""

import os
import shutil
from pathlib import Path

from ruamel.yaml import YAML

from carla_ast.errors import InputError
from carla_ast.scenario.files import load_scenario, map_beside, shipped_scenarios, write_scenario
from carla_ast.scenario.map_files import find_map
from carla_ast.scenario.schema import Place
from carla_ast.scenario.world import World
from carla_ast.support.atomic import replacing
from carla_ast.support.strict import validated


def list_scenarios() -> dict[str, str]:
    """The description of each shipped scenario, by name."""
    return {name: load_scenario(path).description for name, path in shipped_scenarios().items()}


def copy_scenario(
    name: str, out: str | Path | None = None, *, map: str | Path | None = None, site: str | None = None
) -> Path:
    """Copy a scenario to a file to edit, with its comments; laid on a site of `map` if that is given."""
    scenario = load_scenario(name)
    path = Path(out or f"{Path(name).stem}.yaml").expanduser()
    place = scenario.place
    if map:
        place = find_map(validated(Place, {"map": str(map)}, "Setting"), Path())
    # A map that the user named stays where it is. One from a CARLA installation or from the library is copied.
    copy_map = place is not None and (not map or place.town is not None)
    for taken in (path, map_beside(path)) if copy_map else (path,):
        if taken.exists():
            raise InputError(f"{taken} exists already; give another --out.")
    if site and not place:
        raise InputError("--site needs --map.")
    if place:
        place = place.model_copy(update={"site": site or place.site})
        scenario = scenario.model_copy(update={"place": place})
        World(scenario)  # refuse a site that does not fit before anything is written
    source = Path(name).expanduser()
    source = source if source.is_file() else shipped_scenarios().get(name.lower(), source)
    if not source.is_file():
        write_scenario(scenario, path)
    elif place:
        _copy_to_place(source, path, place, copy_map)
    else:
        with replacing(path) as draft:
            shutil.copyfile(source, draft)
    return path


def _copy_to_place(source: Path, path: Path, place: Place, copy_map: bool) -> None:
    if copy_map:
        with replacing(map_beside(path)) as draft:
            shutil.copyfile(place.map, draft)
    map_file = map_beside(path) if copy_map else place.map
    yaml = YAML()
    yaml.width = 120
    yaml.indent(sequence=4, offset=2)
    fields = yaml.load(source)
    key = next((key for key in fields if key.strip().lower() == "place"), "place")
    block = fields[key] = fields.get(key) or {}  # the old one is refilled, to keep its comments
    relative = Path(os.path.relpath(os.path.realpath(map_file), path.parent.resolve())).as_posix()
    block.clear()
    block.update(place.model_dump(exclude_none=True) | {"map": relative})
    with replacing(path) as draft:
        yaml.dump(fields, draft)
