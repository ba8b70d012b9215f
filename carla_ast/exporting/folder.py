"""Putting an export's files in their folder without losing anything that was there."""

import json
from pathlib import Path

from carla_ast.errors import InputError
from carla_ast.support.atomic import write_together

INDEX_NAME = "index.json"


def write_folder(folder: Path, files: dict[str, bytes], overwrite: bool) -> None:
    """With `overwrite`, the scenarios of an earlier export go too, so that none is left with the wrong road."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            if not overwrite and (folder / name).exists() and (folder / name).read_bytes() != content:
                raise InputError(f"The export would replace {folder / name}. Give --overwrite or another --out.")
        listed = _listed(folder / INDEX_NAME) - files.keys()
        write_together({folder / name: content for name, content in files.items()})
        for stale in folder.glob("*.xosc") if listed else ():
            if stale.name in listed:
                stale.unlink()
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}") from None


def _listed(index: Path) -> set[str]:
    try:
        return {row["file"] for row in json.loads(index.read_bytes())["scenarios"]}
    except (OSError, KeyError, TypeError, ValueError):
        return set()
