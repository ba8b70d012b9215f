"""Vehicles that are not the search's: background traffic, MOBIL and the defensive planner."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import LANE, pedestrian, play_scene, scenario

from carla_ast import load_scenario
from carla_ast.benchmarks.vehicles import DEFECTS, SCENARIOS, SOUND, search
from carla_ast.episodes import Ending
from carla_ast.state import EGO, VS, VX, VY, D, S

NEXT_LANE = LANE + 3.5
ONLOOKER = pedestrian(900, -20)  # every scene needs an adversary
MOTORWAY = {"step": 0.1, "road": {"lanes": 2, "oncoming_lanes": 0, "speed_limit": 25}}


def traffic(x, speed, y=LANE, heading=0.0, **fields):
    return {
        "kind": "vehicle",
        "adversary": False,
        "start": {"x": x, "y": y, "speed": speed, "heading": heading},
    } | fields


@given(st.floats(5, 30), st.floats(1, 3))
def test_traffic_stops_behind_an_ego_that_brakes_at_its_hardest(speed, headway):
    follower = traffic(-7.05 - 2 - speed * headway, speed)
    _, episodes = play_scene(scenario(speed, ONLOOKER, follower, step=0.1, duration=25), drive=[(-9, None)])
    end = episodes.latest()[0]
    assert episodes.endings[0] == Ending.TIME_UP
    assert end[EGO, S] - end[2, S] - 4.7 == pytest.approx(2.0, abs=0.6)


def test_traffic_keeps_its_lane_and_speed_in_either_direction():
    scene = scenario(10, ONLOOKER, traffic(-30, 15, NEXT_LANE), traffic(200, 12, 10.75, math.pi + 0.05), step=0.1)
    end = play_scene(scene)[1].latest()[0]
    assert end[2:, [S, D, VS]] == pytest.approx(np.array([[120, NEXT_LANE, 15], [80, 10.75, -12]]), abs=0.05)


def test_a_crossing_vehicle_drives_straight_on():
    scene = scenario(0, ONLOOKER, traffic(50, 8, -40, math.pi / 2), step=0.1)
    assert play_scene(scene)[1].latest()[0, 2, [S, D]] == pytest.approx([50, 40])


@given(st.floats(2, 35), st.floats(-3, 3))
def test_an_adversary_turns_no_harder_than_its_limit(speed, steering):
    scene = scenario(0, traffic(500, speed, adversary=True), step=0.1, duration=2, passed_by=None)
    velocity = play_scene(scene, walk=[(0.0, steering)])[1].frames(0)[1:, 1][:, [VX, VY]]
    assert np.linalg.norm(np.diff(velocity, axis=0), axis=1).max() / 0.1 <= 4.0 + 1e-6


def test_mobil_overtakes_a_slow_car():
    frames = play_scene(scenario(25, ONLOOKER, traffic(80, 10), **MOTORWAY), sut="mobil")[1].frames(0)
    assert frames[-1, EGO, S] > frames[-1, 2, S] + 20
    assert frames[:, EGO, D].max() == pytest.approx(NEXT_LANE, abs=0.1)


def test_mobil_waits_for_a_car_that_would_have_to_brake_hard():
    scene = scenario(20, ONLOOKER, traffic(60, 10), traffic(-25, 25, NEXT_LANE), **MOTORWAY)
    frames = play_scene(scene, sut="mobil")[1].frames(0)
    leaves = np.flatnonzero(frames[:, EGO, D] > LANE + 0.01)[0]
    assert frames[leaves, 3, S] > frames[leaves, EGO, S]
    assert frames[:, 3, VS].min() == pytest.approx(25)


@pytest.mark.parametrize(("lead", "oncoming_lanes"), [((), 0), ((traffic(80, 10),), 1)])
def test_mobil_keeps_its_lane_on_a_free_road_and_beside_an_oncoming_one(lead, oncoming_lanes):
    scene = scenario(20, ONLOOKER, *lead, road={"lanes": 2, "oncoming_lanes": oncoming_lanes, "speed_limit": 25})
    episodes = play_scene(scene, sut="mobil")[1]
    assert episodes.endings[0] == Ending.TIME_UP
    assert episodes.frames(0)[:, EGO, D] == pytest.approx(LANE)


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_defensive_planner_is_not_blamed(name):
    assert any(actor.kind == "vehicle" and actor.adversary for actor in load_scenario(name).actors)
    assert search(name, SOUND, "random", {}, 100_000, seed=1).kinds == 0


@pytest.mark.parametrize(("sut", "name"), DEFECTS.items())
def test_each_planted_defect_is_blamed(sut, name):
    assert search(name, sut, "random", {}, 20_000, seed=1).kinds >= 3
