"""The arrays that kernels share. Right-handed frame; metres, seconds, radians; a position is a body's centre."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Record = Any  # one element of a structured array, whose fields kernels read as attributes

# Columns of an actor's state. The first five are in the world frame. The next five are the same in the road frame,
# which scenario files use: S along the ego's route, D across it away from the near kerb. ACCELERATION is a vehicle's,
# along its path, over the step that led to this state.
X, Y, HEADING, VX, VY, S, D, YAW, VS, VD, ACCELERATION = range(11)
COLUMN_NAMES = ("x", "y", "heading", "vx", "vy", "s", "d", "yaw", "vs", "vd", "acceleration")
COLUMNS = len(COLUMN_NAMES)
# What a planner sees has two more, which are worked out from the last step: one pair for the ego, one for the others.
YAW_RATE, STEERING = AX, AY = COLUMNS, COLUMNS + 1
SEEN_COLUMNS = COLUMNS + 2

EGO = 0
VEHICLE, PEDESTRIAN, OBSTACLE = range(3)  # classes: the rows of `actors.classes.CLASSES`
BOX, DISC = range(2)  # shapes
BICYCLE, POINT_MASS, STATIC = range(3)  # dynamics

GRAVITY = 9.81


def _record(floats: str, integers: str) -> np.dtype[np.void]:
    return np.dtype([(name, "f8") for name in floats.split()] + [(name, "i8") for name in integers.split()])


# A body is a box grown by a radius: a disc has only the radius, a box only its sides.
BODY = _record(
    "half_length half_width radius wheelbase max_speed max_acceleration max_brake max_steering lag "
    "max_lateral_acceleration min_s max_s min_d max_d home_s observation_noise",
    "kind shape dynamics vulnerable adversary delay_steps",
)
CONSTANTS = _record(
    "step passed_by route_d side speed_limit min_friction max_friction min_mass max_mass grid_x grid_y grid_cell "
    "sensor_range half_view dropout position_noise velocity_noise "  # perception
    "reaction_time risk_time coasting ramp_time brake "  # the careful driver
    "berth look_ahead range crosswalk_end cornering",  # reasons
    "horizon decide_every sensor_delay_steps dropout_steps",
)


class Stage(NamedTuple):
    """What kernels know of a scenario."""

    constants: Array  # CONSTANTS [1]
    bodies: Array  # BODY [actors]; the ego first
    route: Array  # [vertices, 6], evenly spaced: x, y, s, tangent x, tangent y, unwrapped heading
    walkable: Array  # bool [columns, rows] of cells in the world frame; empty where all ground is walkable
    scripts: Array  # [actors, legs, 3]: the manoeuvres written in the scenario
