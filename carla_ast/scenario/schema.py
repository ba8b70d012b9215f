"""What a scenario file may say. Positions are in the road frame: x along the route, y away from the near kerb."""

import filecmp
import math
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from carla_ast.actors.classes import CLASSES, KIND_NAMES, ActorClass
from carla_ast.scenario.rule_settings import RuleSettings
from carla_ast.scenario.sensors import Perception
from carla_ast.support.quantities import METRES, METRES_PER_S, METRES_PER_S2, RADIANS, SECONDS, Quantity
from carla_ast.support.strict import Strict

MOST_ACTORS = 50
MOST_STEPS = 3000
MOST_LEGS = 32


def _as_pair(given: Any) -> Any:
    if isinstance(given, list | tuple):
        if len(given) != 2:
            raise ValueError(f"expected one number or [low, high], got {len(given)} values")
        return given
    return (given, given)


def _ordered(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] > span[1]:
        raise ValueError(f"low {span[0]} is above high {span[1]}")
    return span


def _not_negative(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] < 0:
        raise ValueError(f"{span[0]} is negative")
    return span


def _positive(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] <= 0:
        raise ValueError(f"{span[0]} is not above 0")
    return span


def _kind_in_lower_case(given: Any) -> Any:
    if not isinstance(given, dict):
        return given
    named = [key for key in given if str(key).lower() == "kind"]
    if not all(isinstance(given[key], str) for key in named):
        raise ValueError("kind must be one word: pedestrian, vehicle or obstacle")
    if len(named) != 1:
        return given
    return {"kind": given[named[0]].strip().lower()} | {key: given[key] for key in given if key != named[0]}


# A Field's limits hold for every scenario, and so can never be narrowed: runs have stored some. A Quantity's hold only
# for what a user gives, and lie beyond real use: a road train, a motorway, ice, a sprinter.
Number = Annotated[float, Field(ge=-1e5, le=1e5)]
Size = Annotated[float, Field(gt=0, le=100)]
Seconds = Annotated[float, Field(ge=0, le=600)]
Span = Annotated[tuple[Number, Number], BeforeValidator(_as_pair), AfterValidator(_ordered)]
PositiveSpan = Annotated[Span, AfterValidator(_positive)]

_POSITION = METRES.up_to(1e5)
_FRICTION = Quantity("a coefficient of friction", (("percent", 0.01),), most=2)
_MASS = Quantity("a multiple of the mass that the planner expects, not kilograms", (("percent", 0.01),), 5, 0.1)
Positions = Annotated[Span, _POSITION]
Headings = Annotated[Span, RADIANS]
WalkingSpeeds = Annotated[Span, METRES_PER_S.up_to(13)]
TopSpeed = Annotated[Size, METRES_PER_S.up_to(85)]
Acceleration = Annotated[Size, METRES_PER_S2.up_to(16)]
TestSpeeds = Annotated[tuple[Annotated[float, Field(gt=0, le=250)], ...], Quantity("km/h", most=160)]
Delay = Annotated[Seconds, SECONDS.up_to(5)]


class StraightRoad(Strict):
    kerb: Annotated[Number, METRES.up_to(100)] = 2.0
    lanes: int = Field(4, ge=1, le=16)
    oncoming_lanes: int | None = Field(None, ge=0)  # the far half of the lanes, unless given
    ego_lane: int = Field(0, ge=0)  # counted from the near kerb
    lane_width: Annotated[Size, METRES.up_to(8)] = 3.5
    speed_limit: Annotated[Size, METRES_PER_S.up_to(45)] = 13.9
    crosswalk: Annotated[Number | None, _POSITION] = None

    @model_validator(mode="after")
    def _leave_the_ego_a_lane(self) -> "StraightRoad":
        if (self.oncoming_lanes or 0) >= self.lanes:
            raise ValueError("oncoming_lanes must be fewer than lanes")
        if self.ego_lane >= self.own_lanes:
            raise ValueError(f"ego_lane counts from 0, and only {self.own_lanes} of the lanes go the ego's way")
        return self

    @property
    def own_lanes(self) -> int:
        return self.lanes - (self.lanes // 2 if self.oncoming_lanes is None else self.oncoming_lanes)


class Place(Strict):
    """A site on a map, which gives the route, the lanes and the walkable area."""

    map: str = Field(min_length=1, max_length=1000, pattern="^[^\x00]*$")  # an OpenDRIVE file, or a CARLA town
    site: str | None = None  # the map's first, unless given
    town: str | None = None  # the CARLA town that the file describes, for CARLA to load by name

    def __str__(self) -> str:
        return f"{self.site or 'the first site'} of {self.town or Path(self.map).name}"

    def __eq__(self, other: object) -> bool:
        """A run's copy of a map is the same map."""
        if not isinstance(other, Place) or (self.site, self.town) != (other.site, other.town):
            return False
        files = Path(self.map), Path(other.map)
        return self.map == other.map or (all(map(Path.is_file, files)) and filecmp.cmp(*files, shallow=False))

    def __hash__(self) -> int:
        return hash((self.site, self.town))


class Protocol(Strict):
    """Fixed tests, one for each speed: unbraked, the ego reaches the first actor at `impact_x` at `impact_time`."""

    speeds_kph: TestSpeeds = Field(min_length=1, max_length=100)
    impact_time: Annotated[Seconds, SECONDS]
    impact_x: Annotated[Number, _POSITION]


class Area(Strict):
    x: Positions = (-1e5, 1e5)
    y: Positions = (-1e5, 1e5)

    def check_holds(self, x: tuple[float, float], y: tuple[float, float] | None) -> None:
        for axis, start, area in (("x", x, self.x), ("y", y, self.y)):
            if start and (start[0] < area[0] or start[1] > area[1]):
                raise ValueError(f"start.{axis} {list(start)} is not inside area.{axis} {list(area)}")


class Leg(Strict):
    """For `duration`, a pedestrian aims at the velocity (along, across); a vehicle at speed `along` and y `across`."""

    duration: Annotated[Seconds, SECONDS]
    along: Annotated[Number, METRES_PER_S.up_to(85)]
    across: Number


class WalkingStart(Strict):
    x: Positions
    y: Positions
    vx: WalkingSpeeds = (0.0, 0.0)
    vy: WalkingSpeeds = (0.0, 0.0)


class DrivingStart(Strict):
    x: Positions
    y: Annotated[Span | None, _POSITION] = None  # on the ego's route, unless given
    speed: Annotated[Span, AfterValidator(_not_negative), METRES_PER_S.up_to(70)] = (0.0, 0.0)
    heading: Headings = (0.0, 0.0)


class Body(Strict):
    blueprint: str | None = None  # CARLA's model; the nearest in size, unless given

    @property
    def actor_class(self) -> ActorClass:
        return CLASSES[KIND_NAMES.index(getattr(self, "kind", "vehicle"))]  # the ego has no `kind` field


class Car(Body):
    length: Annotated[Size, METRES.up_to(60)] = 4.7
    width: Annotated[Size, METRES.up_to(5)] = 1.85
    wheelbase: Annotated[Size, METRES.up_to(20)] = 2.85
    max_speed: TopSpeed = 70.0
    max_acceleration: Acceleration = 9.0
    max_brake: Acceleration = 9.0
    max_steering: Annotated[float, RADIANS.up_to(1.5)] = Field(0.6, gt=0, lt=math.pi / 2)
    delay: Delay = 0.0
    lag: Delay = 0.0
    start: DrivingStart

    @model_validator(mode="after")
    def _start_within_limits(self) -> "Car":
        if self.start.speed[1] > self.max_speed:
            raise ValueError(f"start.speed reaches {self.start.speed[1]} m/s, above max_speed {self.max_speed}")
        return self

    def start_spans(self, route_y: float) -> list[tuple[float, float]]:
        return [self.start.x, self.start.y or (route_y, route_y), self.start.speed, self.start.heading]


class Ego(Car):
    friction: Annotated[PositiveSpan | None, _FRICTION] = None  # drawn for each episode; it caps braking and cornering
    mass: Annotated[PositiveSpan, _MASS] = (1.0, 1.0)  # it divides the acceleration asked for


class Mover(Body):
    adversary: bool = True
    area: Area = Area()
    observation_noise: Annotated[Number, Field(ge=0), METRES.up_to(4)] = 0.0
    manoeuvre: tuple[Leg, ...] = Field((), max_length=MOST_LEGS)


class Pedestrian(Mover):
    kind: Literal["pedestrian"]
    radius: Annotated[Size, METRES.up_to(1.5)] = 0.3
    height: Annotated[Size, METRES.up_to(2.8)] = 1.8  # only for the model shown in CARLA and in exports
    max_speed: Annotated[Size, METRES_PER_S.up_to(13)] = 3.0
    max_acceleration: Acceleration = 1.0
    start: WalkingStart

    @model_validator(mode="after")
    def _start_within_limits(self) -> "Pedestrian":
        fastest = math.hypot(max(map(abs, self.start.vx)), max(map(abs, self.start.vy)))
        if fastest > self.max_speed + 1e-9:
            raise ValueError(f"start.vx and start.vy reach {fastest:.2f} m/s, above max_speed {self.max_speed}")
        self.area.check_holds(self.start.x, self.start.y)
        return self

    def start_spans(self, route_y: float) -> list[tuple[float, float]]:
        return [self.start.x, self.start.y, self.start.vx, self.start.vy]


class Vehicle(Mover, Car):
    kind: Literal["vehicle"]
    max_speed: TopSpeed = 40.0
    max_acceleration: Acceleration = 3.5
    max_brake: Acceleration = 8.0
    max_lateral_acceleration: Acceleration = 4.0

    @model_validator(mode="after")
    def _start_in_area(self) -> "Vehicle":
        self.area.check_holds(self.start.x, self.start.y)
        return self


class Obstacle(Body):
    """A box that stands still and hides the pedestrians behind it."""

    kind: Literal["obstacle"]
    length: Annotated[Size, METRES] = 4.5
    width: Annotated[Size, METRES] = 1.8
    x: Positions
    y: Positions
    heading: Headings = (0.0, 0.0)

    def start_spans(self, route_y: float) -> list[tuple[float, float]]:
        return [self.x, self.y, (0.0, 0.0), self.heading]


Actor = Annotated[Pedestrian | Vehicle | Obstacle, Field(discriminator="kind"), BeforeValidator(_kind_in_lower_case)]


class Scenario(Strict):
    name: str = Field(min_length=1, max_length=200)
    description: Annotated[str, BeforeValidator(lambda given: "" if given is None else given)] = ""
    step: Annotated[float, SECONDS] = Field(0.2, ge=0.005, le=1)
    decision_period: Annotated[float | None, SECONDS] = Field(None, gt=0, le=10)  # one step, unless given
    duration: Annotated[float, SECONDS.up_to(900)] = Field(10.0, gt=0)
    passed_by: Annotated[Number | None, METRES.up_to(1000)] = 1.0
    road: StraightRoad = StraightRoad()
    place: Place | None = None  # then the map gives the lanes, and `road` only the origin of the frame
    protocol: Protocol | None = None
    ego: Ego
    perception: Perception = Perception()
    rules: RuleSettings = {}
    actors: tuple[Actor, ...] = Field(min_length=1, max_length=MOST_ACTORS)

    @model_validator(mode="after")
    def _consistent(self) -> "Scenario":
        if not 1 <= self.horizon <= MOST_STEPS:
            raise ValueError(f"duration / step makes {self.horizon} steps; an episode has 1 to {MOST_STEPS}")
        if self.decision_period and not math.isclose(self.decide_every * self.step, self.decision_period):
            raise ValueError(f"decision_period {self.decision_period} is not a multiple of step {self.step}")
        if not self.adversaries:
            raise ValueError("actors: at least one must be an adversary")
        lead = self.ego.start.x[0] - self.ego.length / 2 - max(actor.start.x[1] for actor in self.adversaries)
        if self.passed_by is not None and lead >= self.passed_by:
            raise ValueError(
                "the ego starts past every adversary, so episodes would end at once: move it, or set passed_by: null"
            )
        if self.place and self.road.ego_lane:
            raise ValueError("road.ego_lane: on a map the ego drives in the lane next to the kerb")
        return self

    @property
    def adversaries(self) -> list[Pedestrian | Vehicle]:
        return [actor for actor in self.actors if isinstance(actor, Mover) and actor.adversary]

    @property
    def site_x(self) -> float:
        """The x at which a place's site lies: the crosswalk's, or else the middle of the first adversary's starts."""
        if self.road.crosswalk is not None:
            return self.road.crosswalk
        return sum(self.adversaries[0].start.x) / 2

    @property
    def horizon(self) -> int:
        return round(min(self.duration / self.step, 1e12))

    @property
    def decide_every(self) -> int:
        return max(1, round((self.decision_period or self.step) / self.step))
