"""The simulator's side of any planner: perception in, checked commands out, every call counted."""

import math
import traceback
from abc import ABC, abstractmethod
from pathlib import Path

import numpy as np

from carla_ast.compiled import kernel
from carla_ast.control import steer_to_line
from carla_ast.episodes import Ending, Episodes
from carla_ast.planning.contract import Observations
from carla_ast.planning.perception import perceive
from carla_ast.scenario.world import World
from carla_ast.state import EGO, Array, Stage

KEEP_ROUTE = math.nan  # as a steering angle
_OUR_FOLDER = Path(__file__).parent


class Driver(ABC):
    """Drives the ego in every episode in flight. An episode's slot is its row in the simulator's batch."""

    capacity = 32  # episodes in flight; few, so that a slow planner's results are saved often

    def __init__(self, world: World) -> None:
        self.world = world
        self.faults: dict[int, str] = {}  # by slot: what went wrong in the episodes that the planner failed

    def reset(self, episodes: Episodes, rows: Array) -> None:
        if self.faults:
            self.faults = {slot: text for slot, text in self.faults.items() if slot not in rows}
        self._reset(rows, episodes.seeds[rows])
        self._survivors(episodes, rows)

    def drive(self, episodes: Episodes, rows: Array) -> Array:
        """Record the ego's command for the newest frame of each row. Returns the rows where the planner gave one."""
        episodes.calls[rows] += 1
        controls = self._decide(perceive(self.world, episodes, rows))
        _record(self.world.stage, episodes, rows, controls)
        return self._survivors(episodes, rows)

    def close(self) -> None:  # noqa: B027 - most planners hold nothing
        """Release what the planner holds."""

    @abstractmethod
    def _reset(self, slots: Array, seeds: Array) -> None:
        """Begin an episode in each slot."""

    @abstractmethod
    def _decide(self, seen: Observations) -> Array:
        """[n, 2]: finite acceleration, and steering or KEEP_ROUTE. A slot that fails is put in `faults` instead."""

    def _survivors(self, episodes: Episodes, rows: Array) -> Array:
        if not self.faults:
            return rows
        failed = np.isin(rows, list(self.faults))
        episodes.endings[rows[failed]] = Ending.PLANNER_FAULT
        return rows[~failed]


def planner_traceback(error: BaseException) -> str:
    """The traceback from where the planner's own code begins."""
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [
        frame
        for frame in report.stack
        if Path(frame.filename).parent != _OUR_FOLDER and "importlib" not in frame.filename
    ]
    return "".join(report.format()).rstrip()


@kernel
def _record(stage: Stage, episodes: Episodes, rows: Array, controls: Array) -> None:
    rules = stage.rules[0]
    for line, row in enumerate(rows):
        step, steering = episodes.steps[row], controls[line, 1]
        if math.isnan(steering):
            ego = episodes.states[row, step, EGO]
            steering = rules.side * steer_to_line(stage, ego, stage.bodies[EGO], rules.route_d, rules.step)
        episodes.commands[row, step, EGO, 0] = controls[line, 0]
        episodes.commands[row, step, EGO, 1] = steering
