"""What a policy needs in order to go for a chosen kind of failure."""

import math
from dataclasses import dataclass

import numpy as np

from carla_ast.adversary.network import Network
from carla_ast.adversary.observation import GAP_SCALE, OBSERVATIONS, OFFSET_SCALE, SPEED_SCALE, WALK_SCALE, observe
from carla_ast.episodes import Episodes
from carla_ast.judging.kinds import HEADINGS, KINDS, cell_of
from carla_ast.scenario.world import World
from carla_ast.state import ACCELERATION, EGO, Array
from carla_ast.support.compiled import kernel

_CUES, _GOAL = 4, 5
AIMED_INPUTS = OBSERVATIONS + _CUES + _GOAL
_SHORTLIST = 12  # it picks among so many of its likeliest kinds, for variety


def _goal(kind: int) -> tuple[float, ...]:
    speed, place, heading, other_speed = cell_of(kind)
    angle, size = 2 * math.pi * heading / HEADINGS, other_speed / 3
    return speed / 2 - 1, place / 2 - 1, size * math.cos(angle), size * math.sin(angle), size - 1


GOALS = np.array([_goal(kind) for kind in range(KINDS)], np.float32)


def aimed_inputs(world: World, episodes: Episodes, rows: Array, steps: Array, kinds: Array) -> Array:
    """float32 [rows, adversaries, AIMED_INPUTS]: the observations, cues for timing, and the kind aimed at."""
    inputs = np.empty((len(rows), len(world.adversaries), AIMED_INPUTS), np.float32)
    _extend(observe(world, episodes, rows, steps), episodes, rows, steps, GOALS[kinds], inputs)
    return inputs


@dataclass(frozen=True)
class Aims:
    """How a policy picks a kind where it is given none."""

    kinds: Array  # those that it has learned
    chance: Network  # from the first frame's inputs to how likely an avoidable failure is

    def choose(self, world: World, episodes: Episodes, rows: Array) -> Array:
        each = np.repeat(rows, len(self.kinds))
        inputs = aimed_inputs(world, episodes, each, episodes.steps[each], np.tile(self.kinds, len(rows)))
        chances = self.chance(inputs.reshape(-1, AIMED_INPUTS))
        chances = chances.reshape(len(rows), len(self.kinds), len(world.adversaries)).max(axis=2)
        likeliest = np.argsort(-chances, axis=1, kind="stable")[:, :_SHORTLIST]
        return self.kinds[likeliest[np.arange(len(rows)), episodes.seeds[rows] % likeliest.shape[1]]]


@kernel
def _extend(observations: Array, episodes: Episodes, rows: Array, steps: Array, goals: Array, inputs: Array) -> None:
    for line, row in enumerate(rows):
        for index in range(observations.shape[1]):
            own, out = observations[line, index], inputs[line, index]
            gap, offset, across = own[0] * GAP_SCALE, own[1] * OFFSET_SCALE, own[7] * WALK_SCALE
            arrival = min(max(gap / max((own[2] + 2) * SPEED_SCALE, 0.1), 0.0), 6.0)
            braking = episodes.states[row, steps[line], EGO, ACCELERATION] / 4
            cues = (arrival / 2 - 1, (offset + across * arrival) / 4, braking, episodes.times[row, steps[line]] / 3 - 1)
            for column in range(OBSERVATIONS):
                out[column] = own[column]
            for column, cue in enumerate(cues):
                out[OBSERVATIONS + column] = cue
            for column in range(_GOAL):
                out[OBSERVATIONS + _CUES + column] = goals[line, column]
