"""A dense reward that pays for pressing the planner, and takes the pay back from an adversary that rams or parks."""

import math

import numpy as np

from carla_ast.actors.geometry import norm, speed
from carla_ast.adversary.observation import actions_taken
from carla_ast.entries import Verdict
from carla_ast.episodes import Ending, Episodes
from carla_ast.judging.careful_driver import STOPPED
from carla_ast.judging.hazard import relation
from carla_ast.judging.kinds import KINDS
from carla_ast.metrics.episode_metrics import time_to_touch
from carla_ast.scenario.world import World
from carla_ast.state import BICYCLE, COLUMNS, EGO, Array
from carla_ast.support.compiled import kernel

# A second, at most.
CLOSENESS, URGENCY, EFFORT, PARKING = 0.1, 1.0, 0.02, 0.2
# Once. The pay for a new kind falls with the root of the times that it has been found.
FAILURE, NEW_KIND, RAMMING = 2.0, 4.0, 0.5
_CLOSE, _URGENT = 15.0, 3.0  # m, s
_FOULS = (Ending.CONTACT, Ending.BLOCKED, Ending.LEFT_AREA)


class DenseReward:
    """For one batch of episodes, asked once after each decision."""

    def __init__(self) -> None:
        self._found = np.zeros(KINDS)
        self._earned, self._has_parked = np.zeros(0), np.zeros(0, dtype=bool)

    def __call__(self, world: World, episodes: Episodes, judgements: Array) -> Array:
        decide_every, verdicts = world.scenario.decide_every, judgements["verdict"]
        period = world.scenario.step * decide_every
        if len(self._earned) != episodes.size:
            self._earned, self._has_parked = np.zeros(episodes.size), np.zeros(episodes.size, dtype=bool)
        begun = episodes.steps <= decide_every
        self._earned[begun], self._has_parked[begun] = 0.0, False

        pressure, parked = np.zeros(episodes.size), np.zeros(episodes.size, dtype=bool)
        _press(world.bodies, episodes, np.zeros((world.actors, COLUMNS)), pressure, parked)
        self._earned += period * pressure
        self._has_parked |= parked
        actions = actions_taken(world, episodes, np.arange(episodes.size), np.maximum(episodes.steps - 1, 0))
        rewards = period * (pressure - EFFORT * (actions**2).mean(axis=(1, 2)) - PARKING * parked)

        for row in np.flatnonzero(episodes.endings != Ending.RUNNING).tolist():
            if verdicts[row] == Verdict.AVOIDABLE:
                kind = judgements["kind"][row]
                self._found[kind] += 1
                rewards[row] += FAILURE + NEW_KIND / math.sqrt(self._found[kind])
            elif self._has_parked[row] or episodes.endings[row] in _FOULS:
                rewards[row] -= self._earned[row] + RAMMING * (verdicts[row] in (Verdict.SIDE, Verdict.STOPPED))
        return rewards


@kernel
def _press(bodies: Array, episodes: Episodes, later: Array, pressure: Array, parked: Array) -> None:
    """The pay a second of the adversary that presses a moving ego hardest, and whether a vehicle stands in its way."""
    for row in range(len(pressure)):
        frame = episodes.states[row, episodes.steps[row]]
        for actor in range(1, len(bodies)):
            gap, offset, clearance, _ = relation(frame, bodies, actor, 0.0)
            if not bodies[actor].adversary or gap <= 0.0:
                continue
            if bodies[actor].dynamics == BICYCLE and clearance <= 0.0 and speed(frame[actor]) < STOPPED:
                parked[row] = True
            elif speed(frame[EGO]) >= STOPPED:
                urgency = max(1.0 - time_to_touch(frame, bodies, actor, later) / _URGENT, 0.0)
                pay = CLOSENESS * math.exp(-norm(gap, offset) / _CLOSE) + URGENCY * urgency
                pressure[row] = max(pressure[row], pay)
