"""Changing several files of a folder in one step, and reading them as they were at one moment.

The files are written to a draft folder. Renaming that is the commit: from then on its files are the folder's, and they
are moved into place one by one. Readers look there first, and the next writer finishes what a killed one began.
"""

import contextlib
import json
import os
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

from carla_ast.errors import InputError

MANIFEST_NAME = ".carla-ast.json"  # every commit replaces it, last of all
DRAFT_NAME, _COMMIT_NAME, _REMOVALS_NAME = ".carla-ast.draft", ".carla-ast.commit", ".carla-ast.removals"

Locate = Callable[[str], Path]


def files_in(folder: Path) -> list[str]:
    return sorted(
        Path(parent, name).relative_to(folder).as_posix() for parent, _, names in os.walk(folder) for name in names
    )


def is_inside(folder: Path, name: str) -> bool:
    """A folder may come from anyone, so neither a name that it lists nor a link in it may lead out of it."""
    return Path(os.path.realpath((folder / name).parent)).is_relative_to(os.path.realpath(folder))


def commit(folder: Path, removals: Iterable[str]) -> None:
    """Make the draft part of the folder. The caller holds the lock."""
    (folder / DRAFT_NAME / _REMOVALS_NAME).write_text(json.dumps(sorted(removals)), encoding="utf-8")
    os.rename(folder / DRAFT_NAME, folder / _COMMIT_NAME)
    settle(folder)


def settle(folder: Path) -> None:
    """Finish a commit, and discard a draft. The caller holds the lock."""
    pending = folder / _COMMIT_NAME
    for ours in (pending, folder / DRAFT_NAME):
        if ours.is_symlink():
            raise InputError(f"{ours} is a link, which carla-ast never makes. Remove it.")
    if pending.exists():
        for name in _removals(folder):
            _remove(folder, name)
        (pending / _REMOVALS_NAME).unlink(missing_ok=True)
        for name in sorted(files_in(pending), key=lambda name: (name == MANIFEST_NAME, name.endswith(".json"))):
            if is_inside(folder, name):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                os.replace(pending / name, folder / name)
        shutil.rmtree(pending)
    if (folder / DRAFT_NAME).exists():
        shutil.rmtree(folder / DRAFT_NAME)


def read_whole[Content](folder: Path, read: Callable[[Locate], Content]) -> Content:
    """What `read` makes of the files that it locates by name. It starts again if a writer got in between."""
    while True:
        before = _state(folder)
        try:
            content = read(_locator(folder, before[0]))
        except (InputError, OSError):
            if _state(folder) == before:
                raise
        else:
            if _state(folder) == before:
                return content


def _locator(folder: Path, pending: list[str]) -> Locate:
    elsewhere = {*pending, *_removals(folder)}  # what is to be removed is missing there, as it should be
    return lambda name: folder / _COMMIT_NAME / name if name in elsewhere else folder / name


def _state(folder: Path) -> tuple[list[str], tuple[int, int] | None]:
    pending = files_in(folder / _COMMIT_NAME)
    try:
        manifest = (folder / MANIFEST_NAME).stat()
    except OSError:
        return pending, None
    return pending, (manifest.st_ino, manifest.st_mtime_ns)


def _removals(folder: Path) -> list[str]:
    try:
        return [str(name) for name in json.loads((folder / _COMMIT_NAME / _REMOVALS_NAME).read_bytes())]
    except (OSError, TypeError, ValueError):
        return []


def _remove(folder: Path, name: str) -> None:
    if is_inside(folder, name):
        (folder / name).unlink(missing_ok=True)
        with contextlib.suppress(OSError):  # a folder goes with its last file
            for parent in Path(name).parents[:-1]:
                if (folder / parent).exists():
                    (folder / parent).rmdir()
