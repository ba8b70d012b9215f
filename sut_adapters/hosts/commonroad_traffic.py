"""The other actors as CommonRoad's obstacles, each predicted to keep its velocity."""

from __future__ import annotations

import numpy as np
from commonroad.geometry.shape import Circle, Rectangle
from commonroad.prediction.prediction import TrajectoryPrediction
from commonroad.scenario.obstacle import DynamicObstacle, ObstacleType
from commonroad.scenario.state import CustomState, InitialState
from commonroad.scenario.trajectory import Trajectory
from commonroad_rp.utility.config import PlanningConfiguration
from line_protocol import Message

_FIRST_ID = 100_000  # obstacles and lanelets share one range of ids
_TYPES = {"pedestrian": ObstacleType.PEDESTRIAN, "vehicle": ObstacleType.CAR}


def obstacle(actor: Message, now: int, planning: PlanningConfiguration) -> DynamicObstacle:
    """Dynamic even if it stands, since the planner keeps its safety margin only from those."""
    position, velocity = np.array([actor["x"], actor["y"]]), np.array([actor["vx"], actor["vy"]])
    # Its continuous check crashes on any shape but a turned box, which a box at a heading of exactly 0 is not.
    is_round = actor["kind"] == "pedestrian" and not planning.continuous_collision_check
    shape = Circle(actor["width"] / 2) if is_round else Rectangle(actor["length"], actor["width"])
    steady = {"orientation": actor["heading"] or 1e-9, "velocity": float(np.hypot(*velocity))}
    future = [
        CustomState(time_step=now + step, position=position + velocity * step * planning.dt, **steady)
        for step in range(1, planning.time_steps_computation + 1)
    ]
    return DynamicObstacle(
        _FIRST_ID + actor["id"],
        _TYPES.get(actor["kind"], ObstacleType.UNKNOWN),
        shape,
        InitialState(time_step=now, position=position, **steady),
        TrajectoryPrediction(Trajectory(now + 1, future), shape),
    )
