"""Options that several commands share."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from carla_ast.errors import InputError

SUT_HELP = "The planner: a built-in name such as idm, file.py:Class, module:Class or cmd:COMMAND."

RunFolder = Annotated[Path, Argument(metavar="DIR", help="A run's folder.")]
Sut = Annotated[str, Option(metavar="SPEC", help=SUT_HELP)]
SutArgs = Annotated[list[str] | None, Option("--sut-arg", metavar="KEY=VALUE", help="A setting for the planner.")]
Trust = Annotated[bool, Option("--trust", help="Start what the run names, though you did not make it.")]


def parse_settings(option: str, pairs: list[str] | None) -> dict[str, Any] | None:
    """A value is read as JSON where it is that (3, 0.5, true, [1, 2]), and as text otherwise."""
    if not pairs:
        return None
    settings = {}
    for pair in pairs:
        key, equals, text = (part.strip() for part in pair.partition("="))
        if not key or not equals:
            raise InputError(f"{option} takes KEY=VALUE, not {pair!r}.")
        if key in settings:
            raise InputError(f"{option} {key} is given twice.")
        try:
            # Left as text, Python's spelling `False` would count as true.
            settings[key] = json.loads(text.lower() if text.lower() in ("true", "false") else text)
        except ValueError:
            settings[key] = text
    try:
        json.dumps(settings, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        raise InputError(f"{option} takes text in UTF-8, and was given other bytes.") from None
    return settings
