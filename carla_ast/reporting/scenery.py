"""The ground as filled outlines in the world frame, so that the page and the videos show the same road."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import shapely

from carla_ast.compiled import kernel
from carla_ast.scenario.road_frame import place
from carla_ast.scenario.world import World
from carla_ast.state import COLUMNS, Array, D, S, Stage, X, Y

COLOURS = {
    "ground": "#e3e7df",
    "walkable": "#f2efe6",
    "road": "#c3c8cf",
    "paint": "#ffffff",
    "ego": "#1d5fbf",
    "careful": "#00694f",
    "adversary": "#c8420b",
    "other": "#5f6875",
    "ink": "#1a2230",
}
_LINE_WIDTH, _DASH, _DASH_EVERY, _STRIPE = 0.15, 3.0, 7.0, 0.5  # m


class Layer(NamedTuple):
    colour: str
    rings: list[Array]  # each [corners, 2]; one inside another is a hole


def scenery(world: World) -> list[Layer]:
    """The lowest layer first."""
    road, lanes = world.road, sorted(world.road.lanes, key=lambda lane: lane.d)
    s = _stations(world)
    lines = []
    for near, far in pairwise(lanes):
        d, dashes = near.d + near.width / 2, np.arange(s[0], s[-1] - _DASH, _DASH_EVERY)[:, None] + [0, _DASH]
        spans = [s] if near.oncoming != far.oncoming else dashes
        lines += [_strip(world, span, d - _LINE_WIDTH / 2, d + _LINE_WIDTH / 2) for span in spans]
    surface = _strip(world, s, lanes[0].d - lanes[0].width / 2, lanes[-1].d + lanes[-1].width / 2)
    return [
        Layer(COLOURS["walkable"], _rings(road.walkable)),
        Layer(COLOURS["road"], [surface]),
        Layer(COLOURS["paint"], lines),
        Layer(COLOURS["paint"], [stripe for outline in road.crosswalks for stripe in _stripes(outline)]),
    ]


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


def _stations(world: World) -> Array:
    lengths = np.linalg.norm(np.diff(world.road.route, axis=0), axis=1)
    return world.road.first_s + np.concatenate([[0.0], np.cumsum(lengths)])


def _strip(world: World, s: Array, near: float, far: float) -> Array:
    return on_road(world, np.concatenate([s, s[::-1]]), np.repeat([near, far], len(s)))[:, [X, Y]]


def _rings(area: shapely.Geometry | None) -> list[Array]:
    return [shapely.get_coordinates(ring) for ring in shapely.get_rings(shapely.get_parts(area))]


def _stripes(outline: Array) -> list[Array]:
    corners = shapely.get_coordinates(shapely.oriented_envelope(shapely.MultiPoint(outline)))
    short, long = sorted((corners[1] - corners[0], corners[-2] - corners[0]), key=lambda side: np.hypot(*side))
    count = max(1, round(np.hypot(*long) / (2 * _STRIPE)))
    first = corners[0] + np.array([0.25 * long / count, 0.75 * long / count])
    return [np.concatenate([first, first[::-1] + short]) + index * long / count for index in range(count)]
