"""Reading and writing scenario files."""

import io
from importlib.resources import files
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from carla_ast.errors import InputError
from carla_ast.scenario.map_files import find_map
from carla_ast.scenario.playable import reasons_against
from carla_ast.scenario.protocols import fixed_test
from carla_ast.scenario.rule_settings import refuse_unknown_rules, spelt_out
from carla_ast.scenario.schema import Scenario
from carla_ast.support.atomic import write_together
from carla_ast.support.strict import FROM_USER, validated

MOST_BYTES = 200_000
STORED_NAME = "scenario.yaml"

ScenarioSpec = str | Path | Scenario


def shipped_scenarios() -> dict[str, Path]:
    folder = Path(str(files("carla_ast.scenarios")))
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def load_scenario(scenario: ScenarioSpec) -> Scenario:
    """A scenario from its file, or a shipped one by name. With `@40` after it, its protocol's fixed test at 40 km/h.

    It is refused if a value only makes sense in another unit, or if it cannot be played as meant.
    """
    if isinstance(scenario, Scenario):
        _accepted(scenario.model_dump(), f"Scenario {scenario.name!r}")
        return scenario
    shipped, path = shipped_scenarios(), Path(scenario).expanduser()
    name, at, speed = str(scenario).rpartition("@")
    if at and not path.is_file() and speed.replace(".", "", 1).isdecimal():
        return load_scenario(fixed_test(load_scenario(name), float(speed)))
    if not path.is_file():
        if str(scenario).lower() not in shipped:
            raise InputError(f"No scenario or file {str(scenario)!r}. Known scenarios: {', '.join(shipped)}.")
        path = shipped[str(scenario).lower()]
    loaded = _with_map(_accepted(_fields_in(path), str(path)), path)
    refuse_unknown_rules(loaded.rules, str(path))
    return loaded


def read_scenario(path: Path) -> Scenario:
    """As a run has stored it: with any values that were once accepted, and with rules that are not installed."""
    return _with_map(validated(Scenario, _fields_in(path), str(path)), path)


def _accepted(fields: dict[str, Any], place: str) -> Scenario:
    scenario = validated(Scenario, fields, place, FROM_USER)
    if reasons := reasons_against(scenario):
        raise InputError("\n".join(f"{place}: {reason}" for reason in reasons))
    return scenario


def _fields_in(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path}: a scenario file has at most {MOST_BYTES:,} bytes.")
    try:
        fields = YAML(typ="safe", pure=True).load(path)
    except (YAMLError, OSError, ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{path}: cannot be read as YAML: {error}") from None
    if not isinstance(fields, dict):
        raise InputError(f"{path}: expected a scenario's fields (name, ego, actors, ...), one `field: value` a line.")
    return fields


def _with_map(loaded: Scenario, path: Path) -> Scenario:
    return loaded.model_copy(update={"place": find_map(loaded.place, path.parent)}) if loaded.place else loaded


def write_scenario(scenario: Scenario, path: Path) -> None:
    """With every default spelt out, and with a copy of its map beside it, so that the two can be moved together."""
    fields = scenario.model_dump(mode="json") | {"rules": spelt_out(scenario.rules)}
    place = scenario.place and find_map(scenario.place, Path())
    if place:
        fields["place"] = place.model_dump() | {"map": map_beside(path).name}
    YAML().dump(fields, text := io.BytesIO())
    try:
        contents = {path: text.getvalue()} | ({map_beside(path): Path(place.map).read_bytes()} if place else {})
    except OSError as error:
        raise InputError(f"Cannot read the map {error.filename}: {error.strerror}") from None
    write_together(contents)


def map_beside(scenario_file: Path) -> Path:
    return scenario_file.with_name(f"{scenario_file.stem}-map.xodr")


def store_scenario(scenario: Scenario, folder: Path) -> None:
    """Write all that `read_scenario(folder / STORED_NAME)` needs."""
    write_scenario(scenario, folder / STORED_NAME)
