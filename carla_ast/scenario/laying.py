"""Laying a scenario on a site: its route, lanes and walkable area, taken from the map."""

import difflib
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely

from carla_ast.errors import InputError
from carla_ast.maps.courses import Course
from carla_ast.maps.lane_graph import lane_graph
from carla_ast.maps.network import SEARCH_RADIUS, RoadNetwork
from carla_ast.maps.omissions import usable_sites
from carla_ast.maps.sites import Site, Survey, open_map
from carla_ast.maps.strips import MIN_LANE_WIDTH, OTHER_LEVEL, WIDEST_ROAD, Strip
from carla_ast.scenario import road_frame
from carla_ast.scenario.map_files import find_map
from carla_ast.scenario.road import Lane, Mapped, Road, stretch_needed
from carla_ast.scenario.schema import Pedestrian, Place, Scenario
from carla_ast.scenario.stage import build_stage, start_ranges
from carla_ast.state import BICYCLE, COLUMNS, Array, D, S, X, Y

# Where a map has nothing beside the road to start on, pedestrians get this much of the ground next to it.
VERGE = 5.0
FARTHEST_WALK = 40.0
# Lanes that meet leave slivers between them, and junctions leave holes.
GAP_CLOSED = 1.0
PAVED_GAP = 3.0  # the widest between two lanes of a junction
CLOSEST_POINTS = 0.2
OPPOSED = np.radians(150)
# Before a site's name, this asks for the road exactly as a run of that format had it.
FORMAT_1 = "format-1/"


def lay(scenario: Scenario, place: Place) -> Road:
    place = find_map(place, Path())
    network, site = find_site(place)
    course = site.course
    points, in_junction, limits = _centre_line(course)
    x = np.concatenate([[0], np.linalg.norm(np.diff(points[:, :2], axis=0), axis=1).cumsum()])
    x += scenario.site_x - course.approach
    _check_length(scenario, place, x[0], x[-1])
    first, last = stretch_needed(scenario)
    kept = (x >= first) & (x <= last)
    points, in_junction, limits, x = points[kept], in_junction[kept], limits[kept], x[kept]

    lane, sample = course.outside_junction()
    route_d = scenario.road.kerb + float(lane.width[sample]) / 2
    route = shapely.LineString(points[:, :2])
    # Inside a junction, makers write the speed at which its bend can be taken, so the street's limit is the site's.
    speed_limit = float(np.nan_to_num(lane.speed_limit[sample], nan=scenario.road.speed_limit))
    crosswalks = tuple(
        crosswalk.outline
        for crosswalk in network.crosswalks
        if crosswalk.outline.dwithin(route, WIDEST_ROAD)
        and _is_level(np.append(crosswalk.outline.centroid.coords[0], crosswalk.height)[None], points).all()
    )
    road = Road(
        route=points[:, :2],
        first_s=float(x[0]),
        route_d=route_d,
        lanes=_lanes(network, course, route_d),
        speed_limit=speed_limit,
        crosswalks=tuple(shapely.get_coordinates(outline)[:-1] for outline in crosswalks if outline.intersects(route)),
        left_hand=lane.left_hand,
    )
    _check_vehicles(scenario, road, place, network)
    walkable, on_verge = _walkable(scenario, road, place, network, float(course.position[2]))
    carriageway, oncoming = _surface(network, course, points, in_junction)
    near = [strip for strip in network.strips_near(route, WIDEST_ROAD) if _is_level(strip.centre, points).any()]
    driving = [strip for strip in near if strip.is_driving]
    mapped = Mapped(
        opendrive=network.document.text(),
        town=place.town,
        s=x,
        heights=points[:, 2],
        in_junction=in_junction,
        speed_limits=np.nan_to_num(limits, nan=speed_limit),
        carriageway=carriageway,
        oncoming=oncoming,
        lanes=lane_graph(driving, speed_limit),
        route_lanes=tuple(driving.index(strip) for strip in course.lanes if strip in driving),
        footways=tuple(strip.area for strip in near if strip.is_footway),
        crosswalks=crosswalks,
        on_verge=on_verge,
    )
    return replace(road, walkable=walkable, mapped=mapped)


def find_site(place: Place) -> tuple[RoadNetwork, Site]:
    survey = open_map(Path(place.map))
    if place.site is None:
        return survey.network, usable_sites(survey)[0]
    name = place.site.strip().lower()
    if name.startswith(FORMAT_1) and (site := survey.format_1_sites.get(name.removeprefix(FORMAT_1))):
        return survey.format_1_network, site
    if name not in survey.named:
        raise InputError(f"{place.map} {_lack(survey, name)}; `carla-ast sites` lists them all.")
    return survey.network, survey.named[name]


def _lack(survey: Survey, name: str) -> str:
    sites = usable_sites(survey)
    if unusable := survey.format_1_sites.get(name):
        nearest = sorted(sites, key=lambda site: math.dist(site.course.position, unusable.course.position))[:4]
        return (
            f"has no usable site at {name!r}: it is not at the kerb, is on a motorway or on too tight a bend, or runs "
            f"against the traffic. The site {FORMAT_1 + name!r} lays the scenario there all the same. "
            f"The nearest usable sites are {', '.join(site.name for site in nearest)}"
        )
    similar = difflib.get_close_matches(name, [site.name for site in sites], n=4, cutoff=0)
    return f"has no site {name!r}. It has {len(sites)}, such as {', '.join(similar)}"


def level_lanes(network: RoadNetwork, route: Array, reach: float) -> list[Strip]:
    """The lanes near a route of (x, y, z), without the parts of them that pass over or under it."""
    near = network.strips_near(shapely.LineString(route[:, :2]), reach)
    return [part for strip in near for part in strip.parts(_is_level(strip.centre, route))]


def _is_level(points: Array, route: Array) -> Array:
    level: Array = np.abs(points[:, 2] - route[_nearest(points, route), 2]) < OTHER_LEVEL
    return level


def _nearest(points: Array, route: Array) -> Array:
    """For each point, the index of the route's point that is closest, seen from above."""
    indices: Array = np.hypot(*(points[:, None, axis] - route[:, axis] for axis in (0, 1))).argmin(axis=1)
    return indices


def _centre_line(course: Course) -> tuple[Array, Array, Array]:
    points = np.vstack([lane.centre for lane in course.lanes])
    in_junction = np.concatenate([np.full(len(lane.centre), lane.in_junction) for lane in course.lanes])
    # Where two lanes meet, a small mismatch between their ends would read as a sharp turn.
    starts = np.cumsum([len(lane.centre) for lane in course.lanes[:-1]], dtype=int)
    kept = np.concatenate([[True], np.linalg.norm(np.diff(points[:, :2], axis=0), axis=1) > CLOSEST_POINTS])
    kept[starts] = False
    return points[kept], in_junction[kept], np.concatenate([lane.speed_limit for lane in course.lanes])[kept]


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


def _lanes(network: RoadNetwork, course: Course, route_d: float) -> tuple[Lane, ...]:
    own, sample = course.outside_junction()
    side = -1 if own.left_hand else 1
    street = network.street_at(own, sample)[::side]
    # What lies beyond the kerb is another street, except in format 1, where the ego may be in an inner lane.
    beyond_kerb = [] if network.format_1 else [lane for lane in street if side * lane.offset < 0]
    return tuple(
        Lane(route_d + side * lane.offset, lane.width, lane.oncoming) for lane in street if lane not in beyond_kerb
    )


def _surface(
    network: RoadNetwork, course: Course, route: Array, in_junction: Array
) -> tuple[tuple[shapely.Geometry, ...], tuple[shapely.Geometry, ...]]:
    """The driving lanes near the route, and those that run against it outside junctions."""
    near = level_lanes(network, route, WIDEST_ROAD)
    driving = [strip for strip in near if strip.is_driving]
    own_way = {id(lane.section): lane.forward for lane in course.lanes}
    steps = np.gradient(route[:, :2], axis=0)
    heading = np.arctan2(steps[:, 1], steps[:, 0])
    oncoming = []
    for strip in (strip for strip in driving if not strip.in_junction):
        if id(strip.section) in own_way:
            oncoming += [strip] * (strip.forward != own_way[id(strip.section)])
            continue
        abreast = _nearest(strip.centre, route)
        opposed = np.cos(strip.heading - heading[abreast]) < np.cos(OPPOSED)
        # A street of one lane for both ways is written as two roads, one on top of the other.
        apart = np.linalg.norm(strip.centre[:, :2] - route[abreast, :2], axis=1) > MIN_LANE_WIDTH
        oncoming += strip.parts(opposed & apart & ~in_junction[abreast])
    return (*(strip.area for strip in driving), _paving(near)), tuple(strip.area for strip in oncoming)


def _paving(strips: list[Strip]) -> shapely.Geometry:
    """A junction is paved between its lanes too, except where the map has an island."""
    lanes = shapely.union_all([strip.area for strip in strips if strip.in_junction and strip.is_driving])
    islands = shapely.union_all([strip.area for strip in strips if strip.is_footway or strip.type == "median"])
    return lanes.buffer(PAVED_GAP / 2, quad_segs=4).buffer(-PAVED_GAP / 2, quad_segs=4) - islands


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
