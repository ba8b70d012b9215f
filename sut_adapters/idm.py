"""The Intelligent Driver Model (Treiber, Hennecke and Helbing, 2000), following whoever is in its lane."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from carla_ast.actors.geometry import extents, speed
from carla_ast.scenario.world import World
from carla_ast.state import EGO, VS, YAW, Array, D, S
from carla_ast.support.compiled import kernel
from carla_ast.sut.contract import Observations

_LEAST_GAP = 0.01


class IdmParameters(NamedTuple):
    cruise_speed: float
    min_gap: float
    headway: float
    exponent: float
    acceleration: float
    brake: float


@dataclass
class Idm:
    """With the parameters of Wen et al."""

    cruise_speed: float = 36.0
    min_gap: float = 3.3
    headway: float = 0.76
    exponent: float = 6.13
    acceleration: float = 2.43
    brake: float = 8.5

    def __post_init__(self) -> None:
        self.parameters = IdmParameters(*(float(getattr(self, name)) for name in IdmParameters._fields))

    def reset_batch(self, world: World, slots: Array, seeds: Array) -> None:
        self._bodies, self._lane = world.bodies, world.road.own_lane

    def step_batch(self, seen: Observations) -> Array:
        accelerations = np.empty(len(seen.slots))
        lane = self._lane
        _follow(seen.states, seen.visible, self._bodies, lane.d, lane.width, self.parameters, accelerations)
        return accelerations


@dataclass
class ConservativeIdm(Idm):
    """With textbook parameters for a town."""

    cruise_speed: float = 15.0
    min_gap: float = 2.0
    headway: float = 1.0
    exponent: float = 4.0
    acceleration: float = 1.0
    brake: float = 1.5


@kernel
def leader(frame: Array, visible: Array, bodies: Array, lane_d: float, lane_width: float) -> tuple[float, float]:
    """The gap to the nearest actor that reaches into the lane ahead of the bumper (else infinity), and its speed."""
    nearest, leader_speed = math.inf, 0.0
    for actor in range(1, len(bodies)):
        if visible[actor]:
            along, across = extents(bodies[actor], frame[actor, YAW])
            ahead = frame[actor, S] - frame[EGO, S] - bodies[EGO].half_length
            if ahead > 0.0 and abs(frame[actor, D] - lane_d) <= lane_width / 2 + across and ahead - along < nearest:
                nearest, leader_speed = ahead - along, frame[actor, VS]
    return max(nearest, _LEAST_GAP), leader_speed


@kernel
def idm_acceleration(own_speed: float, gap: float, leader_speed: float, idm: IdmParameters) -> float:
    approach = own_speed * (own_speed - leader_speed) / (2 * math.sqrt(idm.acceleration * idm.brake))
    wanted_gap = idm.min_gap + max(0.0, own_speed * idm.headway + approach)
    return idm.acceleration * (1 - (own_speed / idm.cruise_speed) ** idm.exponent - (wanted_gap / gap) ** 2)


@kernel
def _follow(
    states: Array, visible: Array, bodies: Array, lane_d: float, lane_width: float, idm: IdmParameters, out: Array
) -> None:
    for line in range(len(out)):
        gap, leader_speed = leader(states[line], visible[line], bodies, lane_d, lane_width)
        out[line] = idm_acceleration(speed(states[line, EGO]), gap, leader_speed, idm)
