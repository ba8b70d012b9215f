"""A check of every site of a map, with a reader of its own that shares no code with the product's."""

import itertools
import re
import xml.etree.ElementTree as ET
from typing import NamedTuple

import numpy as np
import shapely
from scipy.integrate import cumulative_trapezoid

import carla_ast
from carla_ast.scenario.schema import Place
from carla_ast.scenario.world import World

TRAFFIC = {"driving", "bidirectional", "entry", "exit", "onramp", "offramp", "connectingramp", "bus", "taxi"}
SLACK = 0.4  # m, by which a lane may be wider at the site than in the street before it


class Surface(NamedTuple):
    """The whole map as small tiles."""

    tiles: shapely.STRtree
    types: np.ndarray
    heights: np.ndarray

    def types_at(self, point, height):
        found = self.tiles.query(shapely.Point(point), predicate="dwithin", distance=0.01)
        return set(self.types[found[np.abs(self.heights[found] - height) < 2.5]].tolist())


def numbers(element, *names):
    return [float(element.get(name, 0)) for name in names]


def cubics(records, position, s):
    values = np.zeros_like(s)
    for record in records:
        start, *coefficients = numbers(record, position, *"dcba")
        values = np.where(s >= start, np.polyval(coefficients, s - start), values)
    return values


def curve_points(geometry):
    """Along one geometry: s, and the point and the direction as complex numbers."""
    start, x, y, heading, length = numbers(geometry, "s", "x", "y", "hdg", "length")
    curve, s = next(part for part in geometry if part.tag != "userData"), np.linspace(0, length, int(length * 5) + 20)
    if curve.tag in ("poly3", "paramPoly3"):
        p = s if curve.tag == "poly3" or curve.get("pRange") == "arcLength" else s / length
        u = p if curve.tag == "poly3" else np.polyval(numbers(curve, "dU", "cU", "bU", "aU"), p)
        local = u + 1j * np.polyval(numbers(curve, *(name + "V" * (curve.tag != "poly3") for name in "dcba")), p)
        s, direction = np.append(0, np.abs(np.diff(local)).cumsum()), np.gradient(local, edge_order=2)
    else:
        constant, first, last = numbers(curve, "curvature", "curvStart", "curvEnd")
        direction = np.exp(1j * ((constant + first) * s + (last - first) * s**2 / (2 * length)))
        local = cumulative_trapezoid(direction, s, initial=0)
    kept, turn = s <= length + 0.1, np.exp(1j * heading)
    return start + s[kept], x + 1j * y + local[kept] * turn, direction[kept] * turn


def road_tiles(road):
    curves = [curve_points(part) for part in road.iterfind("planView/geometry") if float(part.get("length")) > 1e-6]
    along, points, directions = map(np.concatenate, zip(*curves, strict=True))
    sections = road.findall("lanes/laneSection")
    ends = [*(float(section.get("s")) for section in sections), float(road.get("length"))]
    for section, (first, last) in zip(sections, itertools.pairwise(ends), strict=True):
        s = np.linspace(first, last, int(abs(last - first) * 2) + 2)
        centre, left = np.interp(s, along, points), 1j * np.exp(1j * np.angle(np.interp(s, along, directions)))
        height = cubics(road.iterfind("elevationProfile/elevation"), "s", s)
        lanes = {int(lane.get("id")): lane for lane in section.iterfind("*/lane")}
        for sign in (1, -1):
            inner = cubics(road.iterfind("lanes/laneOffset"), "s", s)
            for lane in (lanes[number] for number in sorted(lanes, key=abs) if number * sign > 0):
                outer = inner + sign * cubics(lane.iterfind("width"), "sOffset", s - first)
                if lane.find("width") is None and lane.find("border") is not None:
                    outer = sign * np.abs(cubics(lane.iterfind("border"), "sOffset", s - first))
                near, far = centre + inner * left, centre + outer * left
                wide = np.abs(outer - inner)[1:] + np.abs(outer - inner)[:-1] > 0.05
                corners = np.column_stack([near[:-1], near[1:], far[1:], far[:-1]])[wide]
                yield corners, np.full(len(corners), lane.get("type", "none").lower()), height[1:][wide]
                inner = outer


def read_surface(path):
    text = path.read_bytes()
    root = ET.fromstring(text[re.search(rb"<OpenDRIVE", text).start() :])
    lanes = [lane for road in root.iterfind("road") for lane in road_tiles(road) if float(road.get("length")) > 1e-6]
    corners, types, heights = map(np.concatenate, zip(*lanes, strict=True))
    tiles = shapely.convex_hull(shapely.multipoints(np.stack([corners.real, corners.imag], axis=-1)))
    return Surface(shapely.STRtree(tiles), types, heights)


def fault_of(surface, world):
    """What is wrong with the scenario `crosswalk` as it was laid, or None."""
    road, start = world.road, world.scenario.actors[0].start
    route = road.route @ [1, 1j]
    along = road.first_s + np.append(0, np.abs(np.diff(route)).cumsum())
    height = float(road.height_at(np.array([50.0]))[0])

    def types_at(x, y):
        behind, here, ahead = np.interp([x - 0.5, x, x + 0.5], along, route)
        point = here + (y - road.route_d) * (-1j if road.left_hand else 1j) * (ahead - behind) / abs(ahead - behind)
        return surface.types_at((point.real, point.imag), height)

    if not types_at(50, road.route_d) & TRAFFIC:
        return "the ego is not on a driving lane"
    for y in np.arange(world.scenario.road.kerb - SLACK, -8, -0.25):
        found = types_at(50, y)
        if found & TRAFFIC:
            return "a driving lane lies between the ego and the kerb"
        if not found or found & {"sidewalk", "median", "curb"}:
            break
    if any(types_at(x, y) & TRAFFIC for x in np.linspace(*start.x, 9) for y in np.linspace(*start.y, 3)):
        return "the pedestrian can start on the carriageway"
    return None


def check_sites(path, names=None):
    """The fault of each site, or None, by its name."""
    surface, scenario = read_surface(path), carla_ast.load_scenario("crosswalk")
    return {
        name: fault_of(surface, World(scenario.model_copy(update={"place": Place(map=str(path), site=name)})))
        for name in names or [site.name for site in carla_ast.sites(path, quiet=True)]
    }
