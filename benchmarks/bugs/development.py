"""The bugs on which the search may be tuned, and their cases."""

import math

from .bug import ControlBug, DecisionBug, PredictionBug, Threshold, TrackingBug, bugs_among
from .case import cases_of
from .drive import Command, Drive, Track


class LostTrack(TrackingBug):
    """After a missed detection it ignores the pedestrian for 1.2 s, as a new track."""

    thresholds = (Threshold(1.2, "s"),)

    def __init__(self) -> None:
        self._missed_at: dict[int, float] = {}

    def passes_on(self, drive: Drive, track: Track) -> bool:
        if track.missed_for > 0:
            self._missed_at[track.id] = drive.time
        return drive.time - self._missed_at.get(track.id, -math.inf) > 1.2


class StaleVelocity(TrackingBug):
    """It measures a pedestrian's motion across the road only every 2.5 s, and misses a change of pace in between."""

    def __init__(self) -> None:
        self._held: dict[int, tuple[float, float, float]] = {}

    def passes_on(self, drive: Drive, track: Track) -> bool:
        if track.id not in self._held or drive.time - self._held[track.id][0] >= 2.5:
            self._held[track.id] = drive.time, track.d, track.vd
        then, d, track.vd = self._held[track.id]
        track.d = d + track.vd * (drive.time - then)
        return True


class BlindUnderTheBonnet(TrackingBug):
    """It loses a pedestrian who is less than 2 m ahead of its bumper."""

    thresholds = (Threshold(2, "m"),)

    def passes_on(self, drive: Drive, track: Track) -> bool:
        return not (track.walks and track.gap < 2)


class MergedTracks(TrackingBug):
    """It loses pedestrians who are within 1.5 m of each other."""

    thresholds = (Threshold(1.5, "m"),)

    def passes_on(self, drive: Drive, track: Track) -> bool:
        return not any(
            other is not track and math.hypot(other.gap - track.gap, other.d - track.d) < 1.5 for other in drive.tracks
        )


class SlowToConfirm(TrackingBug):
    """It ignores a pedestrian for the first 2 s after they come into view."""

    thresholds = (Threshold(2, "s"),)

    def passes_on(self, drive: Drive, track: Track) -> bool:
        return not track.walks or track.age >= 2


class ClutterFilter(TrackingBug):
    """It drops a vehicle that moves slower than 2 m/s, as clutter."""

    thresholds = (Threshold(2, "m/s"),)

    def passes_on(self, drive: Drive, track: Track) -> bool:
        return track.kind != "vehicle" or track.speed >= 2


class ShortHorizon(PredictionBug):
    """It does not predict where a pedestrian is going, and brakes only once they are within 0.2 m of its path."""

    def passes_on(self, drive: Drive, track: Track) -> bool:
        if track.walks:
            track.horizon, track.berth = 0.0, 0.2
        return True


class MirroredOnTheLeft(PredictionBug):
    """It takes a pedestrian who comes from the left to be walking away, until they are in its path."""

    def passes_on(self, drive: Drive, track: Track) -> bool:
        if track.walks and track.d > 0 and track.vd < 0:
            track.vd, track.berth = -track.vd, 0.0
        return True


class RunnersWillClear(PredictionBug):
    """It expects a pedestrian who crosses faster than 1.6 m/s to be gone in time, and does not brake for them."""

    thresholds = (Threshold(1.6, "m/s"),)

    def passes_on(self, drive: Drive, track: Track) -> bool:
        return not (track.walks and abs(track.vd) > 1.6)


class OncomingKeepToThePavement(PredictionBug):
    """It expects a pedestrian who walks toward it along the road at over 2.2 m/s to keep out of its way."""

    thresholds = (Threshold(2.2, "m/s"),)

    def passes_on(self, drive: Drive, track: Track) -> bool:
        return not (track.walks and track.vs < -2.2)


class SnappedToLane(PredictionBug):
    """It expects a vehicle whose centre is over 1.2 m from the centre of its lane to pass in another lane."""

    thresholds = (Threshold(1.2, "m"),)

    def passes_on(self, drive: Drive, track: Track) -> bool:
        return track.kind != "vehicle" or abs(track.d) <= 1.2


class GapBetweenClasses(DecisionBug):
    """It does not brake for a pedestrian who moves at between 0.3 and 0.6 m/s."""

    thresholds = Threshold(0.3, "m/s"), Threshold(0.6, "m/s")

    def passes_on(self, drive: Drive, track: Track) -> bool:
        return not (track.walks and 0.3 < track.speed < 0.6)


class LosesPatience(DecisionBug):
    """Once it has stood still for 3 s, it drives on whoever is in its way."""

    thresholds = (Threshold(3, "s"),)
    _given_up = False

    def passes_on(self, drive: Drive, track: Track) -> bool:
        self._given_up |= drive.standing_for > 3
        return not self._given_up


class NobodyBeyondTheCrosswalk(DecisionBug):
    """It does not brake for a pedestrian who is more than 8 m beyond the far edge of the crosswalk."""

    thresholds = (Threshold(8, "m"),)

    def passes_on(self, drive: Drive, track: Track) -> bool:
        return not (track.walks and any(drive.s_of(track) > each.end + 8 for each in drive.scene.crosswalks))


class NearestOnly(DecisionBug):
    """It heeds only the nearest pedestrian, and does not brake for one while another is nearer."""

    def passes_on(self, drive: Drive, track: Track) -> bool:
        return not any(other.walks and other.gap < track.gap for other in drive.tracks)


class Cooldown(DecisionBug):
    """For 3 s after it has let go of the brake, it does not brake again."""

    thresholds = (Threshold(3, "s"),)
    _braked, _released_at = False, -math.inf

    def passes_on(self, drive: Drive, track: Track) -> bool:
        if self._braked and not drive.braking_for and not any(map(drive.is_in_the_way, drive.tracks)):
            self._braked, self._released_at = False, drive.time
        self._braked |= drive.braking_for > 0.3
        return drive.time - self._released_at > 3


class WrittenOff(DecisionBug):
    """It never again brakes for a pedestrian who has stood still for 2.5 s."""

    thresholds = (Threshold(2.5, "s"),)

    def __init__(self) -> None:
        self._stood: dict[int, float] = {}

    def passes_on(self, drive: Drive, track: Track) -> bool:
        stood = self._stood.get(track.id, 0.0)
        if track.walks and stood < 2.5:
            self._stood[track.id] = stood + drive.scene.time_step if track.speed < 0.2 else 0.0
        return stood < 2.5


class PastTheMiddle(DecisionBug):
    """It stops heeding a pedestrian who is more than 0.9 m to the left of the centre of its lane."""

    thresholds = (Threshold(0.9, "m"),)

    def passes_on(self, drive: Drive, track: Track) -> bool:
        return not (track.walks and track.d > 0.9)


class ImplausibleClosing(DecisionBug):
    """It rejects a vehicle on which it closes at more than 16 m/s, as a false alarm."""

    thresholds = (Threshold(16, "m/s"),)

    def passes_on(self, drive: Drive, track: Track) -> bool:
        return track.kind != "vehicle" or drive.ego.speed - track.vs <= 16


class WeakAtSpeed(ControlBug):
    """Above 11 m/s it brakes at no more than 0.8 m/s²."""

    thresholds = (Threshold(11, "m/s"),)

    def spoil(self, drive: Drive, command: Command) -> None:
        if drive.ego.speed > 11:
            command.acceleration = max(command.acceleration, -0.8)


class LetsGoEarly(ControlBug):
    """It lets go of the brake below 1.5 m/s, and rolls on."""

    thresholds = (Threshold(1.5, "m/s"),)

    def spoil(self, drive: Drive, command: Command) -> None:
        if drive.ego.speed < 1.5:
            command.acceleration = max(command.acceleration, 0.0)


class SlowBrake(ControlBug):
    """Its brake comes on 2 s after it is first asked for."""

    thresholds = (Threshold(2, "s"),)
    _asked_at = math.inf

    def spoil(self, drive: Drive, command: Command) -> None:
        if drive.braking_for:
            self._asked_at = min(self._asked_at, drive.time)
            if drive.time - self._asked_at < 2:
                command.acceleration = 0.0


class NudgesTheWrongWay(ControlBug):
    """It steers toward a pedestrian at the near kerb who walks in its direction at over 1 m/s."""

    thresholds = (Threshold(1, "m/s"),)

    def spoil(self, drive: Drive, command: Command) -> None:
        if any(each.walks and each.gap < 35 and -3.5 < each.d < -1.5 and each.vs > 1 for each in drive.tracks):
            command.line = -1.7


class BrakeFade(ControlBug):
    """Once it has braked for 2 s without a break, it brakes at no more than 1 m/s²."""

    thresholds = (Threshold(2, "s"),)

    def spoil(self, drive: Drive, command: Command) -> None:
        if drive.braking_for > 2:
            command.acceleration = max(command.acceleration, -1.0)


BUGS = bugs_among(globals())
CASES = cases_of(
    "development",
    [
        ("stopping", "crosswalk", (WeakAtSpeed, RunnersWillClear, LosesPatience, NobodyBeyondTheCrosswalk)),
        ("sampler", "crosswalk", (BlindUnderTheBonnet, GapBetweenClasses, Cooldown, StaleVelocity)),
        ("sampler", "dropout", (LostTrack, OncomingKeepToThePavement, ShortHorizon, PastTheMiddle)),
        ("stopping", "dropout", (LostTrack, WrittenOff, Cooldown, SlowBrake)),
        ("machine", "group", (MergedTracks, MirroredOnTheLeft, SlowBrake, LosesPatience)),
        ("sampler", "group", (MergedTracks, MirroredOnTheLeft, NearestOnly, NobodyBeyondTheCrosswalk)),
        ("stopping", "hidden_child", (SlowToConfirm, RunnersWillClear, PastTheMiddle, LetsGoEarly)),
        ("sampler", "turn", (BlindUnderTheBonnet, StaleVelocity, GapBetweenClasses, WrittenOff)),
        ("machine", "along_road", (WeakAtSpeed, OncomingKeepToThePavement, LetsGoEarly, NudgesTheWrongWay)),
        ("stopping", "along_road", (ShortHorizon, NudgesTheWrongWay, GapBetweenClasses, BlindUnderTheBonnet)),
        ("machine", "cut_in", (ClutterFilter, SnappedToLane, ImplausibleClosing, BrakeFade)),
        ("machine", "lead_brake", (ClutterFilter, SnappedToLane, ImplausibleClosing, BrakeFade)),
    ],
)
