"""The stages of a base planner, and the places between them where bugs plug in."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from carla_ast.sut.contract import Control, EgoState, Observation, Scene

from ..bug import ControlBug, TrackBug
from ..catalogue import bug_named
from ..drive import Command, Drive
from .manners import polite_speed
from .route import route_of
from .tracker import Tracker

FIRM_BRAKE = 3.8  # m/s², the most for anything short of a hazard
_STAGES = ("tracking", "prediction", "decision", "control")
_BRAKING, _STANDING = -1.0, 0.3  # m/s², m/s


class Stack(ABC):
    """`bugs` names those that are switched on."""

    def __init__(self, bugs: Sequence[str] = ()) -> None:
        self._planted = sorted(map(bug_named, bugs), key=lambda bug: _STAGES.index(bug.stage))

    def reset(self, scene: Scene) -> None:
        self._tracker, self._route = Tracker(scene.ego_length), route_of(scene)
        self._drive = Drive(scene, EgoState(0, 0, 0, 0, 0, 0, 0, 0))
        self._track_bugs = [bug() for bug in self._planted if issubclass(bug, TrackBug)]
        self._control_bugs = [bug() for bug in self._planted if issubclass(bug, ControlBug)]

    def step(self, obs: Observation) -> Control:
        drive, ego, scene = self._drive, obs.ego, self._drive.scene
        drive.ego, drive.time, drive.tracks = ego, obs.time, self._tracker.update(obs)
        drive.standing_for = drive.standing_for + scene.time_step if ego.speed < _STANDING else 0.0
        for bug in self._track_bugs:
            drive.tracks = [track for track in drive.tracks if bug.passes_on(drive, track)]
        command = self.plan(drive, min(self._route.top_speed(ego), polite_speed(drive)))
        drive.braking_for = drive.braking_for + scene.time_step if command.acceleration < _BRAKING else 0.0
        for fault in self._control_bugs:
            fault.spoil(drive, command)
        steering = None if command.line is None else self._route.steering(ego, command.line, scene.wheelbase)
        return Control(command.acceleration, steering)

    @abstractmethod
    def plan(self, drive: Drive, top_speed: float) -> Command:
        """Keep clear of `drive.tracks`, and otherwise drive at `top_speed`."""
