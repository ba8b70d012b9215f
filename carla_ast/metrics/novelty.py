"""How unlike the others an episode is, by the error of an autoencoder."""

import numpy as np

from carla_ast.episodes import Episodes
from carla_ast.scenario.world import World
from carla_ast.state import EGO, Array, D, S

_POINTS, _CODE_SIZE = 12, 4


def outlines(world: World, episodes: Episodes, rows: Array) -> Array:
    """[rows, numbers]: each adversary's position from the ego, at evenly spaced frames."""
    marks = np.rint(episodes.steps[rows, None] * np.linspace(0, 1, _POINTS)).astype(int)
    positions = episodes.states[rows[:, None], marks][..., [S, D]]
    return (positions[:, :, world.adversaries] - positions[:, :, [EGO]]).reshape(len(rows), -1)


def novelty(paths: Array) -> Array:
    """[paths]: the root-mean-square error in metres of the best linear autoencoder of these outlines, which is PCA."""
    centred = paths - paths.mean(axis=0)
    code = np.linalg.eigh(centred.T @ centred)[1][:, -_CODE_SIZE:]
    return np.sqrt(np.mean((centred - centred @ code @ code.T) ** 2, axis=1))
