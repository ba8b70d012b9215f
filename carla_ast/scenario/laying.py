"""Laying a scenario on a site: its route, lanes and walkable area, taken from the map."""

import difflib
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely

from carla_ast.errors import InputError
from carla_ast.maps.network import RoadNetwork
from carla_ast.maps.sites import MIN_LANE_WIDTH, Course, Site, open_map
from carla_ast.scenario import road_frame
from carla_ast.scenario.map_files import find_map
from carla_ast.scenario.road import WIDEST_ROAD, Lane, Mapped, Road, stretch_needed
from carla_ast.scenario.schema import Pedestrian, Place, Scenario
from carla_ast.scenario.stage import build_stage, start_ranges
from carla_ast.state import BICYCLE, COLUMNS, Array, D, S, X, Y

# Where a map has nothing beside the road to start on, pedestrians get this much of the ground next to it.
VERGE = 5.0
FARTHEST_WALK = 40.0
# Lanes that meet leave slivers between them, and junctions leave holes.
GAP_CLOSED = 1.0
SEARCH_RADIUS = 10.0  # for a lane's centre, from a point that may be on the lane
OTHER_LEVEL = 3.0
CLOSEST_POINTS = 0.2


def lay(scenario: Scenario, place: Place) -> Road:
    place = find_map(place, Path())
    network, sites = open_map(Path(place.map))
    course = _named(sites, place).course
    points, in_junction = _centre_line(course)
    x = np.concatenate([[0], np.linalg.norm(np.diff(points[:, :2], axis=0), axis=1).cumsum()])
    x += scenario.site_x - course.approach
    _check_length(scenario, place, x[0], x[-1])
    first, last = stretch_needed(scenario)
    kept = (x >= first) & (x <= last)
    points, in_junction, x = points[kept], in_junction[kept], x[kept]

    lane, sample = course.outside_junction()
    route_d = scenario.road.kerb + float(lane.width[sample]) / 2
    route = shapely.LineString(points[:, :2])
    road = Road(
        route=points[:, :2],
        first_s=float(x[0]),
        route_d=route_d,
        lanes=_lanes(course, route_d),
        speed_limit=lane.speed_limit or scenario.road.speed_limit,
        crosswalks=tuple(
            shapely.get_coordinates(crosswalk.outline)[:-1]
            for crosswalk in network.crosswalks
            if crosswalk.outline.intersects(route)
        ),
        left_hand=lane.left_hand,
    )
    _check_vehicles(scenario, road, place, network)
    walkable, on_verge = _walkable(scenario, road, place, network, float(course.position[2]))
    mapped = Mapped(
        network.document.text(), place.town, x, points[:, 2], in_junction, *_surface(network, course, route), on_verge
    )
    return replace(road, walkable=walkable, mapped=mapped)


def _named(sites: list[Site], place: Place) -> Site:
    by_name = {site.name: site for site in sites}
    if place.site is None:
        return sites[0]
    if place.site.strip().lower() not in by_name:
        similar = difflib.get_close_matches(place.site.lower(), by_name, n=4, cutoff=0)
        raise InputError(
            f"{place.map} has no site {place.site!r}. It has {len(sites)}, such as {', '.join(similar)}; "
            "`carla-ast sites` lists them all."
        )
    return by_name[place.site.strip().lower()]


def _centre_line(course: Course) -> tuple[Array, Array]:
    points = np.vstack([lane.centre for lane in course.lanes])
    in_junction = np.concatenate([np.full(len(lane.centre), lane.in_junction) for lane in course.lanes])
    # Where two lanes meet, a small mismatch between their ends would read as a sharp turn.
    starts = np.cumsum([len(lane.centre) for lane in course.lanes[:-1]], dtype=int)
    kept = np.concatenate([[True], np.linalg.norm(np.diff(points[:, :2], axis=0), axis=1) > CLOSEST_POINTS])
    kept[starts] = False
    return points[kept], in_junction[kept]


def _check_length(scenario: Scenario, place: Place, first: float, last: float) -> None:
    spans = [actor.start_spans(0.0)[0] for actor in (scenario.ego, *scenario.actors)]
    for where, needed, found in (
        ("before", scenario.site_x - min(map(min, spans)), scenario.site_x - first),
        ("after", max(map(max, spans)) - scenario.site_x, last - scenario.site_x),
    ):
        if needed > found:
            raise InputError(
                f"Scenario {scenario.name!r} starts an actor {needed:.0f} m {where} its site, but {place} has only "
                f"{found:.0f} m of lane there. `carla-ast sites` shows how much each site has."
            )


def _lanes(course: Course, route_d: float) -> tuple[Lane, ...]:
    own, sample = course.outside_junction()
    across = (-1 if own.left_hand else 1) * np.array([-np.sin(own.heading[sample]), np.cos(own.heading[sample])])
    lanes = []
    for strip in own.section:
        oncoming = strip.lane * own.lane < 0
        abreast = -1 - sample if oncoming else sample
        if strip is own or (strip.is_driving and strip.width[abreast] >= MIN_LANE_WIDTH):
            offset = (strip.centre[abreast, :2] - own.centre[sample, :2]) @ across
            lanes.append(Lane(route_d + float(offset), float(strip.width[abreast]), oncoming))
    return tuple(sorted(lanes, key=lambda lane: lane.d))


def _surface(
    network: RoadNetwork, course: Course, route: shapely.LineString
) -> tuple[tuple[shapely.Geometry, ...], tuple[shapely.Geometry, ...]]:
    """The driving lanes near the route, and those that run against it outside junctions."""
    driving = [strip for strip in network.strips_near(route, WIDEST_ROAD) if strip.is_driving]
    opposite = {
        strip for own in course.lanes if not own.in_junction for strip in own.section if strip.lane * own.lane < 0
    }
    return tuple(strip.area for strip in driving), tuple(strip.area for strip in driving if strip in opposite)


def _start_points(scenario: Scenario, road: Road) -> list[shapely.Geometry]:
    """For each actor but the ego, points all over the rectangle in which it may start, in the world frame."""
    stage, points = build_stage(scenario, road), []
    for low, high in zip(*start_ranges(scenario, road), strict=True):
        states = np.zeros((27, COLUMNS))
        grid = np.meshgrid(np.linspace(low[0], high[0], 9), np.linspace(low[1], high[1], 3))
        states[:, S], states[:, D] = (axis.ravel() for axis in grid)
        for state in states:
            road_frame.place(stage, state)
        points.append(shapely.multipoints(states[:, [X, Y]]))
    return points[1:]


def _check_vehicles(scenario: Scenario, road: Road, place: Place, network: RoadNetwork) -> None:
    for number, (actor, starts) in enumerate(zip(scenario.actors, _start_points(scenario, road), strict=True)):
        if actor.actor_class.dynamics != BICYCLE:
            continue
        lanes = [strip.area for strip in network.strips_near(starts, SEARCH_RADIUS) if strip.is_driving]
        if not shapely.union_all(lanes).buffer(GAP_CLOSED).covers(starts):
            offsets = ", ".join(f"{lane.d:.2f}" for lane in road.lanes)
            raise InputError(
                f"Scenario {scenario.name!r} starts a vehicle (actors.{number}) off the driving lanes at "
                f"{place}, whose centres are at y = {offsets}."
            )


def _walkable(
    scenario: Scenario, road: Road, place: Place, network: RoadNetwork, height: float
) -> tuple[shapely.Geometry | None, bool]:
    """Every lane within the pedestrians' reach, and whether a verge had to be added for them to start on."""
    pedestrians = [actor for actor in scenario.actors if isinstance(actor, Pedestrian)]
    if not pedestrians:
        return None, False
    each = zip(scenario.actors, _start_points(scenario, road), strict=True)
    starts = shapely.union_all([points for actor, points in each if actor.actor_class.dynamics != BICYCLE])
    reach = min(FARTHEST_WALK, max(actor.max_speed for actor in pedestrians) * scenario.duration + GAP_CLOSED)
    window = starts.convex_hull.buffer(reach, quad_segs=4)
    near = network.strips_near(window, SEARCH_RADIUS)
    areas = [strip.area for strip in near if np.abs(strip.centre[:, 2] - height).min() < OTHER_LEVEL]
    lanes = shapely.union_all(shapely.intersection(areas, window)).buffer(GAP_CLOSED, quad_segs=2)
    if (mapped := lanes.buffer(-GAP_CLOSED, quad_segs=2)).buffer(-0.1).covers(starts):
        return mapped, False
    if (widened := lanes.buffer(VERGE - GAP_CLOSED, quad_segs=4)).buffer(-0.1).covers(starts):
        return widened, True
    raise InputError(
        f"Scenario {scenario.name!r} starts a pedestrian or an obstacle more than {VERGE:.0f} m from any lane of "
        f"{place}. Choose another site, or change its y."
    )
