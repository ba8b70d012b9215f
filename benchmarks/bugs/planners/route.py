"""The bends of the route, and steering along it."""

import functools
import math

import numpy as np

from carla_ast.sut.contract import EgoState, Scene

_CORNERING, _EASY_BRAKE = 2.5, 1.5  # m/s²


class Route:
    """Tables with a row for each metre."""

    def __init__(self, points: tuple[tuple[float, float], ...], start: float, speed_limit: float) -> None:
        dx, dy = np.diff(np.array(points), axis=0).T
        lengths = np.hypot(dx, dy)
        metres = np.arange(math.ceil(lengths.sum()) + 2)
        headings = np.interp(metres, lengths.cumsum() - lengths / 2, np.unwrap(np.arctan2(dy, dx)))
        curvatures = np.gradient(headings)
        speeds = np.minimum(np.sqrt(_CORNERING / np.abs(curvatures).clip(1e-9)), speed_limit).tolist()
        for metre in reversed(range(len(speeds) - 1)):
            speeds[metre] = min(speeds[metre], math.sqrt(speeds[metre + 1] ** 2 + 2 * _EASY_BRAKE))
        self._start, self._curvatures, self._speeds = start, curvatures.tolist(), speeds

    def top_speed(self, ego: EgoState) -> float:
        """The limit, or less in and before a bend."""
        return min(self._speeds[self._row(ego.s)], self._speeds[self._row(ego.s + ego.speed)])

    def steering(self, ego: EgoState, line: float, wheelbase: float) -> float:
        """The angle that brings the ego to the offset `line`."""
        bend, reach = self._curvatures[self._row(ego.s + 0.5)], max(2.5, 0.45 * ego.speed)
        course = ego.yaw + bend * wheelbase / 2
        wanted = max(-0.3, min(0.3, (line - ego.d) / (2 * reach)))
        return math.atan(wheelbase * (bend + 2 * (wanted - course) / reach))

    def _row(self, s: float) -> int:
        return max(0, min(round(s - self._start), len(self._speeds) - 1))


_cached = functools.lru_cache(maxsize=8)(Route)


def route_of(scene: Scene) -> Route:
    return _cached(scene.route, scene.route_start, scene.speed_limit)
