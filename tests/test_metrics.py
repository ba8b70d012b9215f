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
from carla_ast.metrics.rss import CORSO, rss_timeline, safe_distance_across, safe_distance_along


@pytest.mark.parametrize(
    ("rear", "front", "distance"),
    [(10.0, 0.0, 9.789), (11.17, 0.0, 11.594), (10.0, 1.0, 9.716), (10.0, -1.0, 9.862), (20.0, 0.0, 31.655)],
)
def test_rss_along_gives_the_distances_of_corso(rear, front, distance):
    assert safe_distance_along(rear, front, CORSO) == pytest.approx(distance, abs=1e-3)


@pytest.mark.parametrize(("closing", "distance"), [(0.0, 1.4), (1.0, 2.42), (1.4, 3.4), (3.0, 10.584), (-3.0, 1.4)])
def test_rss_across_gives_the_distances_of_corso(closing, distance):
    assert safe_distance_across(0.0, closing, CORSO) == pytest.approx(distance, abs=1e-3)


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
