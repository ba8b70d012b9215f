"""Scenes whose fields are each in order, but which cannot be played as they were meant."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import shapely

from carla_ast.maps.strips import WIDEST_ROAD
from carla_ast.scenario.road import straight_road
from carla_ast.scenario.rule_settings import settings_class
from carla_ast.scenario.schema import Car, Mover, Scenario
from carla_ast.state import BICYCLE, DISC, POINT_MASS, Array
from carla_ast.support.quantities import METRES_PER_S, METRES_PER_S2, RADIANS
from carla_ast.support.text import visible

_STARTS = 200  # drawn to find overlaps
_MOST_OVERLAPPING = 0.5  # the share of the starts; fewer only cost a step each, and are never blamed on the planner
_AHEAD, _ASIDE = 2000.0, 100.0  # m from the ego and from the road, beyond what can be travelled in an episode
_ASKEW = 0.8  # radians from its route
_BEYOND_TOP_SPEED = 1.2  # a leg may round its speed up
_LIMITS_IN_KMH = (30, 35, 40, 45)  # as m/s they would fit a motorway
_FAST_START = 29.0  # m/s, up to which an ego may start however low the limit is
_WEAKEST_BRAKE = 1.2  # m/s², on a dry road; any less is a figure in g
_CORNERS = np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j]) / 2


def reasons_against(scenario: Scenario) -> list[str]:
    """Each names its fields. On a map only the near kerb is known here: laying the scenario checks the rest."""
    checks = (_name, _timing, _speeds, _brakes, _manoeuvres, _distances, _ego_on_the_road, _overlaps)
    return [reason for check in checks for reason in check(scenario)]


def _bodies(scenario: Scenario) -> dict[str, Any]:
    return {"ego": scenario.ego} | {f"actors.{number}": actor for number, actor in enumerate(scenario.actors)}


def _carriageway(scenario: Scenario) -> tuple[float, float]:
    road = scenario.road
    return road.kerb, road.kerb + (WIDEST_ROAD if scenario.place else road.lanes * road.lane_width)


def _name(scenario: Scenario) -> Iterator[str]:
    for field in ("name", "description"):
        if visible(text := getattr(scenario, field)) != text:
            yield f"{field}: {text!r:.80} holds a control code"


def _timing(scenario: Scenario) -> Iterator[str]:
    step, duration = scenario.step, scenario.duration
    delays = {f"{name}.delay": body.delay for name, body in _bodies(scenario).items() if isinstance(body, Car)}
    for field, delay in (delays | {"perception.delay": scenario.perception.delay}).items():
        if delay >= duration:
            yield f"{field}: {delay:g} seconds outlast the episode, whose duration is {duration:g}"
        elif delay and not round(delay / step):
            yield f"{field}: {delay:g} seconds round to no delay at all with a step of {step:g}; shorten the step"
    if scenario.protocol and scenario.protocol.impact_time > duration:
        yield f"protocol.impact_time: {scenario.protocol.impact_time:g} seconds is after the duration, {duration:g}"
    if scenario.passed_by is not None and scenario.passed_by < -scenario.ego.length:
        yield f"passed_by: {scenario.passed_by:g} metres would end each episode before the ego reaches anyone"


def _speeds(scenario: Scenario) -> Iterator[str]:
    if scenario.place:  # which may have a limit of its own
        return
    limit = scenario.road.speed_limit
    if scenario.road.crosswalk is not None and limit in _LIMITS_IN_KMH:
        yield f"road.speed_limit: at a crosswalk, {METRES_PER_S.up_to(29).doubt_about(limit)}"
    if doubt := METRES_PER_S.up_to(max(2 * limit, _FAST_START)).doubt_about(scenario.ego.start.speed[1]):
        yield f"ego.start.speed: where road.speed_limit is {limit:g}, {doubt}"


def _brakes(scenario: Scenario) -> Iterator[str]:
    ego = scenario.ego
    if not ego.friction and (doubt := METRES_PER_S2.at_least(_WEAKEST_BRAKE).doubt_about(ego.max_brake)):
        yield f"ego.max_brake: where no friction is given, {doubt}"


def _manoeuvres(scenario: Scenario) -> Iterator[str]:
    for name, body in _bodies(scenario).items():
        begins = 0.0
        for number, leg in enumerate(body.manoeuvre if isinstance(body, Mover) else ()):
            field, speed = f"{name}.manoeuvre.{number}", METRES_PER_S.up_to(_BEYOND_TOP_SPEED * body.max_speed)
            if begins > scenario.duration:
                yield f"{field}: it begins after {begins:g} seconds, and the episode lasts {scenario.duration:g}"
                break
            begins += leg.duration
            for axis in ("along", "across") if body.actor_class.dynamics == POINT_MASS else ("along",):
                if doubt := speed.doubt_about(getattr(leg, axis)):
                    yield f"{field}.{axis}: where max_speed is {body.max_speed:g}, {doubt}"


def _distances(scenario: Scenario) -> Iterator[str]:
    ego, (near, far) = scenario.ego, _carriageway(scenario)
    xs = {"road.crosswalk": scenario.road.crosswalk}
    if scenario.protocol:
        xs["protocol.impact_x"] = scenario.protocol.impact_x
    ys: list[tuple[str, float, float]] = []  # with how far the body can travel
    for name, body in _bodies(scenario).items():
        (x, y, *_), field = body.start_spans(near), f"{name}.start" if hasattr(body, "start") else name
        xs[f"{field}.x"] = max(x, key=lambda end: abs(end - ego.start.x[0]))
        travel = getattr(body, "max_speed", 0.0) * scenario.duration
        ys.append((f"{field}.y", max(y, key=lambda end: abs(2 * end - near - far)), travel))
        if isinstance(body, Mover) and body.actor_class.dynamics == BICYCLE:
            ys += [(f"{name}.manoeuvre.{number}.across", leg.across, 0.0) for number, leg in enumerate(body.manoeuvre)]
    for field, value in xs.items():
        if value is not None and (gap := abs(value - ego.start.x[0])) > _AHEAD + ego.max_speed * scenario.duration:
            yield f"{field}: expected metres, but {value:g} is {gap:g} m from the ego's start, far out of reach"
    for field, value, travel in ys:
        if (gap := max(near - value, value - far)) > _ASIDE + travel:
            yield f"{field}: expected metres, but {value:g} is {gap:g} m from the road, far out of reach"


def _ego_on_the_road(scenario: Scenario) -> Iterator[str]:
    ego, (near, far) = scenario.ego, _carriageway(scenario)
    heading = max(ego.start.heading, key=lambda end: abs(math.remainder(end, math.tau)))
    if abs(math.remainder(heading, math.tau)) > _ASKEW:
        yield f"ego.start.heading: the ego starts along its route, so {RADIANS.up_to(_ASKEW).doubt_about(heading)}"
    low, high = ego.start_spans(straight_road(scenario).route_d)[1]
    if (overhang := max(near - low, high - far) + ego.width / 2) > 0:
        rule = settings_class("off_road")(**scenario.rules.get("off_road", {}))
        if rule.enabled and overhang > rule.tolerance:
            field = "ego.start.y" if ego.start.y else "ego.width and road.lane_width"
            lanes = f"begins at y = {near:g}" if scenario.place else f"runs from y = {near:g} to {far:g}"
            yield (
                f"{field}: the ego starts up to {overhang:.3g} m off the road, which {lanes}. "
                "If that is meant, write `off_road: off` under `rules`"
            )


def _overlaps(scenario: Scenario) -> Iterator[str]:
    bodies, rng, route_y = _bodies(scenario), np.random.default_rng(0), straight_road(scenario).route_d
    outlines = {name: _outlines(body, route_y, rng) for name, body in bodies.items()}
    touching = {}
    for pair in itertools.combinations(bodies, 2):
        first, second = (bodies[name] for name in pair)
        # Pedestrians brush past each other, and obstacles may be put together into one shape.
        if first.actor_class != second.actor_class or first.actor_class.dynamics == BICYCLE:
            radii = getattr(first, "radius", 0.0) + getattr(second, "radius", 0.0)
            touching[pair] = shapely.distance(*(outlines[name] for name in pair)) <= radii
    if (share := np.any(list(touching.values()), axis=0).mean()) >= _MOST_OVERLAPPING:
        worst = max(touching, key=lambda pair: touching[pair].sum())
        names = ("the ego" if name == "ego" else f"{name} ({bodies[name].kind})" for name in worst)
        yield f"{' and '.join(names)} overlap at the start, so {share:.0%} of the episodes would end at once"


def _outlines(body: Any, route_y: float, rng: np.random.Generator) -> Array:
    """At random starts, in the road frame: a box's corners, or a disc's centre."""
    x, y, _, heading = (rng.uniform(low, high, _STARTS) for low, high in body.start_spans(route_y))
    if body.actor_class.shape == DISC:
        return shapely.points(x, y)
    corners = np.outer(np.exp(1j * heading), _CORNERS.real * body.length + 1j * _CORNERS.imag * body.width)
    return shapely.polygons(np.stack([x[:, None] + corners.real, y[:, None] + corners.imag], axis=-1))
