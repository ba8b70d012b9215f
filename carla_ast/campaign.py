"""One search from start to end, in memory: the method, the evaluation of what it learned, and the findings."""

import functools
import platform
from importlib.metadata import version
from types import TracebackType

import numpy as np

from carla_ast.adversary.policy import Policy
from carla_ast.errors import InputError
from carla_ast.findings.grouping import group_failures
from carla_ast.findings.reactions import Reactions
from carla_ast.findings.shrinking import SHRINKING_EPISODES, shrink_examples
from carla_ast.plugins import load_plugin
from carla_ast.scenario.world import FIXED_STARTS
from carla_ast.search.evaluation import evaluate
from carla_ast.search.faults import group_faults
from carla_ast.search.gauges import Gauges
from carla_ast.search.meter import Meter
from carla_ast.search.method import Job, Method
from carla_ast.search.resuming import refuse_changed_planner
from carla_ast.search.runner import open_runner
from carla_ast.simulation.setup import Setup
from carla_ast.storage.run_folder import Run
from carla_ast.summary import Evaluation, Settings, Summary, Tally
from carla_ast.validation import validated

_EVALUATION_SHARE, _SHRINKING_SHARE = 0.17, 0.05  # of the budget, at most


class Campaign:
    """A context manager, which holds the planner and the simulator open."""

    def __init__(
        self,
        setup: Setup,
        settings: Settings,
        policy: Policy | None = None,
        shrink: bool = True,
        earlier: Run | None = None,
    ) -> None:
        method = load_plugin("method", settings.method)
        self.method: Method = validated(method, settings.method_args, f"--method-arg for {settings.method}")
        self.settings, self._shrink = settings, shrink and self.method.shrinks
        if settings.steps is not None and settings.steps < 2 * setup.world.horizon:
            raise InputError(f"--steps must be at least {2 * setup.world.horizon}, two episodes of this scenario.")
        seconds = settings.minutes and settings.minutes * 60
        self.meter = Meter(setup.world, open_runner(setup, settings.workers, settings.ray), settings.steps, seconds)
        self.job = Job(setup, self.meter, settings.seed, np.random.default_rng([settings.seed, 0]), policy)
        self.policy: Policy | None = None
        self._evaluation: Evaluation | None = None
        self._reactions = Reactions(setup.world)
        self._gauges = Gauges(setup.world, self.meter.repository)
        self.meter.observers += [lambda results: self._reactions.add(results.episodes), self._gauges]
        if earlier:
            self._carry_on_from(earlier)

    def __enter__(self) -> "Campaign":
        try:
            self.method.prepare(self.job)
            refuse_changed_planner(self.meter)
        except BaseException:
            self.meter.runner.close()
            raise
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.meter.runner.close()

    def _carry_on_from(self, earlier: Run) -> None:
        self.meter.carry_on_from(Tally(**earlier.summary.model_dump(include=set(Tally.model_fields))))
        for entry in earlier.entries.values():
            self.meter.repository.restore(entry)
        self.meter.tally.kinds = len(self.meter.repository.best)
        # A kill between two files can leave episodes stored that the summary has not counted yet.
        self.meter.tally.episodes = max(self.meter.tally.episodes, max(earlier.entries, default=-1) + 1)
        self._reactions.add(earlier.records(earlier.entries.values()))
        self.job.rng = np.random.default_rng([self.settings.seed, 0, self.meter.tally.episodes])
        self.job.curves, self.job.policy = earlier.summary.curves, self.job.policy or earlier.policy
        self.policy, self._evaluation = earlier.policy, earlier.summary.evaluation

    def conduct(self) -> None:
        meter, horizon = self.meter, self.meter.world.horizon
        with meter.holding_back(SHRINKING_EPISODES * horizon, _SHRINKING_SHARE * self._shrink):
            with meter.holding_back(FIXED_STARTS * horizon, _EVALUATION_SHARE * self.method.learns):
                strategy = self.method.search(self.job)
            if not meter.tally.episodes and meter.exhausted:
                raise InputError("The budget ended before the first episode: give more --minutes or --steps.")
            if isinstance(strategy, Policy):
                self.policy = strategy
            if strategy:
                with meter.with_time_for(_EVALUATION_SHARE):
                    self._evaluation = evaluate(meter, strategy, self.settings.seed)
            if self.job.go_on:
                self.job.go_on()
        if self._shrink:
            groups = group_failures(meter.world, meter.repository.entries(), self._reactions)
            shrink_examples(meter, groups)

    def summary(self, partial: bool, stopped_by: str | None = None) -> Summary:
        meter = self.meter
        meter.tally.seconds = meter.seconds
        groups = group_failures(meter.world, meter.repository.entries(), self._reactions)
        return Summary(
            **meter.tally.model_dump(),
            partial=partial,
            stopped_by=stopped_by,
            settings=self.settings,
            versions=_versions(),
            findings=[group.finding(number) for number, group in enumerate(groups, 1)],
            faults=group_faults(meter.repository.entries()),
            evaluation=self._evaluation,
            metrics=self._gauges.read(),
            curves=self.job.curves,
            notes=self.job.notes,
        )


@functools.cache
def _versions() -> dict[str, str]:
    packages = ("carla-ast", "numpy", "numba", "torch")
    return {"python": platform.python_version()} | {name: version(name) for name in packages}
