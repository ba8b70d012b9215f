"""The kinds that episodes lead toward: each its own, and those next to it, by how near their border it came."""

from typing import NamedTuple

import numpy as np

from carla_ast.entries import NO_KIND
from carla_ast.episodes import Episodes
from carla_ast.judging.kinds import CELLS, kind_at
from carla_ast.judging.rules.collision import collision_fitness
from carla_ast.scenario.world import World
from carla_ast.state import Array
from carla_ast.support.compiled import kernel

_FAR_MISS = -1.0  # an episode that scores less says nothing about the kinds next to it


class Offers(NamedTuple):
    """Each episode's own kind and score come first. A cell's width to another kind costs what a metre's miss does."""

    rows: Array
    kinds: Array
    scores: Array


def niche_offers(world: World, episodes: Episodes, judgements: Array) -> Offers:
    kinds, scores, coordinates = collision_fitness(world, episodes, judgements)
    beside, distances = np.empty((episodes.size, 8), np.int64), np.empty((episodes.size, 8))
    _look_around(kinds, coordinates, beside, distances)
    rows, sides = np.nonzero((beside != NO_KIND) & (scores[:, None] > _FAR_MISS))
    return Offers(
        np.concatenate([np.arange(episodes.size), rows]),
        np.concatenate([kinds, beside[rows, sides]]),
        np.concatenate([scores, np.minimum(scores[rows], 0.0) - distances[rows, sides]]),
    )


@kernel
def _look_around(kinds: Array, coordinates: Array, beside: Array, distances: Array) -> None:
    for row in range(len(kinds)):
        at = coordinates[row]
        for side in range(8):
            axis, step = side // 2, 2 * (side % 2) - 1
            speed, place = int(at[0]) + step * (axis == 0), int(at[1]) + step * (axis == 1)
            heading, other_speed = int(at[2]) + step * (axis == 2), int(at[3]) + step * (axis == 3)
            beside[row, side] = kind_at(kinds[row] >= CELLS, speed, place, heading, other_speed)
            distances[row, side] = abs(side % 2 - at[axis] % 1.0)
