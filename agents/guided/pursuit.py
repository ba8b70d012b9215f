"""From a suspected cause to a real failure that is due to it alone; and to failures that no known cause explains."""

from dataclasses import replace

import numpy as np

from carla_ast.causes.attribution import leads, shares_of
from carla_ast.causes.cause import Cause, distance, within_any
from carla_ast.causes.decisive import decisive_frames
from carla_ast.causes.vocabulary import COARSE, bins_of
from carla_ast.entries import COLLISION, NO_KIND
from carla_ast.experiments.questions import STAKES
from carla_ast.features.frames import Frames
from carla_ast.judging.judge import judge
from carla_ast.judging.kinds import KINDS
from carla_ast.judging.rule import Rule, Symptom
from carla_ast.judging.rulebook import Results, rulebook_of
from carla_ast.simulation.trials import Trials
from carla_ast.state import Array
from carla_ast.surrogate.tree import Tree

from .elites import Elites, mutate, pick
from .experience import Experience
from .niches import Offers
from .tactics import Proposal, Tactic

_GENERATIONS, _MOST_TARGETS = 5, 3  # each round
_EAGERNESS = 6.0
_UNKNOWN_CHANCE = 0.25  # of going after what no cause explains, in a round
_AGREEMENT_WORTH, _FIX_WORTH = 2.0, 1.5
_IN_SIGHT, _SLIGHT_HELP = 4.0, 0.2  # s of slack, within which a planner may well answer someone; s
_CROSS_CHECKED = 48  # of a generation's failures, against other trees
_FAILS = 10.0  # added to the score of a rollout that fails for the right cause


class PursueCauses(Tactic):
    def __init__(self, experience: Experience, rng: np.random.Generator) -> None:
        super().__init__(experience, rng)
        self._rules = rulebook_of(self.space.world).rules
        self._pools: dict[Cause | None, Array] = {}  # the genes that came nearest
        self.episodes = 1  # for each target
        self._tried: list[tuple[Cause, int]] = []

    def propose(self, effort: float) -> Proposal:
        """The less a cause has failed and been tried, the likelier it is to be chosen."""
        chances: dict[Cause | None, float] = {None: _UNKNOWN_CHANCE * (COLLISION in self._rules)}
        for cause in self.known.investigation.causes:
            failures = min(cause.failures[name] for name in self._rules_of(cause))
            stake = 1.0 if cause.symptom == Symptom.WEAK_BRAKING and cause.experiments else STAKES[cause.symptom]
            chance = _EAGERNESS * stake**1.5 / (1 + failures / 2) ** 1.5 / (1 + cause.pursuits / 4) ** 2
            chances[cause] = chance * (not cause.borders)
        self._pools = {cause: pool for cause, pool in self._pools.items() if cause in chances}
        odds = {cause: chance / self.rng.random() for cause, chance in chances.items()}
        targets = sorted((cause for cause in odds if odds[cause] > 1), key=lambda cause: -odds[cause])[:_MOST_TARGETS]
        proposals = [self._pursue(cause, effort) for cause in targets]
        self._tried = [(cause, 1 + (not len(own.aims))) for cause, own in zip(targets, proposals, strict=True) if cause]
        return Proposal(*map(np.concatenate, zip(Proposal.none(self.space), *proposals, strict=True)))

    def learn(self, results: Results, genes: Array) -> None:
        for cause, count in self._tried:
            cause.pursuits += count
        self._tried = []

    def _rules_of(self, cause: Cause | None) -> list[str]:
        """Those that it is pursued for. Not braking is pursued for the most harmful alone."""
        names = [name for name, rule in self._rules.items() if cause and cause.symptom in rule.symptoms] or [COLLISION]
        return names if cause and cause.symptom == Symptom.STEERING else names[:1]

    def _pursue(self, cause: Cause | None, effort: float) -> Proposal:
        known, rng, pool = self.known, self.rng, Elites(self.space.size)
        names = self._rules_of(cause)
        rule, seeds = names[(cause.pursuits if cause else 0) % len(names)], self._pools.get(cause, pool.genes[:0])
        real = rng.permutation(np.concatenate([each.genes[each.held] for each in (known.lapses, known.elites)]))
        genes = np.concatenate([seeds, real[: self.batch // 4], self.space.draw(rng, self.batch)])[: self.batch]
        for generation in range(max(2, round(_GENERATIONS * effort))):
            if generation and len(pool.held):
                ranks = np.argsort(np.argsort(-pool.scores[pool.held], kind="stable"))
                parents, mates = pick(rng, pool.held, 1 / (3.0 + ranks) ** 1.5, 2 * self.batch).reshape(2, -1)
                genes = mutate(rng, pool.genes[parents], 0.02, 0.3, pool.genes[mates])
                genes[::4, 0] = rng.random(len(genes[::4]))  # a cause may lie in the perception's noise
            steps, cells, scores = self._score(cause, rule, genes)
            pool.offer(genes, steps, Offers(np.arange(len(genes)), cells % KINDS, scores))
        cells = pool.held[np.argsort(-pool.scores[pool.held], kind="stable")]
        self._pools[cause] = pool.genes[cells[: self.batch // 8]]
        cells = cells[pool.scores[cells] > _FAILS]
        cells = cells[np.argsort(-pool.scores[cells] - rng.uniform(0, 0.5, len(cells)), kind="stable")][: self.episodes]
        return Proposal(pool.genes[cells], pool.steps[cells] + self.slack, np.full(len(cells), NO_KIND))

    def _score(self, cause: Cause | None, name: str, genes: Array) -> tuple[Array, Array, Array]:
        """The steps, the cell and the score of each rollout."""
        world, rule, count = self.space.world, self._rules[name], len(genes)
        surrogate, trees = self.known.investigation.model.surrogate, self.known.trees[-2:]
        failing = [one for one in self.known.investigation.causes if one.failures and one.symptom in rule.symptoms]
        rivals = [one for one in failing if one is not cause]
        # Where other causes nearly always hold too, it can still find failures that would happen without them.
        alone = bool(cause and rivals and name == COLLISION and cause.pursuits % 3)
        tree, others = (surrogate.tree(fixed=rivals), trees[-1:]) if alone and surrogate else (trees[-1], trees[:-1])
        episodes, frames = self.rollouts.describe(self.space.trials(genes), tree)
        judgements = judge(world, episodes)
        cells, fitness = rule.fitness(world, episodes, judgements)
        broken, swerved = rule.assess(world, episodes, judgements, 0.0), ~np.isnan(judgements["swerve"])
        decisive = decisive_frames(
            world, rule, frames.take(broken["margin"][frames.rows] > 0), broken["onset"], broken["end"], swerved
        )
        matches = [] if alone else [decisive.matches([one]) for one in rivals]
        own = decisive.matches([cause]) if cause else ~np.logical_or.reduce([decisive.early, *matches])
        lead = leads(shares_of(decisive, count, [own, *matches]))[:, 0]
        scores = np.minimum(fitness, 0.0) + (self._nearness(cause, frames, count) if cause else 0.0) + lead
        rows = np.flatnonzero((fitness > 0) & (lead > 0.6))
        scores[rows] = (_FAILS + 2 * lead + fitness - episodes.steps / world.horizon)[rows]
        if cause and rivals and name == COLLISION:
            scores[rows] += _FIX_WORTH / (1 + self._help(rivals, cause, frames, rows)[rows] / _SLIGHT_HELP)
        if len(rows := rows[np.argsort(-scores[rows], kind="stable")][:_CROSS_CHECKED]):
            # A search against one tree alone finds its errors.
            trials = self.space.trials(genes[rows], episodes.steps[rows] + self.slack)
            if cause and surrogate:
                others.append(surrogate.tree(fixed=rivals, wary=True))
                if name == COLLISION and rivals:
                    mended = self._failing(rule, replace(trials, horizons=None), surrogate.tree(fixed=[cause]))
                    scores[rows] += _FIX_WORTH * (mended < 1)
            scores[rows] += _AGREEMENT_WORTH * sum(self._failing(rule, trials, other) for other in others)
        return episodes.steps, cells, scores

    def _help(self, rivals: list[Cause], cause: Cause, frames: Frames, rows: Array) -> Array:
        """By rollout, for these rows: the seconds in which only other causes hold while the actor deserves heed."""
        own = frames.features
        near = (own["age_wide"] >= 0) & (own["slack"] < _IN_SIGHT) | frames.marked("lapses", Symptom.STEERING)
        frames = frames.take(near & np.isin(frames.rows, rows))
        bins = bins_of(frames.features)
        theirs = within_any([one.region for one in rivals], bins) & ~cause.holds(bins)
        return np.bincount(frames.rows, theirs, self.batch) * self.space.world.scenario.step

    def _failing(self, rule: Rule, trials: Trials, tree: Tree) -> Array:
        """1 for a trial that breaks the rule against this tree, and less the further it is from that."""
        world, episodes = self.space.world, self.rollouts.play(trials, tree)
        fitness = rule.fitness(world, episodes, judge(world, episodes))[1]
        return np.where(fitness > 0, 1.0, np.exp(np.minimum(fitness, 0.0) - 1))

    def _nearness(self, cause: Cause, frames: Frames, count: int) -> Array:
        """How near each rollout came to the cause where its symptom would show, and for how long it held there."""
        frames = frames.take(frames.marked("tests", cause.symptom))
        apart, least = distance(cause.region, bins_of(frames.features)) / COARSE, np.full(count, 6.0)
        np.minimum.at(least, frames.rows, apart)
        seconds = np.bincount(frames.rows, apart == 0, count) * self.space.world.scenario.step
        return 2 * np.minimum(seconds, 1.0) - least
