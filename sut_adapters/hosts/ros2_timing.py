"""Times for a trajectory that has only speeds, as Autoware's planners often leave it."""

from __future__ import annotations

import math

Point = tuple[float, float, float]  # x, y and speed
_CREEP = 1e-3  # m/s, below which a point is a stop
_SAME = 1e-3  # m
_STANDING = 1.0  # s for which a stop is spelt out


def timed(points: list[Point], x: float, y: float) -> list[list[float]]:
    """[time, x, y] from beside the car at (x, y) up to the first stop, at a steady acceleration between points."""
    start, *ahead = _from_nearest(points, x, y)
    plan, last = [[0.0, start[0], start[1]]], start
    for point in ahead:
        length, mean_speed = math.dist(last[:2], point[:2]), (last[2] + point[2]) / 2
        if length > _SAME and mean_speed > _CREEP:
            plan.append([plan[-1][0] + length / mean_speed, point[0], point[1]])
        last = point
        if point[2] < _CREEP:
            break
    if last[2] < _CREEP or len(plan) == 1:
        plan.append([plan[-1][0] + _STANDING, *plan[-1][1:]])
    return plan


def _from_nearest(points: list[Point], x: float, y: float) -> list[Point]:
    """A trajectory may begin behind the car."""
    nearest = []
    for index, ((x0, y0, v0), (x1, y1, v1)) in enumerate(zip(points, points[1:])):
        dx, dy = x1 - x0, y1 - y0
        share = min(max(((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy or 1.0), 0.0), 1.0)
        foot = x0 + share * dx, y0 + share * dy, math.sqrt(v0 * v0 + share * (v1 * v1 - v0 * v0))
        # At a point itself the later segment is taken, or a car at rest there would never set off.
        ends_here = share == 1.0 or math.dist(foot[:2], (x1, y1)) <= _SAME
        nearest.append((math.dist(foot[:2], (x, y)), index + ends_here, foot))
    _, index, foot = min(nearest)
    return [foot, *points[index + 1 :]]
