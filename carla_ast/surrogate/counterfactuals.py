"""Whether fixing one cause would do away with a failure, or another cause would then take over."""

import functools
from collections.abc import Sequence

import numpy as np

from carla_ast.adversary.replay import replay_trials
from carla_ast.causes.attribution import Family
from carla_ast.causes.cause import within_any
from carla_ast.causes.decisive import decisive_in
from carla_ast.entries import COLLISION, Entry
from carla_ast.episodes import Episodes
from carla_ast.judging.rulebook import Rulebook
from carla_ast.simulation.trials import Trials
from carla_ast.state import Array
from carla_ast.surrogate.model import Model
from carla_ast.surrogate.rollouts import Rollouts


class Counterfactuals:
    def __init__(self, rulebook: Rulebook, model: Model) -> None:
        self._rulebook, self._model = rulebook, model

    @functools.cached_property
    def _rollouts(self) -> Rollouts:
        return Rollouts(self._rulebook.world)

    def removes(self, rule: str, family: Family, families: Sequence[Family], failures: Sequence[Entry]) -> Array:
        """bool [failures]: False where the surrogate, with this family fixed, collides for one of the others."""
        if rule != COLLISION or len(families) < 2 or not failures:
            return np.ones(len(failures), bool)
        trials = replay_trials(self._rulebook.world, Episodes.join([entry.record for entry in failures]))
        others = [other for other in families if other is not family]
        chunks = trials.in_chunks(self._rollouts.capacity)
        return ~np.concatenate([self.taken_over(self._rollouts, chunk, family, others) for chunk in chunks])

    def taken_over(self, rollouts: Rollouts, trials: Trials, fixed: Family, others: Sequence[Family]) -> Array:
        if not self._model.surrogate:
            return np.zeros(len(trials), bool)
        tree = self._model.surrogate.tree([cause.region for cause in fixed])
        frames = decisive_in(self._rulebook.judge(trials, rollouts.play(trials, tree)), COLLISION)
        theirs = within_any([cause.region for family in others for cause in family], frames.bins)
        return np.bincount(frames.rows, theirs, len(trials)) > 0
