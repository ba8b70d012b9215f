"""Further bugs on which the search may be tuned, and their cases."""

import math
from collections import defaultdict, deque

from .bug import ControlBug, DecisionBug, PredictionBug, Threshold, TrackingBug, bugs_among
from .case import cases_of
from .drive import Command, Drive, Track


class DeletedForGood(TrackingBug):
    """It never picks up a pedestrian again once it has missed them for more than 0.5 s."""

    thresholds = (Threshold(0.5, "s"),)

    def __init__(self) -> None:
        self._deleted: set[int] = set()

    def passes_on(self, drive: Drive, track: Track) -> bool:
        if track.walks and track.missed_for > 0.55:
            self._deleted.add(track.id)
        return track.id not in self._deleted


class ShortRange(TrackingBug):
    """It does not detect a pedestrian who is more than 13 m ahead."""

    thresholds = (Threshold(13, "m"),)

    def passes_on(self, drive: Drive, track: Track) -> bool:
        return not track.walks or track.gap <= 13


class QueuedDetections(TrackingBug):
    """It acts on where a pedestrian was across the road 1.5 s ago, and so reacts that much late."""

    thresholds = (Threshold(1.5, "s"),)

    def __init__(self) -> None:
        self._queues: dict[int, deque[tuple[float, float, float]]] = defaultdict(deque)

    def passes_on(self, drive: Drive, track: Track) -> bool:
        queue = self._queues[track.id]
        queue.append((drive.time, track.d, track.vd))
        while drive.time - queue[0][0] > 1.55:
            queue.popleft()
        _, track.d, track.vd = queue[0]
        return True


class NoseDive(TrackingBug):
    """Once it brakes harder than 6 m/s² at speed, it loses every pedestrian for 1.5 s and lets go."""

    thresholds = (Threshold(6, "m/s²"),)
    _dived_at = -math.inf

    def passes_on(self, drive: Drive, track: Track) -> bool:
        if drive.ego.acceleration < -6 and drive.ego.speed > 3:
            self._dived_at = drive.time
        return drive.time - self._dived_at > 1.5


class PartOfTheParkedCar(TrackingBug):
    """It loses a pedestrian who is level with a parked vehicle."""

    def passes_on(self, drive: Drive, track: Track) -> bool:
        return not track.walks or not any(
            other.kind == "obstacle" and 0 < track.gap + track.half_length - other.gap < 2 * other.half_length
            for other in drive.tracks
        )


class RangeToTheFarEnd(TrackingBug):
    """It measures the distance to a vehicle's front instead of its rear, and so brakes too late and too little."""

    def passes_on(self, drive: Drive, track: Track) -> bool:
        if track.kind == "vehicle":
            track.gap += 2 * track.half_length
        return True


class SlowingMeansYielding(PredictionBug):
    """It expects a pedestrian who slows down at over 0.6 m/s² to give way, and does not brake for them."""

    thresholds = (Threshold(0.6, "m/s²"),)

    def __init__(self) -> None:
        self._before: dict[int, tuple[float, float]] = {}

    def passes_on(self, drive: Drive, track: Track) -> bool:
        then, speed = self._before.get(track.id, (-math.inf, 0.0))
        self._before[track.id] = drive.time, track.speed
        return not (track.walks and speed - track.speed > 0.6 * (drive.time - then))


class DiagonalsTurnAway(PredictionBug):
    """It does not brake for a pedestrian who walks diagonally, at over 1.1 m/s both along and across the road."""

    thresholds = (Threshold(1.1, "m/s"),)

    def passes_on(self, drive: Drive, track: Track) -> bool:
        return not (track.walks and min(abs(track.vs), abs(track.vd)) > 1.1)


class AsGoodAsGone(PredictionBug):
    """It takes a pedestrian who moves away from the centre of its lane at over 0.5 m/s to be gone already."""

    thresholds = (Threshold(0.5, "m/s"),)

    def passes_on(self, drive: Drive, track: Track) -> bool:
        return not (track.walks and track.nearing < -0.5)


class ChangedTheirMind(PredictionBug):
    """It expects a pedestrian who has once walked toward the near kerb at over 0.9 m/s to stay out of its way."""

    thresholds = (Threshold(0.9, "m/s"),)

    def __init__(self) -> None:
        self._retreated: set[int] = set()

    def passes_on(self, drive: Drive, track: Track) -> bool:
        if track.walks and track.vd < -0.9 and track.d < 0:
            self._retreated.add(track.id)
        return track.id not in self._retreated


class WillPullAway(PredictionBug):
    """It expects a vehicle that has once sped up at over 2 m/s² to pull away, and ignores it for the next 3 s."""

    thresholds = Threshold(2, "m/s²"), Threshold(3, "s")

    def __init__(self) -> None:
        self._before: dict[int, tuple[float, float]] = {}
        self._sped_up_at: dict[int, float] = {}

    def passes_on(self, drive: Drive, track: Track) -> bool:
        then, speed = self._before.get(track.id, (-math.inf, 0.0))
        self._before[track.id] = drive.time, track.speed
        if track.kind == "vehicle" and track.speed - speed > 2 * (drive.time - then):
            self._sped_up_at[track.id] = drive.time
        return drive.time - self._sped_up_at.get(track.id, -math.inf) > 3


class BetweenTwoModes(DecisionBug):
    """It does not begin to brake for a pedestrian while it drives at between 4 and 7 m/s."""

    thresholds = Threshold(4, "m/s"), Threshold(7, "m/s")

    def passes_on(self, drive: Drive, track: Track) -> bool:
        return not (track.walks and 4 < drive.ego.speed < 7 and not drive.braking_for)


class ClearsTheCrosswalk(DecisionBug):
    """It does not brake while its own bumper is on the crosswalk."""

    def passes_on(self, drive: Drive, track: Track) -> bool:
        return not any(each.start < drive.front < each.end for each in drive.scene.crosswalks)


class MissingMapTile(DecisionBug):
    """It does not brake for a pedestrian who is between 36 and 41 m along the road."""

    thresholds = Threshold(36, "m"), Threshold(41, "m")

    def passes_on(self, drive: Drive, track: Track) -> bool:
        return not (track.walks and 36 < drive.s_of(track) < 41)


class WatchesTheFarSide(DecisionBug):
    """It does not brake for a pedestrian on the right while another one is in the oncoming lane."""

    def passes_on(self, drive: Drive, track: Track) -> bool:
        return track.d > 0 or not any(other.walks and 1.75 < other.d < 5.25 for other in drive.tracks)


class TakenForScenery(DecisionBug):
    """It stops heeding a pedestrian who has been in its path for more than 6 s."""

    thresholds = (Threshold(6, "s"),)

    def __init__(self) -> None:
        self._outside_at: dict[int, float] = {}

    def passes_on(self, drive: Drive, track: Track) -> bool:
        if not track.walks or drive.aside(track) > 0:
            self._outside_at[track.id] = drive.time
        return drive.time - self._outside_at.get(track.id, 0.0) <= 6


class DeadAhead(DecisionBug):
    """It does not brake for a pedestrian who is within 0.15 m of the centre of its lane."""

    thresholds = (Threshold(0.15, "m"),)

    def passes_on(self, drive: Drive, track: Track) -> bool:
        return not (track.walks and abs(track.d) < 0.15)


class WarmingUp(DecisionBug):
    """It does not brake in the first 2.3 s of the drive."""

    thresholds = (Threshold(2.3, "s"),)

    def passes_on(self, drive: Drive, track: Track) -> bool:
        return drive.time >= 2.3


class LeavingTheLane(DecisionBug):
    """It stops following a vehicle that moves to the left at over 1 m/s."""

    thresholds = (Threshold(1, "m/s"),)

    def passes_on(self, drive: Drive, track: Track) -> bool:
        return track.kind != "vehicle" or track.vd <= 1


class RequestOverflows(ControlBug):
    """Above 5 m/s, a request for more than 7 m/s² of braking gives none at all."""

    def spoil(self, drive: Drive, command: Command) -> None:
        if command.acceleration < -7 and drive.ego.speed > 5:
            command.acceleration = 0.0


class SteersOrBrakes(ControlBug):
    """It does not brake while it is more than 0.6 m off the centre of its lane."""

    thresholds = (Threshold(0.6, "m"),)

    def spoil(self, drive: Drive, command: Command) -> None:
        if abs(drive.ego.d) > 0.6:
            command.acceleration = max(command.acceleration, 0.0)


class Lurches(ControlBug):
    """As soon as it has come to rest, it drives forward again for 1.3 s."""

    _rested_at = math.inf

    def spoil(self, drive: Drive, command: Command) -> None:
        if drive.standing_for:
            self._rested_at = min(self._rested_at, drive.time)
        if 0 <= drive.time - self._rested_at < 1.3:
            command.acceleration = 2.0


class SwervesInstead(ControlBug):
    """For a pedestrian who comes from the right at over 1.3 m/s, it steers to the left instead of braking."""

    thresholds = (Threshold(1.3, "m/s"),)

    def spoil(self, drive: Drive, command: Command) -> None:
        if any(each.walks and each.gap > 0 and each.d < 1.5 and each.vd > 1.3 for each in drive.tracks):
            command.acceleration, command.line = max(command.acceleration, 0.0), 1.2


class SluggishPressure(ControlBug):
    """Its braking builds up by only 2 m/s² in each second, so it brakes too weakly at first."""

    _brake = 0.0

    def spoil(self, drive: Drive, command: Command) -> None:
        self._brake = max(0.0, min(-command.acceleration, self._brake + 2 * drive.scene.time_step))
        command.acceleration = max(command.acceleration, -self._brake)


BUGS = bugs_among(globals())
CASES = cases_of(
    "further",
    [
        ("stopping", "crosswalk", (QueuedDetections, DiagonalsTurnAway, ClearsTheCrosswalk, TakenForScenery)),
        ("machine", "crosswalk", (ShortRange, MissingMapTile, DeadAhead, SwervesInstead)),
        ("sampler", "dropout", (DeletedForGood, SlowingMeansYielding, ClearsTheCrosswalk, SteersOrBrakes)),
        ("machine", "dropout", (DeletedForGood, AsGoodAsGone, RequestOverflows, Lurches)),
        ("stopping", "group", (NoseDive, ChangedTheirMind, WatchesTheFarSide, WarmingUp)),
        ("machine", "group", (ShortRange, WatchesTheFarSide, TakenForScenery, SlowingMeansYielding)),
        ("stopping", "hidden_child", (PartOfTheParkedCar, AsGoodAsGone, RequestOverflows, SwervesInstead)),
        ("sampler", "turn", (TakenForScenery, DiagonalsTurnAway, DeadAhead, Lurches)),
        ("sampler", "along_road", (ChangedTheirMind, MissingMapTile, SteersOrBrakes, NoseDive)),
        ("stopping", "along_road", (BetweenTwoModes, WarmingUp, QueuedDetections, DeadAhead)),
        ("sampler", "cut_in", (RangeToTheFarEnd, WillPullAway, LeavingTheLane, SluggishPressure)),
        ("machine", "lead_brake", (RangeToTheFarEnd, WillPullAway, LeavingTheLane, SluggishPressure)),
    ],
)
