"""What reaches the planner of the true state."""

import numpy as np

from carla_ast.compiled import kernel
from carla_ast.episodes import Episodes
from carla_ast.geometry import is_visible
from carla_ast.planning.contract import Observations
from carla_ast.scenario.world import World
from carla_ast.state import COLUMNS, Array, Stage


def perceive(world: World, episodes: Episodes, rows: Array) -> Observations:
    count = len(rows)
    times, states = np.empty(count), np.empty((count, world.actors, COLUMNS))
    visible = np.empty((count, world.actors), dtype=bool)
    _look(world.stage, episodes, rows, times, states, visible)
    return Observations(rows.copy(), times, states, visible)


@kernel
def _look(stage: Stage, episodes: Episodes, rows: Array, times: Array, states: Array, visible: Array) -> None:
    for line, row in enumerate(rows):
        frame = episodes.states[row, episodes.steps[row]]
        times[line] = episodes.times[row, episodes.steps[row]]
        for actor in range(len(frame)):
            seen = visible[line, actor] = is_visible(frame, stage.bodies, actor)
            for column in range(COLUMNS):
                states[line, actor, column] = frame[actor, column] if seen else np.nan
