"""Writing a run's folder as the run goes, so that it opens whenever the process dies."""

import shutil
import time
from collections.abc import Sequence
from pathlib import Path

import filelock
import pyarrow as pa
import pyarrow.parquet as pq

from carla_ast.adversary.policy import Policy
from carla_ast.entries import Entry
from carla_ast.errors import InputError
from carla_ast.results.summary import Summary
from carla_ast.scenario.files import STORED_NAME, map_beside, store_scenario
from carla_ast.scenario.world import World
from carla_ast.simulation.setup import PLANNER_LOG
from carla_ast.storage.policy_file import POLICY_NAME, save_policy
from carla_ast.storage.run_folder import EPISODES_NAME, FRAMES_NAME, SUMMARY_NAME, Run
from carla_ast.storage.tables import to_tables
from carla_ast.support.atomic import replacing

PICTURE_NAME, REPORT_NAME, VALIDATION_NAME = "paths.png", "report.html", "validation.json"
_DERIVED_FILES = (PICTURE_NAME, REPORT_NAME, VALIDATION_NAME)
_RUN_FILES = (SUMMARY_NAME, EPISODES_NAME, FRAMES_NAME, POLICY_NAME, *_DERIVED_FILES)
_INPUT_FILES = (STORED_NAME, map_beside(Path(STORED_NAME)).name)
_SUCCESSOR_NAME = ".new-run"
_LEAST_PAUSE = 1.0  # s between saves
_PAUSE_PER_SAVE_TIME = 20


def check_vacant(folder: Path, overwrite: bool) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"--out {folder} is a file; give a folder.")
    if (taken := _taken(folder)) and not overwrite:
        if SUMMARY_NAME in taken:
            raise InputError(f"{folder} already holds a run. Give --resume, --overwrite or another --out.")
        raise InputError(f"The run would replace {folder / taken[0]}. Give --overwrite or another --out.")


def working_folder(folder: Path, earlier: Run | None) -> Path:
    """Where a run is written as it goes: out of the way of any that it is to replace."""
    return folder / _SUCCESSOR_NAME if not earlier and _taken(folder) else folder


def _taken(folder: Path) -> list[str]:
    return [name for name in _RUN_FILES + _INPUT_FILES if (folder / name).exists()]


def _is_worth_keeping(summary: Summary) -> bool:
    only_faults = 0 < summary.episodes == summary.planner_faults
    return bool(summary.findings) or not (summary.partial or only_faults)


class RunWriter:
    def __init__(self, folder: Path, world: World, earlier: Run | None) -> None:
        """Carries on with an earlier run in the folder. Any other run there stays as it is until `close`."""
        self._home, self._folder, self._world = folder, working_folder(folder, earlier), world
        self._stored = earlier.entries if earlier else {}
        self._next_save = self._save_time = 0.0
        # The system frees a lock if the process dies.
        self._locks = [filelock.FileLock(each / ".lock", thread_local=False) for each in {folder, self._folder}]
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            for lock in self._locks:
                lock.acquire(blocking=False)
            for name in _DERIVED_FILES if earlier else _RUN_FILES:
                (self._folder / name).unlink(missing_ok=True)
            if not earlier:
                store_scenario(world.scenario, self._folder)
        except filelock.Timeout:
            self._unlock()
            raise InputError(f"Another run is writing to {folder}. Wait for it, or give another --out.") from None
        except OSError as error:
            raise InputError(f"Cannot write to {folder}: {error.strerror}") from None

    @property
    def due(self) -> bool:
        return time.monotonic() >= self._next_save

    def save(self, summary: Summary, entries: Sequence[Entry], policy: Policy | None = None) -> None:
        """The order of the files matters: at every moment, what one names is in the one written before it."""
        began = time.monotonic()
        current = {entry.episode: entry for entry in entries}
        both = self._stored | current
        episodes, frames = to_tables(self._world, [both[number] for number in sorted(both)])
        self._write(FRAMES_NAME, frames)
        self._write(EPISODES_NAME, episodes)
        if policy:
            save_policy(policy, self._folder / POLICY_NAME)
        with replacing(self._folder / SUMMARY_NAME) as draft:
            draft.write_text(summary.model_dump_json(indent=1), encoding="utf-8")
        if len(both) > len(current):
            episodes, frames = to_tables(self._world, entries)
            self._write(EPISODES_NAME, episodes)
            self._write(FRAMES_NAME, frames)
        self._stored = current
        now = time.monotonic()
        # One slow save, such as the first, which compiles, must not put off the next.
        self._next_save = now + max(_LEAST_PAUSE, _PAUSE_PER_SAVE_TIME * min(now - began, self._save_time))
        self._save_time = now - began

    def close(self, summary: Summary) -> Path:
        """Returns where the run is now. It replaces the one before it only if it is worth keeping."""
        try:
            if self._folder == self._home or not _is_worth_keeping(summary):
                return self._folder
            self._take_over()
            return self._home
        except OSError as error:
            raise InputError(f"Cannot move the run from {self._folder} to {self._home}: {error.strerror}") from None
        finally:
            self._unlock()

    def _take_over(self) -> None:
        """The summary goes first and comes last, so that a mixture of the two runs never opens."""
        for name in (*_RUN_FILES, PLANNER_LOG):
            (self._home / name).unlink(missing_ok=True)
        for name in (PLANNER_LOG, *_INPUT_FILES, *reversed(_RUN_FILES)):
            if (self._folder / name).exists():
                (self._folder / name).replace(self._home / name)
        shutil.rmtree(self._folder, ignore_errors=True)

    def _unlock(self) -> None:
        for lock in self._locks:
            lock.release()

    def _write(self, name: str, table: pa.Table) -> None:
        with replacing(self._folder / name) as draft:
            pq.write_table(table, draft, use_dictionary=False, write_page_checksum=True)
