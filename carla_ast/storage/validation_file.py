"""What came of playing a run's findings in CARLA.

Each validation has a folder of its own, `validation/N`, so that a later one never costs an earlier one. The latest with
the run's own planner is also the run's validation.json, unless it was cut short and the one before it was not.
"""

import itertools
import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, computed_field, model_validator

from carla_ast.entries import COLLISION, Entry
from carla_ast.errors import InputError
from carla_ast.results.summary import MaskedText
from carla_ast.scenario.files import store_scenario
from carla_ast.scenario.world import World
from carla_ast.storage.commits import Locate, read_whole
from carla_ast.storage.migrations import migrate_attempt
from carla_ast.storage.result_folder import ResultFolder
from carla_ast.storage.run_folder import load_entries, made_visible
from carla_ast.storage.run_writer import REPORT_NAME, VALIDATION_NAME, VALIDATIONS_NAME, write_tables
from carla_ast.support.secrets import apart_from_secrets, conceal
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
    blocked: MaskedText | None = None  # why its actors could not be spawned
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
    stopped_by: MaskedText | None = None
    sut: str
    sut_args: dict[str, Any] = {}
    versions: dict[str, str] = {}  # of CARLA, by server
    folder: str = ""  # relative to the run's
    checks: list[Check] = []

    @model_validator(mode="before")
    @classmethod
    def _conceal(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        return made_visible(fields) | conceal({name: fields[name] for name in ("sut", "sut_args") if name in fields})


def load_validation(run_folder: str | Path) -> Validation | None:
    def read(locate: Locate) -> Validation | None:
        if not (path := locate(VALIDATION_NAME)).exists():
            return None
        try:
            fields = json.loads(path.read_bytes())
        except (OSError, ValueError) as error:
            raise InputError(f"{path} is damaged: {error}") from None
        return validated(Validation, fields, str(path))

    return read_whole(Path(run_folder).expanduser(), read)


def _subject(check: Check) -> tuple[int | None, int, Mode]:
    return check.finding, check.episode, check.mode


class ValidationWriter:
    def __init__(self, folder: ResultFolder, world: World, is_runs_own: bool) -> None:
        self._folder, self._world, self._is_runs_own = folder, world, is_runs_own
        names = (f"{VALIDATIONS_NAME}/{number}" for number in itertools.count(1))
        self.name = next(name for name in names if not os.path.lexists(folder.path / name))
        earlier = load_validation(folder.path) if is_runs_own else None
        self._follows_whole_one = bool(earlier and not earlier.partial)
        self._is_shown = False

    def resume(self, validation: Validation) -> list[Entry]:
        """Go on with the latest validation: its attempts join the planned checks. Returns their episodes."""
        self.name = f"{VALIDATIONS_NAME}/{int(Path(self.name).name) - 1}"
        place = self._folder.path / self.name
        if not (earlier := load_validation(place)) or not earlier.partial:
            raise InputError(f"The run in {self._folder.path} has no unfinished validation. Start without --resume.")
        planned = {_subject(check): check for check in validation.checks}
        played = [check for check in earlier.checks if check.attempts]
        was, now = (apart_from_secrets([each.sut, each.sut_args]) for each in (earlier, validation))
        if was != now or any(_subject(check) not in planned for check in played):
            raise InputError(f"--resume needs the planner and the findings that the validation in {place} had.")
        for check in played:
            planned[_subject(check)].attempts, planned[_subject(check)].video = check.attempts, check.video
        return load_entries(place, self._world)

    def video_path(self, name: str) -> Path:
        """After the first `save`."""
        return self._folder.claim(f"{self.name}/{name}")

    def save(self, validation: Validation, entries: Sequence[Entry]) -> None:
        text = validation.model_dump_json(indent=1)
        with self._folder.saving() as draft:
            (draft / self.name).mkdir(parents=True)
            store_scenario(self._world.scenario, draft / self.name)
            write_tables(self._world, entries, draft / self.name)
            (draft / self.name / VALIDATION_NAME).write_text(text, encoding="utf-8")
            if self._is_runs_own and entries and not (validation.partial and self._follows_whole_one):
                (draft / VALIDATION_NAME).write_text(text, encoding="utf-8")
                self._is_shown = True

    def save_report(self, write: Callable[[Path], None]) -> None:
        """If this validation has become the run's."""
        if self._is_shown:
            with self._folder.saving() as draft:
                write(draft / REPORT_NAME)
