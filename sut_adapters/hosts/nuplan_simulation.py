"""What nuPlan's simulation does for a planner: it initialises it, keeps its history and asks it for trajectories."""

from __future__ import annotations

import gc
import random
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from line_protocol import Message, Step
from nuplan.common.actor_state.state_representation import TimePoint
from nuplan.common.actor_state.vehicle_parameters import VehicleParameters
from nuplan.planning.simulation.controller.tracker.abstract_tracker import AbstractTracker
from nuplan.planning.simulation.history.simulation_history_buffer import SimulationHistoryBuffer
from nuplan.planning.simulation.planner.abstract_planner import AbstractPlanner, PlannerInitialization, PlannerInput
from nuplan.planning.simulation.simulation_time_controller.simulation_iteration import SimulationIteration
from nuplan.planning.simulation.trajectory.abstract_trajectory import AbstractTrajectory
from nuplan_building import PlannerFactory, build_lqr_tracker
from nuplan_config import load_config
from nuplan_map import SceneMap
from nuplan_states import detections, ego_state, first_history, vehicle_of

_HORIZON = 4.0  # s of a trajectory that is sent
_EPISODES_PER_COLLECTION = 64

Answer = Callable[[PlannerInput, AbstractTrajectory], Message]


class Simulation:
    greeting: Message = {"wants": ["map"]}

    def __init__(self, settings: Message, scene: Message) -> None:
        self._vehicle = vehicle_of(scene)
        _seed_generators(0, 0)
        self._new_planner = PlannerFactory(load_config(settings["planner"], settings["overrides"], self._vehicle))
        self._answer: Answer = _rear_axle_points
        if settings["tracker"] == "lqr":
            self._answer = partial(_controls, build_lqr_tracker(self._vehicle))
        self._map: SceneMap | None = None
        self._episodes = 0

    def begin(self, scene: Message, seed: int) -> Step:
        if self._map is None:
            self._map = SceneMap(scene["map"])
        self._limit_garbage_collection()
        _seed_generators(seed, 0)
        return _Episode(self._new_planner(), self._map, self._vehicle, scene["time_step"], seed, self._answer).step

    def _limit_garbage_collection(self) -> None:
        """Planners call `gc.collect` as they are initialised. Walking the libraries' objects and those of the other
        episodes would take longer than a step, so these are frozen, and only now and then searched for garbage."""
        self._episodes += 1
        if self._episodes % _EPISODES_PER_COLLECTION == 0:
            gc.unfreeze()
            gc.collect()
        gc.freeze()


@dataclass
class _Episode:
    planner: AbstractPlanner
    map_api: SceneMap
    vehicle: VehicleParameters
    time_step: float
    seed: int
    answer: Answer
    history: SimulationHistoryBuffer | None = None
    iterations: int = 0

    def step(self, message: Message) -> Message:
        _seed_generators(self.seed, 1 + self.iterations)
        ego = ego_state(message, self.vehicle)
        try:
            if self.history is None:
                # Only now is the start known, and planners expect a route that begins there.
                route = self.map_api.route_from(ego.rear_axle)
                self.planner.initialize(PlannerInitialization(route, self.map_api.goal(), self.map_api))
                self.history = first_history(message, self.vehicle, self.time_step)
            else:
                self.history.append(ego, detections(message))
            given = PlannerInput(SimulationIteration(ego.time_point, self.iterations), self.history, [])
            self.iterations += 1
            return self.answer(given, self.planner.compute_trajectory(given))
        finally:
            gc.enable()  # some planners turn it off for good, which suits only a process with one short episode


def _rear_axle_points(given: PlannerInput, trajectory: AbstractTrajectory) -> Message:
    points: list[tuple[float, float, float]] = []
    for state in trajectory.get_sampled_trajectory():
        time = (state.time_us - given.iteration.time_us) / 1e6
        points.append((time, float(state.rear_axle.x), float(state.rear_axle.y)))
        if time >= _HORIZON and len(points) >= 2:
            break
    return {"trajectory": points, "rear_axle": True}


def _controls(tracker: AbstractTracker, given: PlannerInput, trajectory: AbstractTrajectory) -> Message:
    now, (ego, _), time_step = given.iteration, given.history.current_state, given.history.sample_interval
    following = SimulationIteration(now.time_point + TimePoint(round(time_step * 1e6)), now.index + 1)
    command = tracker.track_trajectory(now, following, ego, trajectory)
    return {
        "acceleration": float(command.rear_axle_acceleration_2d.x),
        "steering": float(ego.tire_steering_angle + command.tire_steering_rate * time_step),
    }


def _seed_generators(seed: int, call: int) -> None:
    """Episodes take turns in this process, so each call needs its own seed."""
    mixed = int(np.random.SeedSequence([seed % 2**64, call]).generate_state(1)[0])
    random.seed(mixed)
    np.random.seed(mixed)
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(mixed)
