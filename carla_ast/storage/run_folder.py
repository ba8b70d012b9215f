"""A run in memory, and reading it from its folder."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from carla_ast.adversary.policy import Policy
from carla_ast.entries import COLLISION, Entry
from carla_ast.episodes import Episodes
from carla_ast.errors import InputError
from carla_ast.results.summary import FORMAT, Settings, Summary
from carla_ast.scenario.files import STORED_NAME, map_beside, read_scenario
from carla_ast.scenario.world import World
from carla_ast.storage.commits import Locate, read_whole
from carla_ast.storage.migrations import migrate_episode, migrate_scenario, migrate_summary
from carla_ast.storage.policy_file import POLICY_NAME, load_policy
from carla_ast.storage.tables import from_tables, joined_records
from carla_ast.support.secrets import with_each_text
from carla_ast.support.strict import validated
from carla_ast.support.text import visible

SUMMARY_NAME, EPISODES_NAME, FRAMES_NAME = "summary.json", "episodes.parquet", "frames.parquet"
MAP_NAME = map_beside(Path(STORED_NAME)).name


@dataclass(frozen=True, repr=False)
class Run:
    folder: Path
    summary: Summary
    world: World
    entries: dict[int, Entry]  # the stored episodes, by number
    policy: Policy | None
    _given: Settings | None = None
    stores_secrets: bool = False  # so the summary's settings do not show all that the folder's would start

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r}, outcome={self.summary.outcome!r}, findings={len(self.summary.findings)})"

    @property
    def settings(self) -> Settings:
        """To play it again with. Unlike the summary's, these may hold secrets, so they are never shown."""
        return self._given or self.summary.settings

    @property
    def failures(self) -> list[Entry]:
        """The stored episodes that break a rule."""
        return [entry for entry in self.entries.values() if entry.violations]

    @property
    def collisions(self) -> list[Entry]:
        """The stored failures that have a kind."""
        return [entry for entry in self.entries.values() if entry.breaks(COLLISION)]

    def records(self, entries: Iterable[Entry]) -> Episodes:
        return joined_records(self.world, list(entries))


def load_run(folder: str | Path | Run) -> Run:
    if isinstance(folder, Run):
        return folder
    folder = Path(folder).expanduser()
    worlds: dict[tuple[str, int, int], World] = {}  # a large map may take longer to read than a save lasts

    def read(locate: Locate) -> tuple[Summary, Settings, World, pa.Table, pa.Table, Policy | None]:
        summary, settings = _read_summary(folder, locate(SUMMARY_NAME))
        if not locate(STORED_NAME).is_file():
            raise InputError(f"The run in {folder} is damaged: {STORED_NAME} is missing.")
        scenario, map_written = read_scenario(locate(STORED_NAME)), 0
        if scenario.place and Path(scenario.place.map).name == MAP_NAME and locate(MAP_NAME).exists():
            place = scenario.place.model_copy(update={"map": os.path.abspath(locate(MAP_NAME))})
            scenario, map_written = scenario.model_copy(update={"place": place}), locate(MAP_NAME).stat().st_mtime_ns
        if (key := (repr(scenario), map_written, summary.format)) not in worlds:
            worlds[key] = World(migrate_scenario(scenario, summary.format))
        episodes, frames = _read_table(locate(EPISODES_NAME)), _read_table(locate(FRAMES_NAME))
        policy = load_policy(locate(POLICY_NAME)) if locate(POLICY_NAME).exists() else None
        return summary, settings, worlds[key], episodes, frames, policy

    try:
        summary, settings, world, episodes, frames, policy = read_whole(folder, read)
    except OSError as error:
        raise InputError(f"Cannot read the run in {folder}: {error.strerror}.") from None
    entries = {entry.episode: entry for entry in _entries(folder, world, episodes, frames)}
    named = {number for finding in summary.findings for number in finding.failures}
    named |= {finding.contrast.episode for finding in summary.findings if finding.contrast}
    if missing := named - entries.keys():
        raise InputError(f"The run in {folder} is damaged: {EPISODES_NAME} lacks episode {min(missing)}.")
    return Run(folder, summary, world, entries, policy, settings, settings != summary.settings)


def load_entries(folder: Path, world: World) -> list[Entry]:
    """From the two tables alone, in a folder that nobody is writing to."""
    return _entries(folder, world, _read_table(folder / EPISODES_NAME), _read_table(folder / FRAMES_NAME))


def _entries(folder: Path, world: World, episodes: pa.Table, frames: pa.Table) -> list[Entry]:
    try:
        return from_tables(world, [*map(migrate_episode, episodes.to_pylist())], frames)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"The run in {folder} is damaged: its tables do not fit together ({error}).") from None


def load_summary(folder: Path) -> Summary:
    return read_whole(folder, lambda locate: _read_summary(folder, locate(SUMMARY_NAME)))[0]


def _read_summary(folder: Path, path: Path) -> tuple[Summary, Settings]:
    """With the settings as they are stored, which in format 1 may hold secrets."""
    if not path.is_file():
        raise InputError(f"{folder} is not a run folder: it has no {SUMMARY_NAME}.")
    try:
        fields = json.loads(path.read_bytes())
        newer = fields["format"] > FORMAT
        fields = migrate_summary(fields)
    except (OSError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged: {error}") from None
    if newer:
        raise InputError(f"{path} has format {fields['format']}, and this release reads up to {FORMAT}: upgrade it.")
    settings = validated(Settings, fields.get("settings"), f"{path}: settings")
    return validated(Summary, made_visible(fields, "settings"), str(path)), settings


def made_visible(fields: dict[str, Any], *exact: str) -> dict[str, Any]:
    """Format 1 stored a planner's words as they came, and a folder may come from anyone."""
    return {name: value if name in exact else with_each_text(value, visible) for name, value in fields.items()}


def _read_table(path: Path) -> pa.Table:
    try:
        return pq.ParquetFile(path, page_checksum_verification=True).read()
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{path} is missing or damaged: {error}") from None
