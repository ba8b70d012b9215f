"""A planner that brakes in time for every hazard: the control against which the judge is checked."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from carla_ast.actors.geometry import clip, norm, speed
from carla_ast.judging.hazard import is_hazard, relation
from carla_ast.scenario.world import World
from carla_ast.state import EGO, VD, VS, Array
from carla_ast.support.compiled import kernel
from carla_ast.sut.batched import MOST_SLOTS
from carla_ast.sut.contract import Observations

MARGIN = 0.8


class Sighting(NamedTuple):
    """Each is [n, others], and means nothing where `hazard` is false."""

    hazard: Array
    age: Array  # how long it has been a hazard without a break
    gap: Array
    offset: Array
    clearance: Array  # from the corridor, which MARGIN widens
    along: Array  # its velocity
    across: Array
    speed: Array
    ego_speed: Array


@dataclass
class Sound:
    cruise_speed: float = 13.9

    def __post_init__(self) -> None:
        self.cruise_speed = float(self.cruise_speed)
        self._hazard_since = np.zeros((0, 0))

    def reset_batch(self, world: World, slots: Array, seeds: Array) -> None:
        self.world = world
        if not self._hazard_since.size:
            self._hazard_since = np.zeros((MOST_SLOTS, world.actors))
        self._hazard_since[slots] = math.inf

    def step_batch(self, seen: Observations) -> Array:
        table = np.zeros((len(Sighting._fields), len(seen.slots), self.world.actors - 1))
        _sight(seen.slots, seen.times, seen.states, seen.visible, self.world.bodies, self._hazard_since, table)
        sighting = Sighting(table[0] > 0, *table[1:])
        heeded = sighting.hazard & np.logical_not(self.overlooks(sighting, seen))
        accelerations = np.empty(len(seen.slots))
        _respond(heeded, sighting.gap, sighting.ego_speed, self.cruise_speed, accelerations)
        return accelerations

    def overlooks(self, sighting: Sighting, seen: Observations) -> Array | bool:
        """Where a defect is planted."""
        return False


@kernel
def _sight(
    slots: Array, times: Array, states: Array, visible: Array, bodies: Array, hazard_since: Array, table: Array
) -> None:
    for line, slot in enumerate(slots):
        frame = states[line]
        for actor in range(1, len(bodies)):
            hazard = visible[line, actor] and is_hazard(frame, bodies, actor, MARGIN)
            hazard_since[slot, actor] = min(hazard_since[slot, actor], times[line]) if hazard else math.inf
            gap, offset, clearance, _ = relation(frame, bodies, actor, MARGIN)
            along, across, age = frame[actor, VS], frame[actor, VD], times[line] - hazard_since[slot, actor]
            fields = (1.0 * hazard, age, gap, offset, clearance, along, across, norm(along, across), speed(frame[EGO]))
            for field, value in enumerate(fields):
                table[field, line, actor - 1] = value


@kernel
def _respond(heeded: Array, gaps: Array, speeds: Array, cruise_speed: float, out: Array) -> None:
    for line in range(len(out)):
        own_speed = speeds[line, 0]
        out[line] = clip(cruise_speed - own_speed, -2.0, 2.5)
        for other in range(heeded.shape[1]):
            if heeded[line, other]:
                room = gaps[line, other] - 2.0 - 0.75 * own_speed
                need = own_speed**2 / (2 * room) if room > 0.3 else math.inf
                out[line] = min(out[line], -min(9.0, 1.2 * need) if need > 1.5 else 1.0)
