"""One search from start to end, in memory: the method, the evaluation of what it learned, and the findings."""

import math

import numpy as np

from carla_ast.adversary.policy import Policy
from carla_ast.entries import COLLISION
from carla_ast.errors import InputError
from carla_ast.results.summary import Evaluation, Settings, Summary
from carla_ast.results.tally import Tally
from carla_ast.scenario.world import FIXED_STARTS
from carla_ast.search.conclusion import establish_causes, show_causes, steps_to_conclude
from carla_ast.search.evaluation import evaluate
from carla_ast.search.method import Method
from carla_ast.search.recorder import Recorder
from carla_ast.search.repeating import PLAYS, repeat_examples
from carla_ast.search.resuming import refuse_changed_planner
from carla_ast.simulation.setup import Setup
from carla_ast.storage.run_folder import Run
from carla_ast.support.plugins import load_plugin
from carla_ast.support.secrets import resolve
from carla_ast.support.strict import validated

_EVALUATION_SHARE = 0.17  # of the budget, at most
_BRIEF_EVALUATION = (3000, 30_000), (0.04, 0.1)  # that share by the budget, for a method that investigates
_EXPLAINING_EPISODES = 40  # at full length, which are kept back for causes and examples
_EXPLAINING_SHARES = {False: 0.09, True: 0.13}  # of the budget, at most; a method that investigates gets the rest back
_REPEATED_FINDINGS, _REPEATING_SHARE = 4, 0.2  # for which steps are kept back; of the budget, at most
_SPENT_ENOUGH, _LAST_EXPERIMENTS = 0.96, 0.25  # of the budget; and of what is left if less was spent


class Campaign(Recorder):
    def __init__(
        self,
        setup: Setup,
        settings: Settings,
        policy: Policy | None = None,
        explain: bool = True,
        earlier: Run | None = None,
    ) -> None:
        method = load_plugin("method", settings.method)
        self.method: Method = validated(method, resolve(settings.method_args), f"--method-arg for {settings.method}")
        self._explain = explain and self.method.explains
        if settings.steps is not None and settings.steps < 2 * setup.world.horizon:
            raise InputError(f"--steps must be at least {2 * setup.world.horizon}, two episodes of this scenario.")
        super().__init__(setup, settings)
        self.job = self.new_job(np.random.default_rng([settings.seed, 0]))
        self.job.policy = policy
        self._evaluation: Evaluation | None = None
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

    def _carry_on_from(self, earlier: Run) -> None:
        self.meter.carry_on_from(Tally(**earlier.summary.model_dump(include=set(Tally.model_fields))))
        for entry in earlier.entries.values():
            self.meter.archive.restore(entry)
        self.meter.tally.kinds = len(self.meter.archive.best[COLLISION])
        # In format 1, a kill between two files could leave episodes stored that the summary has not counted yet.
        self.meter.tally.episodes = max(self.meter.tally.episodes, max(earlier.entries, default=-1) + 1)
        self.investigation.carry_on_from(earlier.summary.findings, list(earlier.entries.values()))
        self.job.rng = np.random.default_rng([self.settings.seed, 0, self.meter.tally.episodes])
        self.job.curves, self.job.policy = earlier.summary.curves, self.job.policy or earlier.policy
        self.policy, self._evaluation = earlier.policy, earlier.summary.evaluation

    def conduct(self) -> None:
        meter = self.meter
        if meter.runner.deterministic:
            self._search()
            return
        with meter.holding_back(_REPEATED_FINDINGS * PLAYS * meter.world.horizon, _REPEATING_SHARE):
            self._search()
        self.repeats = repeat_examples(meter, self.groups())

    def _search(self) -> None:
        meter, method, horizon = self.meter, self.method, self.meter.world.horizon
        evaluating = np.interp(meter.steps_left, *_BRIEF_EVALUATION) if method.investigates else _EVALUATION_SHARE
        with meter.holding_back(
            _EXPLAINING_EPISODES * horizon, _EXPLAINING_SHARES[method.investigates] * self._explain
        ):
            with meter.holding_back(FIXED_STARTS * horizon, evaluating * method.learns):
                strategy = method.search(self.job)
            if not meter.tally.episodes and meter.exhausted:
                raise InputError("The budget ended before the first episode: give more --minutes or --steps.")
            if isinstance(strategy, Policy):
                self.policy = strategy
            if strategy:
                with meter.with_time_for(_EVALUATION_SHARE):
                    self._evaluation = evaluate(meter, strategy, self.settings.seed)
            method.explore(self.job)
        if self._explain:
            self._conclude()

    def _conclude(self) -> None:
        meter, method, known = self.meter, self.method, self.investigation
        if method.investigates:  # by now it knows how little it needs to keep back
            with meter.holding_back(steps_to_conclude(known, self.groups(thorough=False)), 1.0):
                method.explore(self.job)
        if not meter.archive.candidates():
            return
        establish_causes(meter, known)
        self.pairs = show_causes(meter, known, self.groups(), self.job.rng)
        if method.investigates and meter.progress < _SPENT_ENOUGH and not meter.exhausted:
            with meter.holding_back(math.inf, _LAST_EXPERIMENTS):
                method.explore(self.job)
            establish_causes(meter, known)

    def summary(self, partial: bool, stopped_by: str | None = None) -> Summary:
        learned = {"evaluation": self._evaluation, "curves": self.job.curves, "notes": self.job.notes}
        return Summary(**dict(super().summary(partial, stopped_by)) | learned)
