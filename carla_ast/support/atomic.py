"""Files that are either whole or as they were."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from carla_ast.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a name to write to, with the same suffix, which takes the place of `path` once it is complete."""
    draft = path.with_name(f".draft-{os.getpid()}-{path.name}")
    try:
        try:
            yield draft
            os.replace(draft, path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}") from None


def make_folder_for(path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {path.parent}: {error.strerror}") from None


def write_together(files: Mapping[Path, bytes]) -> None:
    """None is replaced until all have been written."""
    with ExitStack() as drafts:
        for path, content in files.items():
            drafts.enter_context(replacing(path)).write_bytes(content)
