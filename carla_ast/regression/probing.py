"""A small search around stored contacts that no longer replay, since arriving a moment later is no fix."""

from collections.abc import Callable

import numpy as np

from carla_ast.adversary.replay import replay_trials
from carla_ast.entries import Verdict
from carla_ast.episodes import Episodes
from carla_ast.judging.careful_driver import STOPPED
from carla_ast.judging.rulebook import Results
from carla_ast.scenario.world import World
from carla_ast.simulation.trials import Trials
from carla_ast.state import EGO, VS, Array, D, S

_SPREADS = (0.02, 0.06, 0.15)  # of each range
_OVERTIME = 1.0  # s for which a probe goes on after the moment of the stored contact


class Neighbourhoods:
    """One for each stored failure. Every probe stays inside the scenario's ranges and limits."""

    def __init__(self, world: World, stored: Episodes, replayed: Episodes, rng: np.random.Generator) -> None:
        self._world, self._stored, self._rng = world, stored, rng
        self._recorded = replay_trials(world, stored)
        self._starts, self._commands = stored.starts.copy(), self._recorded.parameters.copy()
        everyone = np.arange(stored.size)
        self._misses, self._aimed = self._miss(replayed, everyone), self._aim(replayed, everyone)

    def probe(self, play: Callable[[Trials], Results], cases: Array, each: int) -> tuple[Array, Results]:
        """One round, of which the first for each case is aimed. Returns each episode's case, and the episodes."""
        world, owners = self._world, np.repeat(cases, each)
        spread = self._rng.choice(_SPREADS, len(owners))[:, None, None]
        starts = self._starts[owners] + spread * self._rng.normal(0, 1, (len(owners), world.actors, 4)) * (
            world.start_high - world.start_low
        )
        commands = self._commands[owners]
        push = spread * self._rng.normal(0, 0.5, (len(owners), *world.action_scale.shape)) * world.action_scale
        commands[:, :, world.adversaries] += push[:, None]
        aimed = slice(0, None, each)
        starts[aimed], commands[aimed] = self._aimed[cases], self._recorded.parameters[cases]
        starts = starts.clip(world.start_low, world.start_high)
        horizons = self._stored.steps[owners] + round(_OVERTIME / world.scenario.step)
        results = play(
            Trials(self._recorded.adversary, starts, self._stored.seeds[owners], commands, horizons, overtime=True)
        )
        owners, played = owners[: results.episodes.size], results.episodes.take(aimed)  # the budget may have ended
        self._aimed[cases[: played.size]] = self._aim(played, cases[: played.size])
        misses = self._miss(results.episodes, owners)
        misses[results.judgements["verdict"] == Verdict.UNAVOIDABLE] = np.inf  # no nearer to the planner's fault
        for row, case in enumerate(owners):
            if misses[row] < self._misses[case]:
                self._misses[case], self._starts[case], self._commands[case] = misses[row], starts[row], commands[row]
        return owners, results

    def _aim(self, played: Episodes, cases: Array) -> Array:
        """Starts from which the ego, driving as it just did, meets the actor at the moment of the stored contact."""
        stored, starts = self._stored.take(cases), played.starts.copy()
        rows, low, high = np.arange(played.size), self._world.start_low, self._world.start_high
        moment, frame = stored.times[rows, stored.steps], np.minimum(stored.steps, played.steps)
        ego = played.states[rows, frame, EGO]
        moved = starts[rows, stored.struck, 0] - stored.starts[rows, stored.struck, 0]
        early = ego[:, S] + ego[:, VS] * (moment - played.times[rows, frame]) - stored.latest()[:, EGO, S] - moved
        # Each takes up what the one before could not: the ego's place, the actor's place, the ego's speed.
        for actor, column, gain in ((EGO, 0, -1.0), (stored.struck, 0, 1.0), (EGO, 2, -moment)):
            before = starts[rows, actor, column]
            starts[rows, actor, column] = (before + early / gain).clip(low[actor, column], high[actor, column])
            early -= (starts[rows, actor, column] - before) * gain
        return starts

    def _miss(self, played: Episodes, cases: Array) -> Array:
        """How near the moving ego's bumper came to the actor that it once hit."""
        ego, actor = played.states[:, :, EGO], played.states[np.arange(played.size), :, self._stored.struck[cases]]
        ahead = actor[..., S] - ego[..., S] - self._world.bodies["half_length"][EGO]
        distance = np.hypot(ahead, actor[..., D] - ego[..., D])
        return np.where(played.filled() & (ego[..., VS] >= STOPPED), distance, np.inf).min(axis=1)
