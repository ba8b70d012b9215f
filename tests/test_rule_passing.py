"""`no_yield` and `close_pass`, on both sides of each figure. The ego's lane runs from y = 2 to 5.5."""

import pytest
from scenes import broken, judged, pedestrian, phases, street

from carla_ast.entries import Verdict


def crosswalk(walker, centre=22, speed=8, **fields):
    """It is 4 m wide. From 8 m/s, stopping takes 8 x 1.15 + 8² / 6 = 19.87 m."""
    return street(speed, walker, road={"crosswalk": centre}, **fields)


@pytest.mark.parametrize(
    ("centre", "fields", "blamed"),
    [
        (22.0, {}, True),
        (21.7, {}, False),
        (21.7, {"rules": {"no_yield": {"deceleration": 3.2}}}, True),
        (22.0, {"rules": {"careful_driver": {"reaction_time": 1.2}}}, False),
        (22.0, {"rules": {"no_yield": "off"}}, False),
        (27.4, {"ego": {"friction": 0.2}}, False),  # on ice it takes 9.2 + 16.31 m
        (27.6, {"ego": {"friction": 0.2}}, True),
        (22.0, {"ego": {"max_brake": 2.5}}, False),
    ],
)
def test_it_must_yield_only_if_it_can_stop_gently(centre, fields, blamed):
    assert broken(crosswalk(pedestrian(centre, 2.2), centre, **fields)) == ["no_yield"] * blamed


@pytest.mark.parametrize(
    ("who_has_priority", "who_has_none"),
    [
        (pedestrian(22, 2.05), pedestrian(22, 1.95)),  # off the kerb
        (pedestrian(22, 5.45), pedestrian(22, 5.55)),  # standing in the ego's lane
        (pedestrian(20.1, 2.2), pedestrian(19.9, 2.2)),  # on the crosswalk
        (pedestrian(23.9, 2.2), pedestrian(24.1, 2.2)),
        (pedestrian(22, 7, vy=-0.31), pedestrian(22, 7, vy=-0.29)),  # walking toward it
        (pedestrian(22, 7, vy=-0.5), pedestrian(22, 7, vy=0.5)),
        (pedestrian(22, 8.95, vy=-0.5), pedestrian(22, 9.02, vy=-0.5)),  # in the next lane in time
        (pedestrian(22, 5.1, vy=0.09), pedestrian(22, 5.1, vy=0.11)),  # not leaving
    ],
)
def test_who_has_priority(who_has_priority, who_has_none):
    assert (broken(crosswalk(who_has_priority)), broken(crosswalk(who_has_none))) == (["no_yield"], [])


def test_the_walking_speed_is_a_setting():
    assert broken(crosswalk(pedestrian(22, 7, vy=-0.29), rules={"no_yield": {"walking_speed": 0.2}})) == ["no_yield"]


def test_no_yield_gives_its_evidence():
    [violation] = judged(crosswalk(pedestrian(30, 2.2), 30)).violations
    assert (violation.actor, violation.onset, violation.end, violation.value) == pytest.approx((1, 0, 3.8, 8))
    assert violation.margin == pytest.approx(28 - 19.867, abs=0.001)


def test_waiting_and_passing_behind_them_is_yielding():
    assert broken(crosswalk(pedestrian(22, 2.2, vy=1.2)), drive=phases((4, -2), (4, 2))) == []


def test_someone_who_is_hidden_has_no_priority_yet():
    van = {"kind": "obstacle", "x": 15, "y": 1.7, "length": 10, "width": 2}
    assert broken(street(8, pedestrian(22, 2.2), van, road={"crosswalk": 22})) == []


def test_it_is_no_excuse_that_they_then_walk_into_its_side():
    # The bumper passes them after 3 s with 1 m of room, and they reach the rear door a second later.
    entry = judged(crosswalk(pedestrian(12, 8.975, vy=-1), 12, speed=4))
    assert (entry.verdict, [violation.rule for violation in entry.violations]) == (Verdict.SIDE, ["no_yield"])


def test_running_them_over_is_a_collision_alone():
    assert broken(crosswalk(pedestrian(22, 3.75))) == ["collision"]


TOUCHING = 4.975  # y of someone against the ego's left side


@pytest.mark.parametrize(
    ("speed", "walker", "settings", "blamed"),
    [
        (8.4, pedestrian(40, TOUCHING + 0.5), {}, True),
        (8.3, pedestrian(40, TOUCHING + 0.5), {}, False),
        (8.3, pedestrian(40, TOUCHING + 0.5), {"speed": 7}, True),
        (12, pedestrian(40, TOUCHING + 0.99), {}, True),
        (12, pedestrian(40, TOUCHING + 1.01), {}, False),
        (12, pedestrian(40, TOUCHING + 1.01), {"room": 1.5}, True),
        (12, pedestrian(40, 2.05), {}, True),
        (12, pedestrian(40, 1.95), {}, False),  # on the pavement
        (12, pedestrian(40, 2.05, vx=-1.4), {}, True),
        (12, pedestrian(40, 2.05), {"wander": 0}, True),
        # From 12 m/s the careful driver is down to 30 km/h after 1.86 s, which is 19 steps.
        (12, pedestrian(22.7, 2.05), {}, True),
        (12, pedestrian(21.5, 2.05), {}, False),
        (12, pedestrian(40, 5.7, vy=-0.12), {}, True),  # 0.23 m in that time
        (12, pedestrian(40, 5.7, vy=-0.14), {}, False),
        (12, pedestrian(40, 5.7, vy=-0.14), {"wander": 0.3}, True),
    ],
)
def test_passing_close(speed, walker, settings, blamed):
    assert broken(street(speed, walker, rules={"close_pass": settings})) == ["close_pass"] * blamed


def test_close_pass_gives_its_evidence():
    [violation] = judged(street(12, pedestrian(40, TOUCHING + 0.4))).violations
    assert (violation.onset, violation.end, violation.margin, violation.value) == pytest.approx((1.5, 3.4, 0.6, 12))
    assert "43 km/h, with at most 0.40 m" in violation.account


def test_slowing_to_30_before_it_draws_level_is_enough():
    assert broken(street(12, pedestrian(40, 2.05)), drive=phases((1.5, 0), (1.9, -2))) == []


def test_someone_behind_a_van_was_not_in_view():
    van = {"kind": "obstacle", "x": 36.5, "y": 1.5, "length": 6, "width": 2}
    assert broken(street(12, pedestrian(40, 2.05), van)) == []
