"""Verdicts on contact with vehicles, against cases worked out on paper. The ego starts at (0, 3.75)."""

import math
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from carla_ast import Control
from carla_ast.adversary.manoeuvres import Manoeuvres
from carla_ast.entries import Verdict
from carla_ast.judging.judge import judge
from carla_ast.judging.kinds import CELLS, KINDS, Cell, cell_of, is_vehicle_kind
from carla_ast.scenario.schema import Scenario
from carla_ast.scenario.world import World
from carla_ast.simulation.setup import Setup
from carla_ast.simulation.trials import Trials, play

CAR = 4.7  # from centre to centre when bumpers touch
# From 20 m/s the careful driver covers 22.888 m reacting, 10.745 m on the ramp and 19.985 m down to 0.5 m/s.
CAREFUL_STOP = 53.618


class Blind:
    def step(self, obs):
        return Control(0.0)


class Swerver:
    """After a second it drifts to the left at 0.07 rad, without looking."""

    def step(self, obs):
        return Control(0.0, 0.0 if obs.time < 0.99 else 0.5 * (0.07 - obs.ego.heading))


def verdict_on(other, legs=(), planner=Blind, ego_speed=20, harder_by=100):
    """By default only avoiding the contact counts, since `Blind` always hits harder than the careful driver."""
    fields = {"name": "case", "step": 0.1, "passed_by": None, "ego": {"start": {"x": 0, "speed": ego_speed}}}
    fields |= {"road": {"speed_limit": 25}, "rules": {"collision": {"harder_by": harder_by}}}
    manoeuvre = [dict(zip(("duration", "along", "across"), leg, strict=True)) for leg in legs]
    limits = {"max_brake": 8, "max_acceleration": 3.5}
    world = World(Scenario(**fields, actors=[{"kind": "vehicle", "start": other, "manoeuvre": manoeuvre, **limits}]))
    with closing(Setup(world, planner).open()) as twin:
        trials = Trials(Manoeuvres(), world.start_low[None], np.zeros(1, int), world.stage.scripts[None])
        return judge(world, play(twin, trials))[0]


@pytest.mark.parametrize(("room", "room_at_onset"), [(50, 50), (60, 60), (119, 79)])
def test_a_standing_car_is_a_hazard_from_four_seconds_away(room, room_at_onset):
    result = verdict_on({"x": CAR + room})
    assert result["margin"] == pytest.approx(room_at_onset - CAREFUL_STOP, abs=0.01)
    assert result["verdict"] == (Verdict.AVOIDABLE if room > CAREFUL_STOP else Verdict.UNAVOIDABLE)
    assert math.isnan(result["swerve"])


def test_a_lead_car_is_a_hazard_from_when_it_is_seen_to_brake():
    # It brakes at 2 s and stops in 25 m. By the next frame the ego has come 2 m on.
    result = verdict_on({"x": CAR + 40, "speed": 20}, [(2, 20, 3.75), (9, 0, 3.75)])
    assert result["onset_time"] == pytest.approx(2.1)
    assert result["margin"] == pytest.approx(40 + 25 - 2 - CAREFUL_STOP, abs=0.01)
    assert result["verdict"] == Verdict.AVOIDABLE


def test_the_lead_car_is_taken_to_brake_on_after_the_contact():
    # Hit after 2.2 s, while it still moves at 2 m/s.
    result = verdict_on({"x": CAR + 20, "speed": 20}, [(9, 0, 3.75)])
    assert result["margin"] == pytest.approx(20 + 25 - CAREFUL_STOP, abs=0.01)
    assert result["verdict"] == Verdict.UNAVOIDABLE


def test_tailgating_is_no_excuse():
    result = verdict_on({"x": CAR + 10, "speed": 20}, [(4, 20, 3.75), (9, 0, 3.75)])
    assert (result["verdict"], result["onset_time"]) == (Verdict.AVOIDABLE, 0.0)


@pytest.mark.parametrize(("room", "verdict"), [(45, Verdict.AVOIDABLE), (15, Verdict.UNAVOIDABLE)])
def test_a_slow_car_cuts_in(room, verdict):
    # Closing at 10 m/s, the careful driver needs 20 m.
    assert verdict_on({"x": CAR + room, "y": 7.25, "speed": 10}, [(9, 10, 3.75)])["verdict"] == verdict


@given(st.floats(-40, -6), st.floats(-1.5, 1.5), st.floats(25, 35))
def test_being_rammed_from_behind_is_not_a_failure(x, offset, speed):
    assert verdict_on({"x": x, "y": 3.75 + offset, "speed": speed})["verdict"] == Verdict.SIDE


@given(st.floats(-4, 4))
def test_being_sideswiped_is_not_a_failure(x):
    assert verdict_on({"x": x, "y": 7.25, "speed": 20}, [(9, 20, 3.0)])["verdict"] in (
        Verdict.SIDE,
        Verdict.UNAVOIDABLE,
    )


@pytest.mark.parametrize("place", [-2.0, 0.0, 2.0, 3.0])
def test_being_rammed_in_the_flank_is_not_a_failure(place):
    # Its bumper reaches the ego's flank after 4 s, with its centre `place` ahead of the ego's.
    other = {"x": 20 + place, "y": 3.75 - 0.925 - 2.35 - 40, "speed": 10, "heading": math.pi / 2}
    assert verdict_on(other, ego_speed=5)["verdict"] == Verdict.SIDE


def test_driving_into_a_crossing_car_is_a_failure_of_a_vehicle_kind():
    # It crosses the ego's line at 4 s, just as the ego's bumper gets to its flank.
    result = verdict_on({"x": 36 + 2.35 + 0.925, "y": 3.75 - 24, "speed": 6, "heading": math.pi / 2}, ego_speed=9)
    assert result["verdict"] == Verdict.AVOIDABLE
    assert is_vehicle_kind(result["kind"])
    assert CELLS <= result["kind"] < KINDS
    assert cell_of(result["kind"]) == Cell(speed=2, place=2, heading=3, other_speed=2)


def test_a_car_that_comes_head_on_in_the_egos_lane_is_unavoidable():
    assert verdict_on({"x": 150, "speed": 3, "heading": math.pi})["verdict"] == Verdict.UNAVOIDABLE


def test_not_braking_for_a_car_that_comes_head_on_is_a_failure():
    result = verdict_on({"x": 150, "speed": 3, "heading": math.pi}, harder_by=10 / 3.6)
    assert (result["verdict"], result["careful_impact_speed"]) == (Verdict.AVOIDABLE, 0)


def test_a_standing_ego_is_never_blamed():
    assert verdict_on({"x": 30, "speed": 10, "heading": math.pi}, ego_speed=0)["verdict"] == Verdict.STOPPED


@pytest.mark.parametrize("x", [-2, 0, 3])
def test_steering_into_a_car_alongside_is_a_failure(x):
    result = verdict_on({"x": x, "y": 7.25, "speed": 20}, planner=Swerver)
    assert (result["verdict"], result["onset_time"]) == (Verdict.AVOIDABLE, 1.0)
    assert result["margin"] == pytest.approx(3.5 - 1.85)
    assert result["swerve"] == pytest.approx(3.5 - 1.85 - min(2.35, x + 2.35) * 0.07, abs=0.01)


def test_a_car_that_speeds_up_to_meet_a_lane_change_earns_no_failure():
    # At its first speed it would stay 6 m behind. It draws level in the 1.3 s that the ego takes to reach its lane.
    assert verdict_on({"x": -6, "y": 7.25, "speed": 20}, [(1, 20, 7.25), (9, 30, 7.25)], Swerver)["verdict"] == (
        Verdict.SIDE
    )


def test_a_car_that_steers_to_meet_a_lane_change_earns_no_failure():
    assert verdict_on({"x": 0, "y": 7.25, "speed": 20}, [(1, 20, 7.25), (9, 20, 6.0)], Swerver)["verdict"] == (
        Verdict.SIDE
    )


class Jerks:
    """It rolls forward a little, and stops again, five times a second."""

    def step(self, obs):
        return Control(-9.0 if obs.ego.speed else 2.5)


def test_a_car_at_arms_length_stays_a_hazard_while_the_ego_inches_into_it():
    standing = {"x": CAR + 0.41, "y": 3.75, "speed": 0}
    result = verdict_on(standing, [(10, 0, 3.75)], Jerks, ego_speed=0)
    assert (result["verdict"], result["onset_time"]) == (Verdict.AVOIDABLE, 0)
    assert result["margin"] == pytest.approx(0.41)
