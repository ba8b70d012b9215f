"""Surrogates for the planner, which cost nothing to call."""

from typing import NamedTuple

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from carla_ast.episodes import Episodes
from carla_ast.features.table import as_matrix
from carla_ast.scenario.world import World
from carla_ast.state import EGO, Array, Stage
from carla_ast.support.compiled import kernel
from carla_ast.sut.contract import Observations
from carla_ast.sut.driver import Driver

from .inputs import INPUTS, blank_memory, describe_step, route_steering

CAPACITY = 1024
_STEERING_WEIGHT = 30.0  # m/s² that a radian counts for
_FEATURES_TRIED = 0.7  # at each split, so that trees differ in how they explain a surprise
_LEAST_GAIN = 0.01  # in squared error, for a split
_NODE = np.dtype([("threshold", "f4"), ("feature", "i4"), ("left", "i4"), ("right", "i4")])


class Tree(NamedTuple):
    """A regression tree. Planners are full of thresholds, and a tree takes in a single surprising step at once."""

    nodes: Array  # _NODE
    answers: Array  # [nodes, 2]

    @classmethod
    def fit(cls, features: Array, answers: Array, usable: int, rng: np.random.Generator) -> "Tree":
        """On the first `usable` features."""
        if not len(answers):  # a planner that has not answered yet is taken to coast
            features, answers = np.zeros((1, INPUTS), np.float32), np.zeros((1, 2))
        scale = np.array([1.0, _STEERING_WEIGHT])
        regressor = DecisionTreeRegressor(
            max_features=_FEATURES_TRIED,
            min_impurity_decrease=_LEAST_GAIN / len(answers),
            random_state=int(rng.integers(2**31)),
        )
        tree = regressor.fit(features[:, :usable], answers * scale).tree_
        nodes = np.empty(tree.node_count, _NODE)
        nodes["threshold"], nodes["feature"] = tree.threshold, tree.feature
        nodes["left"], nodes["right"] = tree.children_left, tree.children_right
        return cls(nodes, tree.value[..., 0] / scale)

    def predict(self, features: Array) -> Array:
        leaves = np.empty(len(features), np.int64)
        _find_leaves(self.nodes, features, leaves)
        return self.answers[leaves]


class Surrogate(Driver):
    """Its `model` is a tree; or commands [slots, frames, 2], which it gives whatever happens."""

    capacity = CAPACITY

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self.model: Tree | Array
        self._memory = blank_memory(world, CAPACITY)
        self._features = as_matrix(self._memory.ravel()).reshape(*self._memory.shape, -1)  # the same, by number

    def drive(self, episodes: Episodes, rows: Array) -> Array:
        if isinstance(self.model, Tree):
            _answer(self.world.stage, episodes, rows, self.model, self._memory, self._features)
        else:
            step = episodes.steps[rows[0]]
            episodes.commands[rows, step, EGO] = self.model[rows, step]
        return rows

    def _reset(self, slots: Array, seeds: Array) -> None:
        """`describe_step` clears its memory at step 0."""

    def _decide(self, seen: Observations) -> Array:
        raise NotImplementedError("A surrogate has learned from true states, so `drive` skips perception.")


@kernel
def _leaf(nodes: Array, features: Array) -> int:
    index = 0
    while nodes[index].left >= 0:
        node = nodes[index]
        index = node.left if features[node.feature] <= node.threshold else node.right
    return index


@kernel
def _find_leaves(nodes: Array, features: Array, leaves: Array) -> None:
    for line in range(len(leaves)):
        leaves[line] = _leaf(nodes, features[line])


@kernel
def _answer(stage: Stage, episodes: Episodes, rows: Array, tree: Tree, memory: Array, features: Array) -> None:
    for row in rows:
        step = episodes.steps[row]
        actor = describe_step(stage, episodes, row, step, memory[row])
        answer = tree.answers[_leaf(tree.nodes, features[row, actor])]
        episodes.commands[row, step, EGO, 0] = answer[0]
        episodes.commands[row, step, EGO, 1] = answer[1] + route_steering(stage, episodes.states[row, step, EGO])
