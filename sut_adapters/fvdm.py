"""The Full Velocity Difference Model (Jiang, Wu and Zhu, 2001), following whoever is in its lane."""

import math
from dataclasses import dataclass

import numpy as np

from carla_ast.actors.geometry import speed
from carla_ast.scenario.world import World
from carla_ast.state import EGO, Array
from carla_ast.support.compiled import kernel
from carla_ast.sut.contract import Observations

from .idm import leader


@dataclass
class Fvdm:
    """With textbook parameters, and the optimal velocity that Helbing and Tilch fitted."""

    sensitivity: float = 0.41  # kappa
    difference_gain: float = 0.5  # lambda

    def __post_init__(self) -> None:
        self._gains = float(self.sensitivity), float(self.difference_gain)

    def reset_batch(self, world: World, slots: Array, seeds: Array) -> None:
        self._bodies, self._lane = world.bodies, world.road.own_lane

    def step_batch(self, seen: Observations) -> Array:
        accelerations = np.empty(len(seen.slots))
        _follow(seen.states, seen.visible, self._bodies, self._lane.d, self._lane.width, *self._gains, accelerations)
        return accelerations


@kernel
def _follow(
    states: Array, visible: Array, bodies: Array, lane_d: float, width: float, kappa: float, gain: float, out: Array
) -> None:
    for line in range(len(out)):
        gap, leader_speed = leader(states[line], visible[line], bodies, lane_d, width)
        own_speed = speed(states[line, EGO])
        # The published form takes h - 5, a headway less one car's length: that is the gap.
        optimal = max(0.0, 6.75 + 7.91 * math.tanh(0.13 * gap - 1.57))
        out[line] = kappa * (optimal - own_speed) + (gain * (leader_speed - own_speed) if gap < math.inf else 0.0)
