"""OpenSCENARIO 1.0 as CARLA's ScenarioRunner plays it.

It reads a position as the centre of the body, ignores the times of a polyline and the storyboard's time limit, and
(in 0.9.16) fails on AssignRouteAction. It mirrors y itself, as long as the description does not start with "CARLA:".
"""

from pathlib import Path

import numpy as np
from scenariogeneration import xosc

from carla_ast.carla_bridge.blueprints import blueprint_for
from carla_ast.exporting import elements
from carla_ast.exporting.clip import Clip

MINOR_VERSION = 0
COMMAND = "python $SCENARIO_RUNNER_ROOT/scenario_runner.py --sync --output --openscenario {file}"
SHIPPED_FILES = sorted(Path(__file__).with_name("controllers").glob("*_control.py"))
# A walker's origin is at its hips and must start clear of the ground. ScenarioRunner adds 0.2 m in a town and
# 0.8 m on a road made from OpenDRIVE.
WALKER_LIFT_IN_TOWN, WALKER_LIFT = 1.1, 0.5
# The route has a vertex after so many metres, or so many radians of turning.
ROUTE_SPACING, ROUTE_TURN = 20.0, 0.1


def write(clip: Clip, road: str, replay_ego: bool) -> bytes:
    entities, init, actions = xosc.Entities(), xosc.Init(), []
    walker_lift = WALKER_LIFT if road.endswith(".xodr") else WALKER_LIFT_IN_TOWN
    times = " ".join(map(str, clip.times.round(6).tolist()))
    for track in (clip.ego, *clip.others):
        entity = elements.entity(track, blueprint_for(track.body), centre_ahead=0.0)
        entity.add_property("type", "ego_vehicle" if track is clip.ego else "simulation")
        entities.add_scenario_object(track.name, entity)
        poses = track.poses + np.array([0, 0, walker_lift * track.is_pedestrian, 0])
        init.add_init_action(track.name, xosc.TeleportAction(elements.positions(poses[:1], with_height=True)[0]))
        init.add_init_action(track.name, elements.start_speed(track))
        if track is clip.ego and not replay_ego:
            init.add_init_action(track.name, _controller("flying_start_control", {"speed": f"{track.speed:.4f}"}))
            actions.append((track.name, _route(clip)))
        else:
            init.add_init_action(track.name, _controller("timed_path_control", {"times": times}))
            vertices = elements.positions(poses, with_height=True)
            actions.append((track.name, elements.follow_in_time(track.name, clip.times, vertices)))

    # ScenarioRunner's way to name a pass criterion.
    no_collision = xosc.ParameterCondition("", "", xosc.Rule.lessThan)
    criterion = xosc.ValueTrigger("criteria_CollisionTest", 0, xosc.ConditionEdge.rising, no_collision, "stop")
    storyboard = xosc.StoryBoard(init, criterion)
    storyboard.add_act(elements.act(actions, elements.after("episode_ends", clip.duration, "stop")))
    return elements.document(clip, entities, storyboard, road, MINOR_VERSION)


def _controller(module: str, arguments: dict[str, str]) -> xosc.ControllerAction:
    properties = xosc.Properties()
    for name, value in {"module": f"{module}.py", **arguments}.items():
        properties.add_property(name, value)
    overrides = xosc.OverrideControllerValueAction()
    for control in ("throttle", "brake", "clutch", "parkingbrake", "steeringwheel", "gear"):
        getattr(overrides, f"set_{control}")(False, 0)
    return xosc.ControllerAction(xosc.AssignControllerAction(xosc.Controller(module, properties)), overrides)


def _route(clip: Clip) -> xosc.FollowTrajectoryAction:
    """The route from the ego's start on, as a path with no timing: the ego's controller receives it as waypoints."""
    first = np.searchsorted(clip.route.s, clip.start_s)
    ahead, along = clip.route.poses[first:], clip.route.s[first:] - clip.route.s[first]
    turned = np.abs(np.diff(ahead[:, 3], prepend=ahead[0, 3])).cumsum()
    _, kept = np.unique((along / ROUTE_SPACING + turned / ROUTE_TURN) // 1, return_index=True)
    # The schema wants times all the same, and 0.9.15 makes the controller's target speed of them.
    times = along[kept] / max(clip.ego.speed, 1.0)
    path = elements.trajectory("ego_route", times, elements.positions(ahead[kept], with_height=True))
    return xosc.FollowTrajectoryAction(path, xosc.FollowingMode.follow)
