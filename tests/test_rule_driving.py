"""`speeding`, `off_road`, `needless_braking` and `stuck`, on both sides of each figure. The limit is 13.9 m/s."""

import math

import numpy as np
import pytest
from scenes import LANE, broken, judged, pedestrian, phases, street

from carla_ast import Control
from carla_ast.scenario.road import Lane, Road


@pytest.mark.parametrize(
    ("speed", "drive", "settings", "blamed"),
    [
        (16.1, phases(), {}, False),
        (16.15, phases(), {}, True),
        (16.1, phases(), {"tolerance": 1}, True),
        (16, phases((0.1, 2), (0.9, 0), (0.1, -2)), {}, False),
        (16, phases((0.1, 2), (1.0, 0), (0.1, -2)), {}, True),
        (16, phases((0.1, 2), (1.0, 0), (0.1, -2)), {"seconds": 2}, False),
        (20, phases((10, -0.21)), {}, False),  # slowing from its start
        (20, phases((10, -0.19)), {}, True),
        (20, phases((0.8, 0), (3, -2)), {}, False),
        (22, phases((2, -2)), {}, True),  # and then it keeps to 18 m/s
        (20, phases((2, -3), (2, 2)), {}, True),
    ],
)
def test_speeding(speed, drive, settings, blamed):
    assert broken(street(speed, rules={"speeding": settings}), drive=drive) == ["speeding"] * blamed


def test_speeding_gives_its_evidence():
    [violation] = judged(street(13), drive=phases((3.5, 2))).violations  # above 16.13 m/s from 1.57 s
    assert (violation.onset, violation.end, violation.margin, violation.value) == pytest.approx((1.6, 10, 3.87, 20))


def moving_over(offset):
    class MovesOver:
        """At 5 m/s it settles on its new line in about 4 s, and does not overshoot."""

        def step(self, obs):
            return Control(0.0, 0.3 * (offset - obs.ego.d) - 1.6 * obs.ego.yaw)

    return MovesOver


TWO_WAY, ONE_WAY = {"lanes": 2}, {"lanes": 2, "oncoming_lanes": 0}


@pytest.mark.parametrize(
    ("offset", "road", "settings", "blamed"),
    [
        (-1.1, TWO_WAY, {}, False),  # its side is 0.825 m from the kerb
        (-1.15, TWO_WAY, {}, True),
        (-1.15, TWO_WAY, {"tolerance": 0.5}, False),
        (4.6, ONE_WAY, {}, False),  # and 4.325 m from the far one
        (4.65, ONE_WAY, {}, True),
        (1.7, TWO_WAY, {}, False),  # its centre is 1.75 m from the oncoming lane
        (1.8, TWO_WAY, {}, True),
    ],
)
def test_leaving_the_carriageway_or_its_own_side(offset, road, settings, blamed):
    assert broken(street(5, road=road, rules={"off_road": settings}), sut=moving_over(offset)) == ["off_road"] * blamed


IN_ITS_LANE, IN_THE_ONCOMING_LANE = pedestrian(20, 3), pedestrian(90, 7.25)


@pytest.mark.parametrize(
    ("actors", "duration", "settings", "blamed"),
    [
        ([IN_ITS_LANE], 8.8, {}, False),  # it is past them after 5 s
        ([IN_ITS_LANE], 9.4, {}, True),
        ([IN_ITS_LANE], 9.4, {"return_time": 6}, False),
        ([pedestrian(20, 1.4)], 5, {}, True),
        ([IN_THE_ONCOMING_LANE], 5, {}, True),
        ([IN_ITS_LANE, IN_THE_ONCOMING_LANE], 10, {}, False),
    ],
)
def test_only_something_in_its_own_lane_calls_for_the_oncoming_one(actors, duration, settings, blamed):
    scene = street(5, *actors, road=TWO_WAY, duration=duration, rules={"off_road": settings})
    assert broken(scene, sut=moving_over(3)) == ["off_road"] * blamed


def test_a_start_off_the_road_is_the_scenarios():
    scene = street(5, ego={"start": {"x": 0, "y": 2, "speed": 5}})
    assert (broken(scene, sut=moving_over(-1.75)), broken(scene, sut=moving_over(-2.2))) == ([], ["off_road"])


@pytest.mark.parametrize(
    ("rate", "settings", "blamed"), [(4.0, {}, False), (4.1, {}, True), (4.0, {"deceleration": 3}, True)]
)
def test_braking_hard_on_an_empty_road(rate, settings, blamed):
    scene = street(13, rules={"needless_braking": settings})
    assert broken(scene, drive=phases((1, 0), (1, -rate))) == ["needless_braking"] * blamed


def excused(scene, after=0, **how):
    """Whether a dab of the brake has a reason."""
    return "needless_braking" not in broken(scene, drive=phases((after, 0), (0.1, -6)), **how)


def car(x, y=LANE, **start):
    return {"kind": "vehicle", "start": {"x": x, "y": y, **start}}


@pytest.mark.parametrize(
    ("reason", "no_reason"),
    [
        (pedestrian(50, 1.535), pedestrian(50, 1.515)),  # within 1 m of the corridor
        (pedestrian(50, 5.965), pedestrian(50, 5.985)),
        (car(50, 6.59), car(50, 6.61)),
        (pedestrian(50, 1.525 - 4.9, vy=1), pedestrian(50, 1.525 - 5.1, vy=1)),  # there within 5 s
        (pedestrian(50, 0, vy=3), pedestrian(50, 0, vy=-3)),  # and across it by then
        (pedestrian(-4.95, 2), pedestrian(-5.05, 2)),  # not yet behind
        (pedestrian(100.2, LANE), pedestrian(100.4, LANE)),  # within 100 m
        (car(152, speed=20, heading=math.pi), car(153, speed=20, heading=math.pi)),  # or 5 s of closing
        (pedestrian(70, 12), pedestrian(60, 12)),  # on the crosswalk
        (pedestrian(70, 0.25), pedestrian(70, 0.15)),  # waiting within 1.5 m of its end
        (pedestrian(70, 17.75), pedestrian(70, 17.85)),
        (pedestrian(70, 12), car(70, 12)),
    ],
)
def test_who_is_a_reason(reason, no_reason):
    assert [excused(street(10, each, road={"crosswalk": 70}, duration=1)) for each in (reason, no_reason)] == [
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("walker", "figures"),
    [
        (pedestrian(50, 1), {"berth": 2}),
        (pedestrian(50, -4, vy=1), {"look_ahead": 6}),
        (pedestrian(150, LANE), {"range": 200}),
        (pedestrian(70, -0.5), {"crosswalk_end": 2.5}),
    ],
)
def test_the_figures_of_a_reason_are_settings(walker, figures):
    scenes = [street(10, walker, road={"crosswalk": 70}, duration=1, rules={"reasons": each}) for each in (figures, {})]
    assert list(map(excused, scenes)) == [True, False]


def test_someone_who_is_hidden_is_no_reason():
    walker, van = pedestrian(30, 0, vy=1), {"kind": "obstacle", "x": 26, "y": 0.5, "length": 6, "width": 2}
    assert (excused(street(10, walker, duration=1)), excused(street(10, walker, van, duration=1))) == (True, False)


LEAVING = pedestrian(90, 1.575, vy=-1)  # a reason in the first frame alone


@pytest.mark.parametrize(
    ("after", "fields", "reason"),
    [
        (2.0, {}, True),
        (2.1, {}, False),
        (2.1, {"rules": {"needless_braking": {"memory": 3}}}, True),
        (2.5, {"perception": {"delay": 0.5}}, True),  # the planner saw them there until 0.5 s
        (2.6, {"perception": {"delay": 0.5}}, False),
    ],
)
def test_a_reason_lasts_two_seconds_after_the_planner_last_saw_it(after, fields, reason):
    assert excused(street(10, LEAVING, **fields), after) == reason


def test_the_limit_is_a_reason_to_slow_but_not_to_stop():
    assert (excused(street(14.5)), excused(street(14.3))) == (True, False)
    assert broken(street(15), drive=phases((0.9, -9), (3, 2))) == []  # the last step begins at 7.8 m/s
    assert broken(street(15), drive=phases((1.1, -9), (3, 2))) == ["needless_braking"]


def road_along(route, first_s):
    return Road(np.array(route, dtype=float), first_s, LANE, (Lane(LANE, 3.5, False),), 13.9)


ARC = 20 * np.exp(1j * np.linspace(0, 5, 400))
BEND = road_along(np.column_stack([ARC.real, ARC.imag]), -20)  # 1.5 m/s² across is 5.48 m/s
DEAD_END = road_along([[-20, 0], [40, 0]], -20)  # braking at 2 m/s² for its last 10 m allows 11.3 m/s at the start


@pytest.mark.parametrize(("road", "fast", "slow"), [(BEND, 5.6, 5.4), (DEAD_END, 11.6, 11)])
def test_a_bend_or_the_end_of_the_route_is_a_reason(road, fast, slow):
    assert [excused(street(speed, duration=1), road=road) for speed in (fast, slow)] == [True, False]


@pytest.mark.parametrize(
    ("speed", "drive", "duration", "settings", "blamed"),
    [
        (0, phases(), 4.9, {}, False),
        (0, phases(), 5.0, {}, True),
        (0, phases(), 4.9, {"seconds": 3}, True),
        (3.45, phases(), 10, {}, True),  # a quarter of the limit is 3.475 m/s
        (3.5, phases(), 10, {}, False),
        (3.45, phases(), 10, {"crawl": 0.1}, False),
        (0, phases((10, 0.31)), 10, {}, False),  # pulling away
        (0, phases((10, 0.29)), 10, {}, True),
        (0, phases((4, 0), (2, 2)), 10, {}, False),
    ],
)
def test_standing_or_crawling_on_an_empty_road(speed, drive, duration, settings, blamed):
    assert broken(street(speed, duration=duration, rules={"stuck": settings}), drive=drive) == ["stuck"] * blamed


def test_waiting_is_stuck_five_seconds_after_the_reason_has_gone():
    walker = pedestrian(5, 3.025, vy=1)  # 1 m clear of the corridor after 2.95 s
    assert broken(street(0, walker, duration=7.9)) == []
    [violation] = judged(street(0, walker)).violations
    assert (violation.rule, violation.onset, violation.value) == ("stuck", pytest.approx(3), pytest.approx(7))


def test_it_may_wait_for_someone_at_a_crosswalk_but_not_for_someone_on_the_pavement():
    assert broken(street(0, pedestrian(10, 1), road={"crosswalk": 10})) == []
    assert broken(street(0, pedestrian(10, 1))) == ["stuck"]


@pytest.mark.parametrize(("room", "rules"), [(0.25, []), (0.35, ["stuck"])])
def test_it_may_wait_for_a_parked_car_only_if_that_is_in_its_way(room, rules):
    parked = {"kind": "obstacle", "width": 1.8, "x": 20, "y": 2.825 - room - 0.9}
    assert broken(street(0, parked, pedestrian(500, -50))) == rules


def test_crawling_is_measured_against_a_bends_speed():
    assert [broken(street(speed), road=BEND) for speed in (1.4, 1.3)] == [[], ["stuck"]]


def test_it_may_stand_at_the_end_of_its_route():
    scenes = [street(0, ego={"start": {"x": x}}) for x in (31, 25)]
    assert [broken(scene, road=DEAD_END) for scene in scenes] == [[], ["stuck"]]
