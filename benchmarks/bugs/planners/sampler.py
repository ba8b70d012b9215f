"""A planner that scores a fan of trajectories, along and across the road, against predictions, and steers."""

import math

import numpy as np

from carla_ast.state import Array
from carla_ast.support.compiled import kernel
from carla_ast.sut.contract import Scene

from ..drive import Command, Drive
from .stack import FIRM_BRAKE, Stack

_ACCELERATIONS = (2.0, 1.0, 0.0, -1.0, -2.0, -3.0, -3.8, -5.0, -6.5, -9.0)
_LINES = (0.0, 0.45, 0.9, -0.45)  # all within the lane
_TICK, _TICKS = 0.3, 8
_SHIFT_LENGTH = 15.0  # m of road that a change of line takes
_STANDOFF, _RESERVE_BRAKE, _LEADER_BRAKE = 2.5, 5.0, 8.0  # m, m/s², m/s²
_COMFORTABLE_ROOM = 2.0  # m beside someone
_INTRUSION_COST, _CROWDING_COST, _OFFSET_COST, _CHANGE_COST = 1000.0, 2.0, 1.0, 0.3


class Sampler(Stack):
    def reset(self, scene: Scene) -> None:
        super().reset(scene)
        self._line = 0.0

    def plan(self, drive: Drive, top_speed: float) -> Command:
        ego, half_width = drive.ego, drive.scene.ego_width / 2
        others = [
            (each.gap, each.d, each.vs, each.vd, each.half_width + half_width, each.berth, each.horizon, each.walks)
            for each in drive.tracks
        ]
        cruising = max(-FIRM_BRAKE, min(2.0, 2.5 * (top_speed - ego.speed)))
        table = np.array(others, dtype=float).reshape(-1, 8)
        acceleration, self._line = _cheapest(table, ego.speed, ego.d, self._line, cruising, top_speed)
        return Command(max(acceleration, -drive.scene.max_brake), self._line)


@kernel
def _cheapest(
    others: Array, speed: float, d: float, last_line: float, cruising: float, top_speed: float
) -> tuple[float, float]:
    least, best = math.inf, (0.0, 0.0)
    for line in _LINES:
        line_cost = _OFFSET_COST * line**2 + _CHANGE_COST * abs(line - last_line) + _crowding(others, line)
        for sampled in _ACCELERATIONS:
            acceleration = min(sampled, cruising)
            intrusion = _intrusion(others, speed, d, acceleration, line, max(top_speed, speed))
            cost = line_cost + (cruising - acceleration) + _INTRUSION_COST * intrusion
            if cost < least:
                least, best = cost, (acceleration, line)
            if intrusion == 0.0:
                break
    return best


@kernel
def _crowding(others: Array, line: float) -> float:
    cost = 0.0
    for row in range(len(others)):
        if others[row, 0] < 35.0:
            room = abs(others[row, 1] - line) - others[row, 4]
            if room > 0.0:
                cost += _CROWDING_COST * max(_COMFORTABLE_ROOM - room, 0.0)
            else:
                cost += _CROWDING_COST * _COMFORTABLE_ROOM
    return cost


@kernel
def _intrusion(others: Array, speed: float, d: float, acceleration: float, line: float, ceiling: float) -> float:
    """By how many metres, summed over time, the trajectory lacks the room to stop for those predicted in its way."""
    total = 0.0
    for row in range(len(others)):
        gap, first, vs, vd = others[row, 0], others[row, 1], others[row, 2], others[row, 3]
        reach, last, walks = others[row, 4] + others[row, 5], first + vd * others[row, 6], others[row, 7] > 0.0
        there = d + (line - d) * min(max(gap, 0.0) / _SHIFT_LENGTH, 1.0)
        # A line counts as clear only once the ego is on it.
        if min(first, last) > max(d, there) + reach or max(first, last) < min(d, there) - reach:
            continue
        onward = min(vs, 0.0) if walks else vs
        now, travelled = speed, 0.0
        for tick in range(1, _TICKS + 1):
            then = min(max(now + acceleration * _TICK, 0.0), ceiling)
            travelled += _TICK * (now + then) / 2 if then > 0.0 else now**2 / (2 * max(-acceleration, 0.1))
            now = then
            stopping = 0.4 * now + max(now**2 / _RESERVE_BRAKE - max(onward, 0.0) ** 2 / _LEADER_BRAKE, 0.0) / 2
            total += max(_STANDOFF + stopping + travelled - gap - onward * tick * _TICK, 0.0)
    return total
