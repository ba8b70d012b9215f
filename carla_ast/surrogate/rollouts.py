"""Rollouts: episodes against a surrogate, in the twin."""

import numpy as np

from carla_ast.episodes import Episodes
from carla_ast.features.describing import MOST_URGENT, describe_step
from carla_ast.features.frames import Frames
from carla_ast.features.symptoms import describe_answer, route_steering
from carla_ast.features.table import FEATURES, as_matrix
from carla_ast.judging.judge import judge
from carla_ast.judging.rules.collision import collision_fitness
from carla_ast.scenario.layout import Layout, layout_of
from carla_ast.scenario.world import World
from carla_ast.simulation.trials import Trials, play
from carla_ast.simulation.twin import Twin
from carla_ast.state import COLUMNS, EGO, Array, Stage
from carla_ast.support.compiled import kernel
from carla_ast.surrogate.tree import Tree, leaf
from carla_ast.sut.contract import Observations
from carla_ast.sut.driver import Driver

CAPACITY = 1024
_NO_LOG = np.zeros((0, 0), FEATURES)


class Rollouts:
    """For one thread at a time. A model is a tree; or commands [rows, frames, 2], which are given whatever happens."""

    def __init__(self, world: World) -> None:
        self._world, self._surrogate = world, _Surrogate(world)
        self._twin = Twin(world, self._surrogate)
        self.capacity = self._twin.capacity

    def begin(self, trials: Trials) -> Episodes:
        """Their first frames."""
        self._twin.initialise(trials.starts, trials.seeds)
        return self._twin.episodes

    def play(self, trials: Trials, model: Tree | Array, log: Array = _NO_LOG) -> Episodes:
        """At most `capacity` trials."""
        self._surrogate.model, self._surrogate.log = model, log
        return play(self._twin, trials)

    def describe(self, trials: Trials, tree: Tree) -> tuple[Episodes, Frames]:
        log = np.empty((len(trials), trials.longest(self._world).max(initial=0)), FEATURES)
        episodes = self.play(trials, tree, log)
        played = as_matrix(log)[np.arange(log.shape[1]) < episodes.steps[:, None]]
        return episodes, Frames.of_all_steps(episodes.steps, played.view(FEATURES).ravel())

    def score(self, trials: Trials, model: Tree | Array) -> tuple[Episodes, Array, Array]:
        """The episodes, and the kind and the fitness of each as a collision."""
        episodes = self.play(trials, model)
        return episodes, *collision_fitness(self._world, episodes, judge(self._world, episodes))[:2]


def ego_commands(episodes: Episodes, rows: Array, frames: int) -> Array:
    """As a model: what the planner asked for in those episodes, with the last answer held."""
    held_on = np.minimum(np.arange(frames), episodes.steps[rows, None] - 1)
    return episodes.commands[rows[:, None], held_on, EGO]


class _Surrogate(Driver):
    capacity = CAPACITY

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self.model: Tree | Array
        self.log = _NO_LOG  # [rows, steps], to be filled
        self._layout, self._seen = layout_of(world), np.empty((world.actors, COLUMNS))
        self._memory = np.zeros((CAPACITY, world.actors), FEATURES)
        self._by_number = as_matrix(self._memory)

    def drive(self, episodes: Episodes, rows: Array) -> Array:
        if isinstance(self.model, Tree):
            working = self._memory, self._by_number, self._seen, self.log
            _answer(self.world.stage, self._layout, episodes, rows, self.model, *working)
        else:
            step = episodes.steps[rows[0]]
            episodes.commands[rows, step, EGO] = self.model[rows, step]
        return rows

    def _reset(self, slots: Array, seeds: Array) -> None:
        """`describe_step` clears its memory at step 0."""

    def _decide(self, seen: Observations) -> Array:
        raise NotImplementedError("A surrogate reads the episodes themselves, in `drive`.")


@kernel
def _answer(
    stage: Stage,
    layout: Layout,
    episodes: Episodes,
    rows: Array,
    tree: Tree,
    memory: Array,
    by_number: Array,
    seen: Array,
    log: Array,
) -> None:
    for row in rows:
        step = episodes.steps[row]
        actor = describe_step(stage, layout, episodes, row, step, MOST_URGENT, memory[row], seen)
        answer = tree.answers[leaf(tree.nodes, by_number[row, actor])]
        episodes.commands[row, step, EGO, 0] = answer[0]
        episodes.commands[row, step, EGO, 1] = answer[1] + route_steering(stage, episodes.states[row, step, EGO])
        if len(log):
            describe_answer(stage, layout, episodes, row, step, memory[row, EGO], memory[row, actor], seen[EGO])
            log[row, step] = memory[row, actor]
