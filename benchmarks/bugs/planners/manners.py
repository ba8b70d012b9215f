"""The rules of the road that every base planner keeps, apart from avoiding contact."""

import math

from ..drive import Drive

_PASSING_SPEED, _PASSING_ROOM = 7.5, 1.2  # m/s, within so many metres of a pedestrian
_EASY_BRAKE = 2.2  # m/s²


def polite_speed(drive: Drive) -> float:
    """The speed from which the ego can still give way at a crosswalk, and pass a pedestrian slowly, in comfort."""
    speed, lead, scene = math.inf, 0.6 * drive.ego.speed, drive.scene
    for track in drive.tracks:
        if not track.walks:
            continue
        if drive.aside(track) < _PASSING_ROOM:
            speed = min(speed, math.sqrt(_PASSING_SPEED**2 + 2 * _EASY_BRAKE * max(track.gap - lead - 3, 0.0)))
        in_lane = abs(track.d) < 2.1 and track.nearing > -0.2
        in_next_lane = 0 < track.d < 5.7 and track.nearing > 0.2 and track.horizon > 2
        if track.gap > -track.half_length and (in_lane or in_next_lane):
            s = drive.s_of(track)
            if any(crosswalk.start - 0.7 < s < crosswalk.end + 0.7 for crosswalk in scene.crosswalks):
                speed = min(speed, math.sqrt(2 * _EASY_BRAKE * max(track.gap - lead - 2, 0.0)))
    return speed
