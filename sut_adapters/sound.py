"""A planner that brakes in time for every hazard and keeps the other rules: the control that defects are planted in."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from carla_ast.actors.geometry import norm, speed
from carla_ast.judging.hazard import is_hazard, relation
from carla_ast.scenario.layout import Layout, layout_of
from carla_ast.scenario.world import World
from carla_ast.state import EGO, VD, VS, Array, Stage
from carla_ast.support.compiled import kernel
from carla_ast.sut.batched import MOST_SLOTS
from carla_ast.sut.contract import Observations

from .manners import cruise, make_room, must_yield

MARGIN = 0.8


class Sighting(NamedTuple):
    """Each is [n, others], and means nothing for an actor that it cannot see."""

    hazard: Array  # or someone to whom it must yield
    age: Array  # how long it has been a hazard without a break; infinite if it is none
    gap: Array
    offset: Array
    clearance: Array  # from the corridor, which MARGIN widens
    along: Array  # its velocity
    across: Array
    speed: Array
    ego_speed: Array


@dataclass
class Sound:
    """It cruises at the speed limit unless told another speed."""

    cruise_speed: float | None = None

    def __post_init__(self) -> None:
        self.cruise_speed = self.cruise_speed and float(self.cruise_speed)
        self._hazard_since = np.zeros((0, 0))

    def reset_batch(self, world: World, slots: Array, seeds: Array) -> None:
        self.world, self._layout = world, layout_of(world)
        if not self._hazard_since.size:
            self._hazard_since = np.zeros((MOST_SLOTS, world.actors))
        self._hazard_since[slots] = math.inf

    def step_batch(self, seen: Observations) -> Array:
        stage, layout = self.world.stage, self._layout
        table = np.zeros((len(Sighting._fields), len(seen.slots), self.world.actors - 1))
        _sight(stage, layout, seen.slots, seen.times, seen.states, seen.visible, self._hazard_since, table)
        sighting = Sighting(table[0] > 0, *table[1:])
        heeded = seen.visible[:, 1:] & np.logical_not(self.overlooks(sighting, seen))
        accelerations, cruise_speed = np.empty(len(seen.slots)), self.cruise_speed or self.world.road.speed_limit
        _respond(stage, layout, seen.states, seen.visible, heeded, sighting.hazard, cruise_speed, accelerations)
        return accelerations

    def overlooks(self, sighting: Sighting, seen: Observations) -> Array | bool:
        """Where a defect is planted."""
        return False


@kernel
def _sight(
    stage: Stage, layout: Layout, slots: Array, times: Array, states: Array, visible: Array, since: Array, table: Array
) -> None:
    for line, slot in enumerate(slots):
        frame = states[line]
        for actor in range(1, len(stage.bodies)):
            hazard = visible[line, actor] and is_hazard(frame, stage.bodies, actor, MARGIN)
            since[slot, actor] = min(since[slot, actor], times[line]) if hazard else math.inf
            age = times[line] - since[slot, actor] if hazard else math.inf
            hazard = hazard or (visible[line, actor] and must_yield(stage, layout, frame, actor))
            gap, offset, clearance, _ = relation(frame, stage.bodies, actor, MARGIN)
            along, across = frame[actor, VS], frame[actor, VD]
            fields = (1.0 * hazard, age, gap, offset, clearance, along, across, norm(along, across), speed(frame[EGO]))
            for field, value in enumerate(fields):
                table[field, line, actor - 1] = value


@kernel
def _respond(
    stage: Stage,
    layout: Layout,
    states: Array,
    visible: Array,
    heeded: Array,
    hazards: Array,
    cruise_speed: float,
    out: Array,
) -> None:
    for line in range(len(out)):
        frame, own_speed = states[line], speed(states[line, EGO])
        out[line] = cruise(stage, layout, frame, visible[line], cruise_speed)
        for actor in range(1, len(stage.bodies)):
            if not heeded[line, actor - 1]:
                continue
            if not hazards[line, actor - 1]:
                out[line] = min(out[line], make_room(stage, frame, actor))
                continue
            gap = relation(frame, stage.bodies, actor, 0.0)[0] - stage.bodies[actor].half_length
            room = gap - 2.0 - 0.75 * own_speed
            need = own_speed**2 / (2 * room) if room > 0.3 else math.inf
            out[line] = min(out[line], -min(9.0, 1.2 * need) if need > 1.5 else 1.0)
