"""What a planner is given and what it returns. Right-handed frame; metres, seconds, radians.

Beside world coordinates every body has `s`, its distance along the ego's route, and `d`, its offset to the left of it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(slots=True)
class Control:
    acceleration: float = 0.0  # m/s², negative to brake
    steering: float | None = None  # the front wheels' angle, positive to the left; None keeps the car on its route


@dataclass(slots=True)
class Trajectory:
    """Where the ego's centre should be. A tracking controller follows it until the planner is next called."""

    points: Sequence[Sequence[float]] | Any  # two or more of (seconds from now, x, y), as a list or an array


@dataclass(slots=True)
class EgoState:
    x: float  # of the box's centre
    y: float
    heading: float
    speed: float
    acceleration: float
    s: float
    d: float
    yaw: float  # the heading, less the route's


@dataclass(slots=True)
class ActorState:
    id: int
    kind: str  # pedestrian, vehicle or obstacle
    length: float  # a pedestrian is a disc of this diameter
    width: float
    x: float
    y: float
    heading: float
    vx: float
    vy: float
    s: float
    d: float
    vs: float
    vd: float


@dataclass(slots=True)
class Observation:
    time: float
    ego: EgoState
    actors: list[ActorState]  # the others that the ego can see


@dataclass(frozen=True, slots=True)
class SceneLane:
    d: float  # of its centre
    width: float
    oncoming: bool


@dataclass(frozen=True, slots=True)
class SceneCrosswalk:
    outline: tuple[tuple[float, float], ...]  # x, y of its corners
    start: float  # s at which the route enters it
    end: float  # and leaves it


@dataclass(frozen=True, slots=True)
class Scene:
    route: tuple[tuple[float, float], ...]  # x, y along the centre of the ego's lane
    route_start: float  # s at the first of those points
    lanes: tuple[SceneLane, ...]
    speed_limit: float
    ego_length: float
    ego_width: float
    wheelbase: float
    time_step: float
    seed: int  # of the episode: a planner that draws its random numbers from this replays exactly
    crosswalks: tuple[SceneCrosswalk, ...] = ()  # those that the route crosses
    max_brake: float = 9.0  # m/s²


@dataclass(slots=True)
class Observations:
    """What a batched planner sees of the episodes in flight. `carla_ast.state` names the columns."""

    slots: Any  # [n]: which episode each line is; stable until `reset_batch` names the slot again
    times: Any  # [n]
    states: Any  # [n, actors, columns], the ego first
    visible: Any  # bool [n, actors]
