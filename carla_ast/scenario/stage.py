"""A scenario and its road as the arrays that kernels read."""

import math

import numpy as np

from carla_ast.actors.classes import CLASSES
from carla_ast.scenario.road import Road
from carla_ast.scenario.road_frame import route_table
from carla_ast.scenario.rule_settings import SHARED
from carla_ast.scenario.schema import Car, Mover, Obstacle, Pedestrian, Scenario
from carla_ast.state import BODY, CONSTANTS, Array, Stage

_WALKABLE_CELL = 0.1

Described = Car | Pedestrian | Obstacle


def build_stage(scenario: Scenario, road: Road) -> Stage:
    actors = (scenario.ego, *scenario.actors)
    bodies = np.concatenate([_body(actor, scenario.step) for actor in actors])
    bodies["home_s"] = np.mean(start_ranges(scenario, road), axis=0)[:, 0]
    constants = _constants(scenario, road)
    walkable = _walkable_grid(road, constants)
    return Stage(constants, bodies, route_table(road.route, road.first_s), walkable, _scripts(actors))


def start_ranges(scenario: Scenario, road: Road) -> tuple[Array, Array]:
    """The lowest and the highest start, each [actors, 4]."""
    spans = np.array([actor.start_spans(road.route_d) for actor in (scenario.ego, *scenario.actors)], dtype=float)
    return spans[..., 0], spans[..., 1]


def _body(actor: Described, step: float) -> Array:
    """A field that the actor's class does not have is 0."""
    body, fields, row = np.zeros(1, BODY), dict(actor), actor.actor_class
    for name in set(BODY.names or ()) & set(fields) - {"kind"}:
        body[name] = fields[name]
    body["kind"] = CLASSES.index(row)
    body["shape"], body["dynamics"], body["vulnerable"] = row.shape, row.dynamics, row.vulnerable
    body["half_length"], body["half_width"] = fields.get("length", 0) / 2, fields.get("width", 0) / 2
    body["delay_steps"] = round(fields.get("delay", 0) / step)
    if area := fields.get("area"):
        (body["min_s"], body["max_s"]), (body["min_d"], body["max_d"]) = area.x, area.y
    return body


def _walkable_grid(road: Road, constants: Array) -> Array:
    if road.walkable is None:
        return np.zeros((0, 0), dtype=bool)
    import shapely

    left, bottom, right, top = road.walkable.bounds
    constants["grid_x"], constants["grid_y"], constants["grid_cell"] = left, bottom, _WALKABLE_CELL
    x = np.arange(left, right, _WALKABLE_CELL) + _WALKABLE_CELL / 2
    y = np.arange(bottom, top, _WALKABLE_CELL) + _WALKABLE_CELL / 2
    shapely.prepare(road.walkable)
    return np.ascontiguousarray(shapely.contains_xy(road.walkable, x[:, None], y[None, :]))


def _constants(scenario: Scenario, road: Road) -> Array:
    constants = np.zeros(1, CONSTANTS)
    constants["step"], constants["horizon"], constants["decide_every"] = (
        scenario.step,
        scenario.horizon,
        scenario.decide_every,
    )
    constants["passed_by"] = math.inf if scenario.passed_by is None else scenario.passed_by
    constants["route_d"], constants["side"] = road.route_d, -1.0 if road.left_hand else 1.0
    constants["min_friction"], constants["max_friction"] = scenario.ego.friction or (math.inf, math.inf)
    constants["min_mass"], constants["max_mass"] = scenario.ego.mass
    constants["speed_limit"], faults = road.speed_limit, scenario.perception
    constants["sensor_range"], constants["half_view"] = faults.range or math.inf, (faults.field_of_view or math.inf) / 2
    constants["position_noise"], constants["velocity_noise"] = faults.position_noise, faults.velocity_noise
    constants["sensor_delay_steps"], constants["dropout"] = round(faults.delay / scenario.step), faults.dropout
    constants["dropout_steps"] = max(1, round(faults.dropout_duration / scenario.step))
    for name, figures in SHARED.items():
        for field, value in figures(**scenario.rules.get(name, {})):
            constants[field] = value
    return constants


def _scripts(actors: tuple[Described, ...]) -> Array:
    written = [actor.manoeuvre if isinstance(actor, Mover) else () for actor in actors]
    scripts = np.full((len(actors), max(1, *map(len, written)), 3), np.nan)
    for script, legs in zip(scripts, written, strict=True):
        for row, leg in zip(script, legs, strict=False):
            row[:] = leg.duration, leg.along, leg.across
    return scripts
