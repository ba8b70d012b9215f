"""The one way in which a command writes its result to a folder.

It holds the folder's lock throughout, changes it only by commits, and keeps a manifest of its own files, so that it
never touches another. A result that is to replace an earlier one grows in a folder of its own, the successor.
"""

import contextlib
import itertools
import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import filelock
from pydantic import TypeAdapter

from carla_ast.errors import FolderBusyError, InputError
from carla_ast.storage.commits import DRAFT_NAME, MANIFEST_NAME, commit, files_in, is_inside, settle

_LOCK_NAME = ".carla-ast.lock"
_MANIFEST = TypeAdapter(dict[str, list[str]])  # the files of each kind of result


@dataclass(frozen=True)
class ResultKind:
    name: str
    files: tuple[str, ...]  # the names that it needs for itself; every result has the first
    recognise: Callable[[Path], Iterable[str]] = lambda _: ()  # its files, in a folder that has no manifest of them
    lists_itself: bool = False  # so its manifest can go when the command ends, if `recognise` tells the same
    unlisted: tuple[str, ...] = ()  # patterns of the files that join it without a commit


def matching(folder: Path, patterns: Iterable[str]) -> set[str]:
    return {path.relative_to(folder).as_posix() for pattern in patterns for path in folder.glob(pattern)}


class ResultFolder:
    """A context manager. A command that was refused leaves nothing behind, not even the folder."""

    def __init__(self, path: str | Path, kind: ResultKind) -> None:
        self.path, self._kind = Path(path).expanduser(), kind
        self.working = self  # where `saving` writes
        self.set_aside: Path | None = None  # where an earlier, unfinished result was moved to
        self._claims: set[str] = set()
        self._exits = contextlib.ExitStack()

    def __enter__(self) -> "ResultFolder":
        with contextlib.ExitStack() as exits, self._explaining():
            if self.path.exists() and not self.path.is_dir():
                raise InputError(f"--out {self.path} is a file; give a folder.")
            made = [folder for folder in (self.path, *self.path.parents) if not folder.exists()]
            self.path.mkdir(parents=True, exist_ok=True)
            exits.enter_context(self._locked())
            settle(self.path)
            exits.callback(self._tidy, made)
            if self.successor.is_symlink():
                raise InputError(f"{self.successor} is a link, which carla-ast never makes. Remove it.")
            if self.successor.exists():
                with ResultFolder(self.successor, self._kind):  # settles it, and is refused if it is in use
                    pass
            self._exits = exits.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._exits.close()

    @property
    def successor(self) -> Path:
        return self.path / f".new-{self._kind.name}"

    @property
    def holds_result(self) -> bool:
        return not self.own_files().isdisjoint(self._kind.files)

    def own_files(self) -> set[str]:
        index, needed = self._kind.files[0], set(self._kind.files)
        listed = set(self._manifest().get(self._kind.name, ()))
        unlisted = matching(self.path, self._kind.unlisted)
        if index in listed and (self.path / index).exists():
            names = listed | unlisted
        elif recognised := set(self._kind.recognise(self.path)):
            names = listed | needed | recognised | unlisted
        else:  # a manifest that has outlived its result says nothing about the files that are there now
            names = set() if index in listed else listed - needed
        return {name for name in names if is_inside(self.path, name) and (self.path / name).is_file()}

    def begin(
        self, overwrite: bool, advice: str = "--overwrite", has_found: Callable[[Path], bool] = lambda _: True
    ) -> None:
        """Start a new result. One that an earlier attempt left in the successor is set aside if it `has_found` any."""
        unfinished = (self.successor / self._kind.files[0]).exists()
        self.refuse_others(self._kind.files)
        if not (self.holds_result or unfinished):
            self._remove_own_files()
            return
        if not overwrite:
            raise InputError(f"{self.path} already holds a {self._kind.name}. Give {advice} or another --out.")
        if unfinished and has_found(self.successor):
            self._set_successor_aside()
        self.go_on_in_successor()
        self.working._remove_own_files()

    def go_on_in_successor(self) -> None:
        self.working = self._exits.enter_context(ResultFolder(self.successor, self._kind))

    def refuse_others(self, names: Iterable[str]) -> None:
        own = self.own_files()
        for name in names:
            if not is_inside(self.path, name) or (name not in own and os.path.lexists(self.path / name)):
                raise InputError(
                    f"The {self._kind.name} would replace {self.path / name}, which is not part of an earlier one. "
                    "Move that away, or give another --out."
                )

    def claim(self, name: str) -> Path:
        """A file that is written bit by bit, such as a log. If the name is another's, it gets a number."""
        working = self.working
        name = working.free_name(name)
        working._claims.add(name)
        with self.saving():
            return working.path / name

    @contextlib.contextmanager
    def saving(self, remove: Iterable[str] = ()) -> Iterator[Path]:
        """Yields an empty folder. What is written there joins the result, and `remove` leaves it, in one step."""
        working = self.working
        with working._explaining():
            settle(working.path)
            draft = working.path / DRAFT_NAME
            draft.mkdir()
            yield draft
            working._commit(files_in(draft), set(remove))

    def finish(self) -> None:
        """The result in the successor takes the place of the earlier one, and of all that belonged to that."""
        working, self.working = self.working, self
        if working is self:
            return
        names = working.own_files()
        leftovers = {f"{working.path.name}/{name}" for name in (*names, MANIFEST_NAME, _LOCK_NAME)}
        working._claims.clear()
        with self.saving(remove=self.own_files() | leftovers) as draft:
            for name in names:
                copy = draft / (name if name in self._kind.files else self.free_name(name))
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(working.path / name, copy)

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        """The system frees the lock if the process dies."""
        path = self.path / _LOCK_NAME
        busy = FolderBusyError(f"Another command is writing to {self.path}. Wait for it, or give another --out.")
        try:
            held = filelock.FileLock(path, thread_local=False).acquire(blocking=False)
        except filelock.Timeout:
            raise busy from None
        with held:
            if not path.exists():  # the command before has removed it just now, so this lock would exclude nobody
                raise busy
            yield

    def _commit(self, written: list[str], removals: set[str]) -> None:
        self.refuse_others(written)
        own = self.own_files()
        removals = {name for name in removals if name in own or name.startswith(f"{self.successor.name}/")}
        manifest = self._manifest() | {self._kind.name: sorted({*own, *self._claims} - removals | {*written})}
        text = json.dumps({kind: names for kind, names in manifest.items() if names}, indent=1)
        (self.path / DRAFT_NAME / MANIFEST_NAME).write_text(text, encoding="utf-8")
        commit(self.path, removals - {*written})

    def _manifest(self) -> dict[str, list[str]]:
        try:
            return _MANIFEST.validate_json((self.path / MANIFEST_NAME).read_bytes())
        except (OSError, ValueError):
            return {}

    def free_name(self, name: str) -> str:
        own, wanted = self.own_files(), Path(name)
        numbered = (wanted.with_stem(f"{wanted.stem}-{number}").as_posix() for number in itertools.count(2))
        return next(
            each
            for each in itertools.chain([name], numbered)
            if not (self.path / each).is_symlink() and (each in own or not (self.path / each).exists())
        )

    def _remove_own_files(self) -> None:
        if own := self.own_files():
            with self.saving(remove=own):
                pass

    def _set_successor_aside(self) -> None:
        places = (self.path / f"unfinished-{self._kind.name}-{number}" for number in itertools.count(1))
        aside = self.set_aside = next(place for place in places if not os.path.lexists(place))

        def take_back() -> None:
            if self.working is not self and not self.successor.exists():  # the new attempt wrote nothing
                aside.rename(self.successor)

        with self._explaining():
            self.successor.rename(aside)
        self._exits.callback(take_back)

    def _tidy(self, made: list[Path]) -> None:
        with contextlib.suppress(OSError, InputError):  # whatever is left is the next writer's to settle
            settle(self.path)
            claims, self._claims = self._claims, set()
            if claims - self.own_files():
                with self.saving():
                    pass
            listed = self._manifest()
            if self._kind.lists_itself and {*listed.get(self._kind.name, ())} == {*self._kind.recognise(self.path)}:
                listed.pop(self._kind.name, None)
            if not listed:
                (self.path / MANIFEST_NAME).unlink(missing_ok=True)
                (self.path / _LOCK_NAME).unlink(missing_ok=True)
                for folder in made:
                    folder.rmdir()

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"Cannot write to {self.path}: {error.strerror or error}.") from None
