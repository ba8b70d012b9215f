"""The planner's answers so far, and trees that are fitted to them."""

from collections.abc import Sequence

import numpy as np

from carla_ast.causes.cause import Region, within
from carla_ast.causes.vocabulary import bins_of
from carla_ast.features.frames import Frames
from carla_ast.features.table import FEATURES, HISTORY, NAMES, OWN_ANSWER, SCENE, as_matrix
from carla_ast.state import Array
from carla_ast.support.sampling import PrioritySample
from carla_ast.surrogate.tree import Tree

# A planner may have no memory, remember the scene, or carry on from its own last answer: so many features each needs.
WITH_HISTORY = len(SCENE + HISTORY)
FEATURE_SETS = (len(SCENE), WITH_HISTORY, len(SCENE + HISTORY + OWN_ANSWER))
_STEPS_KEPT = 6000
_LEAST_ERROR, _MOST_ERROR = 0.03, 2.0  # m/s², as a step's claim to be kept


class Model:
    """Its sample is bounded, so that fitting never gets slower, and favours the steps which surprised the trees."""

    def __init__(self) -> None:
        self.trees: list[Tree] = []  # the newest last
        self._fits = 0
        self._sample = PrioritySample(_STEPS_KEPT, np.zeros((0, len(NAMES)), np.float32))

    def add(self, frames: Frames, lots: Array) -> None:
        matrix = as_matrix(frames.features)
        errors = np.mean([tree.errors(matrix) for tree in self.trees], axis=0) if self.trees else np.ones(len(matrix))
        self._sample.add(errors.clip(_LEAST_ERROR, _MOST_ERROR) / lots, matrix)

    def settle(self) -> None:
        """Take in what was added, so that several threads may fit."""
        self._sample.arrays()

    def refit(self, regions: Sequence[Region], rng: np.random.Generator) -> None:
        """Replace the oldest tree, with one on each of FEATURE_SETS in turn."""
        usable = FEATURE_SETS[self._fits % len(FEATURE_SETS)]
        self.trees = [*self.trees, self.fit(regions, usable, rng)][-len(FEATURE_SETS) :]
        self._fits += 1

    def fit(self, regions: Sequence[Region], usable: int, rng: np.random.Generator) -> Tree:
        """With a branch of its own for each region, so that a few answers there speak for all of it."""
        (matrix,) = self._sample.arrays()
        bins, left, branches = bins_of(matrix.view(FEATURES).ravel()), np.ones(len(matrix), bool), []
        for region in regions:
            if (inside := left & within(region, bins)).any() and (left & ~inside).any():
                branches.append((region, Tree.fit(matrix[inside], usable, rng)))
                left &= ~inside
        tree = Tree.fit(matrix[left], usable, rng)
        for branch in reversed(branches):
            tree = tree.except_in(*branch)
        return tree
