"""A failure's kind: its cell among 1,920, at contact."""

import math
from typing import NamedTuple

from carla_ast.compiled import kernel
from carla_ast.geometry import clip, extents, norm, rotate, speed
from carla_ast.state import EGO, HEADING, VX, VY, Array, Stage, X, Y

SPEEDS, PLACES, HEADINGS, PACES = 8, 5, 8, 6
KINDS = SPEEDS * PLACES * HEADINGS * PACES
SPEED_BIN, PACE_BIN = 2.5, 0.5  # m/s
NO_KIND = -1


class Cell(NamedTuple):
    speed: int  # the ego's
    place: int  # on the bumper, from the near kerb's side
    heading: int  # the pedestrian's, in eighths of a turn from the ego's, away from the near kerb
    pace: int  # the pedestrian's speed


def cell_of(kind: int) -> Cell:
    rest, pace = divmod(kind, PACES)
    rest, heading = divmod(rest, HEADINGS)
    return Cell(*divmod(rest, PLACES), heading, pace)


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
    along, across = from_ego(stage, frame, other[VX], other[VY])
    pace = min(int(norm(along, across) / PACE_BIN), PACES - 1)
    heading = math.floor(math.atan2(across, along) / (2 * math.pi) * HEADINGS + 0.5) % HEADINGS if pace else 0
    place = int(clip((offset + reach) / (2 * reach) * PLACES, 0.0, PLACES - 1.0))
    return ((min(int(speed(ego) / SPEED_BIN), SPEEDS - 1) * PLACES + place) * HEADINGS + heading) * PACES + pace
