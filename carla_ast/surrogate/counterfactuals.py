"""Whether a collision is one cause's alone: no other helped to bring it about, and none would take over after a fix."""

import functools
from collections.abc import Sequence

import numpy as np

from carla_ast.adversary.replay import replay_trials
from carla_ast.causes.attribution import Family
from carla_ast.causes.cause import Cause, within_any
from carla_ast.causes.vocabulary import bins_of
from carla_ast.entries import COLLISION, Entry
from carla_ast.episodes import Episodes
from carla_ast.features.frames import Frames, describe
from carla_ast.judging.judge import judge
from carla_ast.judging.rule import Symptom
from carla_ast.judging.rulebook import Rulebook
from carla_ast.simulation.trials import Trials
from carla_ast.state import Array
from carla_ast.surrogate.model import Model
from carla_ast.surrogate.rollouts import Rollouts

SLIGHT, GRAVE = 0.25, 20.0  # of doubt
_HELP_WEIGHT = 5.0
_IN_SIGHT = 3.5  # s of slack, within which a planner may well answer a hazard


class Counterfactuals:
    """Doubt counts the seconds for which other causes hold when it matters.

    It is GRAVE if they would still make a collision after a fix, and twice that if this one may have needed them.
    """

    def __init__(self, rulebook: Rulebook, model: Model) -> None:
        self._world, self._rule, self._model = rulebook.world, rulebook.rules.get(COLLISION), model

    @functools.cached_property
    def _rollouts(self) -> Rollouts:
        return Rollouts(self._world)

    def doubts(self, rule: str, family: Family, families: Sequence[Family], failures: Sequence[Entry]) -> Array:
        """[failures]."""
        others = [cause for other in families if other is not family for cause in other]
        if rule != COLLISION or not others or not failures:
            return np.zeros(len(failures))
        episodes = Episodes.join([entry.record for entry in failures])
        chunks = replay_trials(self._world, episodes).in_chunks(self._rollouts.capacity)
        after = np.concatenate([self.after_fix(self._rollouts, chunk, family, others) for chunk in chunks])
        helped = self.help_from(others, family, describe(self._world, episodes), len(failures))
        return after + np.where(helped < SLIGHT, _HELP_WEIGHT * helped, 2 * GRAVE)

    def help_from(self, others: Sequence[Cause], family: Family, frames: Frames, count: int) -> Array:
        """[count]: for how long the planner, without those other causes, might have answered differently."""
        own = frames.features
        near = ((own["hazard"] > 0) | (own["age_middle"] >= 0)) & (own["slack"] < _IN_SIGHT)
        frames = frames.take(near | frames.marked("lapses", Symptom.STEERING))
        bins = bins_of(frames.features)
        theirs = _holding(others, frames, bins) & ~within_any([cause.region for cause in family], bins)
        return np.bincount(frames.rows, theirs, count) * self._world.scenario.step

    def after_fix(self, rollouts: Rollouts, trials: Trials, fixed: Family, others: Sequence[Cause]) -> Array:
        """[trials], against the surrogate."""
        if not self._model.surrogate or not self._rule:
            return np.zeros(len(trials))
        tree = self._model.surrogate.tree([cause.region for cause in fixed])
        episodes, frames = rollouts.describe(trials, tree)
        frames = frames.take(frames.features["lapses"] > 0)
        theirs = _holding(others, frames, bins_of(frames.features))
        seconds = np.bincount(frames.rows, theirs, len(trials)) * self._world.scenario.step
        collides = self._rule.fitness(self._world, episodes, judge(self._world, episodes))[1] > 0
        return seconds + GRAVE * (collides & (seconds > 0))


def surest(doubts: Array) -> Array:
    """bool: the better half at least of those whose doubt is least grave."""
    alike = doubts[doubts // GRAVE == doubts.min() // GRAVE]
    return doubts <= max(doubts.min() + SLIGHT, float(np.median(alike)))


def _holding(causes: Sequence[Cause], frames: Frames, bins: Array) -> Array:
    steers = frames.marked("lapses", Symptom.STEERING)
    held = [cause.holds(bins) & (steers | (cause.symptom != Symptom.STEERING)) for cause in causes]
    return np.logical_or.reduce([np.zeros(len(bins), bool), *held])
