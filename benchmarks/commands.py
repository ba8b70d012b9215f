"""The table in docs/timings.md: each command and its Python function, on a job and on one ten times its size.

From the checkout: PYTHONPATH=tests python benchmarks/commands.py [COMMAND ...] [--keep DIR]
"""

import argparse
import contextlib
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import sample_maps
from carla_standin import StandIn

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
SUT = "my_planner.py:MyPlanner"
SIZES = (1, 10)

# A command's arguments, and the same as a Python call. Later ones read the runs that the first one writes.
JOBS = {
    "run": (
        "--scenario turn --sut {sut} --seed 7 --steps {steps} --out run{size} --overwrite",
        "run('turn', '{sut}', seed=7, steps={steps}, out='out', overwrite=True)",
    ),
    "report": ("run{size}", "report('run{size}')"),
    "replay": ("run{size} 1 --out out.gif", "replay('run{size}', 1, out='out.gif')"),
    "export": (
        "run{size} --all --out exported --overwrite",
        "export('run{size}', all_failures=True, out='exported', overwrite=True)",
    ),
    "check": ("run{size} --sut sound", "check('run{size}', 'sound')"),
    "compare": ("old{size} new{size} --out out.html", "compare('old{size}', 'new{size}', out='out.html')"),
    "sites": ("map{size}.xodr --picture out.png", "sites('map{size}.xodr', picture='out.png')"),
    "tune": (
        "--scenario turn --sut {sut} --trials 1 --seeds 1 --steps {size}000 --out tuned --overwrite",
        "tune('turn', '{sut}', trials=1, seeds=1, steps={size}000, out='tuned', overwrite=True)",
    ),
    "validate": (
        "run1 --finding 1 --repeats {size} --server {host}:{port}",
        "validate('run1', '{host}', {port}, findings=[1], repeats={size})",
    ),
    "calibrate": (
        "--scenario turn --host {host} --port {port} --out fitted.yaml --overwrite",
        "calibrate('turn', '{host}', {port}, out='fitted.yaml', overwrite=True)",
    ),
    "doctor": ("--sut {sut}", "doctor('{sut}')"),
    "ncap": ("--sut {sut}", "ncap('{sut}')"),
    "scenarios": ("", "list_scenarios()"),
}

_CALLER = """
import json, os, sys, time
for call in sys.argv[1:]:
    began, used = time.perf_counter(), sum(os.times()[:4])
    exec("import carla_ast; carla_ast." + call)
    with open("calls.jsonl", "a") as times:
        print(json.dumps([sum(os.times()[:4]) - used, time.perf_counter() - began]), file=times)
"""


def cell(cpu: float, wall: float) -> str:
    return f"{cpu:.1f} ({wall:.1f})"


def time_command(arguments: str) -> str:
    began, used = time.perf_counter(), sum(os.times()[2:4])
    subprocess.run([sys.executable, "-m", "carla_ast", *shlex.split(arguments)], check=True, stdout=subprocess.DEVNULL)
    return cell(sum(os.times()[2:4]) - used, time.perf_counter() - began)


def time_calls(calls: list[str]) -> list[str]:
    """One after the other in one new process, so that only the first pays for the imports."""
    Path("calls.jsonl").unlink(missing_ok=True)
    subprocess.run([sys.executable, "-c", _CALLER, *calls], check=True, stdout=subprocess.DEVNULL)
    return [cell(*json.loads(line)) for line in Path("calls.jsonl").read_text().splitlines()]


def write_maps() -> None:
    for size in SIZES:
        streets = (
            sample_maps.road(
                number,
                (250 * (number % 20), 150 * (number // 20), 0),
                shape=f'<arc curvature="{(number % 7 + 1) / 2000}"/>',
                extra=sample_maps.crosswalk(100, number),
            )
            for number in range(1, 50 * size + 1)
        )
        Path(f"map{size}.xodr").write_text(sample_maps.network(*streets))


def copy_runs() -> None:
    """Two versions of a planner, with three runs each."""
    for size in SIZES:
        for version in ("old", "new"):
            for seed in range(3):
                folder = shutil.copytree(f"run{size}", f"{version}{size}/{seed}", dirs_exist_ok=True)
                summary = json.loads(Path(folder, "summary.json").read_text())
                summary["settings"]["seed"] = seed
                Path(folder, "summary.json").write_text(json.dumps(summary))


PREPARATIONS: dict[str, Callable[[], None]] = {"sites": write_maps, "compare": copy_runs}


def rows(names: list[str], server: StandIn) -> Iterator[list[str]]:
    yield ["Command", "Small", "Ten times", "Python, first call", "Python, again", "Python, again, ten times"]
    yield ["---"] * 6
    shared = {"sut": SUT, "host": server.host, "port": server.port}
    for name in names:
        PREPARATIONS.get(name, lambda: None)()
        arguments, call = JOBS[name]
        sizes = SIZES if "{size}" in arguments else SIZES[:1]
        jobs, blank = [shared | {"size": size, "steps": 30_000 * size} for size in sizes], [""] * (2 - len(sizes))
        commands = [f"{name} {arguments.format(**job)}" for job in jobs]
        time_command(commands[0])  # compiles the kernels, and brings the libraries into the disk cache
        in_shell = list(map(time_command, commands))
        in_python = time_calls([call.format(**job) for job in [jobs[0], *jobs]])
        yield [f"`{name}`", *in_shell, *blank, *in_python, *blank]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", nargs="*", metavar="COMMAND", default=list(JOBS))
    parser.add_argument("--keep", metavar="DIR", help="work in this folder, so that its runs serve a later timing")
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(StandIn())
        folder = Path(options.keep or stack.enter_context(tempfile.TemporaryDirectory()))
        folder.mkdir(parents=True, exist_ok=True)
        os.chdir(folder)
        shutil.copy(EXAMPLES / "my_planner.py", ".")
        for row in rows(options.commands, server):
            print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
