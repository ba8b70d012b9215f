"""Reading and writing scenario files."""

from importlib.resources import files
from pathlib import Path

from ruamel.yaml import YAML, YAMLError

from carla_ast.errors import InputError
from carla_ast.scenario.schema import Scenario
from carla_ast.validation import validated

MOST_BYTES = 200_000
STORED_NAME = "scenario.yaml"

ScenarioSpec = str | Path | Scenario


def shipped_scenarios() -> dict[str, Path]:
    folder = Path(str(files("carla_ast.scenarios")))
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def load_scenario(scenario: ScenarioSpec) -> Scenario:
    """A scenario from its file, or a shipped one by name."""
    if isinstance(scenario, Scenario):
        return scenario
    shipped, path = shipped_scenarios(), Path(scenario).expanduser()
    if not path.is_file():
        if str(scenario).lower() not in shipped:
            raise InputError(f"No scenario or file {str(scenario)!r}. Known scenarios: {', '.join(shipped)}.")
        path = shipped[str(scenario).lower()]
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path}: a scenario file has at most {MOST_BYTES:,} bytes.")
    try:
        fields = YAML(typ="safe", pure=True).load(path)
    except (YAMLError, OSError, ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{path}: cannot be read as YAML: {error}") from None
    if not isinstance(fields, dict):
        raise InputError(f"{path}: expected a scenario's fields (name, ego, actors, ...), one `field: value` a line.")
    return validated(Scenario, fields, str(path))


def store_scenario(scenario: Scenario, folder: Path) -> None:
    """Write all that `load_scenario(folder / STORED_NAME)` needs, with every default spelt out."""
    YAML().dump(scenario.model_dump(mode="json"), folder / STORED_NAME)
