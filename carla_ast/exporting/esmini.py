"""OpenSCENARIO 1.2 as the standard means it, which is how esmini plays it."""

from pathlib import Path

import numpy as np
from scenariogeneration import xosc

from carla_ast.exporting import elements
from carla_ast.exporting.clip import Clip, Track
from carla_ast.state import Array

MINOR_VERSION = 2
# Left on, the filter merges vertices within 10 cm of each other, which moves a slow pedestrian by as much.
COMMAND = "esmini --window 60 60 1024 576 --traj_filter 0 --osc {file}"
SHIPPED_FILES: list[Path] = []


def write(clip: Clip, road: str, replay_ego: bool) -> bytes:
    entities, init, actions = xosc.Entities(), xosc.Init(), []
    for track in (clip.ego, *clip.others):
        entity = elements.entity(track, None, elements.half_wheelbase(track))
        # Otherwise esmini holds each vertex's heading until close to the next.
        entity.add_property("plineInterpolation", "segment")
        entities.add_scenario_object(track.name, entity)
        left_to_planner = track is clip.ego and not replay_ego
        poses = _reference_poses(track)
        vertices = elements.positions(poses if track.moves and not left_to_planner else poses[:1], with_height=False)
        init.add_init_action(track.name, xosc.TeleportAction(vertices[0]))
        init.add_init_action(track.name, elements.start_speed(track))
        if left_to_planner:
            init.add_init_action(track.name, xosc.AssignRouteAction(_route(clip)))
        elif track.moves:
            actions.append((track.name, elements.follow_in_time(track.name, clip.times, vertices)))

    storyboard = xosc.StoryBoard(init, _stop(clip))
    if actions:
        storyboard.add_act(elements.act(actions, elements.after("episode_ends", clip.duration, "stop")))
    return elements.document(clip, entities, storyboard, road, MINOR_VERSION)


def _reference_poses(track: Track) -> Array:
    """A vehicle's position is the middle of its rear axle."""
    poses = track.poses.copy()
    poses[:, :2] -= elements.half_wheelbase(track) * np.column_stack([np.cos(poses[:, 3]), np.sin(poses[:, 3])])
    return poses


def _route(clip: Clip) -> xosc.Route:
    """A waypoint on each stretch between junctions; inside one, a point would lie on several lanes."""
    outside = np.flatnonzero(~clip.route.in_junction)
    stretches = np.split(outside, np.flatnonzero(np.diff(outside) > 1) + 1)
    chosen = sorted({outside[0], *(stretch[len(stretch) // 2] for stretch in stretches[1:-1]), outside[-1]})
    route = xosc.Route("ego_route")
    for position in elements.positions(clip.route.poses[chosen], with_height=False):
        route.add_waypoint(position, xosc.RouteStrategy.shortest)
    return route


def _stop(clip: Clip) -> xosc.Trigger:
    conditions = [elements.after("time_is_up", clip.duration, "stop")]
    for other in clip.others:
        collision = xosc.CollisionCondition(other.name)
        name = f"collision_with_{other.name}"
        conditions.append(
            xosc.EntityTrigger(name, 0, xosc.ConditionEdge.none, collision, clip.ego.name, triggeringpoint="stop")
        )
    trigger = xosc.Trigger("stop")
    for condition in conditions:
        group = xosc.ConditionGroup("stop")
        group.add_condition(condition)
        trigger.add_conditiongroup(group)
    return trigger
