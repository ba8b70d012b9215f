"""A failure's kind: its cell at contact, among 1,920 for pedestrians and as many for vehicles and obstacles."""

import math
from typing import NamedTuple

from carla_ast.compiled import kernel
from carla_ast.geometry import clip, extents, norm, rotate, speed, wrap
from carla_ast.state import EGO, HEADING, PEDESTRIAN, VX, VY, Array, Stage, X, Y

SPEEDS, PLACES, HEADINGS, PACES = 8, 5, 8, 6
CELLS = SPEEDS * PLACES * HEADINGS * PACES
KINDS = 2 * CELLS  # the pedestrians' come first
SPEED_BIN, PACE_BIN = 2.5, 0.5  # m/s
VEHICLE_SPEED_BIN, VEHICLE_PACE_BIN = 4.0, 5.0  # m/s; a vehicle's first pace is standing, below PACE_BIN
VEHICLE_ANGLES = (0.05, 0.2, math.pi / 4, 3 * math.pi / 4)  # between in line, angled, steep, crossing and oncoming
NO_KIND = -1


class Cell(NamedTuple):
    speed: int  # the ego's
    place: int  # on the bumper, from the near kerb's side
    heading: int  # the other's sector, counted from the ego's heading, away from the near kerb
    pace: int  # the other's speed


def cell_of(kind: int) -> Cell:
    rest, pace = divmod(kind % CELLS, PACES)
    rest, heading = divmod(rest, HEADINGS)
    return Cell(*divmod(rest, PLACES), heading, pace)


def is_vehicle_kind(kind: int) -> bool:
    return kind >= CELLS


@kernel
def from_ego(stage: Stage, frame: Array, x: float, y: float) -> tuple[float, float]:
    """A world-frame vector as the ego sees it: ahead, and away from the near kerb."""
    ahead, left = rotate(x, y, -frame[EGO, HEADING])
    return ahead, stage.rules[0].side * left


@kernel
def kind_of(stage: Stage, frame: Array, actor: int) -> int:
    ego, other = frame[EGO], frame[actor]
    reach = stage.bodies[EGO].half_width + extents(stage.bodies[actor], other[HEADING] - ego[HEADING])[1]
    _, offset = from_ego(stage, frame, other[X] - ego[X], other[Y] - ego[Y])
    place = int(clip((offset + reach) / (2 * reach) * PLACES, 0.0, PLACES - 1.0))
    if stage.bodies[actor].kind != PEDESTRIAN:
        heading = _vehicle_sector(stage.rules[0].side * wrap(other[HEADING] - ego[HEADING]))
        pace = 0 if speed(other) < PACE_BIN else 1 + int(speed(other) / VEHICLE_PACE_BIN)
        return CELLS + _cell_number(int(speed(ego) / VEHICLE_SPEED_BIN), place, heading, pace)
    along, across = from_ego(stage, frame, other[VX], other[VY])
    pace = int(norm(along, across) / PACE_BIN)
    heading = math.floor(math.atan2(across, along) / (2 * math.pi) * HEADINGS + 0.5) % HEADINGS if pace else 0
    return _cell_number(int(speed(ego) / SPEED_BIN), place, heading, pace)


@kernel
def _vehicle_sector(angle: float) -> int:
    sector = 0
    for edge in VEHICLE_ANGLES:
        sector += abs(angle) > edge
    return sector if angle > 0.0 else -sector % HEADINGS


@kernel
def _cell_number(own_speed: int, place: int, heading: int, pace: int) -> int:
    return ((min(own_speed, SPEEDS - 1) * PLACES + place) * HEADINGS + heading) * PACES + min(pace, PACES - 1)
