"""Measures of each episode beside its verdict."""

import math

import numpy as np

from carla_ast.compiled import kernel
from carla_ast.episodes import Episodes
from carla_ast.geometry import NO_CONTACT, sweep
from carla_ast.judging.rss import rss_timeline
from carla_ast.scenario.world import World
from carla_ast.state import ACCELERATION, COLUMNS, EGO, HEADING, VX, VY, Array, X, Y

TTC_HORIZON = 10.0  # s


def measure(world: World, episodes: Episodes) -> dict[str, Array]:
    """Each metric by name, [episodes]."""
    return {
        "duration": episodes.times[np.arange(episodes.size), episodes.steps],
        "rss_improper": rss_improper(episodes),
        "jerk": mean_jerk(world, episodes),
        "min_ttc": time_to_collision(world, episodes).min(axis=1),
    }


def rss_improper(episodes: Episodes) -> Array:
    """The share of steps in which the situation is dangerous by RSS and the ego responds improperly."""
    return rss_timeline(episodes)[1].sum(axis=1) / np.maximum(episodes.steps, 1)


def mean_jerk(world: World, episodes: Episodes) -> Array:
    """The ego's mean absolute jerk along its path, in m/s³."""
    changes = np.abs(np.diff(episodes.states[:, 1:, EGO, ACCELERATION], axis=1)) * episodes.filled()[:, 2:]
    return changes.sum(axis=1) / np.maximum(episodes.steps - 1, 1) / world.scenario.step


def time_to_collision(world: World, episodes: Episodes) -> Array:
    """[episodes, frames]: when the ego would touch anyone if all kept their velocity; infinite beyond TTC_HORIZON."""
    ttc = np.full(episodes.times.shape, math.inf)
    _extrapolate(world.bodies, episodes, np.zeros((world.actors, COLUMNS)), ttc)
    return ttc


@kernel
def _extrapolate(bodies: Array, episodes: Episodes, later: Array, ttc: Array) -> None:
    for row in range(len(ttc)):
        for frame in range(episodes.steps[row] + 1):
            now = episodes.states[row, frame]
            for actor in range(len(bodies)):
                later[actor, X] = now[actor, X] + TTC_HORIZON * now[actor, VX]
                later[actor, Y] = now[actor, Y] + TTC_HORIZON * now[actor, VY]
                later[actor, HEADING] = now[actor, HEADING]
            for actor in range(1, len(bodies)):
                fraction = sweep(now, later, bodies, EGO, actor)
                if fraction < NO_CONTACT:
                    ttc[row, frame] = min(ttc[row, frame], fraction * TTC_HORIZON)
        if episodes.struck[row]:
            ttc[row, episodes.steps[row]] = 0.0
