"""How an adversary's motion compares with that of real pedestrians near vehicles (the CITR and DUT recordings)."""

from typing import Literal

import numpy as np

from carla_ast.episodes import Episodes
from carla_ast.scenario.world import World
from carla_ast.state import POINT_MASS, VX, VY, Array

RATINGS: tuple[Literal["ordinary", "unusual", "rare"], ...] = ("ordinary", "unusual", "rare")

# Peak speed and mean acceleration. Real speeds have a 95th percentile of up to 1.9 m/s and a 99th of up to 2.1; real
# accelerations a 95th of 0.7 to 0.95 m/s².
_ORDINARY, _UNUSUAL = (1.9, 0.7), (2.1, 0.95)
_ORDINARY_DRIVING, _UNUSUAL_DRIVING = 2.0, 4.0  # mean m/s²: our own round figures, for vehicles


def exertion(world: World, episodes: Episodes) -> tuple[Array, Array, Array]:
    """[episodes, adversaries], thrice: peak speed, mean acceleration and root-mean-square acceleration."""
    velocity, filled = episodes.states[:, :, world.adversaries][..., [VX, VY]], episodes.filled()[..., None]
    changes = np.linalg.norm(np.diff(velocity, axis=1), axis=-1) * filled[:, 1:] / world.scenario.step
    steps = np.maximum(episodes.steps, 1)[:, None]
    peak_speed = (np.linalg.norm(velocity, axis=-1) * filled).max(axis=1)
    return peak_speed, changes.sum(axis=1) / steps, np.sqrt((changes**2).sum(axis=1) / steps)


def strangeness(world: World, episodes: Episodes) -> Array:
    """[episodes]: low for a slow, smooth path."""
    peak_speed, _, roughness = exertion(world, episodes)
    haste = np.maximum(peak_speed - 1.4, 0.0) * _walks(world)
    return (roughness + haste).sum(axis=1)


def rate(world: World, episodes: Episodes) -> Array:
    """[episodes]: an index in RATINGS."""
    peak_speed, acceleration, _ = exertion(world, episodes)

    def beyond(walking: tuple[float, float], driving: float) -> Array:
        on_foot = (peak_speed > walking[0]) | (acceleration > walking[1])
        return np.count_nonzero(np.where(_walks(world), on_foot, acceleration > driving), axis=1) > 0

    return 1 * beyond(_ORDINARY, _ORDINARY_DRIVING) + beyond(_UNUSUAL, _UNUSUAL_DRIVING)


def _walks(world: World) -> Array:
    return world.bodies["dynamics"][world.adversaries] == POINT_MASS
