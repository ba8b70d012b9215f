"""The paper's reward and sorted buffer, against values worked out by hand."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import LANE, pedestrian, play_scene, scenario

from carla_ast.agents.paper.buffer import SortedBuffer, return_ratios
from carla_ast.agents.paper.reward import PaperReward


def test_an_episode_without_a_collision_pays_for_speed_effort_and_distance():
    scene = scenario(10, pedestrian(50, 0.75), duration=0.6)
    world, episodes = play_scene(scene, drive=[(0, None), (-5, None)], walk=[(0.3, 0.4), (-6, -8), (0.3, 0.4)])
    (rewards,) = PaperReward().of_episodes(world, episodes)
    # The ego's centre ends at x = 3.25 and the pedestrian where it began; the jerks are 25 and 0 m/s³.
    at_the_end = -1 - 0.5 * math.hypot(50 - 3.25, 3) + 5 * 12.5
    assert rewards == pytest.approx([-0.1 * 10 - 0.1 * 0.5, -0.1 * 10 - 0.1 * 1, at_the_end])


def test_a_collision_earns_for_improper_responses_and_for_a_new_path():
    reward = PaperReward()

    def last_reward(offset):
        return reward.of_episodes(*play_scene(scenario(10, pedestrian(30, LANE + offset))))[0][-1]

    # Three of 15 steps are improper. Each path stands still for 16 frames.
    assert last_reward(0.0) == pytest.approx(100 * 3 / 15)
    assert last_reward(0.5) == pytest.approx(20 + 16 * 0.5)
    assert last_reward(-0.25) == pytest.approx(20 + 16 * (0.25 + 0.75) / 2)


@given(st.lists(st.floats(0.1, 100), min_size=1, max_size=40))
def test_for_positive_rewards_the_ratio_is_the_papers(rewards):
    returns = [sum(0.99**k * reward for k, reward in enumerate(rewards[t : t + 16])) for t in range(len(rewards))]
    assert return_ratios(np.array(rewards))[1:] == pytest.approx(np.divide(returns[1:], returns[:-1]))


@pytest.mark.parametrize("rewards", [[-5, -1], [-5, 1], [-0.99, 1]], ids=["negative", "changing sign", "from zero"])
def test_a_rising_return_ranks_above_a_falling_one_whatever_its_sign(rewards):
    rising, falling = return_ratios(np.array(rewards, float))[1], return_ratios(-np.array(rewards, float))[1]
    assert math.inf > rising > 1 > falling > -math.inf


def test_an_episode_gets_the_room_that_better_ones_leave_for_its_best_transitions():
    buffer = SortedBuffer(capacity=5)

    def add(names, rewards):
        buffer.add(np.array(list(names)), np.array(rewards, float))
        return "".join(buffer.transitions())

    assert add("abc", [5, -1, 2]) == "cab"  # returns 5.97, 0.98, 2
    assert add("def", [-1, 1, 1]) == "cabed"  # returns 0.97, 1.99, 1
    assert add("gh", [0, 0]) == "cabed"
    assert add("ijk", [-1, 1, 9]) == "jikca"  # returns 8.81, 9.91, 9
