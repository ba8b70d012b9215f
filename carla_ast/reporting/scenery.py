"""The ground as filled outlines in the world frame, so that the page and the videos show the same road."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import shapely

from carla_ast.scenario.road import Mapped
from carla_ast.scenario.road_frame import place
from carla_ast.scenario.schema import Place
from carla_ast.scenario.world import World
from carla_ast.state import COLUMNS, Array, D, S, Stage, X, Y
from carla_ast.support.compiled import kernel

COLOURS = {
    "ground": "#e3e7df",
    "footway": "#f2efe6",
    "road": "#c3c8cf",
    "paint": "#ffffff",
    "ego": "#1d5fbf",
    "careful": "#00694f",
    "adversary": "#c8420b",
    "other": "#5f6875",
    "ink": "#1a2230",
}
_LINE_WIDTH, _DASH, _DASH_EVERY, _STRIPE = 0.15, 3.0, 7.0, 0.5  # m
_IN_SIGHT, _DETAIL = 50.0, 0.02  # m


class Layer(NamedTuple):
    colour: str
    rings: list[Array]  # each [corners, 2]; one inside another is a hole


def scenery(world: World) -> list[Layer]:
    """The lowest layer first."""
    place, mapped = world.scenario.place, world.road.mapped
    footways, surface, lines = _from_map(world, place, mapped) if place and mapped else _straight(world)
    stripes = [stripe for outline in world.road.crosswalks for stripe in _stripes(outline)]
    layers = (("footway", footways), ("road", surface), ("paint", lines), ("paint", stripes))
    return [Layer(COLOURS[name], rings) for name, rings in layers if rings]


def on_road(world: World, s: Array, d: Array | float) -> Array:
    """[points, COLUMNS]: states at rest at these places of the road frame, facing along the road."""
    states = np.zeros((len(s), COLUMNS))
    states[:, S], states[:, D] = s, d
    _place_each(world.stage, states)
    return states


@kernel
def _place_each(stage: Stage, states: Array) -> None:
    for row in range(len(states)):
        place(stage, states[row])


def _straight(world: World) -> tuple[list[Array], list[Array], list[Array]]:
    road, lines = world.road, []
    ends = road.first_s + np.array([0.0, np.linalg.norm(road.route[-1] - road.route[0])])
    dashes = np.arange(ends[0], ends[1], _DASH_EVERY)[:, None] + [0, _DASH]
    for near, far in pairwise(road.lanes):
        d, spans = near.d + near.width / 2, [ends] if near.oncoming != far.oncoming else dashes
        lines += [_strip(world, span, d - _LINE_WIDTH / 2, d + _LINE_WIDTH / 2) for span in spans]
    first, last = road.lanes[0], road.lanes[-1]
    return [], [_strip(world, ends, first.d - first.width / 2, last.d + last.width / 2)], lines


def _from_map(world: World, place: Place, mapped: Mapped) -> tuple[list[Array], list[Array], list[Array]]:
    from carla_ast.scenario.laying import find_site, level_lanes

    route = np.column_stack([world.road.route, mapped.heights])
    strips = level_lanes(find_site(place)[0], route, _IN_SIGHT)
    window = shapely.LineString(world.road.route).buffer(_IN_SIGHT)

    def outlines(shapes: list[shapely.Geometry], grown_by: float) -> list[Array]:
        area = shapely.union_all(shapely.buffer(np.array(shapes, object), grown_by, quad_segs=1))
        parts = shapely.get_parts(shapely.simplify(shapely.intersection(area, window), _DETAIL))
        return [shapely.get_coordinates(ring) for ring in shapely.get_rings(parts)]

    driving = [strip for strip in strips if strip.is_driving]
    sides = [side for strip in driving if not strip.in_junction for side in np.split(strip.edge(), 2)]
    return (
        outlines([strip.area for strip in strips], _LINE_WIDTH),
        outlines([strip.area for strip in driving], _LINE_WIDTH),
        outlines([shapely.LineString(side) for side in sides], _LINE_WIDTH / 3),
    )


def _strip(world: World, s: Array, near: float, far: float) -> Array:
    return on_road(world, np.concatenate([s, s[::-1]]), np.repeat([near, far], len(s)))[:, [X, Y]]


def _stripes(outline: Array) -> list[Array]:
    corners = shapely.get_coordinates(shapely.oriented_envelope(shapely.MultiPoint(outline)))
    short, long = sorted((corners[1] - corners[0], corners[-2] - corners[0]), key=lambda side: np.hypot(*side))
    count = max(1, round(np.hypot(*long) / (2 * _STRIPE)))
    first = corners[0] + np.array([0.25 * long / count, 0.75 * long / count])
    return [np.concatenate([first, first[::-1] + short]) + index * long / count for index in range(count)]
