"""Putting an export's files in their folder without losing anything that was there."""

import json
from pathlib import Path

from carla_ast.errors import InputError
from carla_ast.exporting import scenario_runner
from carla_ast.storage.result_folder import ResultFolder, ResultKind

INDEX_NAME, ROAD_NAME = "index.json", "road.xodr"


def _recognise_export(folder: Path) -> list[str]:
    try:
        index = json.loads((folder / INDEX_NAME).read_bytes())
        names = [INDEX_NAME, *(str(row["file"]) for row in index["scenarios"])]
        names += [ROAD_NAME] * (index["road"] == ROAD_NAME)
        return names + [path.name for path in scenario_runner.SHIPPED_FILES if index["player"] == "scenario-runner"]
    except (OSError, KeyError, TypeError, ValueError):
        return []


EXPORT = ResultKind("export", (INDEX_NAME,), _recognise_export, lists_itself=True)


def write_export(folder: ResultFolder, files: dict[str, bytes], overwrite: bool) -> None:
    """With `overwrite`, the scenarios of an earlier export go too, so that none is left with the wrong road."""
    with folder.saving(remove=folder.own_files() - files.keys()) as draft:
        for name, content in files.items():
            path = folder.path / name
            if path.is_file() and path.read_bytes() == content:
                continue
            if path.exists() and not overwrite:
                folder.refuse_others([name])
                raise InputError(f"The export would replace {path}. Give --overwrite or another --out.")
            (draft / name).write_bytes(content)
