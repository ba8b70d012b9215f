"""A planner as a program that speaks the line protocol."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from carla_ast.errors import InputError


class Program:
    """A built-in planner may be a subclass, which is built from the `--sut-arg`s."""

    def __init__(
        self, command: Sequence[str], settings: Mapping[str, Any], environment: Mapping[str, str] | None = None
    ) -> None:
        """`settings` go into the hello. `environment` is added to ours."""
        self.command, self.settings, self.environment = list(command), dict(settings), dict(environment or {})


def split_command(command: str) -> list[str]:
    try:
        words = [str(Path(word).expanduser()) if word.startswith("~/") else word for word in shlex.split(command)]
    except ValueError as error:
        raise InputError(f"Cannot read the command {command!r}: {error}.") from None
    if "\0" in command:
        raise InputError(f"Cannot read the command {command!r}: it holds a NUL character.")
    if not words:
        raise InputError("Give the planner's command after cmd:, as in cmd:./my_planner.")
    return words
