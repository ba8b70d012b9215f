"""Files that are either whole or as they were."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from carla_ast.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a name to write to, with the same suffix, which takes the place of `path` once it is complete."""
    draft = path.with_name(f".draft-{path.name}")
    try:
        try:
            yield draft
            os.replace(draft, path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}") from None
