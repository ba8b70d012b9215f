"""A run folder is data: what it names is started only if this user made the run, or agrees.

Which runs are the user's own is recorded in their home and never in the folder, so a folder cannot claim it.
"""

import contextlib
import hashlib
import json
import os
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import platformdirs

from carla_ast.errors import InputError
from carla_ast.results.summary import Settings
from carla_ast.storage.run_folder import Run
from carla_ast.sut.program import Program
from carla_ast.sut.specs import PlannerSpec, command_of, is_subclass


def record_as_own(settings: Settings) -> None:
    with contextlib.suppress(OSError):  # without a home to write to, the user is asked each time
        record = _record_of(settings)
        record.parent.mkdir(parents=True, exist_ok=True)
        record.touch()


def require_consent(run: Run, used: Mapping[str, Any], trust: bool) -> None:
    """`used` are the stored settings that are about to take effect, without those that the user has just given."""
    if trust or (os.path.exists(_record_of(run.summary.settings)) and not run.stores_secrets):
        return
    if not (options := list(_powerful(run.summary.settings, used))):
        return
    listed = "".join(f"\n  {option}" for option in options)
    situation = (
        f"The run in {run.folder} is not known as one that you made from this working directory. "
        f"These settings of it can start a program, open a file or contact an address:{listed}\n"
    )
    if sys.stdin and sys.stdin.isatty() and sys.stderr.isatty():
        print(f"{situation}Use them? [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() in ("y", "yes"):
            return
        raise InputError("Nothing was started.")
    raise InputError(f"{situation}Nothing was started. Give them yourself, or agree to them with --trust.")


def planner_to_play(
    run: Run, sut: PlannerSpec | None, sut_args: Mapping[str, Any] | None, trust: bool, simulator: bool = True
) -> tuple[PlannerSpec, dict[str, Any]]:
    """The planner and its settings, from those given and the run's. With `simulator`, the run's is to be used too."""
    stored = run.settings
    chosen = sut or stored.sut
    used = {"sut_args": stored.sut_args_for(chosen, None).keys() - (sut_args or {}).keys()}
    names = ["sut"] * (not sut) + ["simulator", "simulator_args"] * simulator
    require_consent(run, used | {name: getattr(stored, name) for name in names}, trust)
    return chosen, stored.sut_args_for(chosen, sut_args)


def _powerful(shown: Settings, used: Mapping[str, Any]) -> Iterator[str]:
    """As JSON, so that nothing in them can rewrite the terminal."""
    program = is_subclass(shown.sut, Program)
    powerful = {"sut": program or ":" in shown.sut, "simulator": shown.simulator != "twin", "ray": shown.ray}
    for name, is_powerful in powerful.items():
        if name in used and is_powerful:
            yield f"--{name} {json.dumps(getattr(shown, name))}"
    for name in ("sut_args", "method_args", "simulator_args"):
        for key, value in getattr(shown, name).items():
            is_a_place = key.lower().endswith(("port", "path", "python"))  # a file's name can be a number
            if key in used.get(name, ()) and (is_a_place or not _is_numeric(value) or (program and name == "sut_args")):
                yield f"--{name.replace('_args', '-arg')} {json.dumps(key)[1:-1]}={json.dumps(value, default=str)}"


def _is_numeric(value: Any) -> bool:
    return all(map(_is_numeric, value)) if isinstance(value, list | tuple) else isinstance(value, int | float | None)


def _record_of(settings: Settings) -> Path:
    stored = settings.concealed().model_dump(mode="json")
    digest = hashlib.sha256(json.dumps([stored, _places(stored["sut"])], sort_keys=True).encode()).hexdigest()
    return platformdirs.user_state_path("carla-ast") / "own-runs" / digest


def _places(sut: str) -> list[str]:
    """Where the planner comes from. In another working directory, the same words may name another's program."""
    words = (command_of(sut) or sut.rpartition(":")[0]).split()
    is_anchored = any(os.path.isabs(os.path.expanduser(word)) for word in words[:2]) and not {"-m", "-c"} & {*words}
    return [os.path.abspath(word) for word in words if os.path.exists(word)] if is_anchored else [os.getcwd()]
