"""A planner that is sound among vehicles too, and the same with one planted defect each."""

from dataclasses import dataclass

import numpy as np

from carla_ast.actors.geometry import clip, extents, speed
from carla_ast.judging.hazard import is_hazard, relation
from carla_ast.scenario.layout import Layout, layout_of
from carla_ast.scenario.world import World
from carla_ast.state import EGO, VD, VS, YAW, Array, D, Stage
from carla_ast.support.compiled import kernel
from carla_ast.sut.contract import Observations

from .manners import cruise, make_room, must_yield

_MARGIN, _STANDSTILL_GAP = 0.8, 2.0  # m
_RESPONSE_TIME = 0.5  # s
_PLANNED_BRAKE, _FULL_BRAKE = 6.0, 9.0  # m/s²


@dataclass
class Defensive:
    """It keeps its lane, at the speed limit unless told another, and never faster than lets it stop behind every
    hazard, should that brake as hard as a car can."""

    cruise_speed: float | None = None

    def reset_batch(self, world: World, slots: Array, seeds: Array) -> None:
        self._stage, self._layout = world.stage, layout_of(world)
        self._cruise_speed = float(self.cruise_speed or world.road.speed_limit)

    def step_batch(self, seen: Observations) -> Array:
        heeded = seen.visible & np.logical_not(self.overlooks(seen.states))
        accelerations = np.empty(len(seen.slots))
        _respond(self._stage, self._layout, seen.states, heeded, self._cruise_speed, accelerations)
        return accelerations

    def overlooks(self, states: Array) -> Array | bool:
        """Where a defect is planted: bool [n, actors]."""
        return False


class NarrowCorridor(Defensive):
    """It heeds only what has its centre within 1 m of the ego's centre line."""

    def overlooks(self, states: Array) -> Array:
        return np.abs(states[..., D] - states[:, [EGO], D]) > 1.0


class StoppedFilter(Defensive):
    """It takes whatever moves at less than 2 m/s for clutter."""

    def overlooks(self, states: Array) -> Array:
        return np.hypot(states[..., VS], states[..., VD]) < 2.0


class CrossBlind(Defensive):
    """It loses track of whatever crosses its route at more than 3 m/s."""

    def overlooks(self, states: Array) -> Array:
        return np.abs(states[..., VD]) > 3.0


@kernel
def _respond(stage: Stage, layout: Layout, states: Array, heeded: Array, cruise_speed: float, out: Array) -> None:
    bodies = stage.bodies
    for line in range(len(out)):
        frame, own_speed = states[line], speed(states[line, EGO])
        out[line] = cruise(stage, layout, frame, heeded[line], cruise_speed)
        for actor in range(1, len(bodies)):
            if not heeded[line, actor]:
                continue
            out[line] = min(out[line], make_room(stage, frame, actor))
            if is_hazard(frame, bodies, actor, _MARGIN) or must_yield(stage, layout, frame, actor):
                along = frame[actor, VS]
                room = relation(frame, bodies, actor, 0.0)[0] - extents(bodies[actor], frame[actor, YAW])[0]
                room += along**2 / (2 * _FULL_BRAKE) if along > 0.0 else along * own_speed / _PLANNED_BRAKE
                spare = room - _STANDSTILL_GAP - own_speed * _RESPONSE_TIME - own_speed**2 / (2 * _PLANNED_BRAKE)
                # The braking sets in over 3 m, so that it follows without jolts.
                out[line] = min(out[line], clip((spare / 3.0 - 1.0) * _FULL_BRAKE, -_FULL_BRAKE, 2.5))
