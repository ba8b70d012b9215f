"""A planner held open behind the meter, and the summary of all that has been played on it."""

import functools
import platform
from importlib.metadata import version
from types import TracebackType
from typing import Self

import numpy as np

from carla_ast.adversary.policy import Policy
from carla_ast.execution.opening import open_runner
from carla_ast.findings.group import FailureGroup, Pair
from carla_ast.findings.grouping import Grouping
from carla_ast.judging.rulebook import Results
from carla_ast.metrics.gauges import Gauges
from carla_ast.results.summary import Repeats, Settings, Summary
from carla_ast.search.faults import group_faults
from carla_ast.search.investigation import Investigation
from carla_ast.search.meter import Meter
from carla_ast.search.method import Job
from carla_ast.simulation.setup import Setup
from carla_ast.support.plugins import load_plugin
from carla_ast.support.secrets import resolve


class Recorder:
    """A context manager, which closes the planner and the simulator."""

    def __init__(self, setup: Setup, settings: Settings) -> None:
        self.settings = settings
        self.policy: Policy | None = None  # what has been learned
        seconds = settings.minutes and settings.minutes * 60
        ray = resolve(settings.ray)
        self.meter = Meter(setup.world, open_runner(setup, settings.workers, ray), settings.steps, seconds)
        start_cost = getattr(load_plugin("simulator", setup.simulator), "start_cost", 1.0)
        self.investigation = Investigation(self.meter, settings.seed, start_cost)
        self.pairs: list[Pair] = []
        self.repeats: dict[tuple[str, int], Repeats] = {}  # by rule and episode
        self._setup, self._gauges = setup, Gauges(setup.world)
        self.meter.observers.append(self._observe)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.meter.runner.close()

    def new_job(self, rng: np.random.Generator) -> Job:
        return Job(self._setup, self.meter, self.investigation, self.settings.seed, rng)

    def groups(self, thorough: bool = True) -> list[FailureGroup]:
        known = self.investigation
        grouping = Grouping(self.meter.rulebook, known.decisive, known.fixes, self.pairs, thorough)
        return grouping.groups(self.meter.archive.entries(), known.established)

    def summary(self, partial: bool, stopped_by: str | None = None) -> Summary:
        meter = self.meter
        meter.tally.seconds = meter.seconds
        findings = [group.finding(number) for number, group in enumerate(self.groups(not partial), 1)]
        for finding in findings:
            finding.repeats = self.repeats.get((finding.rule, finding.example))
        return Summary(
            **meter.tally.model_dump(),
            partial=partial,
            stopped_by=stopped_by,
            settings=self.settings,
            versions=_versions(),
            deterministic=meter.runner.deterministic,
            findings=findings,
            faults=group_faults(meter.archive.entries()),
            metrics=self._gauges.read(),
        )

    def _observe(self, results: Results) -> None:
        self.investigation.observe(results)
        self.meter.archive.offer_near_misses(results, *self._gauges.add(results))


@functools.cache
def _versions() -> dict[str, str]:
    packages = ("carla-ast", "numpy", "numba", "torch")
    return {"python": platform.python_version()} | {name: version(name) for name in packages}
