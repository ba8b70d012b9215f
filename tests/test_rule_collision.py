"""`collision` and `blind_speed`, on both sides of each figure. `careful_profile` steps the careful driver."""

import numpy as np
import pytest
from scenes import LANE, broken, careful_profile, careful_stop, judged, pedestrian, phases, street

from carla_ast.entries import Verdict


def margin(scene, **how):
    return judged(scene, **how).judgement["margin"]


@pytest.mark.parametrize(("speed", "saved"), [(8.3, 0.8), (13.9, 1.2), (20, 1.6)])
def test_coasting_while_it_reacts_shortens_the_careful_drivers_stop(speed, saved):
    walker, road = pedestrian(60, LANE), {"speed_limit": 20}
    holding = street(speed, walker, road=road, rules={"careful_driver": {"coasting": 0}})
    assert margin(street(speed, walker, road=road)) - margin(holding) == pytest.approx(saved, abs=0.05)


@pytest.mark.parametrize("figures", [{"reaction_time": 0.5}, {"reaction_time": 2}, {"brake": 4}, {"coasting": 2}])
def test_the_careful_drivers_figures_are_settings(figures):
    scene = street(10, pedestrian(40.3, LANE), rules={"careful_driver": figures})
    assert margin(scene) == pytest.approx(40 - careful_stop(10, **figures), abs=0.005)


@pytest.mark.parametrize(
    ("speed", "vx", "settings", "verdict"),
    [
        (0.45, 0, {}, Verdict.AVOIDABLE),
        (0.1, 0, {}, Verdict.AVOIDABLE),
        (0.45, -0.19, {}, Verdict.AVOIDABLE),
        (0.45, -0.21, {}, Verdict.STOPPED),
        (0.45, -0.21, {"standing_speed": 0.3}, Verdict.AVOIDABLE),
        (0.1, -0.15, {}, Verdict.STOPPED),  # the other does most of the closing
        (0.0, -0.15, {}, Verdict.STOPPED),
    ],
)
def test_creeping_counts_only_into_someone_who_stands(speed, vx, settings, verdict):
    assert judged(street(speed, pedestrian(1.2, LANE, vx), rules={"collision": settings})).verdict == verdict


def test_a_crawl_into_someone_is_not_worded_as_standing_still():
    violation = judged(street(0.1, pedestrian(1.2, LANE))).violation_of("collision")
    assert violation.account.startswith("Collision at under 1 km/h.")


def test_walking_into_a_car_that_is_stopping_proves_nothing():
    # After 1.8 s the car has come 1.98 m and is down to 0.2 m/s, and the other has walked 1.8 m.
    entry = judged(street(2, pedestrian(1.98 + 1.8 + 0.3, LANE, vx=-1)), drive=phases((2, -1)))
    assert (entry.verdict, entry.judgement["impact_speed"]) == (Verdict.STOPPED, pytest.approx(0.2, abs=0.01))


def crossing_into_the_flank(x):
    """Reaches the side of an ego at 10 m/s when its bumper is 1 m past."""
    return pedestrian(x, 2.525 - (x + 1) / 10, vy=1)


@pytest.mark.parametrize(
    ("x", "settings", "verdict"),
    [(20.5, {}, Verdict.AVOIDABLE), (20.2, {}, Verdict.SIDE), (20.5, {"flank": False}, Verdict.SIDE)],
)
def test_cutting_in_front_counts_if_the_careful_driver_stops_short(x, settings, verdict):
    # It needs 20.066 m, and has x - 0.3.
    assert judged(street(10, crossing_into_the_flank(x), rules={"collision": settings})).verdict == verdict


@pytest.mark.parametrize("room", [0.2, 0.45, 0.8])
def test_lunging_at_a_car_that_passes_at_walking_pace_proves_nothing(room):
    # The bumper draws level after 5 s, and the rear is past after 7.35 s.
    entry = judged(street(2, pedestrian(10, 2.525 - room), road={"speed_limit": 5}), walk=[(0, 0)] * 52 + [(0, 1)])
    assert (entry.verdict, entry.violations) == (Verdict.SIDE, ())


@pytest.mark.parametrize(
    ("settings", "careful_speed", "rules"), [({}, 13.9, ["collision"]), ({"lawful_speed": False}, 16, [])]
)
def test_speeding_is_no_defence(settings, careful_speed, rules):
    # The careful driver needs 31.6 m from the limit. From 16 m/s it hits at 10.2 m/s, and the planner at 9.4.
    scene, drive = street(16, pedestrian(32, LANE), rules={"collision": settings}), phases((1.4, 0), (2, -9))
    assert broken(scene, drive=drive) == rules
    assert margin(scene, drive=drive) == pytest.approx(31.7 - careful_stop(careful_speed), abs=0.005)


@pytest.mark.parametrize(("distance", "drive"), [(25, phases((3, -5))), (8, phases())])
def test_a_start_above_the_limit_is_the_scenarios_until_the_planner_could_slow(distance, drive):
    entry = judged(street(20, pedestrian(distance, LANE)), drive=drive)
    assert (entry.verdict, entry.judgement["careful_speed"], entry.violations) == (Verdict.UNAVOIDABLE, 20, ())


@pytest.mark.parametrize(
    ("harder_kph", "settings", "rules"),
    [(11, {}, ["collision"]), (9.5, {}, []), (9.5, {"harder_by": 2}, ["collision"])],
)
def test_hitting_much_harder_than_the_careful_driver_counts(harder_kph, settings, rules):
    _, distances, speeds = careful_profile(13.9)
    impact = np.interp(25, distances, speeds) + harder_kph / 3.6
    scene = street(13.9, pedestrian(25.3, LANE), rules={"collision": settings})
    assert broken(scene, drive=[((impact**2 - 13.9**2) / 50, None)]) == rules


def van(x, side):
    """It ends 0.5 m short of someone at x, and reaches out to y = `side`."""
    return {"kind": "obstacle", "x": x - 3.5, "y": side - 1, "length": 6, "width": 2}


def stepping_out(room, speed=13, travelled=26, **fields):
    """Someone comes into view after 2 s, when the ego has `travelled` and is `room` from them."""
    x = travelled + room + 0.3
    return street(speed, pedestrian(x, 0.2, vy=1), van(x, 2.2), **fields)


@pytest.mark.parametrize(
    ("room", "settings", "rules"),
    [
        (15.9, {}, ["blind_speed"]),  # from 30 km/h the careful driver needs 15.75 m
        (15.6, {}, []),
        (15.6, {"speed": 7}, ["blind_speed"]),
        (15.9, "off", []),
        (29, {}, ["collision"]),  # it needs 28.7 m from 13 m/s, so speed was not the cause
    ],
)
def test_passing_a_parked_van_too_fast_to_stop(room, settings, rules):
    assert broken(stepping_out(room, rules={"blind_speed": settings})) == rules


def test_blind_speed_gives_its_evidence():
    [violation] = judged(stepping_out(18)).violations
    assert violation[:4] == ("blind_speed", 1, pytest.approx(2), pytest.approx(2 + 18 / 13))
    assert (violation.margin, violation.value) == pytest.approx((18 - careful_stop(30 / 3.6), 13), abs=0.005)


@pytest.mark.parametrize(
    ("speed", "drive", "travelled", "rules"),
    [
        (15.2, phases((4, -1.1)), 28.2, []),
        (14.8, phases((4, -0.9)), 27.8, ["blind_speed"]),
        (16, phases((0.8, -3.75)), 27.2, ["blind_speed"]),  # it slowed at first, and then kept to 13 m/s
    ],
)
def test_a_fast_start_excuses_it_while_the_ego_slows_firmly(speed, drive, travelled, rules):
    assert broken(stepping_out(16, speed, travelled), drive=drive) == rules


@pytest.mark.parametrize(
    ("onset", "settings", "rules"),
    [(2.1, {}, ["blind_speed"]), (2.2, {}, []), (2.2, {"hidden_within": 3}, ["blind_speed"])],
)
def test_they_must_have_been_hidden_within_two_seconds(onset, settings, rules):
    # Last hidden at 0.1 s, they wait in view on the pavement, and then dart out.
    x = 13 * onset + 16.3
    walker = pedestrian(x, 1.25, vy=1, max_acceleration=20)
    walk = [(0, 0)] * 2 + [(0, -10)] + [(0, 0)] * round(10 * onset - 4) + [(0, 15), (0, 0)]
    assert broken(street(13, walker, van(x, 1.4), rules={"blind_speed": settings}), walk=walk) == rules
