"""Where the output of a planner in another process goes."""

import contextlib
import sys
from pathlib import Path

from carla_ast.support.text import visible


def append_to_log(log: Path | None, text: str) -> None:
    """A file gets the planner's own bytes. Without one, our standard error gets them as visible text."""
    # A log that cannot be written must not block the planner.
    with contextlib.suppress(OSError, ValueError):
        if log is None:
            sys.stderr.write(visible(text))
        elif text:
            log.parent.mkdir(parents=True, exist_ok=True)
            with log.open("ab") as file:
                file.write(text.encode(errors="surrogateescape"))
