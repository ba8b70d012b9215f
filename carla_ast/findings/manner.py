"""How a planner went past someone without braking, as its own collisions show."""

from collections.abc import Sequence

import numpy as np

from carla_ast.causes.decisive import Decisive
from carla_ast.entries import Entry
from carla_ast.features.symptoms import SWERVE
from carla_ast.judging.judge import BRAKING
from carla_ast.scenario.world import World
from carla_ast.state import EGO, D

_MOST, _OFTEN = 0.5, 0.25
_CROSSING = 0.3  # m/s
_GRAZING, _AMPLE = 0.1, 1.0  # m


def room_counted_on(frames: Decisive) -> float | None:
    """If it mostly drove on while it was on course to miss them narrowly: the upper quartile of that room."""
    own = frames.features
    weights = frames.weights * ~frames.early
    passing = weights * (own["answer"] > BRAKING) * (own["miss"] > -_GRAZING)
    if passing.sum() <= _MOST * weights.sum():
        return None
    room = float(np.quantile(own["miss"], 0.75, weights=passing, method="inverted_cdf"))
    return max(room, _GRAZING) if room < _AMPLE else None


def cutting_in_front(world: World, failures: Sequence[Entry], frames: Decisive) -> float | None:
    """If it often steered away from them in the direction that they were going: the farthest that it left its route."""
    own = frames.features
    way = np.sign(own["across"]) * (np.abs(own["across"]) > _CROSSING)
    cuts = (own["answer"] > BRAKING) & (way * own["aim"] > SWERVE) & (way * own["offset"] < 0)
    rows = np.unique(frames.rows[cuts])
    if len(rows) < max(_OFTEN * len(failures), 2):
        return None
    return max(float(np.abs(failures[row].record.frames(0)[:, EGO, D] - world.road.route_d).max()) for row in rows)
