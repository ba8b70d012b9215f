"""The replay buffers of self-imitation."""

import bisect
from collections import deque

import numpy as np

from carla_ast.state import Array

SORTED_CAPACITY, UNSORTED_CAPACITY = 1000, 20_000  # D
N_STEPS, GAMMA = 16, 0.99
_DISCOUNTS = GAMMA ** np.arange(N_STEPS)
_NEAR_ZERO = 1e-3


def return_ratios(rewards: Array) -> Array:
    """r_t / r_(t-1) for the N-step returns r, and 1 for the first transition.

    Taken as 1 + (r_t - r_(t-1)) / |r_(t-1)|. That is the same for a positive r_(t-1), and it still ranks an
    improvement first where returns are negative, change sign or come near zero.
    """
    returns = np.convolve(rewards[::-1], _DISCOUNTS)[: len(rewards)][::-1]
    return np.concatenate([[1.0], 1 + np.diff(returns) / np.maximum(np.abs(returns[:-1]), _NEAR_ZERO)])


class SortedBuffer:
    """The paper's, sorted in two steps: episodes by their reward, then each one's transitions."""

    def __init__(self, capacity: int = SORTED_CAPACITY) -> None:
        self._capacity = capacity
        self._episodes: list[tuple[float, Array]] = []  # the best first

    def add(self, transitions: Array, rewards: Array) -> None:
        """An episode gets the room that better ones leave, and fills it with its best transitions."""
        order = np.argsort(-return_ratios(rewards), kind="stable")
        bisect.insort(self._episodes, (rewards.sum(), transitions[order]), key=lambda kept: -kept[0])
        room = self._capacity
        for index, (reward, kept) in enumerate(self._episodes):
            if len(kept) >= room:
                self._episodes[index:] = [(reward, kept[:room])]
                break
            room -= len(kept)

    def transitions(self) -> Array:
        """The best first."""
        return np.concatenate([kept for _, kept in self._episodes])


class UnsortedBuffer:
    """The ablation's: the newest transitions, whatever their reward."""

    def __init__(self, capacity: int = UNSORTED_CAPACITY) -> None:
        self._capacity, self._size = capacity, 0
        self._episodes: deque[Array] = deque()

    def add(self, transitions: Array, rewards: Array) -> None:
        self._episodes.append(transitions)
        self._size += len(transitions)
        while self._size - len(self._episodes[0]) >= self._capacity:
            self._size -= len(self._episodes.popleft())

    def transitions(self) -> Array:
        return np.concatenate(self._episodes)[-self._capacity :]
