"""Writing a run's folder as the run goes, so that it opens whenever the process dies."""

import contextlib
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import pyarrow.parquet as pq

from carla_ast.adversary.policy import Policy
from carla_ast.entries import Entry
from carla_ast.errors import FolderBusyError, InputError
from carla_ast.results.summary import Summary
from carla_ast.scenario.files import STORED_NAME, store_scenario
from carla_ast.scenario.world import World
from carla_ast.simulation.setup import PLANNER_LOG
from carla_ast.storage.commits import files_in
from carla_ast.storage.policy_file import POLICY_NAME, save_policy
from carla_ast.storage.result_folder import ResultFolder, ResultKind, matching
from carla_ast.storage.run_folder import EPISODES_NAME, FRAMES_NAME, MAP_NAME, SUMMARY_NAME, load_summary
from carla_ast.storage.tables import to_tables
from carla_ast.support.pacing import Pacer

PICTURE_NAME, REPORT_NAME = "paths.png", "report.html"
VALIDATION_NAME, VALIDATIONS_NAME = "validation.json", "validation"
CURVES_PREFIX = "tensorboard/carla-ast-"  # of a folder in which TensorBoard's writer names the file itself
_CORE_FILES = (SUMMARY_NAME, EPISODES_NAME, FRAMES_NAME, STORED_NAME)
_RUN_FILES = (*_CORE_FILES, MAP_NAME, POLICY_NAME, PICTURE_NAME, REPORT_NAME, VALIDATION_NAME)
_FORMAT_1_CURVES = f"tensorboard/{'[0-9]' * 8}-{'[0-9]' * 6}/events.out.tfevents.*"
_LEAST_PAUSE = 1.0  # s between saves
_TIME_SHARE = 0.05


def _recognise_run(folder: Path) -> list[str]:
    """In a folder of format 1, or a copy without the hidden files. It may have lost one file and still be a run."""
    if sum((folder / name).exists() for name in _CORE_FILES) < len(_CORE_FILES) - 1:
        return []
    names = list(_RUN_FILES)
    for validation in folder.glob(f"{VALIDATIONS_NAME}/[0-9]*/{VALIDATION_NAME}"):
        own = [name for name in files_in(validation.parent) if name in _RUN_FILES or Path(name).match("episode-*.mp4")]
        names += [(validation.parent / name).relative_to(folder).as_posix() for name in own]
    names += [path.name for path in folder.glob("replay-*.gif") if re.fullmatch(r"replay-\d+", path.stem)]
    if curves := matching(folder, [_FORMAT_1_CURVES]):
        with contextlib.suppress(InputError):
            names += curves if load_summary(folder).settings.method_args.get("tensorboard") else ()
    # Beside files of the user's, the log may be theirs too.
    others = {path.name for path in folder.glob("[!.]*")} - {*names, VALIDATIONS_NAME, "tensorboard"}
    return [*names, PLANNER_LOG] if others == {PLANNER_LOG} else names


RUN = ResultKind("run", _RUN_FILES, _recognise_run, unlisted=(REPORT_NAME, f"{CURVES_PREFIX}*/events.*"))


def add_to_run(path: Path, name: str, write: Callable[[Path], None]) -> Path:
    """Write a file that goes when the run is replaced. If the name is another's, it gets a number."""
    folder = ResultFolder(path, RUN)
    name = folder.free_name(name)
    try:
        with folder, folder.saving() as draft:
            write(draft / name)
    except FolderBusyError:  # only the lock's holder may list a file, so this one becomes the user's
        write(path / name)
    return path / name


def is_being_written(path: Path) -> bool:
    try:
        with ResultFolder(path, RUN):
            return False
    except InputError as error:
        return isinstance(error, FolderBusyError)


def begin_run(folder: ResultFolder, overwrite: bool, advice: str = "--overwrite") -> None:
    def has_found(successor: Path) -> bool:
        with contextlib.suppress(InputError):
            return bool(load_summary(successor).findings)
        return True  # what cannot be read is not ours to judge

    folder.begin(overwrite, advice, has_found)


def resume_run(folder: ResultFolder) -> None:
    """Go on with the latest run: the one that was to replace the folder's own, unless its planner never worked."""
    with contextlib.suppress(InputError):
        if _has_only_faults(load_summary(folder.successor)):
            return
    if (folder.successor / SUMMARY_NAME).exists():
        folder.go_on_in_successor()


def is_worth_keeping(summary: Summary) -> bool:
    """Whether it may replace an earlier run."""
    return bool(summary.findings) or not (summary.partial or _has_only_faults(summary))


def _has_only_faults(summary: Summary) -> bool:
    return 0 < summary.episodes == summary.planner_faults


def write_tables(world: World, entries: Sequence[Entry], folder: Path) -> None:
    for name, table in zip((EPISODES_NAME, FRAMES_NAME), to_tables(world, entries), strict=True):
        pq.write_table(table, folder / name, use_dictionary=False, write_page_checksum=True)


class RunWriter:
    def __init__(self, folder: ResultFolder, world: World) -> None:
        self._folder, self._world = folder, world
        self._pacer, self._has_saved = Pacer(_LEAST_PAUSE, _TIME_SHARE), False

    @property
    def due(self) -> bool:
        return self._pacer.due

    def save(self, summary: Summary, entries: Sequence[Entry], policy: Policy | None = None) -> None:
        # A validation names findings by their numbers, which change as a run goes on.
        with self._pacer.doing(), self._folder.saving(remove=[VALIDATION_NAME]) as draft:
            if not self._has_saved:
                store_scenario(self._world.scenario, draft)
            write_tables(self._world, entries, draft)
            if policy:
                save_policy(policy, draft / POLICY_NAME)
            (draft / SUMMARY_NAME).write_text(summary.model_dump_json(indent=1), encoding="utf-8")
        self._has_saved = True
