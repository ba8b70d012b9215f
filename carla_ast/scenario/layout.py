"""The road as the rules read it: its edges and the speeds that its bends allow, metre by metre, and its crosswalks."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely

from carla_ast.actors.dynamics import DRY_FRICTION
from carla_ast.actors.geometry import clip
from carla_ast.maps.strips import WIDEST_ROAD
from carla_ast.scenario.road import Road
from carla_ast.scenario.world import World
from carla_ast.state import GRAVITY, Array, D, Record, S, X, Y
from carla_ast.support.compiled import kernel

PROFILE = np.dtype(
    [
        ("near", "f8"),  # the carriageway's edges, as offsets in the road frame
        ("far", "f8"),
        ("oncoming", "f8"),  # where the lanes that run the other way begin; infinite if there are none
        ("easy_speed", "f8"),  # which takes the bends and lower limits ahead in comfort, and stops at the route's end
        ("top_speed", "f8"),  # above which no driver could make those bends
        ("lawful_speed", "f8"),  # the site's limit, or the map's where that is higher
    ]
)

_GRAIN = 0.1  # m, to which a map's edges are found, in the planner's favour
_SMOOTHING = 2  # m on either side, over which a bend's curvature is taken
_EASY_BRAKE = 2.0  # m/s²
_LAST_STRETCH = 10.0  # m of the route, anywhere on which the ego may stop


class Layout(NamedTuple):
    first_s: float
    profile: Array  # PROFILE [metres]
    spans: Array  # [crosswalks, 2]: the s at which the route enters and leaves each
    outlines: Array  # [crosswalks, sides, 3]: each side's outward normal and offset, in the world frame


@functools.lru_cache(maxsize=4)
def layout_of(world: World) -> Layout:
    road, route, constants = world.road, world.stage.route, world.stage.constants[0]
    s = np.arange(road.first_s, route[-1, 2] + 1)
    x, y, heading = (np.interp(s, route[:, 2], route[:, index]) for index in (0, 1, 5))
    turned = np.interp(s + _SMOOTHING, s, heading) - np.interp(s - _SMOOTHING, s, heading)
    radius = 2 * _SMOOTHING / np.maximum(np.abs(turned), 1e-6)
    friction = constants["min_friction"] if world.scenario.ego.friction else DRY_FRICTION
    limits = road.speed_limit_at(s)
    comfortable = np.minimum(constants["cornering"] * radius, np.where(limits < road.speed_limit, limits**2, math.inf))
    easy = _approach_speeds(s, comfortable * (s < s[-1] - _LAST_STRETCH), _EASY_BRAKE)
    top = _approach_speeds(s, friction * GRAVITY * radius, min(_EASY_BRAKE, friction * GRAVITY))
    lawful = np.maximum(limits, road.speed_limit)
    profile = np.column_stack([*_edges(road, x, y, heading), easy, top, lawful]).view(PROFILE).ravel()
    return Layout(float(road.first_s), profile, road.crosswalk_spans, _half_planes(road.crosswalks))


@kernel
def profile_at(layout: Layout, s: float) -> Record:
    return layout.profile[int(clip(s - layout.first_s + 0.5, 0.0, len(layout.profile) - 1.0))]


@kernel
def is_on_route(layout: Layout, s: float) -> bool:
    return 0.0 <= s - layout.first_s < len(layout.profile) - 1


@kernel
def off_carriageway(layout: Layout, state: Array) -> float:
    """How far a body's centre is beyond the nearer edge; negative on the carriageway."""
    here = profile_at(layout, state[S])
    return max(here.near - state[D], state[D] - here.far)


@kernel
def off_crosswalk(layout: Layout, crosswalk: int, state: Array) -> float:
    """How far a body's centre is beyond the crosswalk's sides; negative on it."""
    beyond = -math.inf
    for side in layout.outlines[crosswalk]:
        beyond = max(beyond, side[0] * state[X] + side[1] * state[Y] - side[2])
    return beyond


def _approach_speeds(s: Array, squared_limits: Array, brake: float) -> Array:
    """The speed at each s from which braking gets down to every limit ahead."""
    return np.sqrt(np.maximum(np.minimum.accumulate((squared_limits + 2 * brake * s)[::-1])[::-1] - 2 * brake * s, 0))


def _edges(road: Road, x: Array, y: Array, heading: Array) -> tuple[Array, Array, Array]:
    if not road.mapped:
        edges, own = road.lane_edges(), road.lane_edges(own_way=True)
        centre_line = own[-1] if any(lane.oncoming for lane in road.lanes) else math.inf
        return np.full_like(x, edges[0]), np.full_like(x, edges[-1]), np.full_like(x, centre_line)
    reach = np.arange(_GRAIN, WIDEST_ROAD, _GRAIN)
    outward = (-1 if road.left_hand else 1) * np.column_stack([-np.sin(heading), np.cos(heading)])

    def first(area: shapely.Geometry, side: int, inside: bool) -> Array:
        """The offset at which a line from the route first is inside the area, or outside it."""
        shapely.prepare(area)
        points = np.column_stack([x, y])[:, None] + side * reach[:, None] * outward[:, None]
        hits = shapely.contains_xy(area, points[..., 0], points[..., 1]) == inside
        return road.route_d + side * np.where(hits.any(axis=1), reach[hits.argmax(axis=1)], math.inf)

    surface = road.mapped.surface
    far, oncoming = first(surface, 1, inside=False), first(shapely.union_all(road.mapped.oncoming), 1, inside=True)
    return first(surface, -1, inside=False), far, np.where(oncoming < far, oncoming, math.inf)


def _half_planes(crosswalks: Sequence[Array]) -> Array:
    rings = [shapely.orient_polygons(shapely.MultiPoint(each).convex_hull).exterior for each in crosswalks]
    planes = np.zeros((len(rings), max((len(ring.coords) - 1 for ring in rings), default=0), 3))
    for own, corners in zip(planes, map(shapely.get_coordinates, rings), strict=True):
        sides = np.diff(corners, axis=0)
        normals = sides[:, ::-1] * [1, -1] / np.linalg.norm(sides, axis=1, keepdims=True)
        own[:] = np.resize(np.column_stack([normals, (normals * corners[:-1]).sum(axis=1)]), own.shape)
    return planes
