"""Making each finding's example simpler, for as long as the real planner still fails on it for the same cause."""

from collections.abc import Sequence

import numpy as np

from carla_ast.adversary.replay import Replay
from carla_ast.entries import Entry
from carla_ast.findings.grouping import FailureGroup
from carla_ast.search.meter import Meter
from carla_ast.simulation.trials import Trials
from carla_ast.state import POINT_MASS, VD, VS, Array

SHRINKING_EPISODES = 16  # at full length
_ROUNDS = ((1.0, 0.5), (0.7, 0.3), (0.5, 0.15))  # how far each candidate goes toward its ideal


def shrink_examples(meter: Meter, groups: Sequence[FailureGroup]) -> None:
    examples = [group.example() for group in groups]
    for shares in _ROUNDS:
        for index, group in enumerate(groups):
            results = meter.run(_simpler_trials(group, examples[index], shares))
            same = results.breaks(group.rule) & group.explains(results.episodes)
            choices = [examples[index], *map(results.entry, np.flatnonzero(same).tolist())]
            examples[index] = choices[int(group.oddness(choices).argmin())]
            meter.archive.keep(examples[index])


def _simpler_trials(group: FailureGroup, example: Entry, shares: tuple[float, ...]) -> Trials:
    record = example.record
    steps, actor = int(record.steps[0]), example.violation_of(group.rule).actor
    commands = record.commands[0, :steps].copy()
    walkers = group.world.bodies["dynamics"] == POINT_MASS
    velocity = record.states[0][:, walkers][..., [VS, VD]]
    commands[:, walkers] = np.diff(velocity, axis=0) / np.maximum(np.diff(record.times[0]), 1e-6)[:, None, None]
    # The gentlest commands that end at the same place; and those that also end at the same velocity.
    time_left = steps - 0.5 - np.arange(steps)
    ideals = [_project(commands, [time_left]), _project(commands, [time_left, np.ones(steps)])]
    candidates = [commands + share * (ideal - commands) for share in shares for ideal in ideals]
    if len(group.world.adversaries) > 1:
        candidates.append(commands * (np.arange(group.world.actors) == actor)[:, None])
    parameters = np.pad(np.array(candidates), [(0, 0), (0, 1), (0, 0), (0, 0)])
    starts, seeds = (np.repeat(array, len(candidates), axis=0) for array in (record.starts, record.seeds))
    horizons = np.full(len(candidates), min(steps + steps // 4 + 1, max(steps, group.world.horizon)))
    return Trials(Replay(), starts, seeds, parameters, horizons, overtime=True)


def _project(commands: Array, shapes: list[Array]) -> Array:
    basis = np.column_stack(shapes)
    return np.tensordot(basis @ np.linalg.pinv(basis), commands, axes=1)
