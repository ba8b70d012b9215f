"""Planners that answer for all episodes at once: `step_batch(observations)` and, optionally, `reset_batch`."""

from typing import Any

import numpy as np

from carla_ast.scenario.world import World
from carla_ast.state import Array
from carla_ast.sut.contract import Observations
from carla_ast.sut.decider import KEEP_ROUTE, Traits, planner_traceback
from carla_ast.sut.driver import Driver

MOST_SLOTS = 1024


class BatchedDriver(Driver):
    """`reset_batch(world, slots, seeds)` begins episodes in slots below MOST_SLOTS. `step_batch` returns [n]
    accelerations, to be kept on the route, or [n, 2] with steering."""

    capacity = MOST_SLOTS

    def __init__(self, world: World, planner: Any) -> None:
        super().__init__(world)
        self._planner, self.period = planner, getattr(planner, "planning_period", None)
        self.traits = Traits.of(planner)

    def _reset(self, slots: Array, seeds: Array) -> None:
        try:
            if hasattr(self._planner, "reset_batch"):
                self._planner.reset_batch(self.world, slots, seeds)
        except (Exception, SystemExit) as error:
            self.faults |= dict.fromkeys(slots.tolist(), planner_traceback(error))

    def _decide(self, seen: Observations) -> Array:
        count = len(seen.slots)
        controls = np.full((count, 2), KEEP_ROUTE)
        try:
            answer = np.asarray(self._planner.step_batch(seen), dtype=float)
            if answer.shape not in ((count,), (count, 2)):
                raise TypeError(f"step_batch() must return shape ({count},) or ({count}, 2), not {answer.shape}")
        except (Exception, SystemExit) as error:
            self.faults |= dict.fromkeys(seen.slots.tolist(), planner_traceback(error))
            return np.zeros((count, 2))
        answer = answer.reshape(count, -1)
        controls[:, : answer.shape[1]] = answer
        if not np.isfinite(answer).all():
            for line in np.flatnonzero(~np.isfinite(answer).all(axis=1)):
                self.faults[int(seen.slots[line])] = f"step_batch() must return finite numbers, not {answer[line]}"
                controls[line] = 0.0
        return controls
