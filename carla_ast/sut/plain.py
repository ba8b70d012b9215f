"""Planners that are a plain class with `step(obs)`: one instance for each episode in flight."""

from math import isfinite
from typing import Any

import numpy as np

from carla_ast.state import Array
from carla_ast.sut.contract import Control, Observations, Trajectory
from carla_ast.sut.decider import KEEP_ROUTE, Decider, Plan, Traits, planner_traceback
from carla_ast.sut.global_random import draws_globally, seed_globally
from carla_ast.sut.views import Views


class PlainPlanners(Decider):
    def __init__(self, views: Views, planner: type, arguments: dict[str, Any]) -> None:
        super().__init__()
        self._views, self._class, self._arguments = views, planner, arguments
        self._planners: dict[int, Any] = {}
        self._seeds: dict[int, int] = {}
        self._draws_globally, self.traits = draws_globally(planner), Traits.of(planner)

    def _reset(self, slots: Array, seeds: Array) -> None:
        for slot, seed in zip(slots.tolist(), seeds.tolist(), strict=True):
            self._seeds[slot] = seed
            try:
                if not hasattr(self._planners.get(slot), "reset"):
                    # What a reused instance draws when it is built must not depend on its first episode.
                    self._seed(0 if hasattr(self._class, "reset") else seed, -2.0)
                    self._planners[slot] = self._class(**self._arguments)
                if hasattr(self._planners[slot], "reset"):
                    self._seed(seed, -1.0)
                    self._planners[slot].reset(self._views.scene(seed))
                self.period = getattr(self._planners[slot], "planning_period", None)
            except (Exception, SystemExit) as error:
                self._fail(slot, error)

    def _decide(self, seen: Observations) -> Array:
        controls: list[float] = []
        planners, must_seed = self._planners, self._draws_globally
        for slot, observation in zip(seen.slots.tolist(), self._views.observations(seen), strict=True):
            try:
                if must_seed:
                    seed_globally(self._seeds[slot], observation.time)
                answer = planners[slot].step(observation)
                if not isinstance(answer, Control):
                    controls += self._plan(slot, answer)
                    continue
                acceleration, steering = answer.acceleration, answer.steering
                try:
                    finite = isfinite(acceleration) and (steering is None or isfinite(steering))
                except TypeError:
                    finite = False
                if not finite:
                    raise ValueError(f"step() must return finite numbers, but returned {answer!r:.200}")
                controls += float(acceleration), KEEP_ROUTE if steering is None else float(steering)
            except (Exception, SystemExit) as error:
                self._fail(slot, error)
                controls += (0.0, 0.0)
        return np.array(controls, dtype=float).reshape(-1, 2)

    def _seed(self, seed: int, moment: float) -> None:
        if self._draws_globally:
            seed_globally(seed, moment)

    def _plan(self, slot: int, answer: Any) -> tuple[float, float]:
        if not isinstance(answer, Trajectory):
            raise TypeError(f"step() must return a carla_ast.Control or Trajectory, but returned {answer!r:.200}")
        try:
            points = np.array(answer.points, dtype=float, order="C")
        except (TypeError, ValueError):
            points = np.zeros(0)
        if points.shape[1:] != (3,):
            raise ValueError(f"a Trajectory's points must each be (time, x, y), but step() returned {answer!r:.200}")
        self.plans[slot] = Plan(points, bool(answer.rear_axle))
        return 0.0, 0.0

    def _fail(self, slot: int, error: BaseException) -> None:
        self.faults[slot] = planner_traceback(error)
        self._planners.pop(slot, None)
