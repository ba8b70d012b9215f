import numpy as np
import pytest
from planners import EXAMPLES, play_with, some_trials

import carla_ast
from carla_ast import Control, Trajectory
from carla_ast.regression.easy_scenes import EMPTY, easy_trials, easy_world
from carla_ast.scenario.world import World
from carla_ast.state import ACCELERATION, EGO, VS, D, X, Y

EXAMPLE = f"{EXAMPLES / 'trajectory_planner.py'}:TrajectoryPlanner"


def drive(world, planner, speed=10.0):
    """Times and the ego's frames on an empty road, from x = 0 in the middle of its lane."""
    world = easy_world(world)
    trials = easy_trials(world)[[EMPTY]]
    trials.starts[0, EGO, 1:3] = world.road.route_d, speed
    episodes, faults, _ = play_with(world, planner, trials, workers=0)
    assert not faults
    return episodes.times[0, : episodes.steps[0] + 1], episodes.frames(0)[:, EGO]


def following(path, period=None, spacing=0.1):
    class Follower:
        planning_period = period

        def step(self, obs):
            ahead = np.arange(0, 11, spacing)
            return Trajectory(np.column_stack([ahead, *path(obs.time + ahead)]))

    return Follower


@pytest.mark.parametrize(("period", "spacing"), [(None, 0.1), (1.0, 0.5), (20.0, 0.25)])
def test_it_stops_where_the_trajectory_stops(crosswalk, period, spacing):
    def braking(t):  # from 10 m/s at 4 m/s²: 12.5 m in 2.5 s
        t = np.minimum(t, 2.5)
        return 10 * t - 2 * t**2, 3.75 + 0 * t

    times, ego = drive(crosswalk, following(braking, period, spacing))
    assert ego[:, X] == pytest.approx(braking(times)[0], abs=0.15)
    assert ego[-1, VS] < 0.01


def test_it_follows_a_lane_change_and_a_circle(crosswalk):
    def change(t):
        return 10 * t, 3.75 + 1.75 * (1 - np.cos(np.pi * np.clip((t - 1) / 4, 0, 1)))

    times, ego = drive(crosswalk, following(change, 0.5))
    assert np.hypot(*(ego[:, [X, Y]].T - change(times))).max() < 0.2
    _, ego = drive(crosswalk, following(lambda t: (40 * np.sin(t / 4), -36.25 + 40 * np.cos(t / 4))))
    assert np.hypot(ego[:, X], ego[:, Y] + 36.25) == pytest.approx(40, abs=0.15)


def test_a_plan_to_stand_still_brakes_and_never_drives_backward(crosswalk):
    _, ego = drive(crosswalk, following(lambda t: (0 * t, 3.75 + 0 * t)), speed=9.0)
    assert ego[-1, X] == pytest.approx(9**2 / (2 * 9), abs=0.05)
    assert ego[:, Y] == pytest.approx(3.75)


def speeding_up(obs, speeds, aside=0.0):
    """A plan at 0.1 s from these speeds, which steps `aside` at its first point."""
    along = obs.ego.x + np.append(0, np.cumsum(speeds)) / 10
    return Trajectory([(step / 10, x, obs.ego.y + aside * bool(step)) for step, x in enumerate(along)])


@pytest.mark.parametrize("step", [0.1, 0.2])
@pytest.mark.parametrize(("dip", "gained"), [(0.3, 1.0), (0.8, 0.5)])
def test_a_jolt_with_which_every_plan_opens_does_not_hold_the_car_back(crosswalk, step, dip, gained):
    class Dips:  # brakes for 0.1 s, and then gains 1.5 m/s²
        def step(self, obs):
            return speeding_up(obs, obs.ego.speed + np.append(0, -dip + 0.15 * np.arange(40)))

    times, ego = drive(World(crosswalk.scenario.model_copy(update={"step": step})), Dips, speed=4.0)
    assert (ego[-1, VS] - 4) / times[-1] == pytest.approx(gained, abs=0.1)  # what the plan gains in its first second


@pytest.mark.parametrize("step", [0.05, 0.1, 0.2])
@pytest.mark.parametrize("at_once", [True, False], ids=["from its first point", "over the step"])
def test_a_plan_to_brake_for_one_step_and_then_hold_that_speed_is_no_jolt(crosswalk, step, at_once):
    class BrakesStepByStep:
        def step(self, obs):
            times, lost = np.arange(0, 3, step), 4 * step
            along = (obs.ego.speed - lost) * times + (not at_once) * lost * step / 2 * (times > 0)
            return Trajectory(np.column_stack([times, obs.ego.x + along, 0 * times + obs.ego.y]))

    times, ego = drive(World(crosswalk.scenario.model_copy(update={"step": step})), BrakesStepByStep)
    # Points a step apart cannot show the corner at the end of the step, which is rounded by a quarter.
    assert 10 - np.interp(1.0, times, ego[:, VS]) == pytest.approx(4 if at_once else 3, abs=0.01)


def test_a_jolt_that_is_taken_back_is_passed_over_even_if_it_begins_at_once(crosswalk):
    class Dips:
        def step(self, obs):
            return speeding_up(obs, obs.ego.speed + np.append(-0.15, -0.225 + 0.15 * np.arange(40)))

    assert drive(crosswalk, Dips, speed=4.0)[1][-1, VS] > 9


def test_a_plan_that_begins_late_in_a_bend_keeps_its_speed(crosswalk):
    class Late:
        def step(self, obs):
            times = np.arange(1, 4, 0.1)
            return Trajectory(np.column_stack([times, 8 * np.sin(times / 2), 11.75 - 8 * np.cos(times / 2)]))

    assert drive(crosswalk, Late, speed=4.0)[1][1, ACCELERATION] == pytest.approx(0, abs=0.05)


def test_a_step_sideways_is_not_taken_for_speed(crosswalk):
    class Sidesteps:
        def step(self, obs):
            return speeding_up(obs, np.full(40, obs.ego.speed), aside=4.75 - obs.ego.y)

    _, ego = drive(World(crosswalk.scenario.model_copy(update={"step": 0.1})), Sidesteps, speed=6.0)
    assert ego[-1, [Y, VS]] == pytest.approx([4.75, 6.0], abs=0.05)


def test_braking_that_every_plan_puts_off_is_not_done_for_the_planner(crosswalk):
    class PutsOff:
        def step(self, obs):
            return speeding_up(obs, np.maximum(obs.ego.speed - 0.8 * np.maximum(np.arange(40) - 6, 0), 0))

    assert drive(crosswalk, PutsOff)[1][-1, VS] == pytest.approx(10, abs=0.01)


def test_a_plan_for_the_rear_axle_is_followed_by_the_rear_axle(crosswalk):
    class Circles:
        def step(self, obs):
            angle = (obs.time + np.arange(0, 4, 0.1)) / 4
            x, y = -1.425 + 12 * np.sin(angle), 15.75 - 12 * np.cos(angle)
            return Trajectory(np.column_stack([4 * angle - obs.time, x, y]), rear_axle=True)

    _, ego = drive(crosswalk, Circles, speed=3.0)
    # The centre is on a wider circle, by Pythagoras: 12.08 m.
    assert np.hypot(ego[:, X] + 1.425, ego[:, Y] - 15.75) == pytest.approx(np.hypot(12, 1.425), abs=0.02)
    assert "starts at the rear axle" in carla_ast.doctor(Circles, quiet=True).diagnoses[0].detail


@pytest.mark.parametrize(
    ("speeds", "hint"),
    [
        (lambda now: np.full(40, 5.0), "It ends up at 5.0 m/s on an empty road that allows 13.9. Its plans ask for no"),
        (lambda now: np.append(np.full(15, 5.0), np.linspace(5, 12, 25)), "reaches 12.0 m/s, but only later on"),
    ],
)
def test_the_doctor_fails_a_slow_planner_with_the_hint_that_fits(speeds, hint):
    class Slow:
        def step(self, obs):
            return speeding_up(obs, speeds(obs.ego.speed))

    drives = carla_ast.doctor(Slow, quiet=True).diagnoses[1]
    assert (drives.question, drives.passed) == ("Drives", False)
    assert hint in drives.detail


def test_the_doctor_measures_how_far_the_car_ends_up_from_a_plan(capsys):
    class Freezes:
        def step(self, obs):
            return speeding_up(obs, np.zeros(20))

    # From 70% of 13.9 m/s, braking at 9 m/s² covers 9.73 - 4.5 m in a second.
    assert carla_ast.doctor(Freezes).tracking_error == pytest.approx((0, 5.23), abs=0.01)
    assert "more than the car's limits allow" in " ".join(capsys.readouterr().out.split())
    assert carla_ast.doctor("idm", quiet=True).tracking_error is None


def test_a_planner_is_called_at_its_own_rate_and_its_command_held(crosswalk):
    called = []

    class Slow:
        planning_period = 0.5

        def step(self, obs):
            called.append(obs.time)
            return Control(len(called) / 10)

    trials = some_trials(crosswalk, 1)
    episodes = play_with(crosswalk, Slow, trials, workers=0).episodes
    assert called[:5] == pytest.approx([0, 0.6, 1.0, 1.6, 2.0])
    assert episodes.commands[0, :6, EGO, 0] == pytest.approx([0.1, 0.1, 0.1, 0.2, 0.2, 0.3])
    assert episodes.calls[0] == len(called)


@pytest.mark.parametrize(
    "points", [[], [(0, 1, 2)], [(0, 1), (1, 2)], [(1, 0, 0), (1, 1, 0)], [(0, 0, 0), (1, np.nan, 0)], "ahead", None]
)
def test_a_trajectory_that_cannot_be_followed_is_a_fault(crosswalk, points):
    class Muddled:
        def step(self, obs):
            return Trajectory(points)

    assert "Trajectory" in play_with(crosswalk, Muddled, some_trials(crosswalk, 1), workers=0).faults[0].title()


def test_the_example_passes_the_doctor_and_takes_a_bend():
    assert carla_ast.doctor(EXAMPLE, quiet=True).passed
    world = World(carla_ast.load_scenario("turn"))
    _, ego = drive(world, EXAMPLE, speed=5.0)
    assert np.abs(ego[:, D] - world.road.route_d).max() < 0.6


@pytest.mark.parametrize(
    ("along", "across", "first_time", "told"),
    [
        (-1.425, 0, 0, "the plan starts 1.4 m behind the centre"),
        (2.35, 0, 0.1, "m ahead of the centre"),
        (0, -3.95, 0, "the plan starts 4.0 m to the right of the centre"),
        (0, 0, 0.5, "The plan starts at the centre"),
        (0, 0, -0.5, "The plan starts at the centre"),
    ],
)
def test_the_doctor_says_where_a_plan_starts(along, across, first_time, told):
    class Shifted:
        def step(self, obs):
            ego = obs.ego
            return Trajectory([(t, ego.x + along + ego.speed * t, ego.y + across) for t in (first_time, 1, 2)])

    diagnoses = carla_ast.doctor(Shifted, quiet=True).diagnoses
    assert told in diagnoses[0].detail
    assert diagnoses[0].passed == (along == across == 0)
    assert not any("Acceleration is in" in diagnosis.detail for diagnosis in diagnoses)
