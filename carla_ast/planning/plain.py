"""Planners that are a plain class with `step(obs)`: one instance for each episode in flight."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from carla_ast.planning.contract import Control, Observations
from carla_ast.planning.driver import KEEP_ROUTE, Driver, planner_traceback
from carla_ast.planning.views import Views
from carla_ast.scenario.world import World
from carla_ast.state import Array


class PlainDriver(Driver):
    def __init__(self, world: World, build: Callable[[], Any]) -> None:
        super().__init__(world)
        self._build, self._views = build, Views(world)
        self._planners: dict[int, Any] = {}

    def _reset(self, slots: Array, seeds: Array) -> None:
        for slot, seed in zip(slots.tolist(), seeds.tolist(), strict=True):
            try:
                if not hasattr(self._planners.get(slot), "reset"):
                    self._planners[slot] = self._build()
                if hasattr(self._planners[slot], "reset"):
                    self._planners[slot].reset(self._views.scene(seed))
            except (Exception, SystemExit) as error:
                self._fail(slot, error)

    def _decide(self, seen: Observations) -> Array:
        controls: list[float] = []
        for slot, observation in zip(seen.slots.tolist(), self._views.observations(seen), strict=True):
            try:
                controls += _numbers(self._planners[slot].step(observation))
            except (Exception, SystemExit) as error:
                self._fail(slot, error)
                controls += (0.0, 0.0)
        return np.array(controls, dtype=float).reshape(-1, 2)

    def _fail(self, slot: int, error: BaseException) -> None:
        self.faults[slot] = planner_traceback(error)
        self._planners.pop(slot, None)


def _numbers(answer: Any) -> tuple[float, float]:
    if not isinstance(answer, Control):
        raise TypeError(f"step() must return a carla_ast.Control, but returned {answer!r:.200}")
    acceleration, steering = answer.acceleration, answer.steering
    try:
        finite = math.isfinite(acceleration) and (steering is None or math.isfinite(steering))
    except TypeError:
        finite = False
    if not finite:
        raise ValueError(f"step() must return finite numbers, but returned {answer!r:.200}")
    return float(acceleration), KEEP_ROUTE if steering is None else float(steering)
