"""Steps a second, start-up time and memory, each beside its target."""

import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import asdict, dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rich.console import Console
from rich.table import Table

from carla_ast.adversary.manoeuvres import Manoeuvres
from carla_ast.adversary.network import Network
from carla_ast.adversary.observation import OBSERVATIONS
from carla_ast.adversary.policy import Policy
from carla_ast.errors import CarlaAstError
from carla_ast.execution.opening import open_runner
from carla_ast.scenario.files import load_scenario
from carla_ast.scenario.world import World
from carla_ast.search.meter import Meter
from carla_ast.simulation.setup import Setup
from carla_ast.simulation.trials import Trials
from carla_ast.storage.result_folder import ResultFolder
from carla_ast.sut.contract import Control, Observation
from carla_ast.sut.specs import PlannerSpec

Draw = Callable[[World, np.random.Generator], Trials]

_BATCH = 1024
_REPEATS = 5


@dataclass(frozen=True)
class Figure:
    what: str
    value: float
    unit: str
    at_least: float | None = None
    under: float | None = None

    @property
    def target(self) -> str:
        if self.at_least is not None:
            return f"at least {self.at_least:g}: {'met' if self.value >= self.at_least else 'MISSED'}"
        if self.under is not None:
            return f"under {self.under:g}: {'met' if self.value < self.under else 'MISSED'}"
        return ""


FILES = ("speed.json",)


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


class Coasting:
    """A plain planner that does nothing, so that the time is all ours."""

    def step(self, obs: Observation) -> Control:
        return Control()


def bench_speed(out: ResultFolder, quick: bool = False) -> list[Figure]:
    """`quick` leaves out the long runs and the first start."""
    with Console(stderr=True).status("measuring") as status, tempfile.TemporaryDirectory() as scratch:
        # The commands come first: a child's peak memory counts that of its parent, which is still small.
        commands = list(_commands(Path(scratch), quick, status.update))
        status.update("stepping the twin")
        figures = [*_stepping(), *commands]
    machine = {"python": platform.python_version(), "platform": platform.platform(), "cores": os.cpu_count()}
    with out.saving() as draft:
        text = json.dumps(machine | {"figures": list(map(asdict, figures))}, indent=1)
        (draft / FILES[0]).write_text(text, encoding="utf-8")
    table = Table("What", "Measured", "Target", box=None, pad_edge=False)
    for figure in figures:
        table.add_row(figure.what, f"{figure.value:.4g} {figure.unit}", figure.target)
    Console(markup=False, highlight=False).print(table, f"\nSaved in {out.path}")
    return figures


def _stepping() -> Iterator[Figure]:
    unit = "million steps/s"
    yield Figure("3x64 policy against idm, judged", 1e-6 / _step_time("crosswalk", "idm", _policy), unit, at_least=1)
    yield Figure("The same on a curved route", 1e-6 / _step_time("turn", "idm", _policy), unit)
    yield Figure("Manoeuvres against idm, judged", 1e-6 / _step_time("crosswalk", "idm", _manoeuvres), unit)
    own_time = 1e6 * _step_time("crosswalk", Coasting, _policy)
    yield Figure("Our time for a step of a plain Python planner", own_time, "µs", under=10)
    own_time = 1e6 * _step_time("crosswalk", f"{__name__}:Coasting", _policy, time.perf_counter)
    yield Figure("The same in a child process, by the wall clock", own_time, "µs", under=10)


def _step_time(scenario: str, sut: PlannerSpec, draw: Draw, clock: Callable[[], float] = time.process_time) -> float:
    """Seconds a planner step, through the meter: the median over batches, after one that loads the kernels."""
    world, rng, times = World(load_scenario(scenario)), np.random.default_rng(0), []
    with closing(open_runner(Setup(world, sut), 1)) as runner:
        meter = Meter(world, runner, None)
        for _ in range(1 + _REPEATS):
            trials, began = draw(world, rng), clock()
            steps = meter.run(trials).episodes.calls.sum()
            times.append((clock() - began) / steps)
    return float(np.median(times[1:]))


def _policy(world: World, rng: np.random.Generator) -> Trials:
    shapes = pairwise((OBSERVATIONS, 64, 64, 64, 2))
    layers = [(rng.normal(0, inputs**-0.5, (outputs, inputs)), np.zeros(outputs)) for inputs, outputs in shapes]
    return Policy(Network(layers)).trials(world, world.draw_starts(rng, _BATCH), np.arange(_BATCH))


def _manoeuvres(world: World, rng: np.random.Generator) -> Trials:
    legs = rng.uniform([0, -2, -1], [3, 2, 2], (_BATCH, world.actors, 4, 3))
    return Trials(Manoeuvres(), world.draw_starts(rng, _BATCH), np.arange(_BATCH), legs)


def _commands(scratch: Path, quick: bool, announce: Callable[[str], None]) -> Iterator[Figure]:
    def run(arguments: str, **environment: str) -> Usage:
        announce(f"carla-ast run {arguments}")
        return _command(scratch, f"run --sut idm --seed 1 --out run --overwrite {arguments}", **environment)

    def timed(what: str, usage: Usage, under: float | None = None) -> Iterator[Figure]:
        yield Figure(what, usage.seconds, "s", under=under)
        yield Figure("  its CPU time", usage.cpu_seconds, "s")

    helps = sorted(_command(scratch, "--help") for _ in range(_REPEATS))
    yield from timed("carla-ast --help", helps[_REPEATS // 2], 0.5)
    smallest = "--method random --steps 100"
    run(smallest)
    yield from timed("The smallest run, from start to exit", run(smallest))
    if quick:
        return
    yield from timed("The same with nothing compiled yet", run(smallest, NUMBA_CACHE_DIR=str(scratch / "kernels")))
    run("--method paper --steps 3000")
    yield from timed("The paper's 600 episodes", run("--method paper --method-arg episodes=600 --steps 60000"), 15)
    for method in ("--method paper", ""):
        for steps, under in ((300_000, None), (3_000_000, 1000)):
            usage = run(f"{method} --steps {steps}")
            yield from timed(f"{steps:,} steps of {method or 'the default search'}", usage)
            yield Figure("  its peak memory", usage.megabytes, "MB", under=under)


def _command(folder: Path, arguments: str, **environment: str) -> Usage:
    command, began = [sys.executable, "-m", "carla_ast", *arguments.split()], time.perf_counter()
    with subprocess.Popen(command, cwd=folder, env=os.environ | environment, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise CarlaAstError(f"`carla-ast {arguments}` failed.")
    unit = 1 if sys.platform == "darwin" else 1024
    return Usage(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / 1e6)
