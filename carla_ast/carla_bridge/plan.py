"""What crosses between our process and the one that holds CARLA's client."""

from dataclasses import dataclass, field
from typing import NamedTuple

from .motion import Motion
from .tracking import CarResponse
from .walking import WalkerResponse

LOADING_PATIENCE = 6  # loading a map or an agent may take this many time-outs
PICTURE_SIZE = (960, 540)


class CarlaFault(Exception):
    """Something that the user can put right. The message continues "CARLA at HOST:PORT: "."""


class SpawnBlocked(CarlaFault):
    pass


class DriverFault(Exception):
    """The planner that lives in CARLA failed."""


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


class CarlaMap(NamedTuple):
    town: str | None
    opendrive: str | None
    route: list[tuple[float, float, float]]  # x, y and height, every few metres


class Part(NamedTuple):
    """An actor to spawn. The first is the ego."""

    name: str
    blueprint: str
    parked: bool = False


class Build(NamedTuple):
    """A blueprint as measured on the server."""

    length: float
    width: float
    response: CarResponse | WalkerResponse | None


@dataclass(frozen=True)
class Agent:
    """A planner that lives in CARLA and works the pedals itself.

    `source` and `name` are a file and a class in it, run by `python`; with no source it is the Traffic Manager.
    """

    source: str | None = None
    name: str = ""
    python: str = ""
    python_path: tuple[str, ...] = ()
    options: dict[str, str] = field(default_factory=dict)
    needs_rendering: bool = False


class Tick(NamedTuple):
    motions: list[Motion]
    struck: int | None  # the part that the ego's collision sensor has reported
    picture: bytes | None  # JPEG
