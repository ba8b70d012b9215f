"""Responsibility-Sensitive Safety (Shalev-Shwartz, Shammah and Shashua, 2017): danger, and the ego's response to it."""

from typing import NamedTuple

import numpy as np

from carla_ast.episodes import Episodes
from carla_ast.state import ACCELERATION, EGO, VD, VS, Array, D, S
from carla_ast.support.compiled import kernel

_G = 9.8
_SLACK = 1e-6


class RssParameters(NamedTuple):
    """The defaults are those of Corso et al. (2019), whose buffers run from centre to centre."""

    response_time: float = 0.0
    acceleration: float = 0.1 * _G
    min_brake: float = 0.7 * _G
    max_brake: float = 0.7 * _G
    correct_brake: float = 0.7 * _G
    lateral_acceleration: float = 0.1 * _G
    lateral_brake: float = 0.05 * _G
    buffer_along: float = 2.5
    buffer_across: float = 1.4


CORSO = RssParameters()


@kernel
def _reach(speed: float, acceleration: float, brake: float, response_time: float) -> float:
    """How far a body gets if it accelerates for the response time and then brakes to rest."""
    after = speed + acceleration * response_time
    # A body that moves away may stop at once, so it is credited with no braking distance.
    return (speed + after) * response_time / 2 + max(after, 0.0) ** 2 / (2 * brake)


@kernel
def safe_distance_along(rear_speed: float, front_speed: float, rss: RssParameters) -> float:
    """A negative `front_speed` comes toward the rear body."""
    if front_speed >= 0.0:
        rear = _reach(rear_speed, rss.acceleration, rss.min_brake, rss.response_time)
        return rss.buffer_along + max(0.0, rear - front_speed**2 / (2 * rss.max_brake))
    rear = _reach(rear_speed, rss.acceleration, rss.correct_brake, rss.response_time)
    return rss.buffer_along + rear + _reach(-front_speed, rss.acceleration, rss.min_brake, rss.response_time)


@kernel
def safe_distance_across(first_closing: float, second_closing: float, rss: RssParameters) -> float:
    """Each speed is that body's own, positive toward the other."""
    first = _reach(first_closing, rss.lateral_acceleration, rss.lateral_brake, rss.response_time)
    second = _reach(second_closing, rss.lateral_acceleration, rss.lateral_brake, rss.response_time)
    return rss.buffer_across + max(0.0, first + second)


def rss_timeline(episodes: Episodes, rss: RssParameters = CORSO) -> tuple[Array, Array]:
    """bool [episodes, frames], twice: whether the frame is dangerous, and whether the ego then responds improperly."""
    dangerous, improper = np.zeros((2, *episodes.times.shape), dtype=bool)
    _mark(episodes, rss, dangerous, improper)
    return dangerous, improper


@kernel
def _mark(episodes: Episodes, rss: RssParameters, dangerous: Array, improper: Array) -> None:
    for row in range(len(episodes.steps)):
        frames, times, last = episodes.states[row], episodes.times[row], episodes.steps[row]
        for actor in range(1, frames.shape[1]):
            frames_unsafe_along = frames_unsafe_across = 0
            for frame in range(last + 1):
                ego, other = frames[frame, EGO], frames[frame, actor]
                ahead, aside = other[S] - ego[S], other[D] - ego[D]
                toward = 1.0 if aside >= 0.0 else -1.0
                rear, front = (ego, other) if ahead >= 0.0 else (other, ego)
                unsafe_along = abs(ahead) < safe_distance_along(max(rear[VS], 0.0), front[VS], rss)
                unsafe_across = abs(aside) < safe_distance_across(toward * ego[VD], -toward * other[VD], rss)
                frames_unsafe_along = frames_unsafe_along + 1 if unsafe_along else 0
                frames_unsafe_across = frames_unsafe_across + 1 if unsafe_across else 0
                if not (unsafe_along and unsafe_across):
                    continue
                dangerous[row, frame] = True
                if frame == last:
                    continue
                # The response is owed on the axis that became unsafe last, and on both after a tie.
                after = frames[frame + 1, EGO]
                if frames_unsafe_along <= frames_unsafe_across and ahead >= 0.0:
                    improper[row, frame] |= after[VS] > _SLACK and after[ACCELERATION] > _SLACK - rss.min_brake
                if frames_unsafe_across <= frames_unsafe_along:
                    allowed = toward * ego[VD] - rss.lateral_brake * (times[frame + 1] - times[frame])
                    improper[row, frame] |= toward * after[VD] > max(allowed, 0.0) + _SLACK
