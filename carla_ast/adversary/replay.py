"""Adversaries that repeat what they did in recorded episodes."""

from dataclasses import replace

import numpy as np

from carla_ast.episodes import Episodes
from carla_ast.scenario.world import World
from carla_ast.simulation.trials import Trials
from carla_ast.state import Array

_LEEWAY = 0.6  # s for which a stored episode goes on past its violation


class Replay:
    """The parameters of an episode are its commands, [frames, actors, 2]."""

    name = "replay"

    def act(self, world: World, episodes: Episodes, rows: Array, parameters: Array, actions: Array) -> None:
        actions[rows] = parameters[rows, np.minimum(episodes.steps[rows], parameters.shape[1] - 1)]


def replay_trials(world: World, recorded: Episodes) -> Trials:
    """The same starts, seeds and commands, for the scenario's duration or the recording's if that is longer.

    Past the end of its recording an adversary coasts.
    """
    acted = np.arange(recorded.times.shape[1]) < recorded.steps[:, None]
    commands, horizons = recorded.commands * acted[:, :, None, None], np.maximum(recorded.steps, world.horizon)
    return Trials(Replay(), recorded.starts, recorded.seeds, commands, horizons, overtime=True)


def ending_after(world: World, trials: Trials, ends: Array) -> Trials:
    """Cut short soon after `ends` [episodes], the times at which their stored violations ended."""
    needed = np.ceil((ends + _LEEWAY) / world.scenario.step)
    return replace(trials, horizons=np.minimum(needed, trials.longest(world)).astype(np.int64))
