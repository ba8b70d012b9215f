"""Episodes as a table with a line for each step: one actor's features, and the planner's answer."""

from typing import NamedTuple

import numpy as np

from carla_ast.episodes import Episodes
from carla_ast.features.describing import MOST_URGENT, describe_step
from carla_ast.features.symptoms import describe_answer
from carla_ast.features.table import FEATURES, as_matrix
from carla_ast.judging.rule import Symptom
from carla_ast.scenario.layout import Layout, layout_of
from carla_ast.scenario.world import World
from carla_ast.state import COLUMNS, EGO, Array, Stage
from carla_ast.support.compiled import kernel


class Frames(NamedTuple):
    """In the order of their episodes, and then of time."""

    rows: Array  # of their episodes
    steps: Array
    features: Array  # FEATURES

    @classmethod
    def of_all_steps(cls, counts: Array, features: Array) -> "Frames":
        rows = np.repeat(np.arange(len(counts)), counts)
        return cls(rows, np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows], features)

    def take(self, lines: Array) -> "Frames":
        # Indexing copies records field by field, and rows of a matrix at once.
        return Frames(self.rows[lines], self.steps[lines], as_matrix(self.features)[lines].view(FEATURES).ravel())

    def marked(self, field: str, symptom: Symptom) -> Array:
        """bool: where `tests`, `lapses` or `heeds` has the symptom's bit."""
        return self.features[field].astype(np.int64) >> symptom & 1 > 0


def describe(world: World, episodes: Episodes, actors: Array | None = None) -> Frames:
    """Of the most urgent actor at each step, or of the one that `actors` names for each episode."""
    features = np.empty(int(episodes.steps.sum()), FEATURES)
    chosen = np.full(episodes.size, MOST_URGENT) if actors is None else actors
    memory, seen = np.zeros(world.actors, FEATURES), np.empty((world.actors, COLUMNS))
    _describe(world.stage, layout_of(world), episodes, chosen, memory, seen, features)
    return Frames.of_all_steps(episodes.steps, features)


@kernel
def _describe(
    stage: Stage, layout: Layout, episodes: Episodes, chosen: Array, memory: Array, seen: Array, features: Array
) -> None:
    line = 0
    for row in range(len(episodes.steps)):
        for step in range(episodes.steps[row]):
            own = memory[describe_step(stage, layout, episodes, row, step, chosen[row], memory, seen)]
            describe_answer(stage, layout, episodes, row, step, memory[EGO], own, seen[EGO])
            features[line] = own
            line += 1
