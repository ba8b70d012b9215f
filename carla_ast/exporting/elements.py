"""The parts of an OpenSCENARIO file that both players read alike."""

import datetime
import re
from collections.abc import Iterable
from xml.etree import ElementTree

from scenariogeneration import xosc

from carla_ast.exporting.clip import Clip, Track
from carla_ast.scenario.schema import Car
from carla_ast.state import Array

# The header must have a date, and the same run must give the same bytes.
DATE = datetime.datetime(2000, 1, 1)
PARKED_WHEELBASE = 0.6  # of the length
CHILD_HEIGHT = 1.4
NOT_IN_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def positions(poses: Array, with_height: bool) -> list[xosc.WorldPosition]:
    return [xosc.WorldPosition(x, y, z if with_height else None, h) for x, y, z, h in (poses.round(4) + 0.0).tolist()]


def trajectory(name: str, times: Array, vertices: list[xosc.WorldPosition]) -> xosc.Trajectory:
    path = xosc.Trajectory(name, closed=False)
    path.add_shape(xosc.Polyline(times.round(6).tolist(), vertices))
    return path


def follow_in_time(name: str, times: Array, vertices: list[xosc.WorldPosition]) -> xosc.FollowTrajectoryAction:
    path = trajectory(f"{name}_path", times, vertices)
    return xosc.FollowTrajectoryAction(path, xosc.FollowingMode.position, xosc.ReferenceContext.absolute, 1, 0)


def start_speed(track: Track) -> xosc.AbsoluteSpeedAction:
    at_once = xosc.TransitionDynamics(xosc.DynamicsShapes.step, xosc.DynamicsDimension.time, 0)
    return xosc.AbsoluteSpeedAction(round(track.speed, 4), at_once)


def entity(track: Track, model: str | None, centre_ahead: float) -> xosc.Vehicle | xosc.Pedestrian:
    """`centre_ahead` is how far the middle of the box lies ahead of the point that positions refer to.

    Without a `model` the player shows its own.
    """
    length, width, height = track.size
    box = xosc.BoundingBox(width, length, height, round(centre_ahead, 4), 0, height / 2)
    if track.is_pedestrian:
        mass = 25 if height < CHILD_HEIGHT else 75
        return xosc.Pedestrian(model or "pedestrian", mass, xosc.PedestrianCategory.pedestrian, box, model)
    car = track.body if isinstance(track.body, Car) else None
    front, rear = (
        xosc.Axle(steering, 0.66, round(0.85 * width, 4), round(centre_ahead + side * half_wheelbase(track), 4), 0.33)
        for steering, side in ((car.max_steering if car else 0, 1), (0, -1))
    )
    limits = (car.max_speed, car.max_acceleration, car.max_brake) if car else (0, 0, 0)
    return xosc.Vehicle(model or "car", xosc.VehicleCategory.car, box, front, rear, *limits)


def half_wheelbase(track: Track) -> float:
    """How far each axle lies from the middle of the box."""
    if isinstance(track.body, Car):
        return track.body.wheelbase / 2
    return 0.0 if track.is_pedestrian else PARKED_WHEELBASE * track.size[0] / 2


def after(name: str, time: float, point: str = "start") -> xosc.ValueTrigger:
    """Never a test for equality, which a player's step can jump over."""
    condition = xosc.SimulationTimeCondition(round(time, 6), xosc.Rule.greaterThan)
    return xosc.ValueTrigger(name, 0, xosc.ConditionEdge.none, condition, point)


def at_start(name: str) -> xosc.ValueTrigger:
    """OpenSCENARIO 1.0 has no 'greater or equal', and 'greater than 0' would start one step late."""
    return after(name, -1)


def act(actions: Iterable[tuple[str, xosc.FollowTrajectoryAction]], stop: xosc.ValueTrigger) -> xosc.Act:
    """Every actor's action, begun at time 0."""
    whole = xosc.Act("episode", at_start("episode_starts"), stop)
    for name, action in actions:
        event = xosc.Event(f"{name}_event", xosc.Priority.parallel)
        event.add_action(f"{name}_action", action)
        event.add_trigger(at_start(f"{name}_starts"))
        manoeuvre = xosc.Maneuver(f"{name}_manoeuvre")
        manoeuvre.add_event(event)
        group = xosc.ManeuverGroup(f"{name}_group")
        group.add_actor(name)
        group.add_maneuver(manoeuvre)
        whole.add_maneuver_group(group)
    return whole


def document(clip: Clip, entities: xosc.Entities, storyboard: xosc.StoryBoard, road: str, minor_version: int) -> bytes:
    parameters = xosc.ParameterDeclarations()
    for name, value in clip.facts.items():
        kind = xosc.ParameterType.double if isinstance(value, float) else xosc.ParameterType.string
        parameters.add_parameter(xosc.Parameter(name, kind, _as_text(str(value))))
    network, catalogue = xosc.RoadNetwork(road), xosc.Catalog()
    scenario = xosc.Scenario(
        clip.title, "carla-ast", parameters, entities, storyboard, network, catalogue, minor_version, creation_date=DATE
    )
    root = scenario.get_element()
    ElementTree.indent(root, " ")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'.encode()


def _as_text(value: str) -> str:
    """A player would evaluate a value that starts with $, so that one gets a space before it."""
    return NOT_IN_XML.sub("\ufffd", f" {value}" if value.startswith("$") else value)
