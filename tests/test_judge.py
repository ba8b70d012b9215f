"""The judge, on cases worked out on paper.

From 10 m/s the careful driver covers 4 m in 0.4 s, 7.387 m in 0.75 s of coasting, 5.060 m in 0.568 s on the ramp
to 7.593 m/s², and 3.619 m from 7.428 down to 0.5 m/s. That is 20.066 m in 2.631 s.
"""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import LANE, careful_stop, pedestrian, play_scene, scenario

from carla_ast import Control
from carla_ast.entries import NO_KIND, Verdict
from carla_ast.judging.judge import judge
from carla_ast.judging.kinds import KINDS, cell_of
from carla_ast.scenario.road import Lane, Road

NEEDED, SECONDS = 20.066, 2.631
AVOIDING_ONLY = {"collision": {"harder_by": 100}}  # these planners never brake, which is a fault of its own


def verdict_on(scene, **how):
    return judge(*play_scene(scene, **how))[0]


@pytest.mark.parametrize(("distance", "verdict"), [(20.4, Verdict.AVOIDABLE), (20.3, Verdict.UNAVOIDABLE)])
def test_a_pedestrian_standing_in_the_lane(distance, verdict):
    result = verdict_on(scenario(10, pedestrian(distance, LANE), rules=AVOIDING_ONLY))
    assert (result["verdict"], result["onset_time"], result["impact_speed"]) == (verdict, 0, 10)
    assert result["margin"] == pytest.approx(distance - 0.3 - NEEDED, abs=0.002)
    assert (result["kind"] == NO_KIND) == (verdict == Verdict.UNAVOIDABLE)
    assert math.isnan(result["brake_time"])


@pytest.mark.parametrize(("distance", "verdict"), [(23.05, Verdict.AVOIDABLE), (22.95, Verdict.UNAVOIDABLE)])
def test_an_oncoming_pedestrian_walks_on_past_the_recording(distance, verdict):
    result = verdict_on(scenario(10, pedestrian(distance, LANE, vx=-1), rules=AVOIDING_ONLY))  # struck after 2.07 s
    assert result["verdict"] == verdict
    assert result["margin"] == pytest.approx(distance - 0.3 - SECONDS - NEEDED, abs=0.002)


def test_a_pedestrian_running_away_is_nearest_when_the_speeds_are_equal():
    # The driver is down to 3 m/s after 2.302 s and 19.490 m.
    result = verdict_on(scenario(10, pedestrian(15, LANE, vx=3)))
    assert result["margin"] == pytest.approx(14.7 + 3 * 2.302 - 19.490, abs=0.002)


@given(st.floats(3, 30))
def test_the_careful_driver_agrees_with_stepping_its_profile(speed):
    result = verdict_on(scenario(speed, pedestrian(25.3, LANE), road={"speed_limit": 30}))
    assert result["margin"] == pytest.approx(25 - careful_stop(speed), abs=0.005)


def test_the_onset_is_when_the_pedestrian_is_four_seconds_from_the_corridor():
    # 4.5 s from the corridor, whose edge is 1.725 m out; so a hazard from 0.5 s, which is the frame at 0.6 s.
    result = verdict_on(scenario(10, pedestrian(60, LANE - 1.725 - 4.5, vy=1)))
    assert (result["verdict"], result["onset_time"]) == (Verdict.AVOIDABLE, pytest.approx(0.6))
    assert result["margin"] == pytest.approx(59.7 - 6 - NEEDED, abs=0.002)


def test_a_break_in_the_hazard_moves_the_onset():
    # Walks at the corridor, stands from 0.4 s to 2 s at 0.1 m from it, then darts in.
    walker = pedestrian(37, LANE - 1.725 - 0.18, vy=0.4)
    result = verdict_on(scenario(10, walker), walk=[(0, -1)] * 2 + [(0, 0)] * 8 + [(0, 1)])
    assert (result["verdict"], result["onset_time"]) == (Verdict.UNAVOIDABLE, pytest.approx(2.2))
    assert result["margin"] == pytest.approx(36.7 - 22 - NEEDED, abs=0.002)


def test_a_hidden_pedestrian_is_no_hazard_yet():
    walker, van = pedestrian(30, LANE - 4.5, vy=1.5), {"kind": "obstacle", "x": 26, "y": 0.5, "length": 6, "width": 3.4}
    assert verdict_on(scenario(10, walker))["verdict"] == Verdict.AVOIDABLE
    assert verdict_on(scenario(10, walker, van))["verdict"] == Verdict.UNAVOIDABLE


def test_the_careful_driver_has_no_more_grip_than_the_planner():
    result = verdict_on(scenario(10, pedestrian(25.3, LANE), ego={"friction": 0.3}))
    assert result["margin"] == pytest.approx(25 - careful_stop(10, brake=0.3 * 9.81), abs=0.005)


def test_the_evidence_says_when_the_planner_began_to_brake():
    result = verdict_on(scenario(10, pedestrian(24.3, LANE)), drive=[(0, None)] * 10 + [(-4.5, None)])
    assert result["brake_time"] == pytest.approx(2)
    assert result["impact_speed"] == pytest.approx(math.sqrt(10**2 - 2 * 4.5 * 4), abs=0.02)


@pytest.mark.parametrize(
    ("speed", "walker", "verdict"),
    [
        (0.49, pedestrian(3, LANE, vx=-1), Verdict.STOPPED),
        (0.51, pedestrian(3, LANE, vx=-1), Verdict.AVOIDABLE),
        (0.0, pedestrian(-2, 1, vy=1), Verdict.STOPPED),  # comes before `side`
        (2.0, pedestrian(2, 1, vy=1), Verdict.SIDE),
        (1.0, pedestrian(-5.5, LANE, vx=3), Verdict.SIDE),
        (10.0, pedestrian(30, LANE - 1.226), Verdict.NONE),
        (10.0, pedestrian(30, LANE - 1.224), Verdict.AVOIDABLE),
    ],
)
def test_the_verdicts(speed, walker, verdict):
    assert verdict_on(scenario(speed, walker))["verdict"] == verdict


@pytest.mark.parametrize(
    ("speed", "offset", "vx", "vy", "cell"),
    [
        (7.4, 0.0, 0, 0, (2, 2, 0, 0)),
        (7.6, -0.74, 0, 0.49, (3, 0, 0, 0)),  # the bumper's bins are 0.49 m wide; too slow to have a heading
        (10, -0.73, 0, 0.51, (4, 1, 2, 1)),
        (10, 0.25, -1, 0.4, (4, 3, 4, 2)),
        (10, 0.24, -1, 0.42, (4, 2, 3, 2)),  # past 22.5 degrees
        (12, 0.8, 1.2, -1.2, (4, 4, 7, 3)),
        (22, 0.0, 3, 0, (7, 2, 0, 5)),
    ],
)
def test_a_failures_kind_is_its_cell_at_contact(speed, offset, vx, vy, cell):
    walker = pedestrian(0.3 + 4 * (speed - vx), LANE + offset - 4 * vy, vx, vy)
    assert cell_of(verdict_on(scenario(speed, walker))["kind"]) == cell


def test_there_are_1920_kinds():
    assert len({cell_of(kind) for kind in range(KINDS)}) == 1920
    assert cell_of(KINDS - 1) == (7, 4, 7, 5)


def encounter(seed, side=1):
    """A scene that mostly ends in a collision, and the commands for it. With side = -1, its mirror image."""
    rng = np.random.default_rng(seed)
    speed, seconds, vx, vy, offset = rng.uniform([2, 1, -1, -2, -1], [15, 5, 1, 2, 1])
    walker = pedestrian(seconds * (speed - vx), LANE + side * (offset - seconds * vy), vx, side * vy)
    drive = [(acceleration, None) for acceleration in rng.uniform(-1.5, 1.2, 30)]
    return scenario(speed, walker), {"drive": drive, "walk": rng.uniform(-0.3, 0.3, (30, 2)) * [1, side]}


def evidence(result):
    return [result[name] for name in ("verdict", "impact_speed", "onset_time", "brake_time", "margin")]


def test_the_encounters_cover_the_verdicts():
    verdicts = {verdict_on(scene, **how)["verdict"] for scene, how in map(encounter, range(40))}
    assert verdicts >= {Verdict.NONE, Verdict.AVOIDABLE, Verdict.UNAVOIDABLE}


@given(st.integers(0, 2**32), st.floats(-math.pi, math.pi), st.complex_numbers(max_magnitude=1e4), st.booleans())
def test_a_scene_moved_rotated_or_in_left_hand_traffic_is_judged_alike(seed, angle, shift, left_hand):
    scene, how = encounter(seed)
    ends = shift + np.array([-50, 300]) * np.exp(1j * angle)
    road = Road(np.column_stack([ends.real, ends.imag]), -50, LANE, (Lane(LANE, 3.5, False),), 13.9, (), left_hand)
    original, moved = verdict_on(scene, **how), verdict_on(scene, road=road, **how)
    assert evidence(moved) == pytest.approx(evidence(original), abs=1e-6, nan_ok=True)
    assert moved["kind"] == original["kind"]


@given(st.integers(0, 2**32))
def test_a_pedestrian_from_the_other_side_is_judged_alike(seed):
    original, mirrored = (verdict_on(scene, **how) for scene, how in (encounter(seed), encounter(seed, -1)))
    assert evidence(mirrored) == pytest.approx(evidence(original), abs=1e-6, nan_ok=True)
    if original["kind"] != NO_KIND:
        cell = cell_of(original["kind"])
        assert cell_of(mirrored["kind"]) == cell._replace(place=4 - cell.place, heading=-cell.heading % 8)


class Veering:
    """After a second it turns toward the kerb at 0.3 rad, without looking."""

    def step(self, obs):
        return Control(0.0, 0.0 if obs.time < 0.99 else -0.3 - obs.ego.heading)


@pytest.mark.parametrize("x", [14, 15, 16, 17, 18])
def test_veering_into_someone_who_stands_on_the_pavement_is_a_failure(x):
    # On its line the ego would have passed 2.75 - 0.925 - 0.3 m from them; it is far too late to brake.
    result = verdict_on(scenario(10, pedestrian(x, LANE - 2.75)), sut=Veering)
    assert (result["verdict"], result["onset_time"]) == (Verdict.AVOIDABLE, pytest.approx(1.0))
    assert result["margin"] == pytest.approx(1.525)


def test_someone_who_steps_out_to_meet_a_swerve_earns_no_failure():
    result = verdict_on(scenario(10, pedestrian(16, LANE - 4.5, vy=1)), sut=Veering)
    assert result["verdict"] in (Verdict.SIDE, Verdict.UNAVOIDABLE)
