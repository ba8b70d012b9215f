"""The first command of `idm`, `sound` and the planted defects, against values worked out by hand."""

import numpy as np
import pytest
from scenes import LANE, pedestrian, play_scene, scenario


def commands(sut, speed, *actors):
    _, episodes = play_scene(scenario(speed, *actors), sut=sut)
    return episodes.commands[0, : episodes.steps[0], 0, 0]


FREE_ROAD = 2.43 * (1 - 0.000389)  # (10 / 36) ** 6.13


@pytest.mark.parametrize(
    ("actors", "expected"),
    [
        # The wanted gap is 3.3 + 7.6 + 100 / (2 sqrt(2.43 x 8.5)) = 21.902 m, and 19.701 m behind one at 2 m/s.
        ([pedestrian(20.3, LANE)], FREE_ROAD - 2.43 * (21.902 / 20) ** 2),
        ([pedestrian(20.3, LANE, vx=2)], FREE_ROAD - 2.43 * (19.701 / 20) ** 2),
        ([pedestrian(40, LANE), pedestrian(20.3, LANE - 2.04)], FREE_ROAD - 2.43 * (21.902 / 20) ** 2),
        ([pedestrian(20.3, LANE - 2.06, vy=2)], FREE_ROAD),
        ([pedestrian(-0.1, LANE - 1.5)], FREE_ROAD),
    ],
)
def test_idm_follows_the_nearest_in_its_lane(actors, expected):
    assert commands("idm", 10, *actors)[0] == pytest.approx(expected, abs=1e-3)


BRAKE = -1.2 * 100 / (2 * 20)  # at 10 m/s, for a hazard 29.5 m ahead


@pytest.mark.parametrize(
    ("speed", "walker", "expected"),
    [
        (10, pedestrian(29.5, LANE - 2.03), 2.5),  # the corridor reaches 2.025 m out
        (13, pedestrian(29.5, 0), 0.9),
        (20, pedestrian(29.5, 0), -2),
        (10, pedestrian(29.5, LANE - 2.02), BRAKE),
        (10, pedestrian(29.5, LANE - 4.9, vy=1), BRAKE),  # there in 2.875 s, and the ego in 2.95 s
        (10, pedestrian(29.5, LANE - 5.0, vy=1), 2.5),
        (10, pedestrian(43, LANE), 1),  # it would need only 1.49 m/s²
        (10, pedestrian(12, LANE), -9),
        (1, pedestrian(3, LANE), -9),  # no room
    ],
)
def test_sound_brakes_for_a_hazard_as_hard_as_it_needs_to(speed, walker, expected):
    assert commands("sound", speed, walker)[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("sut", "heeded", "overlooked"),
    [
        ("near_side_only", pedestrian(29.5, LANE + 1.22), pedestrian(29.5, LANE + 1.23)),
        ("static_filter", pedestrian(29.5, LANE, vy=0.11), pedestrian(29.5, LANE, vy=0.09)),
        ("fast_filter", pedestrian(29.5, LANE, vy=2.49), pedestrian(29.5, LANE, vy=2.51)),
        ("parallel", pedestrian(29.5, LANE - 3, vx=0.79, vy=1), pedestrian(29.5, LANE - 3, vx=0.81, vy=1)),
    ],
)
def test_a_defect_overlooks_just_its_own_hazards(sut, heeded, overlooked):
    assert commands(sut, 10, heeded)[0] == commands("sound", 10, overlooked)[0] == pytest.approx(BRAKE)
    assert commands(sut, 10, overlooked)[0] == 2.5


def test_late_overlooks_a_hazard_until_it_is_two_seconds_old():
    assert np.flatnonzero(commands("late", 10, pedestrian(50, LANE)) < 0)[0] == 10
