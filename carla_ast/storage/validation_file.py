"""What came of playing a run's findings in CARLA.

Each validation has a folder of its own, `validation/N`, so that a later one never costs an earlier one. The latest with
the run's own planner is also the run's validation.json.
"""

import itertools
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import pyarrow.parquet as pq
from pydantic import BaseModel, computed_field, model_validator

from carla_ast.entries import COLLISION, Entry
from carla_ast.errors import InputError
from carla_ast.scenario.files import store_scenario
from carla_ast.scenario.world import World
from carla_ast.storage.migrations import migrate_attempt
from carla_ast.storage.run_folder import EPISODES_NAME, FRAMES_NAME
from carla_ast.storage.run_writer import VALIDATION_NAME
from carla_ast.storage.tables import to_tables
from carla_ast.support.atomic import replacing
from carla_ast.support.strict import validated

Mode = Literal["replay", "policy"]


class Attempt(BaseModel):
    episode: int  # in the validation's own tables
    verdict: str  # on its contact
    rules: list[str]  # those that it broke
    kind: int | None
    impact_speed: float | None
    # RMS distance in metres from the same actor in the twin; None where the twin has nothing to compare with.
    adversary_error: float | None
    ego_error: float | None

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, fields: Any) -> Any:
        return migrate_attempt(fields) if isinstance(fields, dict) else fields


class Check(BaseModel):
    """One stored failure, played several times in one way."""

    finding: int | None
    rule: str = COLLISION  # that it is to break
    episode: int  # in the run
    mode: Mode
    twin_verdict: str | None  # of this planner against the same adversary: a verdict, or a rule that it broke
    attempts: list[Attempt] = []
    blocked: str | None = None  # why its actors could not be spawned
    video: str | None = None  # relative to the run's folder

    @computed_field  # type: ignore[prop-decorator]
    @property
    def reproduced(self) -> bool:
        """Whether most attempts broke the rule."""
        return 2 * sum(self.rule in attempt.rules for attempt in self.attempts) > len(self.attempts)

    def result_of(self, attempt: Attempt) -> str:
        """In a word: the verdict on a collision; for another rule, its name if it was broken."""
        if self.rule == COLLISION:
            return attempt.verdict
        return self.rule if self.rule in attempt.rules else "kept"


class Validation(BaseModel):
    partial: bool = True
    stopped_by: str | None = None
    sut: str
    sut_args: dict[str, Any] = {}
    versions: dict[str, str] = {}  # of CARLA, by server
    folder: str = ""  # relative to the run's
    checks: list[Check] = []


def load_validation(run_folder: str | Path) -> Validation | None:
    path = Path(run_folder).expanduser() / VALIDATION_NAME
    if not path.exists():
        return None
    try:
        fields = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is damaged: {error}") from None
    return validated(Validation, fields, str(path))


class ValidationWriter:
    def __init__(self, run_folder: Path, world: World, is_runs_own: bool) -> None:
        self._world = world
        try:
            names = (run_folder / "validation" / str(number) for number in itertools.count(1))
            self.folder = next(name for name in names if not name.exists())
            self.folder.mkdir(parents=True)
            store_scenario(world.scenario, self.folder)
        except OSError as error:
            raise InputError(f"Cannot write to {run_folder}: {error.strerror}") from None
        self._homes = [self.folder, run_folder] if is_runs_own else [self.folder]

    def save(self, validation: Validation, entries: Sequence[Entry]) -> None:
        episodes, frames = to_tables(self._world, entries)
        for name, table in ((FRAMES_NAME, frames), (EPISODES_NAME, episodes)):
            with replacing(self.folder / name) as draft:
                pq.write_table(table, draft)
        for home in self._homes if entries else self._homes[:1]:
            with replacing(home / VALIDATION_NAME) as draft:
                draft.write_text(validation.model_dump_json(indent=1), encoding="utf-8")
