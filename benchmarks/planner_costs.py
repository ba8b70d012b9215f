"""What each way of plugging in a planner costs, what workers gain, and what being killed loses."""

import contextlib
import json
import os
import resource
import shlex
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from rich.table import Table

from carla_ast.adversary.manoeuvres import Manoeuvres
from carla_ast.episodes import Episodes
from carla_ast.execution.opening import open_runner
from carla_ast.execution.runner import Runner
from carla_ast.reporting.terminal import plain_console
from carla_ast.results.summary import Settings
from carla_ast.scenario.files import load_scenario
from carla_ast.scenario.world import World
from carla_ast.search.campaign import Campaign
from carla_ast.simulation.setup import Setup
from carla_ast.simulation.trials import Trials
from carla_ast.storage.result_folder import ResultFolder

from . import toy_planners

FILES = ("planners.json",)
_CLASS = f"{toy_planners.__name__}:Toy"
_COMMAND = f"cmd:{shlex.join([sys.executable, '-m', toy_planners.__name__])}"
_WAYS = {"Python, in process": (_CLASS, 0), "Python, in a worker": (_CLASS, 1), "cmd:, in Python": (_COMMAND, 1)}
_LOADS = {"Computes for 5 ms": ({"computes": 0.005}, 2), "Waits for 20 ms": ({"waits": 0.02}, 16)}

Figures = Iterator[tuple[str, float, str]]  # what, how much, of which unit


def bench_planners(out: ResultFolder, quick: bool) -> dict[str, float]:
    """The speed-ups need two idle cores. It takes a minute if quick, and twenty in full."""
    world, table, figures = World(load_scenario("crosswalk")), Table.grid(padding=(0, 2)), {}
    with tempfile.TemporaryDirectory() as scratch:
        for part in (step_costs, speed_ups, search_speed_ups, kills):
            for name, value, unit in part(world, Path(scratch), quick):
                figures[name] = value
                table.add_row(name, f"{value:,.2f}".removesuffix(".00"), unit)
    with out.saving() as draft:
        (draft / FILES[0]).write_text(json.dumps(figures, indent=1), encoding="utf-8")
    plain_console().print(table)
    return figures


def step_costs(world: World, out: Path, quick: bool) -> Figures:
    """All that a step takes: the twin, both sides of the exchange, and a planner that does next to nothing."""
    trials = _trials(world, 2000 if quick else 20_000)
    for name, (sut, workers) in _WAYS.items():
        with contextlib.closing(open_runner(Setup(world, sut), workers)) as runner:
            _play(runner, trials[:300])
            wall, processor = time.perf_counter(), _processor_seconds()
            steps = sum(int(played.episodes.calls.sum()) for played in runner.play(trials))
            wall = time.perf_counter() - wall
        yield f"{name}: elapsed", wall / steps * 1e6, "µs a step"
        yield f"{name}: processor", (_processor_seconds() - processor) / steps * 1e6, "µs a step, with its start"


def speed_ups(world: World, out: Path, quick: bool) -> Figures:
    """Steps a second, while there are episodes for every worker."""
    for name, (load, workers) in _LOADS.items():
        rates = []
        for count in (1, workers):
            trials = _trials(world, (20 if quick else 60) * count)
            with contextlib.closing(open_runner(Setup(world, _CLASS, load), count)) as runner:
                _play(runner, trials[:count])
                began = time.perf_counter()
                rates.append(_play(runner, trials).calls.sum() / (time.perf_counter() - began))
        yield f"{name}: {workers} workers", rates[1] / rates[0], f"times the {rates[0]:.0f} steps a second of one"


def search_speed_ups(world: World, out: Path, quick: bool) -> Figures:
    """A whole default search, from starting the workers to closing them."""
    for name, (load, workers) in {} if quick else _LOADS.items():
        together, alone = (_search_seconds(world, load, count) for count in (workers, 1))
        yield f"{name}: {workers} workers, whole search", alone / together, f"times as fast as the {alone:.0f} s of one"


def kills(world: World, out: Path, quick: bool) -> Figures:
    """SIGKILL from outside, at random moments."""
    wanted, pid_file = 5 if quick else 100, out / "planner.pid"
    trials, delivered, rng = _trials(world, 20 * wanted), 0, np.random.default_rng(0)
    pid_file.unlink(missing_ok=True)
    done = threading.Event()

    def kill_now_and_then() -> None:
        nonlocal delivered
        while delivered < wanted and not done.wait(rng.exponential(0.03)):
            with contextlib.suppress(OSError, ValueError):
                pid = int(pid_file.read_text())
                pid_file.unlink()
                os.kill(pid, signal.SIGKILL)
                delivered += 1

    killer = threading.Thread(target=kill_now_and_then)
    setup = Setup(world, _CLASS, {"waits": 1e-4, "pid_file": str(pid_file.resolve())})
    with contextlib.closing(open_runner(setup, 1)) as runner:
        killer.start()
        try:
            disturbed = _play(runner, trials)
        finally:
            done.set()
            killer.join()
    pid_file.unlink(missing_ok=True)
    calm = _play(open_runner(Setup(world, _CLASS), 0), trials)
    yield "Kills", delivered, f"in {len(trials):,} episodes"
    yield "Episodes lost or changed", int((disturbed.states != calm.states).any(axis=(1, 2, 3)).sum()), ""
    yield "Steps spent on playing again", 100 * (disturbed.calls.sum() / calm.calls.sum() - 1), "%"


def _trials(world: World, count: int) -> Trials:
    rng = np.random.default_rng(0)
    legs = rng.uniform([0, -1, -1], [3, 1, 2], (count, world.actors, 3, 3))
    return Trials(Manoeuvres(), world.draw_starts(rng, count), np.arange(count), legs)


def _play(runner: Runner, trials: Trials) -> Episodes:
    return Episodes.join([played.episodes for played in runner.play(trials)])


def _search_seconds(world: World, load: dict[str, Any], workers: int) -> float:
    settings = Settings(scenario=world.scenario.name, sut=_CLASS, method="guided", steps=30_000, workers=workers)
    began = time.perf_counter()
    with Campaign(Setup(world, _CLASS, load), settings) as campaign:
        campaign.conduct()
    return time.perf_counter() - began


def _processor_seconds() -> float:
    """Ours, and that of the children that have ended."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime
