"""Measures of each episode beside its verdict."""

import math

import numpy as np

from carla_ast.actors.geometry import NO_CONTACT, sweep
from carla_ast.episodes import Episodes
from carla_ast.metrics.road_markings import broken_rules
from carla_ast.metrics.rss import rss_timeline
from carla_ast.scenario.world import World
from carla_ast.state import ACCELERATION, COLUMNS, EGO, HEADING, VX, VY, Array, D, X, Y
from carla_ast.support.compiled import kernel

TTC_HORIZON = 10.0  # s


def measure(world: World, episodes: Episodes) -> dict[str, Array]:
    """Each metric by name, [episodes]."""
    return {
        "duration": episodes.times[np.arange(episodes.size), episodes.steps],
        "rss_improper": rss_improper(episodes),
        "jerk": mean_jerk(world, episodes),
        "min_ttc": time_to_collision(world, episodes).min(axis=1),
        **conduct(world, episodes),
    }


def conduct(world: World, episodes: Episodes) -> dict[str, Array]:
    """How the ego drove: its hardest braking in m/s², the variance of its offset in m², and the rules that it broke."""
    peak_deceleration, lateral_variance = np.zeros((2, episodes.size))
    _ride(episodes, peak_deceleration, lateral_variance)
    return {
        "peak_deceleration": peak_deceleration,
        "lateral_variance": lateral_variance,
        "rule_violations": broken_rules(world, episodes).sum(axis=1),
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
def time_to_touch(now: Array, bodies: Array, actor: int, later: Array) -> float:
    """The time to collision with one actor. `later` is a frame to work in."""
    for body in (EGO, actor):
        later[body, X] = now[body, X] + TTC_HORIZON * now[body, VX]
        later[body, Y] = now[body, Y] + TTC_HORIZON * now[body, VY]
        later[body, HEADING] = now[body, HEADING]
    fraction = sweep(now, later, bodies, EGO, actor)
    return fraction * TTC_HORIZON if fraction < NO_CONTACT else math.inf


@kernel
def _extrapolate(bodies: Array, episodes: Episodes, later: Array, ttc: Array) -> None:
    for row in range(len(ttc)):
        for frame in range(episodes.steps[row] + 1):
            for actor in range(1, len(bodies)):
                ttc[row, frame] = min(ttc[row, frame], time_to_touch(episodes.states[row, frame], bodies, actor, later))
        if episodes.struck[row]:
            ttc[row, episodes.steps[row]] = 0.0


@kernel
def _ride(episodes: Episodes, peak_deceleration: Array, lateral_variance: Array) -> None:
    for row in range(len(episodes.steps)):
        count, total, squares = episodes.steps[row] + 1, 0.0, 0.0
        for frame in range(count):
            ego = episodes.states[row, frame, EGO]
            peak_deceleration[row] = max(peak_deceleration[row], -ego[ACCELERATION])
            deviation = ego[D] - episodes.states[row, 0, EGO, D]
            total, squares = total + deviation, squares + deviation**2
        lateral_variance[row] = max(squares / count - (total / count) ** 2, 0.0)
