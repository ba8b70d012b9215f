"""The paper's replay buffer, sorted in two steps: episodes by their reward, then each one's transitions."""

import bisect

import numpy as np

from carla_ast.state import Array

CAPACITY = 1000  # D
N_STEPS, GAMMA = 16, 0.99
_NEAR_ZERO = 1e-3


def return_ratios(rewards: Array) -> Array:
    """r_t / r_(t-1) for the N-step returns r, and 1 for the first transition.

    Taken as 1 + (r_t - r_(t-1)) / |r_(t-1)|. That is the same for a positive r_(t-1), and it still ranks an
    improvement first where returns are negative, change sign or come near zero.
    """
    returns = np.convolve(rewards[::-1], GAMMA ** np.arange(N_STEPS))[: len(rewards)][::-1]
    return np.concatenate([[1.0], 1 + np.diff(returns) / np.maximum(np.abs(returns[:-1]), _NEAR_ZERO)])


class SortedBuffer:
    def __init__(self, capacity: int = CAPACITY) -> None:
        self._capacity = capacity
        self._episodes: list[tuple[float, Array, Array]] = []  # the best first

    def add(self, observations: Array, actions: Array, rewards: Array) -> None:
        """An episode gets the room that better ones leave, and fills it with its best transitions."""
        order = np.argsort(-return_ratios(rewards), kind="stable")
        bisect.insort(self._episodes, (rewards.sum(), observations[order], actions[order]), key=lambda kept: -kept[0])
        room = self._capacity
        for index, (reward, observations, actions) in enumerate(self._episodes):
            if len(observations) >= room:
                self._episodes[index:] = [(reward, observations[:room], actions[:room])]
                break
            room -= len(observations)

    def transitions(self) -> tuple[Array, Array]:
        """All observations and actions, the best first."""
        _, observations, actions = zip(*self._episodes, strict=True)
        return np.concatenate(observations), np.concatenate(actions)
