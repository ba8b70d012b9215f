import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import BUMPER, LANE, pedestrian, play_scene, scenario

from carla_ast.adversary.network import Network
from carla_ast.adversary.policy import Policy
from carla_ast.episodes import Ending, Episodes
from carla_ast.simulation.setup import Setup
from carla_ast.simulation.trials import play
from carla_ast.state import HEADING, VX, VY, X, Y

FAR_AWAY = pedestrian(5000, 500)


def commands(size):
    return st.lists(st.tuples(st.floats(-size, size), st.floats(-size, size)), min_size=1, max_size=30)


def speeds(episodes, actor):
    return np.hypot(*episodes.frames(0)[:, actor, [VX, VY]].T)


def test_a_pedestrian_moves_by_the_mean_of_old_and_new_velocity():
    _, episodes = play_scene(scenario(0, pedestrian(50, 1, vy=1), duration=2), walk=[(3, 4)])
    # Shortened to (0.6, 0.8) m/s² for 2 s, which ends at 2.86 m/s, below the limit.
    assert episodes.frames(0)[-1, 1, [X, Y, VX, VY]] == pytest.approx([51.2, 4.6, 1.2, 2.6])
    assert episodes.frames(0)[-1, 1, HEADING] == pytest.approx(math.atan2(2.6, 1.2))


def test_the_ego_brakes_at_its_limit_and_never_reverses():
    _, episodes = play_scene(scenario(9, FAR_AWAY), drive=[(-100, None)])
    assert speeds(episodes, 0)[:7] == pytest.approx([9, 7.2, 5.4, 3.6, 1.8, 0, 0])
    assert episodes.frames(0)[-1, 0, X] + BUMPER == pytest.approx(9**2 / (2 * 9))


def test_a_steady_wheel_drives_the_circle_of_a_bicycle():
    _, episodes = play_scene(scenario(5, FAR_AWAY), drive=[(0, 0.3)])
    to_rear_axle = 2.85 / math.tan(0.3)
    pivot, radius = (-BUMPER - 2.85 / 2, LANE + to_rear_axle), math.hypot(to_rear_axle, 2.85 / 2)
    ego = episodes.frames(0)[:, 0]
    assert np.linalg.norm(ego[:, [X, Y]] - pivot, axis=1) == pytest.approx(radius)
    assert np.unwrap(ego[:, HEADING])[-1] == pytest.approx(50 / radius)


@pytest.mark.parametrize(
    ("ego", "expected"),
    [
        ({"delay": 0.4}, [10, 10, 10, 9]),
        ({"friction": 0.3}, [10, 10 - 0.5886, 10 - 1.1772, 10 - 1.7658]),
        ({"mass": 2}, [10, 9.5, 9, 8.5]),
        ({"lag": 0.2 / math.log(2)}, [10, 9.5, 8.75, 7.875]),
    ],
)
def test_an_imperfect_car_brakes_later_or_less(ego, expected):
    _, episodes = play_scene(scenario(10, FAR_AWAY, ego=ego), drive=[(-5, None)])
    assert speeds(episodes, 0)[:4] == pytest.approx(expected)


@given(commands(1e6), st.floats(0.1, 5), st.floats(0.1, 5), st.sampled_from([0.05, 0.2, 1.0]))
def test_no_command_breaks_a_pedestrians_limits(walk, max_speed, max_acceleration, step):
    walker = pedestrian(5000, 500, max_speed=max_speed, max_acceleration=max_acceleration)
    _, episodes = play_scene(scenario(0, walker, step=step, duration=40 * step), walk=walk)
    position, velocity = episodes.frames(0)[:, 1, [X, Y]], episodes.frames(0)[:, 1, [VX, VY]]
    assert len(position) == 41
    assert np.linalg.norm(velocity, axis=1).max() <= max_speed + 1e-9
    assert np.linalg.norm(np.diff(velocity, axis=0), axis=1).max() <= max_acceleration * step + 1e-9
    assert np.linalg.norm(np.diff(position, axis=0), axis=1).max() <= max_speed * step + 1e-9


@given(commands(1e6) | commands(5), st.floats(0, 15), st.sampled_from([0.0, 0.3]))
def test_no_command_breaks_a_cars_limits(drive, speed, lag):
    limits = {"max_speed": 15, "max_acceleration": 3, "max_brake": 7, "max_steering": 0.5, "lag": lag}
    _, episodes = play_scene(scenario(speed, FAR_AWAY, ego=limits), drive=drive)
    ego, pace = episodes.frames(0)[:, 0], speeds(episodes, 0)
    assert pace.max() <= 15 + 1e-9
    assert -7 - 1e-9 <= np.diff(pace).min() / 0.2 <= np.diff(pace).max() / 0.2 <= 3 + 1e-9
    assert (ego[:, VX] * np.cos(ego[:, HEADING]) + ego[:, VY] * np.sin(ego[:, HEADING])).min() >= 0
    travel, tightest = 0.1 * (pace[1:] + pace[:-1]), math.hypot(2.85 / math.tan(0.5), 2.85 / 2)
    assert (np.abs(np.diff(np.unwrap(ego[:, HEADING]))) <= travel / tightest + 1e-9).all()
    assert (np.linalg.norm(np.diff(ego[:, [X, Y]], axis=0), axis=1) <= travel + 1e-9).all()


def cornering(episodes):
    """The ego's speed times its rate of turn, over each step."""
    pace = speeds(episodes, 0)
    return np.abs(np.diff(np.unwrap(episodes.frames(0)[:, 0, HEADING]))) / 0.2 * (pace[1:] + pace[:-1]) / 2


@given(commands(1e6) | commands(1), st.floats(0, 40), st.sampled_from([None, 0.2, 0.7, 1.2]))
def test_no_command_corners_harder_than_the_grip(drive, speed, friction):
    _, episodes = play_scene(scenario(speed, FAR_AWAY, ego={"friction": friction}), drive=drive)
    assert cornering(episodes).max() <= (friction or 1) * 9.81 + 1e-9


@pytest.mark.parametrize(
    ("steering", "friction", "expected"), [(0.06, None, 8.43), (0.6, None, 9.81), (0.06, 0.5, 4.905)]
)
def test_a_car_corners_as_steered_up_to_its_grip(steering, friction, expected):
    # At 20 m/s, 0.06 rad asks for 400 tan(0.06) / 2.85 = 8.43 m/s².
    _, episodes = play_scene(scenario(20, FAR_AWAY, ego={"friction": friction}), drive=[(0, steering)])
    assert cornering(episodes) == pytest.approx(expected, abs=0.01)


@given(st.floats(11, 70), st.floats(1, 100), st.floats(-0.925, 0.925))
def test_the_last_frame_is_the_moment_of_contact_at_any_speed(speed, distance, offset):
    _, episodes = play_scene(scenario(speed, pedestrian(distance, LANE + offset), step=1))
    assert (episodes.endings[0], episodes.struck[0]) == (Ending.CONTACT, 1)
    assert episodes.times[0, episodes.steps[0]] == pytest.approx((distance - 0.3) / speed)
    assert episodes.frames(0)[-1, 0, X] + BUMPER == pytest.approx(distance - 0.3)


def test_the_nearer_of_two_bodies_in_one_step_is_the_one_struck():
    _, episodes = play_scene(scenario(10, pedestrian(1.9, LANE), pedestrian(1.1, LANE)))
    assert episodes.struck[0] == 2


PARKED = {"kind": "obstacle", "x": 50, "y": 10, "length": 4, "width": 2}


@pytest.mark.parametrize(
    ("scene", "ending", "steps"),
    [
        (scenario(0, pedestrian(50, 1)), Ending.TIME_UP, 50),
        (scenario(0, pedestrian(50, 0.5, vy=-1, area={"y": [0, 18]})), Ending.LEFT_AREA, 3),
        (scenario(10, pedestrian(20, 1)), Ending.PASSED, 13),  # the rear is 1 m past after 25.7 m
        (scenario(10, pedestrian(20, 1), pedestrian(30, 1)), Ending.PASSED, 18),
        (scenario(0, pedestrian(50, 8, vy=1), PARKED), Ending.BLOCKED, 4),  # 0.7 m from its side
        (scenario(0, PARKED, pedestrian(50, 8, vy=1)), Ending.BLOCKED, 4),
        (scenario(0, pedestrian(50, 1, vx=1), pedestrian(52, 1), PARKED, PARKED), Ending.TIME_UP, 50),
    ],
)
def test_why_and_when_an_episode_ends(scene, ending, steps):
    _, episodes = play_scene(scene)
    assert (episodes.endings[0], episodes.steps[0], episodes.calls[0]) == (ending, steps, steps)


def test_the_adversary_decides_less_often_than_the_planner():
    scene = scenario(0, pedestrian(50, 1), step=0.1, decision_period=0.2, duration=0.4)
    _, episodes = play_scene(scene, walk=[(1, 0), (0, 0), (-1, 0), (0, 0)])
    assert episodes.frames(0)[:, 1, VX] == pytest.approx([0, 0.1, 0.2, 0.1, 0])
    assert episodes.calls[0] == 4


def random_layers(sizes, rng):
    return [(rng.normal(size=(sizes[i + 1], sizes[i])), rng.normal(size=sizes[i + 1])) for i in range(len(sizes) - 1)]


@given(st.lists(st.integers(1, 70), min_size=2, max_size=5), st.integers(0, 20))
def test_the_network_computes_a_perceptron_of_any_shape(sizes, samples):
    rng = np.random.default_rng(sizes)
    layers, inputs = random_layers(sizes, rng), rng.normal(size=(samples, sizes[0])).astype(np.float32)
    expected = inputs
    for index, (weight, bias) in enumerate(layers):
        expected = (np.maximum(expected, 0) if index else expected) @ weight.T + bias
    np.testing.assert_allclose(Network(layers)(inputs), expected, atol=1e-4 * np.abs(expected).max(initial=1))


def test_an_episode_does_not_depend_on_its_batch(crosswalk):
    policy = Policy(Network(random_layers([8, 64, 64, 2], np.random.default_rng(0))), noise=5.0)
    trials = policy.trials(crosswalk, crosswalk.training_starts(0)[:20], np.arange(20))
    simulator = Setup(crosswalk, "idm").open()
    together = play(simulator, trials)
    for row in (0, 7, 19):
        np.testing.assert_array_equal(play(simulator, trials[row : row + 1]).frames(0), together.frames(row))


def test_episodes_of_different_lengths_join_into_one_batch():
    singles = [play_scene(scenario(10, pedestrian(distance, LANE)))[1].single(0) for distance in (5, 25, 15)]
    joined = Episodes.join(singles)
    assert joined.steps.tolist() == [3, 13, 8]
    assert not joined.states[~joined.filled()].any()
    for row, single in enumerate(singles):
        np.testing.assert_equal(tuple(joined.single(row)), tuple(single))
