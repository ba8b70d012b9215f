"""IDM with lane changes by MOBIL (Kesting, Treiber and Helbing, 2007), taking everyone else to drive by its IDM."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from carla_ast.actors.geometry import clip, extents
from carla_ast.scenario.steering import steer_to_line
from carla_ast.scenario.world import World
from carla_ast.state import EGO, VS, YAW, Array, D, S, Stage
from carla_ast.support.compiled import kernel
from carla_ast.sut.batched import MOST_SLOTS
from carla_ast.sut.contract import Observations

from .idm import IdmParameters, idm_acceleration, leader

_CENTRE, _WIDTH = range(2)  # columns of the lanes
_SETTLED = 0.3  # m from the lane's centre, within which the next change is weighed
_LEAD = 1.2  # m by which the line that it steers for runs ahead of it; about as many m/s across
_LEAST_SPEED = 3.0  # m/s, to begin a change


class MobilParameters(NamedTuple):
    politeness: float
    threshold: float  # m/s² that a change must gain
    safe_brake: float  # the most that a change may ask of the new follower, or of the ego


@dataclass
class Mobil:
    """It cruises at the speed limit unless told another speed, and uses the lanes that run its way."""

    cruise_speed: float | None = None
    min_gap: float = 2.0
    headway: float = 1.5
    exponent: float = 4.0
    acceleration: float = 1.4
    brake: float = 2.0
    politeness: float = 0.3
    threshold: float = 0.2
    safe_brake: float = 4.0

    def __post_init__(self) -> None:
        self._mobil = MobilParameters(*(float(getattr(self, name)) for name in MobilParameters._fields))
        self._following = [float(getattr(self, name)) for name in IdmParameters._fields[1:]]
        self._chosen = np.zeros(MOST_SLOTS, dtype=np.int64)

    def reset_batch(self, world: World, slots: Array, seeds: Array) -> None:
        road, self._stage = world.road, world.stage
        self._idm = IdmParameters(float(self.cruise_speed or road.speed_limit), *self._following)
        self._lanes = np.array(sorted((lane.d, lane.width) for lane in road.lanes if not lane.oncoming))
        self._chosen[slots] = np.abs(self._lanes[:, _CENTRE] - road.route_d).argmin()

    def step_batch(self, seen: Observations) -> Array:
        controls, chosen = np.empty((len(seen.slots), 2)), self._chosen[seen.slots]
        _drive(self._stage, seen.states, seen.visible, self._lanes, self._idm, self._mobil, chosen, controls)
        self._chosen[seen.slots] = chosen
        return controls


@kernel
def _drive(
    stage: Stage,
    states: Array,
    visible: Array,
    lanes: Array,
    idm: IdmParameters,
    mobil: MobilParameters,
    chosen: Array,
    controls: Array,
) -> None:
    constants, bodies = stage.constants[0], stage.bodies
    for line in range(len(controls)):
        frame, ego = states[line], states[line, EGO]
        if abs(ego[D] - lanes[chosen[line], _CENTRE]) < _SETTLED and ego[VS] > _LEAST_SPEED:
            chosen[line] = _choose(frame, visible[line], bodies, lanes, chosen[line], idm, mobil)
        # In a change it follows the leaders of both lanes.
        acceleration = math.inf
        for index, lane in enumerate(lanes):
            if index == chosen[line] or abs(ego[D] - lane[_CENTRE]) < lane[_WIDTH] / 2 + bodies[EGO].half_width:
                gap, leader_speed = leader(frame, visible[line], bodies, lane[_CENTRE], lane[_WIDTH])
                acceleration = min(acceleration, idm_acceleration(max(ego[VS], 0.0), gap, leader_speed, idm))
        aim = clip(lanes[chosen[line], _CENTRE], ego[D] - _LEAD, ego[D] + _LEAD)
        controls[line, 0] = acceleration
        controls[line, 1] = constants.side * steer_to_line(stage, ego, bodies[EGO], aim, constants.step)


@kernel
def _choose(
    frame: Array, visible: Array, bodies: Array, lanes: Array, own: int, idm: IdmParameters, mobil: MobilParameters
) -> int:
    staying, old_follower, old_follower_alone = _accelerations(frame, visible, bodies, lanes[own], idm)
    best, best_gain = own, mobil.threshold
    for index in (own - 1, own + 1):
        if 0 <= index < len(lanes):
            moving, new_follower, new_follower_alone = _accelerations(frame, visible, bodies, lanes[index], idm)
            to_others = new_follower - new_follower_alone + old_follower_alone - old_follower
            gain = moving - staying + mobil.politeness * to_others
            if min(moving, new_follower) > -mobil.safe_brake and gain > best_gain:
                best, best_gain = index, gain
    return best


@kernel
def _accelerations(
    frame: Array, visible: Array, bodies: Array, lane: Array, idm: IdmParameters
) -> tuple[float, float, float]:
    """In a lane: the ego's acceleration, and its follower's with the ego there and without. Whoever is alongside counts
    as a follower with no gap at all."""
    own_speed, half_length = max(frame[EGO, VS], 0.0), bodies[EGO].half_length
    gap, leader_speed = leader(frame, visible, bodies, lane[_CENTRE], lane[_WIDTH])
    behind, follower_speed = math.inf, 0.0
    for actor in range(1, len(bodies)):
        other = frame[actor]
        if visible[actor] and other[S] <= frame[EGO, S] + half_length:
            along, across = extents(bodies[actor], other[YAW])
            room = frame[EGO, S] - half_length - other[S] - along
            follows = not bodies[actor].vulnerable or room < 0.0
            if follows and abs(other[D] - lane[_CENTRE]) <= lane[_WIDTH] / 2 + across and room < behind:
                behind, follower_speed = room, max(other[VS], 0.0)
    return (
        idm_acceleration(own_speed, gap, leader_speed, idm),
        idm_acceleration(follower_speed, max(behind, 0.01), own_speed, idm),
        idm_acceleration(follower_speed, max(behind + 2 * half_length, 0.01) + gap, leader_speed, idm),
    )
