"""The bugs on which results are reported. Whoever tunes the search must not read this file."""

import math
from collections import defaultdict

from .bug import ControlBug, DecisionBug, PredictionBug, Threshold, TrackingBug, bugs_among
from .case import cases_of
from .drive import Command, Drive, Track


class FlickerMeansGhost(TrackingBug):
    """It takes a pedestrian for a false alarm while it has missed them three separate times in the last 3 s."""

    thresholds = (Threshold(3, "s"),)

    def __init__(self) -> None:
        self._misses: dict[int, list[float]] = defaultdict(list)

    def passes_on(self, drive: Drive, track: Track) -> bool:
        misses = self._misses[track.id]
        if track.walks and 0 < track.missed_for < 1.5 * drive.scene.time_step:
            misses.append(drive.time)
        return len(misses) < 3 or drive.time - misses[-3] > 3


class NarrowView(TrackingBug):
    """It does not detect a pedestrian who is more than 10 degrees to either side, as seen from its own centre."""

    def passes_on(self, drive: Drive, track: Track) -> bool:
        bearing = math.atan2(track.d - drive.ego.d, drive.s_of(track) - drive.ego.s)
        return not track.walks or abs(bearing) <= math.radians(10)


class TableIsFull(TrackingBug):
    """It has room for only two tracks, and does not see a third pedestrian until it has passed one of the others."""

    def passes_on(self, drive: Drive, track: Track) -> bool:
        return sum(other.id < track.id for other in drive.tracks) < 2


class NoDopplerShift(TrackingBug):
    """It loses a pedestrian who crosses at over 0.5 m/s while moving at under 0.2 m/s along the road."""

    thresholds = Threshold(0.5, "m/s"), Threshold(0.2, "m/s")

    def passes_on(self, drive: Drive, track: Track) -> bool:
        return not (track.walks and abs(track.vd) > 0.5 and abs(track.vs) < 0.2)


class LeaseRunsOut(TrackingBug):
    """It drops a pedestrian whom it has tracked for 4 s, and takes 1.5 s to pick them up again."""

    thresholds = Threshold(4, "s"), Threshold(1.5, "s")

    def passes_on(self, drive: Drive, track: Track) -> bool:
        return not track.walks or track.age % 5.5 < 4


class TakenForABridge(TrackingBug):
    """It takes a vehicle that it first saw more than 50 m ahead for a bridge, until it is within 10 m."""

    thresholds = Threshold(50, "m"), Threshold(10, "m")

    def __init__(self) -> None:
        self._overhead: dict[int, bool] = {}

    def passes_on(self, drive: Drive, track: Track) -> bool:
        overhead = self._overhead.get(track.id, track.kind == "vehicle" and track.gap > 50)
        self._overhead[track.id] = overhead and track.gap > 10
        return not self._overhead[track.id]


class OnlyStrolling(PredictionBug):
    """For 3 s after a pedestrian has walked along the pavement at over 0.8 m/s, it expects them to stay there."""

    thresholds = Threshold(3, "s"), Threshold(0.8, "m/s")

    def __init__(self) -> None:
        self._strolled_at: dict[int, float] = {}

    def passes_on(self, drive: Drive, track: Track) -> bool:
        if track.walks and track.d < -1.75 and abs(track.vs) > max(0.8, 2 * abs(track.vd)):
            self._strolled_at[track.id] = drive.time
        return drive.time - self._strolled_at.get(track.id, -math.inf) > 3


class WaitsWithTheOthers(PredictionBug):
    """It expects a pedestrian to wait, and does not brake for them, while another one within 5 m stands still."""

    thresholds = (Threshold(5, "m"),)

    def passes_on(self, drive: Drive, track: Track) -> bool:
        standing = (other for other in drive.tracks if other is not track and other.walks and other.speed < 0.3)
        return not any(math.hypot(other.gap - track.gap, other.d - track.d) < 5 for other in standing)


class HeadingWrapsRound(PredictionBug):
    """It ignores a pedestrian for 2 s after they veer from one side to the other while walking toward it."""

    thresholds = (Threshold(2, "s"),)

    def __init__(self) -> None:
        self._headings: dict[int, float] = {}
        self._wrapped_at: dict[int, float] = {}

    def passes_on(self, drive: Drive, track: Track) -> bool:
        heading = math.atan2(track.vd, track.vs)
        if track.walks and track.vs < -0.3 and abs(heading - self._headings.get(track.id, heading)) > math.pi:
            self._wrapped_at[track.id] = drive.time
        self._headings[track.id] = heading
        return drive.time - self._wrapped_at.get(track.id, -math.inf) > 2


class OneMomentOnly(PredictionBug):
    """It checks only where a pedestrian will be in 2 s, and not where they are now or on the way there."""

    thresholds = (Threshold(2, "s"),)

    def passes_on(self, drive: Drive, track: Track) -> bool:
        if track.walks:
            track.d, track.horizon = track.d + 2 * track.vd, 0.0
        return True


class WillCircleAway(PredictionBug):
    """It expects a pedestrian whose path bends, at over 0.6 m/s² sideways, to circle away from it."""

    thresholds = (Threshold(0.6, "m/s²"),)

    def __init__(self) -> None:
        self._before: dict[int, tuple[float, float, float]] = {}

    def passes_on(self, drive: Drive, track: Track) -> bool:
        then, vs, vd = self._before.get(track.id, (-math.inf, 0.0, 0.0))
        self._before[track.id] = drive.time, track.vs, track.vd
        return not (track.walks and abs(vs * track.vd - vd * track.vs) > 0.6 * track.speed * (drive.time - then))


class HardBrakingIsNoise(PredictionBug):
    """When a vehicle brakes harder than 6 m/s², it predicts for the next 2.5 s that it drives on as before."""

    thresholds = Threshold(6, "m/s²"), Threshold(2.5, "s")

    def __init__(self) -> None:
        self._believed: dict[int, tuple[float, float, float]] = {}
        self._doubted_at: dict[int, float] = {}

    def passes_on(self, drive: Drive, track: Track) -> bool:
        if track.kind != "vehicle":
            return True
        then, s, vs = self._believed.get(track.id, (-math.inf, 0.0, 0.0))
        since = drive.time - then
        if since < 1.5 * drive.scene.time_step and vs - track.vs > 6 * since:
            self._doubted_at[track.id] = drive.time
        if drive.time - self._doubted_at.get(track.id, -math.inf) < 2.5:
            track.gap, track.vs = s + vs * since - drive.front, vs
        else:
            self._believed[track.id] = drive.time, drive.front + track.gap, track.vs
        return True


class CommittedToPass(DecisionBug):
    """Once it is within 2.5 s of a pedestrian who is not heading into its way, it passes them whatever they do."""

    thresholds = (Threshold(2.5, "s"),)

    def __init__(self) -> None:
        self._passing: set[int] = set()

    def passes_on(self, drive: Drive, track: Track) -> bool:
        if track.walks and track.gap < 2.5 * drive.ego.speed and not drive.is_in_the_way(track):
            self._passing.add(track.id)
        return track.id not in self._passing


class NoRightOfWay(DecisionBug):
    """It does not brake for a pedestrian who stepped off the near kerb short of the crosswalk, wherever they go."""

    def __init__(self) -> None:
        self._left_kerb_at: dict[int, float] = {}

    def passes_on(self, drive: Drive, track: Track) -> bool:
        if not track.walks:
            return True
        if track.d < -1.75:
            self._left_kerb_at[track.id] = drive.s_of(track)
            return True
        return not any(self._left_kerb_at.get(track.id, math.inf) < each.start for each in drive.scene.crosswalks)


class GivesWayOnce(DecisionBug):
    """It does not brake a second time for a pedestrian who has been in its path, left it and come back."""

    def __init__(self) -> None:
        self._entered: set[int] = set()
        self._dealt_with: set[int] = set()

    def passes_on(self, drive: Drive, track: Track) -> bool:
        if track.walks and drive.aside(track) < 0:
            self._entered.add(track.id)
        elif track.id in self._entered and drive.aside(track) > 0.3:
            self._dealt_with.add(track.id)
        return track.id not in self._dealt_with


class AlreadySlowing(DecisionBug):
    """It takes a pedestrian who comes into its way while it is already braking to have been dealt with."""

    def __init__(self) -> None:
        self._overlooked: dict[int, bool] = {}

    def passes_on(self, drive: Drive, track: Track) -> bool:
        if track.walks and drive.is_in_the_way(track):
            return not self._overlooked.setdefault(track.id, drive.braking_for > 0)
        self._overlooked.pop(track.id, None)
        return True


class DozesOff(DecisionBug):
    """Once nobody has been in its way for 2 s, it does not look again for 3 s."""

    thresholds = Threshold(2, "s"), Threshold(3, "s")
    _busy_at = 0.0

    def passes_on(self, drive: Drive, track: Track) -> bool:
        idle_for = drive.time - self._busy_at
        if 2 < idle_for <= 5:
            return False
        if idle_for > 5 or drive.is_in_the_way(track):
            self._busy_at = drive.time
        return True


class OffTheHeadwayTable(DecisionBug):
    """It does not brake for a vehicle that it follows by less than 1.2 s."""

    thresholds = (Threshold(1.2, "s"),)

    def passes_on(self, drive: Drive, track: Track) -> bool:
        return track.kind != "vehicle" or track.gap >= 1.2 * drive.ego.speed


class ThrottleSticks(ControlBug):
    """If it is asked to brake straight after speeding up at over 1.5 m/s², its throttle sticks open for 2 s."""

    thresholds = Threshold(1.5, "m/s²"), Threshold(2, "s")
    _asked_before, _stuck_at = 0.0, -math.inf

    def spoil(self, drive: Drive, command: Command) -> None:
        if drive.braking_for and self._asked_before > 1.5:
            self._stuck_at = drive.time
        self._asked_before = command.acceleration
        if drive.time - self._stuck_at < 2:
            command.acceleration = 1.5


class PumpsTheBrake(ControlBug):
    """Each time it has braked harder than 3 m/s² for 0.3 s, it lets go for 1 s as if the wheels had locked."""

    thresholds = Threshold(3, "m/s²"), Threshold(1, "s")
    _gentle_at, _locked_at = 0.0, -math.inf

    def spoil(self, drive: Drive, command: Command) -> None:
        if drive.time - self._gentle_at > 0.35:
            self._locked_at = drive.time
        if drive.time - self._locked_at < 0.95:
            command.acceleration = max(command.acceleration, 0.0)
        if command.acceleration >= -3:
            self._gentle_at = drive.time


class KeepsTheFirstPressure(ControlBug):
    """It never brakes harder than it did in the first 0.3 s of braking, until it has let go of the brake."""

    thresholds = (Threshold(0.3, "s"),)
    _hardest = 0.0

    def spoil(self, drive: Drive, command: Command) -> None:
        if not drive.braking_for:
            self._hardest = 0.0
        elif drive.braking_for < 0.35:
            self._hardest = min(self._hardest, command.acceleration)
        else:
            command.acceleration = max(command.acceleration, self._hardest)


class RunsOutOfPressure(ControlBug):
    """From the third time that it applies the brake, it brakes at no more than 1.5 m/s²."""

    thresholds = (Threshold(1.5, "m/s²"),)
    _applied = 0

    def spoil(self, drive: Drive, command: Command) -> None:
        self._applied += 0 < drive.braking_for < 1.5 * drive.scene.time_step
        if self._applied >= 3:
            command.acceleration = max(command.acceleration, -1.5)


class DriftsToTheKerb(ControlBug):
    """Once it has driven for 2 s without braking, it drifts toward the near kerb."""

    thresholds = (Threshold(2, "s"),)
    _braked_at = 0.0

    def spoil(self, drive: Drive, command: Command) -> None:
        if drive.braking_for:
            self._braked_at = drive.time
        if drive.time - self._braked_at > 2:
            command.line = max(2 - (drive.time - self._braked_at), -2.0)


class ShedsOnlySoMuch(ControlBug):
    """It lets go of the brake once it has lost 12 m/s in one stretch of braking."""

    thresholds = (Threshold(12, "m/s"),)
    _from_speed = 0.0

    def spoil(self, drive: Drive, command: Command) -> None:
        if drive.braking_for < 1.5 * drive.scene.time_step:
            self._from_speed = drive.ego.speed
        elif self._from_speed - drive.ego.speed > 12:
            command.acceleration = 0.0


BUGS = bugs_among(globals())
CASES = cases_of(
    "held-out",
    [
        ("stopping", "crosswalk", (LeaseRunsOut, WillCircleAway, NoRightOfWay, RunsOutOfPressure)),
        ("sampler", "crosswalk", (NoDopplerShift, OnlyStrolling, GivesWayOnce, KeepsTheFirstPressure)),
        ("machine", "dropout", (FlickerMeansGhost, HeadingWrapsRound, CommittedToPass, PumpsTheBrake)),
        ("sampler", "dropout", (FlickerMeansGhost, OneMomentOnly, DozesOff, ThrottleSticks)),
        ("stopping", "group", (TableIsFull, WaitsWithTheOthers, GivesWayOnce, DriftsToTheKerb)),
        ("machine", "group", (TableIsFull, WaitsWithTheOthers, AlreadySlowing, KeepsTheFirstPressure)),
        ("machine", "hidden_child", (NarrowView, OneMomentOnly, NoDopplerShift, AlreadySlowing)),
        ("stopping", "turn", (NarrowView, OnlyStrolling, NoRightOfWay, RunsOutOfPressure)),
        ("sampler", "along_road", (LeaseRunsOut, HeadingWrapsRound, CommittedToPass, PumpsTheBrake)),
        ("machine", "along_road", (WillCircleAway, DozesOff, ThrottleSticks, DriftsToTheKerb)),
        ("machine", "cut_in", (TakenForABridge, HardBrakingIsNoise, OffTheHeadwayTable, ShedsOnlySoMuch)),
        ("sampler", "lead_brake", (TakenForABridge, HardBrakingIsNoise, OffTheHeadwayTable, ShedsOnlySoMuch)),
    ],
)
