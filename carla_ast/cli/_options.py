"""Options that several commands share."""

import json
import re
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from carla_ast.errors import InputError

SUT_HELP = "The planner: a built-in name such as idm, file.py:Class, module:Class or cmd:COMMAND."

_SEPARATOR = re.compile(r"\s|(?<!:):(?!:)")  # typed in place of =, so that a value has become part of the key

RunFolder = Annotated[Path, Argument(metavar="DIR", help="A run's folder.")]
Sut = Annotated[str, Option(metavar="SPEC", help=SUT_HELP)]
SutArgs = Annotated[list[str] | None, Option("--sut-arg", metavar="KEY=VALUE", help="A setting for the planner.")]
Trust = Annotated[bool, Option("--trust", help="Start what the run names, though you did not make it.")]


def parse_settings(option: str, pairs: list[str] | None) -> dict[str, Any] | None:
    """A value is read as JSON where it is that (3, 0.5, true, [1, 2]), and as text otherwise."""
    if not pairs:
        return None
    settings = {}
    for number, pair in enumerate(pairs, 1):
        key, equals, text = (part.strip() for part in pair.partition("="))
        name, *mistyped = _SEPARATOR.split(key)
        if mistyped or not key or not equals:  # the message leaves out all that may be a secret
            place = f"the one that begins with {name!r}" if mistyped else f"number {number} of those given"
            raise InputError(f"{option} takes KEY=VALUE as one word, with = after the key, and {place} is not that.")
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
