"""A step's message as nuPlan's states. `ago` moves everything back by that many seconds, at constant velocity."""

from __future__ import annotations

import math

from axle import forward_share
from line_protocol import Message
from nuplan.common.actor_state.agent import Agent
from nuplan.common.actor_state.ego_state import EgoState
from nuplan.common.actor_state.oriented_box import OrientedBox
from nuplan.common.actor_state.scene_object import SceneObjectMetadata
from nuplan.common.actor_state.state_representation import StateSE2, StateVector2D, TimePoint
from nuplan.common.actor_state.static_object import StaticObject
from nuplan.common.actor_state.tracked_objects import TrackedObjects
from nuplan.common.actor_state.tracked_objects_types import TrackedObjectType
from nuplan.common.actor_state.vehicle_parameters import VehicleParameters
from nuplan.planning.simulation.history.simulation_history_buffer import SimulationHistoryBuffer
from nuplan.planning.simulation.observation.observation_type import DetectionsTracks

_HISTORY = 2.0  # s, nuPlan's `simulation_history_buffer_duration`
_START = 100.0  # s on nuPlan's clock, which cannot be negative and must have room for the history
_HEIGHT = 1.7  # m of every body, since our world is flat
_AGENT_TYPES = {
    "pedestrian": TrackedObjectType.PEDESTRIAN,
    "cyclist": TrackedObjectType.BICYCLE,
    "vehicle": TrackedObjectType.VEHICLE,
}


def vehicle_of(scene: Message) -> VehicleParameters:
    length, wheelbase = scene["ego_length"], scene["wheelbase"]
    return VehicleParameters(
        width=scene["ego_width"],
        front_length=(length + wheelbase) / 2,
        rear_length=(length - wheelbase) / 2,
        cog_position_from_rear_axle=wheelbase / 2,
        wheel_base=wheelbase,
        vehicle_name="ego",
        vehicle_type="gen1",
        height=_HEIGHT,
    )


def first_history(message: Message, vehicle: VehicleParameters, time_step: float) -> SimulationHistoryBuffer:
    size = math.ceil(_HISTORY / time_step) + 2  # nuPlan too keeps a sample more than the duration needs
    past = [index * time_step for index in reversed(range(size))]
    egos, others = [ego_state(message, vehicle, ago) for ago in past], [detections(message, ago) for ago in past]
    return SimulationHistoryBuffer.initialize_from_list(size, egos, others, time_step)


def ego_state(message: Message, vehicle: VehicleParameters, ago: float = 0.0) -> EgoState:
    ego = message["ego"]
    forward = forward_share(ego)
    heading, speed = ego["heading"], ego["speed"] * forward
    back = vehicle.rear_axle_to_center + speed * ago
    return EgoState.build_from_rear_axle(
        rear_axle_pose=_pose(ego["x"] - back * math.cos(heading), ego["y"] - back * math.sin(heading), heading),
        rear_axle_velocity_2d=StateVector2D(speed, 0.0),
        rear_axle_acceleration_2d=StateVector2D(0.0 if ago else ego["acceleration"] * forward, 0.0),
        tire_steering_angle=0.0 if ago else ego["steering"],
        time_point=TimePoint(_microseconds(message, ago)),
        vehicle_parameters=vehicle,
        angular_vel=0.0 if ago else ego["yaw_rate"],
    )


def detections(message: Message, ago: float = 0.0) -> DetectionsTracks:
    time_us = _microseconds(message, ago)
    return DetectionsTracks(TrackedObjects([_tracked(actor, time_us, ago) for actor in message["actors"]]))


def _tracked(actor: Message, time_us: int, ago: float) -> Agent | StaticObject:
    centre = _pose(actor["x"] - actor["vx"] * ago, actor["y"] - actor["vy"] * ago, actor["heading"])
    box = OrientedBox(centre, actor["length"], actor["width"], _HEIGHT)
    track = f"{actor['id']:016x}"
    metadata = SceneObjectMetadata(time_us, f"{time_us:012x}{actor['id']:04x}", actor["id"], track)
    if actor["kind"] in _AGENT_TYPES:
        return Agent(_AGENT_TYPES[actor["kind"]], box, StateVector2D(actor["vx"], actor["vy"]), metadata)
    return StaticObject(TrackedObjectType.GENERIC_OBJECT, box, metadata)


def _pose(x: float, y: float, heading: float) -> StateSE2:
    return StateSE2(x, y, math.remainder(heading, math.tau))


def _microseconds(message: Message, ago: float) -> int:
    return round((_START + message["time"] - ago) * 1e6)
