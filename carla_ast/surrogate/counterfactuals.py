"""Whether collisions would still happen with some causes fixed, as far as surrogates can tell."""

import functools
from collections.abc import Collection, Sequence

import numpy as np

from carla_ast.adversary.replay import replay_trials
from carla_ast.causes.cause import Cause
from carla_ast.entries import Entry
from carla_ast.episodes import Episodes
from carla_ast.scenario.world import World
from carla_ast.state import Array
from carla_ast.surrogate.model import FEATURE_SETS, WITH_HISTORY, Model, Surrogate
from carla_ast.surrogate.rollouts import Rollouts


class Counterfactuals:
    def __init__(self, world: World, model: Model) -> None:
        self._world, self._model = world, model

    @functools.cached_property
    def _rollouts(self) -> Rollouts:
        return Rollouts(self._world)

    def panel(self, causes: Sequence[Cause], thorough: bool) -> list[Surrogate]:
        """Surrogates that err in different ways, or else just one. Fitting them leaves the search as it is."""
        rng = np.random.default_rng(0)
        return [self._model.fit(causes, usable, rng) for usable in (2 * FEATURE_SETS if thorough else [WITH_HISTORY])]

    def remain(self, failures: Sequence[Entry], fixed: Collection[Cause], panel: Sequence[Surrogate]) -> Array:
        """[failures]: the share of the panel against which each is still a collision."""
        trials = replay_trials(self._world, Episodes.join([entry.record for entry in failures]))
        votes = [
            np.concatenate(
                [self._rollouts.score(chunk, tree)[2] for chunk in trials.in_chunks(self._rollouts.capacity)]
            )
            for tree in (surrogate.tree(fixed) for surrogate in panel)
        ]
        return np.mean(np.array(votes) > 0, axis=0)
