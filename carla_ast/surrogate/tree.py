"""A regression tree. Planners are full of thresholds, and a tree takes in a single surprising step at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from carla_ast.causes.vocabulary import NUDGE
from carla_ast.features.table import column
from carla_ast.results.summary import Condition
from carla_ast.state import Array
from carla_ast.support.compiled import kernel

_ANSWERS = [column("answer"), column("steering")]
_STEERING_WEIGHT = 30.0  # m/s² that a radian counts for
_FEATURES_TRIED = 0.7  # at each split, so that trees differ in how they explain a surprise
_LEAST_GAIN = 0.01  # in squared error, for a split
_NODE = np.dtype([("threshold", "f4"), ("feature", "i4"), ("left", "i4"), ("right", "i4")])


class Tree(NamedTuple):
    nodes: Array  # _NODE; the root first
    answers: Array  # [nodes, 2]: acceleration, and steering beyond what keeps the route

    @classmethod
    def constant(cls, acceleration: float) -> "Tree":
        return cls(np.array([(0.0, 0, -1, -1)], _NODE), np.array([[acceleration, 0.0]]))

    @classmethod
    def fit(cls, frames: Array, usable: int, rng: np.random.Generator) -> "Tree":
        """On the first `usable` columns of a matrix of features. With no lines, the planner is taken to coast."""
        from sklearn.tree import DecisionTreeRegressor  # slow to import, and a run that finds nothing may need none

        if not len(frames):
            return cls.constant(0.0)
        scale = np.array([1.0, _STEERING_WEIGHT])
        regressor = DecisionTreeRegressor(
            max_features=_FEATURES_TRIED,
            min_impurity_decrease=_LEAST_GAIN / len(frames),
            random_state=int(rng.integers(2**31)),
        )
        tree = regressor.fit(frames[:, :usable], frames[:, _ANSWERS] * scale).tree_
        nodes = np.empty(tree.node_count, _NODE)
        nodes["threshold"], nodes["feature"] = tree.threshold, tree.feature
        nodes["left"], nodes["right"] = tree.children_left, tree.children_right
        return cls(nodes, tree.value[..., 0] / scale)

    def except_in(self, conditions: Sequence[Condition], inside: "Tree") -> "Tree":
        """A tree that answers as `inside` does where the conditions hold, and as this one does elsewhere."""
        bounds = [(one.feature, one.at_least, True) for one in conditions if one.at_least is not None]
        bounds += [(one.feature, one.below, False) for one in conditions if one.below is not None]
        elsewhere, tests = len(bounds) + len(inside.nodes), np.empty(len(bounds), _NODE)
        for at, (feature, bound, above) in enumerate(bounds):
            tests[at] = (bound - NUDGE, column(feature), *((elsewhere, at + 1) if above else (at + 1, elsewhere)))
        nodes = np.concatenate([tests, _moved(inside.nodes, len(bounds)), _moved(self.nodes, elsewhere)])
        return Tree(nodes, np.concatenate([np.zeros((len(bounds), 2)), inside.answers, self.answers]))

    def errors(self, frames: Array) -> Array:
        """In the acceleration, for a matrix of features."""
        leaves = np.empty(len(frames), np.int64)
        _find_leaves(self.nodes, frames, leaves)
        return np.abs(self.answers[leaves, 0] - frames[:, _ANSWERS[0]])


def _moved(nodes: Array, by: int) -> Array:
    nodes = nodes.copy()
    for side in ("left", "right"):
        nodes[side] += by * (nodes[side] >= 0)
    return nodes


@kernel
def leaf(nodes: Array, features: Array) -> int:
    index = 0
    while nodes[index].left >= 0:
        node = nodes[index]
        index = node.left if features[node.feature] <= node.threshold else node.right
    return index


@kernel
def _find_leaves(nodes: Array, features: Array, leaves: Array) -> None:
    for line in range(len(leaves)):
        leaves[line] = leaf(nodes, features[line])
