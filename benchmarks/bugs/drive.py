"""What the stages of a base planner hand to each other, and so what a bug can read and spoil."""

from dataclasses import dataclass, field

from carla_ast.sut.contract import EgoState, Scene


@dataclass(slots=True)
class Track:
    """What the planner believes of one actor in this step, in the road frame."""

    id: int
    kind: str
    gap: float  # from the ego's bumper to the actor's near edge
    d: float
    vs: float
    vd: float
    half_length: float
    half_width: float
    age: float  # since it was first detected
    missed_for: float  # since it was last detected
    horizon: float = 4.5  # how far ahead its motion is predicted
    berth: float = 0.7  # the room that it is given beside the ego

    @property
    def walks(self) -> bool:
        return self.kind == "pedestrian"

    @property
    def speed(self) -> float:
        return (self.vs**2 + self.vd**2) ** 0.5

    @property
    def nearing(self) -> float:
        """Its speed toward the centre of the ego's lane."""
        return -self.vd if self.d > 0 else self.vd


@dataclass(slots=True)
class Command:
    acceleration: float
    line: float | None = None  # the offset to steer to; None keeps the car on its route


@dataclass(slots=True)
class Drive:
    """The ego's situation, and its own past."""

    scene: Scene
    ego: EgoState
    time: float = 0.0
    tracks: list[Track] = field(default_factory=list)  # as the stage before left them
    braking_for: float = 0.0  # how long the planner has asked for braking without a break
    standing_for: float = 0.0

    @property
    def front(self) -> float:
        return self.ego.s + self.scene.ego_length / 2

    def s_of(self, track: Track) -> float:
        return self.front + track.gap + track.half_length

    def aside(self, track: Track) -> float:
        """The room between the actor and the side of a car that keeps to the centre of the ego's lane."""
        return abs(track.d) - track.half_width - self.scene.ego_width / 2

    def is_in_the_way(self, track: Track) -> bool:
        """Now, or at some time within its horizon."""
        return self.aside(track) - track.berth < max(track.nearing, 0.0) * track.horizon
