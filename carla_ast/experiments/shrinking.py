"""Making a finding's example simpler."""

import numpy as np

from carla_ast.adversary.replay import Replay
from carla_ast.entries import Entry
from carla_ast.episodes import Episodes
from carla_ast.findings.group import FailureGroup
from carla_ast.findings.naturalness import strangeness
from carla_ast.judging.rulebook import rulebook_of
from carla_ast.scenario.world import World
from carla_ast.simulation.trials import Trials
from carla_ast.state import POINT_MASS, VD, VS, Array
from carla_ast.surrogate.rollouts import Rollouts, ego_commands

_SHARES = (1.0, 0.85, 0.7, 0.5, 0.3)  # how far each candidate goes toward its ideal
_WORTH_A_TRY = 0.9  # of the example's strangeness


def simpler_trials(group: FailureGroup, example: Entry, rollouts: Rollouts) -> Trials:
    """The gentlest path to the same end that fails for the same cause, if the ego does as it did; or none."""
    world, record = group.world, example.record
    steps, actor = int(record.steps[0]), example.violation_of(group.rule).actor
    commands = effective_commands(world, record)
    # The gentlest commands that end at the same place; and those that also end at the same velocity.
    time_left = steps - 0.5 - np.arange(steps)
    ideals = [_project(commands, [time_left]), _project(commands, [time_left, np.ones(steps)])]
    candidates = [commands + share * (ideal - commands) for share in _SHARES for ideal in ideals]
    if len(world.adversaries) > 1:
        candidates += [each * (np.arange(world.actors) == actor)[:, None] for each in (commands, *candidates)]
    parameters = np.pad(np.array(candidates[: rollouts.capacity]), [(0, 0), (0, 1), (0, 0), (0, 0)])
    count, horizon = len(parameters), min(steps + steps // 8 + 1, max(steps, world.horizon))
    starts, seeds = (np.repeat(array, count, axis=0) for array in (record.starts, record.seeds))
    trials = Trials(Replay(), starts, seeds, parameters, np.full(count, horizon), overtime=True)
    episodes = rollouts.play(trials, ego_commands(record, np.zeros(count, int), horizon + 1))
    same = group.holds_in(rulebook_of(world).judge(trials, episodes))
    oddness = np.where(same, strangeness(world, episodes), np.inf)
    best = int(oddness.argmin())
    return trials[best : best + int(oddness[best] < _WORTH_A_TRY * strangeness(world, record)[0])]


def effective_commands(world: World, record: Episodes) -> Array:
    """[steps, actors, 2] of one episode, with the walkers' as their limits left them."""
    commands, walkers = record.commands[0, : record.steps[0]].copy(), world.bodies["dynamics"] == POINT_MASS
    velocity = record.states[0][:, walkers][..., [VS, VD]]
    commands[:, walkers] = np.diff(velocity, axis=0) / np.maximum(np.diff(record.times[0]), 1e-6)[:, None, None]
    return commands


def _project(commands: Array, shapes: list[Array]) -> Array:
    basis = np.column_stack(shapes)
    return np.tensordot(basis @ np.linalg.pinv(basis), commands, axes=1)
