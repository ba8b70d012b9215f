"""What a planner is given and what it returns. Right-handed frame; metres, seconds, radians.

Beside world coordinates every body has `s`, its distance along the ego's route, and `d`, its offset to the left of it.
"""

from collections.abc import Sequence
from dataclasses import InitVar, dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from carla_ast.maps.road_map import RoadMap


@dataclass(slots=True)
class Control:
    acceleration: float = 0.0  # m/s², negative to brake
    steering: float | None = None  # the front wheels' angle, positive to the left; None keeps the car on its route


@dataclass(slots=True)
class Trajectory:
    """Where the ego should be. A tracking controller follows it until the planner is next called."""

    points: Sequence[Sequence[float]] | Any  # two or more of (seconds from now, x, y), as a list or an array
    rear_axle: bool = False  # the points are for the middle of the rear axle, and not for the centre of the box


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
    yaw_rate: float = 0.0  # over the last step, as are the acceleration and the steering
    steering: float = 0.0  # the front wheels' angle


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
    ax: float = 0.0  # over the last step
    ay: float = 0.0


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


@dataclass(frozen=True)
class Scene:
    route: tuple[tuple[float, float], ...]  # x, y along the centre of the ego's lane
    route_start: float  # s at the first of those points
    lanes: tuple[SceneLane, ...]
    speed_limit: float  # where the scenario plays
    ego_length: float
    ego_width: float
    wheelbase: float
    time_step: float
    seed: int  # of the episode: a planner that draws its random numbers from this replays exactly
    crosswalks: tuple[SceneCrosswalk, ...] = ()  # those that the route crosses
    max_brake: float = 9.0  # m/s²
    max_acceleration: float = 9.0
    max_steering: float = 0.6
    max_speed: float = 70.0
    speed_limits: tuple[tuple[float, float], ...] = ()  # each s at which the limit changes, and the limit from there
    _road: InitVar[Any] = None  # not a field, so that a scene prints and converts to a dict as plain data

    def __post_init__(self, _road: Any) -> None:
        vars(self)["_road"] = _road

    @property
    def map(self) -> "RoadMap":
        return vars(self)["_road"].map

    @property
    def opendrive(self) -> str:
        """The path of the road's OpenDRIVE file."""
        return vars(self)["_road"].opendrive


@dataclass(slots=True)
class Observations:
    """What a batched planner sees of the episodes in flight. `carla_ast.state` names the columns."""

    slots: Any  # [n]: which episode each line is; stable until `reset_batch` names the slot again
    times: Any  # [n]
    states: Any  # [n, actors, SEEN_COLUMNS], the ego first
    visible: Any  # bool [n, actors]
