"""RSS, DTW, jerk and time to collision."""

import functools
import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import LANE, pedestrian, play_scene, scenario

from carla_ast.metrics.diversity import DiversePaths, dtw
from carla_ast.metrics.episode_metrics import mean_jerk, rss_improper, time_to_collision
from carla_ast.metrics.rss import CORSO, RssParameters, rss_timeline, safe_distance_across, safe_distance_along


@pytest.mark.parametrize(
    ("rear", "front", "distance"),
    [(10.0, 0.0, 9.789), (11.17, 0.0, 11.594), (10.0, 1.0, 9.716), (10.0, -1.0, 9.862), (20.0, 0.0, 31.655)],
)
def test_rss_along_gives_the_distances_of_corso(rear, front, distance):
    assert safe_distance_along(rear, front, CORSO) == pytest.approx(distance, abs=1e-3)


@pytest.mark.parametrize(("closing", "distance"), [(0.0, 1.4), (1.0, 2.42), (1.4, 3.4), (3.0, 10.584), (-3.0, 1.4)])
def test_rss_across_gives_the_distances_of_corso(closing, distance):
    assert safe_distance_across(0.0, closing, CORSO) == pytest.approx(distance, abs=1e-3)


@pytest.fixture(scope="module")
def intel():
    """`intel(function, response_time, first, second)`: a distance by ad-rss; a body is its (along, across) speed."""
    ad_rss = pytest.importorskip("ad_rss")

    def body(response_time, along, across):
        state = ad_rss.rss.core.RelativeObjectState()
        state.object_type = ad_rss.rss.world.ObjectType.OtherVehicle
        dynamics, velocity = state.dynamics, state.structured_object_state.velocity
        dynamics.response_time, dynamics.lateral_fluctuation_margin = response_time, 0.1
        lon, lat = dynamics.alpha_lon, dynamics.alpha_lat
        lon.accel_max, lon.brake_max, lon.brake_min, lon.brake_min_correct = 3.5, -8, -4, -3
        lat.accel_max, lat.brake_min = 0.2, -0.8
        velocity.speed_lon_min = velocity.speed_lon_max = along
        velocity.speed_lat_min = velocity.speed_lat_max = across
        # Unused on a road, but ad-rss answers nothing until they are valid.
        settings, free = dynamics.unstructured_settings, state.unstructured_object_state
        settings.pedestrian_turning_radius = settings.drive_away_max_angle = settings.vehicle_min_radius = 2
        settings.vehicle_yaw_rate_change = settings.vehicle_trajectory_calculation_step = 0.2
        road = state.structured_object_state
        road.distance_to_enter_intersection = road.distance_to_leave_intersection = 1000
        free.yaw = free.yaw_rate = free.steering_angle = free.center_point.x = free.center_point.y = 0
        free.dimension.length = free.dimension.width = 1
        free.speed_range.minimum = free.speed_range.maximum = along
        return state

    def distance(function, response_time, first, second):
        result = ad_rss.physics.Distance(0)
        calculate = getattr(ad_rss.rss.structured, f"calculateSafe{function}")
        assert calculate(body(response_time, *first), body(response_time, *second), result)
        return result.mDistance

    return distance


def as_intel(response_time):
    return RssParameters(response_time, 3.5, 4.0, 8.0, 3.0, 0.2, 0.8, buffer_along=0.0, buffer_across=0.1)


@pytest.mark.parametrize("response_time", [0.2, 1.0, 2.0])
def test_rss_along_agrees_with_intel(intel, response_time):
    rss = as_intel(response_time)
    for own, other in itertools.product([0.0, 0.7, 5.0, 13.9, 30.0], [0.5, 3.0, 12.0, 35.0]):
        following = intel("LongitudinalDistanceSameDirection", response_time, (other, 0), (own, 0))
        oncoming = intel("LongitudinalDistanceOppositeDirection", response_time, (own, 0), (other, 0))
        assert safe_distance_along(own, other, rss) == pytest.approx(following, abs=1e-3)
        assert safe_distance_along(own, -other, rss) == pytest.approx(oncoming, abs=1e-3)


@pytest.mark.parametrize("response_time", [0.2, 1.0, 2.0])
def test_rss_across_agrees_with_intel(intel, response_time):
    for left, right in itertools.product([-2.0, -0.5, -0.1, 0.0, 0.3, 1.0, 3.0], repeat=2):
        # Intel's margin shrinks for bodies that part. Ours stands for their widths, so it stays.
        expected = max(intel("LateralDistance", response_time, (5, left), (5, -right)), 0.1)
        assert safe_distance_across(left, right, as_intel(response_time)) == pytest.approx(expected, abs=1e-3)


def test_not_braking_for_someone_in_the_lane_is_improper():
    # Centres are 32.35 m apart and close by 2 m a frame: under 9.789 m from frame 12, and contact is frame 15.
    _, episodes = play_scene(scenario(10, pedestrian(30, LANE)))
    dangerous, improper = rss_timeline(episodes)
    assert np.flatnonzero(dangerous[0]).tolist() == [12, 13, 14, 15]
    assert np.flatnonzero(improper[0]).tolist() == [12, 13, 14]
    assert rss_improper(episodes) == pytest.approx([3 / 15])


def test_braking_hard_in_danger_is_proper():
    _, episodes = play_scene(scenario(10, pedestrian(30, LANE)), drive=[(0, None)] * 12 + [(-7, None)])
    dangerous, improper = rss_timeline(episodes)
    assert dangerous.any()
    assert not improper.any()


def test_driving_straight_is_proper_when_the_danger_from_the_side_came_last():
    _, episodes = play_scene(scenario(10, pedestrian(7, LANE - 1.5, max_acceleration=3)), walk=[(0, 3)])
    dangerous, improper = rss_timeline(episodes)
    assert dangerous[0, :3].tolist() == [False, True, True]
    assert not improper.any()


def test_jerk_is_the_mean_change_of_acceleration():
    drive = [(0, None), (2, None), (2, None), (-3, None), (-3, None)]
    world, episodes = play_scene(scenario(10, pedestrian(90, 0), duration=1), drive=drive)
    assert mean_jerk(world, episodes) == pytest.approx([(2 + 0 + 5 + 0) / 4 / 0.2])


@pytest.mark.parametrize(
    ("walker", "first"),
    [
        (pedestrian(30.3, LANE), 3.0),
        (pedestrian(24.3, LANE, vx=-2), 2.0),
        (pedestrian(30.3, LANE - 3, vy=1), 3.0),
        (pedestrian(30.3, LANE - 3, vy=2), math.inf),  # across before the car comes
        (pedestrian(30.3, LANE - 3), math.inf),
    ],
)
def test_time_to_collision_counts_down_on_a_collision_course(walker, first):
    world, episodes = play_scene(scenario(10, walker))
    assert time_to_collision(world, episodes)[0, :3] == pytest.approx([first, first - 0.2, first - 0.4])


def test_dtw_sums_distances_along_the_best_alignment():
    path = np.array([[0.0, 0], [3, 4], [6, 8]])
    assert dtw(path, path[[0, 0, 1, 2, 2]]) == 0
    assert dtw(path, path[[0, 2]]) == pytest.approx(5)
    assert dtw(path, path[:1]) == pytest.approx(15)


@given(st.integers(1, 8), st.integers(1, 8), st.integers(0, 2**32))
def test_dtw_agrees_with_its_recursive_definition(length, other_length, seed):
    first, second = (np.random.default_rng([seed, i]).normal(size=(n, 4)) for i, n in enumerate((length, other_length)))

    @functools.cache
    def cost(i, j):
        if min(i, j) < 0:
            return 0 if i == j else math.inf
        return math.dist(first[i], second[j]) + min(cost(i - 1, j), cost(i, j - 1), cost(i - 1, j - 1))

    assert dtw(first, second) == pytest.approx(cost(length - 1, other_length - 1))


@given(st.integers(0, 2**32))
def test_the_most_ordinary_path_leaves_a_full_archive(seed):
    archive, kept = DiversePaths(capacity=4), []
    for point in np.random.default_rng(seed).normal(size=(12, 2)):
        novelty = np.mean([math.dist(point, other) for other in kept] or [0])
        assert archive.add(point[None]) == pytest.approx(novelty)
        kept.append(tuple(point))
        if len(kept) > 4:
            kept.remove(min(kept, key=lambda one: sum(math.dist(one, other) for other in kept)))
    assert {tuple(path[0]) for path in archive.paths} == set(kept)
    assert archive.mean_distance() == pytest.approx(np.mean([math.dist(*p) for p in itertools.combinations(kept, 2)]))
