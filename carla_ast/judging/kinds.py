"""A failure's kind: its cell at contact, among 1,920 for pedestrians and as many for vehicles and obstacles."""

import math
from typing import NamedTuple

from carla_ast.actors.geometry import clip, extents, norm, rotate, speed, wrap
from carla_ast.entries import NO_KIND
from carla_ast.state import EGO, HEADING, VX, VY, Array, Stage, X, Y
from carla_ast.support.compiled import kernel

SPEEDS, PLACES, HEADINGS, OTHER_SPEEDS = 8, 5, 8, 6
CELLS = SPEEDS * PLACES * HEADINGS * OTHER_SPEEDS
KINDS = 2 * CELLS  # the pedestrians' come first
SPEED_BIN, PEDESTRIAN_SPEED_BIN = 2.5, 0.5  # m/s
VEHICLE_SPEED_BIN, OTHER_VEHICLE_SPEED_BIN = (
    4.0,
    5.0,
)  # m/s; a vehicle's first speed bin is standing, below PEDESTRIAN_SPEED_BIN
VEHICLE_ANGLES = (0.05, 0.2, math.pi / 4, 3 * math.pi / 4)  # between in line, angled, steep, crossing and oncoming
_INSIDE = 1e-12  # keeps a coordinate on an edge in the cell before it


class Cell(NamedTuple):
    speed: int  # the ego's
    place: int  # on the bumper, from the near kerb's side
    heading: int  # the other's sector, counted from the ego's heading, away from the near kerb
    other_speed: int


def cell_of(kind: int) -> Cell:
    rest, other_speed = divmod(kind % CELLS, OTHER_SPEEDS)
    rest, heading = divmod(rest, HEADINGS)
    return Cell(*divmod(rest, PLACES), heading, other_speed)


def is_vehicle_kind(kind: int) -> bool:
    return kind >= CELLS


@kernel
def from_ego(stage: Stage, frame: Array, x: float, y: float) -> tuple[float, float]:
    """A world-frame vector as the ego sees it: ahead, and away from the near kerb."""
    ahead, left = rotate(x, y, -frame[EGO, HEADING])
    return ahead, stage.constants[0].side * left


@kernel
def kind_of(stage: Stage, frame: Array, actor: int) -> int:
    own_speed, place, heading, other_speed = coordinates_of(stage, frame, actor)
    return kind_at(not stage.bodies[actor].vulnerable, int(own_speed), int(place), int(heading), int(other_speed))


@kernel
def kind_at(is_vehicle: bool, own_speed: int, place: int, heading: int, other_speed: int) -> int:
    """NO_KIND outside the cells. Headings go round, and a pedestrian in the first speed bin has none."""
    if not (0 <= own_speed < SPEEDS and 0 <= place < PLACES and 0 <= other_speed < OTHER_SPEEDS):
        return NO_KIND
    heading = heading % HEADINGS if other_speed or is_vehicle else 0
    return CELLS * is_vehicle + ((own_speed * PLACES + place) * HEADINGS + heading) * OTHER_SPEEDS + other_speed


@kernel
def coordinates_of(stage: Stage, frame: Array, actor: int) -> tuple[float, float, float, float]:
    """A Cell's fields, with the fractions that say where in it the frame lies."""
    ego, other = frame[EGO], frame[actor]
    reach = stage.bodies[EGO].half_width + extents(stage.bodies[actor], other[HEADING] - ego[HEADING])[1]
    _, offset = from_ego(stage, frame, other[X] - ego[X], other[Y] - ego[Y])
    if not stage.bodies[actor].vulnerable:
        own_speed = speed(ego) / VEHICLE_SPEED_BIN
        sectors = _vehicle_sectors(stage.constants[0].side * wrap(other[HEADING] - ego[HEADING]))
        other_speed = (
            speed(other) / PEDESTRIAN_SPEED_BIN
            if speed(other) < PEDESTRIAN_SPEED_BIN
            else 1 + speed(other) / OTHER_VEHICLE_SPEED_BIN
        )
    else:
        along, across = from_ego(stage, frame, other[VX], other[VY])
        own_speed, other_speed = speed(ego) / SPEED_BIN, norm(along, across) / PEDESTRIAN_SPEED_BIN
        sectors = math.atan2(across, along) / (2 * math.pi) * HEADINGS
    place = clip((offset + reach) / (2 * reach) * PLACES, 0.0, PLACES - _INSIDE)
    return min(own_speed, SPEEDS - _INSIDE), place, (sectors + 0.5) % HEADINGS, min(other_speed, OTHER_SPEEDS - _INSIDE)


@kernel
def _vehicle_sectors(angle: float) -> float:
    """From the middle of the first sector. They differ in width."""
    sectors, start, width = 0.0, 0.0, 0.5
    for edge in VEHICLE_ANGLES:
        sectors += width * clip((abs(angle) - start) / (edge - start), 0.0, 1.0)
        start, width = edge, 1.0
    sectors += 0.5 * max(abs(angle) - start, 0.0) / (math.pi - start)
    return math.copysign(sectors * (1 - _INSIDE), angle)
