"""An episode that differs from a failure just in its cause.

The danger must be the same: had the ego done what it did in the failure, it would fail here too. If the real planner
then passes, that is because it answered differently.
"""

from dataclasses import replace

import numpy as np

from carla_ast.adversary.replay import Replay
from carla_ast.causes.cause import Region
from carla_ast.causes.decisive import Decisive, decisive_in
from carla_ast.causes.vocabulary import BINS, COARSE, WORDS
from carla_ast.entries import COLLISION, Entry
from carla_ast.episodes import Ending, Episodes
from carla_ast.experiments.shrinking import effective_commands
from carla_ast.features.frames import describe
from carla_ast.features.table import LONG_AGO
from carla_ast.findings.differences import difference_in, difference_in_warning
from carla_ast.findings.group import FailureGroup
from carla_ast.judging.careful_driver import STOPPED
from carla_ast.judging.rulebook import Results, rulebook_of
from carla_ast.simulation.trials import Trials
from carla_ast.state import EGO, POINT_MASS, Array, D, S
from carla_ast.surrogate.rollouts import Rollouts, ego_commands
from carla_ast.surrogate.tree import Tree

_KNOTS = 6  # of the change to the adversary's commands
_GENERATIONS, _CANDIDATES, _PARENTS = 8, 160, 12
_AFTERWARD = 2.5  # s for which it goes on past the failure's end
_CLEAR = 2  # bins beyond a bound
_DISTANCE_COST = 0.25  # for a metre by which the paths differ on average
_MORE_WARNING = 0.2  # s


class Contrasts:
    def __init__(self, group: FailureGroup, tree: Tree, rollouts: Rollouts, rng: np.random.Generator) -> None:
        self.group, self._tree, self._rollouts, self._rng = group, tree, rollouts, rng
        self._world, self._rulebook = group.world, rulebook_of(group.world)
        self._open = self._world.start_high > self._world.start_low

    def of(self, example: Entry) -> list[tuple[Trials, str]]:
        """Trials of one episode each, the likeliest first, with their difference in words."""
        rng, count = self._rng, min(_CANDIDATES, self._rollouts.capacity)
        genes = np.zeros((1, 2 + self._open.sum() + 2 * _KNOTS))
        for _ in range(_GENERATIONS):
            parents = genes[:_PARENTS]
            children = parents[rng.integers(len(parents), size=count)]
            changed = rng.random(children.shape) < rng.uniform(0.1, 0.8, (count, 1))
            children += changed * rng.normal(size=children.shape) * np.exp(rng.uniform(-3, 0, (count, 1)))
            genes = np.concatenate([parents, children])[: max(count, 1)]
            trials = self._trials(example, genes)
            blind = self._rollouts.play(
                trials, ego_commands(example.record, np.zeros(len(genes), int), self._frames(trials))
            )
            supposed = self._rulebook.judge(trials, blind)
            whole = replace(trials, horizons=np.maximum(trials.longest(self._world), self._world.horizon))
            expected = self._rulebook.judge(whole, self._rollouts.play(whole, self._tree))  # as a replay would go on
            order = np.argsort(-self._scores(example, supposed, expected), kind="stable")
            genes = genes[order]
        offers = []
        for row in order[: 2 * _PARENTS].tolist():
            if supposed.breaks(self.group.rule)[row] and (words := self._difference(example, supposed, row)):
                trial, contact = trials[row : row + 1], expected.episodes.struck[row] and not expected.failed[row]
                if contact and trial.horizons is not None:  # it ends before someone walks into the standing car
                    last = max(expected.episodes.steps[row] - 2, example.record.steps[0])
                    trial.horizons[:] = trial.horizons.clip(max=last)
                offers.append((trial, words))
        return offers[:: max(1, len(offers) // 2)]

    def passes(self, results: Results) -> bool:
        """Whether the one episode has no contact, keeps the rule, and did not just end too soon to break it."""
        episodes = results.episodes
        if episodes.endings[0] in (Ending.CONTACT, Ending.PLANNER_FAULT) or results.breaks(self.group.rule)[0]:
            return False
        last = describe(self._world, episodes).features[-1]
        return not (last["hazard"] and last["slack"] < 0 and last["ego_speed"] > STOPPED)

    def _frames(self, trials: Trials) -> int:
        return int(trials.longest(self._world).max()) + 1

    def _trials(self, example: Entry, genes: Array) -> Trials:
        """The genes are the seed's change, whether the walk's end may move, and the changes to start and commands."""
        world, record, count = self._world, example.record, len(genes)
        steps, actor = int(record.steps[0]), self._actor(example)
        starts = np.repeat(record.starts, count, axis=0)
        low, high = world.start_low[self._open], world.start_high[self._open]
        starts[:, self._open] = (starts[:, self._open] + genes[:, 2 : -2 * _KNOTS] * (high - low) / 2).clip(low, high)
        seeds = record.seeds + (genes[:, 0] * 1e6).astype(np.int64) % 2**20 * bool(world.scenario.perception.dropout)
        shapes = (1 - np.abs(np.linspace(0, _KNOTS - 1, steps)[:, None] - np.arange(_KNOTS))).clip(0)
        scale = world.action_scale[world.adversaries.tolist().index(actor)]
        commands = np.repeat(effective_commands(world, record)[None], count, axis=0)
        changes = shapes @ genes[:, -2 * _KNOTS :].reshape(count, _KNOTS, 2) * scale
        if world.bodies["dynamics"][actor] == POINT_MASS:  # a walk that ends at the same place keeps the danger
            moved, step = starts[:, actor] - record.starts[0, actor], world.scenario.step
            reach = (steps - 0.5 - np.arange(steps)) * step**2  # how far each step's acceleration moves the end
            drift = (moved[:, :2] + moved[:, 2:] * steps * step + reach @ changes) * (genes[:, [1]] >= 0)
            changes -= reach[:, None] * drift[:, None] / (reach @ reach)
        commands[:, :, actor] += changes
        violation = example.violation_of(self.group.rule)
        horizon = min(steps, round(violation.end / world.scenario.step)) + round(_AFTERWARD / world.scenario.step)
        parameters = np.pad(commands, [(0, 0), (0, 1), (0, 0), (0, 0)])
        return Trials(Replay(), starts, seeds % 2**31, parameters, np.full(count, horizon), overtime=True)

    def _actor(self, example: Entry) -> int:
        """The adversary whom the violation concerns, or else the one that was most urgent at its onset."""
        violation, adversaries = example.violation_of(self.group.rule), self._world.adversaries.tolist()
        features = describe(self._world, example.record).features
        urgent = int(features["actor"][np.abs(features["time"] - violation.onset).argmin()])
        return next(actor for actor in (violation.actor, urgent, *adversaries) if actor in adversaries)

    def _scores(self, example: Entry, supposed: Results, expected: Results) -> Array:
        rule, count = self.group.rule, supposed.episodes.size
        danger = self._rulebook.rules[rule].fitness(self._world, supposed.episodes, supposed.judgements)[1]
        frames = decisive_in(supposed, rule)
        depth = np.max([_depth(cause.region, frames.bins) for cause in self.group.family], axis=0)
        total = np.bincount(frames.rows, frames.weights * ~frames.early * (depth + _CLEAR).clip(0, 4 * COARSE), count)
        held = total / np.maximum(np.bincount(frames.rows, frames.weights * ~frames.early, count), 1e-9)
        left = (
            1 / (1 + held / COARSE) + (held == 0) + 1.5 * ~expected.breaks(rule) - 0.3 * (expected.episodes.struck > 0)
        )
        return np.where(supposed.breaks(rule), 5 + left, danger) - _DISTANCE_COST * _apart(example, supposed.episodes)

    def _difference(self, example: Entry, supposed: Results, row: int) -> str:
        """Empty if it does not differ in the cause."""
        world, rule = self._world, self.group.rule
        pair = Episodes.join([example.record, supposed.episodes.single(row)])
        frames = decisive_in(self._rulebook.judge(supposed.trials[[row, row]], pair), rule)
        before, after = (~frames.early & (frames.rows == index) for index in (0, 1))
        if not before.any() or not after.any():
            return ""
        for span in self.group.family[0].region:
            inside = span.distance(frames.bins) == 0
            if _mean(frames, inside, before) > 0.5 > _mean(frames, inside, after):
                values = frames.features[WORDS[span.word]]
                typical = (float(np.median(values[lines])) for lines in (before & inside, after & ~inside))
                return difference_in(world, WORDS[span.word], self._actor(example), *typical)
        steps = describe(world, pair, np.full(2, self._actor(example)))
        onsets = steps.take(np.flatnonzero(steps.features["age"] == 0))
        warnings = dict(zip(onsets.rows.tolist(), onsets.features["arrival"].tolist(), strict=True))
        if rule == COLLISION and len(warnings) == 2 and LONG_AGO > warnings[1] > warnings[0] + _MORE_WARNING:
            return difference_in_warning(world, self._actor(example), warnings[0], warnings[1])
        return ""


def _mean(frames: Decisive, values: Array, lines: Array) -> float:
    return float(np.average(values[lines], weights=frames.weights[lines]))


def _depth(region: Region, bins: Array) -> Array:
    """In bins from the nearest bound; negative outside."""
    depths = [np.full(len(bins), BINS)]
    for word, low, high in region:
        own = bins[:, word].astype(int)
        depths += [own - low + 1] * (low > 0) + [high - own] * (high < BINS)
    depth = np.min(depths, axis=0)
    # A feature that is yes or no has no further to go.
    return np.where(depth > 0, depth, depth - 1)


def _apart(example: Entry, episodes: Episodes) -> Array:
    """The mean metres between each episode's bodies and the example's, while both last."""
    own = example.record.frames(0)[:, :, [S, D]]
    filled = episodes.filled()[:, : len(own)]
    gaps = np.linalg.norm(episodes.states[:, : len(own)][..., [S, D]] - own[: filled.shape[1]], axis=-1)
    gaps[..., EGO] /= 4  # the ego covers far more ground
    return (gaps.sum(axis=-1) * filled).sum(axis=1) / filled.sum(axis=1)
