"""The episode record, which every simulator writes and everything after it reads."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from carla_ast.state import COLUMNS, Array


class Ending(IntEnum):
    RUNNING = 0
    CONTACT = 1
    TIME_UP = 2
    LEFT_AREA = 3
    PASSED = 4
    BLOCKED = 5  # two of the other actors ran into each other
    ABANDONED = 6  # at the horizon that the search set for it
    PLANNER_FAULT = 7


class Episodes(NamedTuple):
    """A batch of episodes. Frames 0 to `steps` of each are filled; in a collision the last is the moment of contact.

    A pedestrian's command is its acceleration along and across the road. A vehicle's is its acceleration and its
    steering angle: for the ego positive to the left, as the planner gave it; for others away from the near kerb.
    """

    starts: Array  # [episodes, actors, 4], as World describes them
    seeds: Array  # [episodes]; all that is random in an episode follows from its seed
    horizons: Array  # [episodes]: the most steps that each may take
    states: Array  # [episodes, frames, actors, COLUMNS]
    times: Array  # [episodes, frames]
    commands: Array  # [episodes, frames, actors, 2]: what was asked for at each frame, before limits
    steps: Array  # [episodes]
    calls: Array  # [episodes]: calls to the planner
    endings: Array  # [episodes]: an Ending
    struck: Array  # [episodes]: the actor that the ego touched, else 0

    @classmethod
    def blank(cls, count: int, horizon: int, actors: int) -> "Episodes":
        def integers() -> Array:
            return np.zeros(count, dtype=np.int64)

        return cls(
            starts=np.zeros((count, actors, 4)),
            seeds=integers(),
            horizons=integers() + horizon,
            states=np.zeros((count, horizon + 1, actors, COLUMNS)),
            times=np.zeros((count, horizon + 1)),
            commands=np.zeros((count, horizon + 1, actors, 2)),
            steps=integers(),
            calls=integers(),
            endings=integers(),
            struck=integers(),
        )

    @classmethod
    def join(cls, batches: Sequence["Episodes"]) -> "Episodes":
        if len(batches) == 1:
            return batches[0]
        return cls(*map(_stack, zip(*batches, strict=True)))

    @property
    def size(self) -> int:
        return len(self.steps)

    def take(self, rows: Any) -> "Episodes":
        """The episodes at a list of rows, a mask or a slice."""
        return Episodes(*(array[rows] for array in self))

    def single(self, row: int) -> "Episodes":
        """A copy of one episode, with no room for further frames."""
        one, end = self.take(slice(row, row + 1)), self.steps[row] + 1
        one = one._replace(states=one.states[:, :end], times=one.times[:, :end], commands=one.commands[:, :end])
        return Episodes(*(array.copy() for array in one))

    def frames(self, row: int) -> Array:
        """[frames, actors, COLUMNS] of one episode."""
        return self.states[row, : self.steps[row] + 1]

    def latest(self, rows: Any = slice(None)) -> Array:
        """[episodes, actors, COLUMNS]: the newest frame of each."""
        rows = np.arange(self.size)[rows]
        return self.states[rows, self.steps[rows]]

    def filled(self) -> Array:
        """bool [episodes, frames]."""
        return np.arange(self.times.shape[1]) <= self.steps[:, None]


def _stack(parts: Sequence[Array]) -> Array:
    """Concatenate, padding with zeros those that have fewer frames."""
    shapes = {part.shape[1:] for part in parts}
    if len(shapes) == 1:
        return np.concatenate(parts)
    whole, first = np.zeros((sum(map(len, parts)), *max(shapes))), 0
    for part in parts:
        whole[first : first + len(part), : part.shape[1]] = part
        first += len(part)
    return whole
