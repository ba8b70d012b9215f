"""How different collisions are, by dynamic time warping of the adversary's path."""

import numpy as np
from dtaidistance import dtw_cc

from carla_ast.episodes import Episodes
from carla_ast.state import VX, VY, Array, X, Y

PATHS_KEPT = 15


def struck_path(episodes: Episodes, row: int) -> Array:
    """[frames, 4]: position and velocity of the actor that the ego touched."""
    return np.ascontiguousarray(episodes.frames(row)[:, episodes.struck[row]][:, [X, Y, VX, VY]])


def dtw(first: Array, second: Array) -> float:
    """Euclidean distances summed along the best alignment, not divided by its length."""
    return float(dtw_cc.distance_ndim(first, second, inner_dist="euclidean"))


class DiversePaths:
    """The paper's repository: when it overflows, the path with the least summed DTW to the others leaves."""

    def __init__(self, capacity: int = PATHS_KEPT) -> None:
        self.paths: list[Array] = []
        self._capacity = capacity
        self._distances = np.zeros((capacity + 1, capacity + 1))

    def add(self, path: Array) -> float:
        """Returns the path's mean DTW to those that were kept before it."""
        count = len(self.paths)
        distances = [dtw(path, kept) for kept in self.paths]
        self._distances[count, :count] = self._distances[:count, count] = distances
        self.paths.append(path)
        if count == self._capacity:
            leaving = int(self._distances.sum(axis=1).argmin())
            self.paths[leaving] = path
            self.paths.pop()
            self._distances[leaving], self._distances[:, leaving] = self._distances[count], self._distances[count]
            self._distances[leaving, leaving] = 0.0
        return sum(distances) / max(count, 1)

    def mean_distance(self) -> float | None:
        """The paper's PTD; None with fewer than two paths."""
        count = len(self.paths)
        return float(self._distances[:count, :count].sum() / (count * (count - 1))) if count > 1 else None
