"""The planner's answers so far, and trees that are fitted to them."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from carla_ast.causes.cause import Cause, Region, hiding, within_any
from carla_ast.causes.vocabulary import bins_of
from carla_ast.features.frames import Frames
from carla_ast.features.table import FEATURES, HISTORY, NAMES, OWN_ANSWER, SCENE, as_matrix
from carla_ast.results.summary import Condition
from carla_ast.state import Array
from carla_ast.support.sampling import PrioritySample
from carla_ast.surrogate.tree import Tree

# A planner may have no memory, remember the scene, or carry on from its own last answer: so many features each needs.
WITH_HISTORY = len(SCENE + HISTORY)
FEATURE_SETS = (len(SCENE), WITH_HISTORY, len(SCENE + HISTORY + OWN_ANSWER))
_STEPS_KEPT, _MOST_IN_A_BRANCH = 6000, 1500
_NEAR_HAZARD, _FULL_BRAKE = [Condition(feature="hazard", at_least=0.5), Condition(feature="slack", below=1.5)], -8.0
_LEAST_ERROR, _MOST_ERROR = 0.03, 2.0  # m/s², as a step's claim to be kept


class Surrogate(NamedTuple):
    """A tree for each of some causes, so that a few answers there speak for all its region, and one for elsewhere."""

    branches: dict[Cause, tuple[Region, Tree]]  # where regions overlap, the first counts
    elsewhere: Tree

    def tree(self, fixed: Collection[Cause] = (), wary: bool = False) -> Tree:
        """The planner as it is, or as it might be with those causes fixed.

        If `wary`, it brakes hard for every hazard where no cause holds, so that no error of the fit makes it fail.
        """
        tree = self.elsewhere.except_in(_NEAR_HAZARD, Tree.constant(_FULL_BRAKE)) if wary else self.elsewhere
        for cause, (region, branch) in reversed(self.branches.items()):
            tree = tree if cause in fixed else tree.except_in([span.condition for span in region], branch)
        return tree


class Model:
    """Its sample is bounded, so that fitting never gets slower, and favours the steps which surprised the trees."""

    def __init__(self) -> None:
        self.trees: list[Tree] = []  # the newest last
        self.surrogate: Surrogate | None = None  # the parts of that one
        self._fits = 0
        self._sample = PrioritySample(_STEPS_KEPT, np.zeros((0, len(NAMES)), np.float32))

    def add(self, frames: Frames, lots: Array) -> None:
        matrix = as_matrix(frames.features)
        errors = np.mean([tree.errors(matrix) for tree in self.trees], axis=0) if self.trees else np.ones(len(matrix))
        self._sample.add(errors.clip(_LEAST_ERROR, _MOST_ERROR) / lots, matrix)

    def settle(self) -> None:
        """Take in what was added, so that several threads may fit."""
        self._sample.arrays()

    def refit(self, causes: Sequence[Cause], rng: np.random.Generator) -> None:
        """Replace the oldest tree, with one on each of FEATURE_SETS in turn."""
        usable = FEATURE_SETS[self._fits % len(FEATURE_SETS)]
        self.surrogate = self.fit(causes, usable, rng)
        self.trees = [*self.trees, self.surrogate.tree()][-len(FEATURE_SETS) :]
        self._fits += 1

    def fit(self, causes: Sequence[Cause], usable: int, rng: np.random.Generator) -> Surrogate:
        (matrix,) = self._sample.arrays()
        bins, left, branches = bins_of(matrix.view(FEATURES).ravel()), np.ones(len(matrix), bool), {}
        # A branch that had learned a cause which hides its own would go on showing that one after it is fixed.
        for cause in sorted(causes, key=lambda cause: bool(hiding(cause.symptom, causes))):
            inside = cause.holds(bins) & ~within_any(hiding(cause.symptom, causes), bins)
            if inside.any() and (left & ~inside).any():
                branches[cause] = cause.region, Tree.fit(matrix[inside][:_MOST_IN_A_BRANCH], usable, rng)
                left &= ~inside
        return Surrogate(branches, Tree.fit(matrix[left], usable, rng))
