"""The search for violations of the rules other than `collision`, by the fitness that each rule gives."""

import numpy as np

from carla_ast.entries import COLLISION, NO_KIND
from carla_ast.episodes import Episodes
from carla_ast.judging.judge import judge
from carla_ast.judging.kinds import KINDS
from carla_ast.judging.rulebook import Results, rulebook_of
from carla_ast.state import Array

from .elites import Elites, mutate, pick
from .experience import Experience
from .niches import Offers
from .tactics import Probe, Proposal, Tactic

_CELLS = 64  # for each rule; those of a rule that has more are folded
_GENERATIONS = 3  # of rollouts, each round
_BROKEN_WORTH = 0.05  # of a new cell of a rule that is broken already, against a first violation


class Pursue(Tactic):
    """Evolve violations against the newest tree, from the real episodes that came nearest to each rule."""

    def __init__(self, experience: Experience, rng: np.random.Generator) -> None:
        super().__init__(experience, rng)
        world = self.space.world
        self._rules = [rule for name, rule in rulebook_of(world).rules.items() if name != COLLISION][: KINDS // _CELLS]
        self._real, self._pool = Elites(self.space.size), Elites(self.space.size)
        self._attempts = np.zeros(KINDS)

    def learn(self, results: Results, genes: Array) -> None:
        self._real.offer(genes, results.episodes.steps, self._offers(results.episodes, results.judgements))

    def propose(self, effort: float) -> Proposal:
        world, rng, real, earlier = self.space.world, self.rng, self._real, self._pool
        pool = self._pool = Elites(self.space.size)
        genes = np.concatenate([earlier.genes[earlier.held], real.genes[real.held], self.space.draw(rng, self.batch)])
        for _ in range(max(1, round(_GENERATIONS * effort))):
            if len(pool.held):
                parents, mates = pick(rng, pool.held, self._worth(pool), 2 * self.batch).reshape(2, -1)
                genes = mutate(rng, pool.genes[parents], 0.02, 0.3, pool.genes[mates])
            episodes = self.rollouts.play(self.space.trials(genes[: self.batch]), self.known.trees[-1])
            pool.offer(genes, episodes.steps, self._offers(episodes, judge(world, episodes)))
        cells = pool.held[np.argsort(-self._worth(pool) * rng.uniform(0.5, 1.0, len(pool.held)), kind="stable")]
        self._attempts[cells[:3]] += 1
        return Proposal(pool.genes[cells], pool.steps[cells] + self.slack, np.full(len(cells), NO_KIND))

    def _worth(self, pool: Elites) -> Array:
        """Of each cell that the pool holds."""
        cells, found = pool.held, self._real.scores > 0
        broken = np.isin(cells // _CELLS, np.flatnonzero(found) // _CELLS)
        chance = np.where(pool.scores[cells] > 0, 1.0, 0.1 * np.exp(np.minimum(pool.scores[cells], 0.0)))
        return (
            chance
            * np.where(broken, _BROKEN_WORTH, 1.0)
            * np.where(found[cells], 0.01, 1.0)
            / (1 + self._attempts[cells])
        )

    def _offers(self, episodes: Episodes, judgements: Array) -> Offers:
        offers = [Offers(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))]
        for index, rule in enumerate(self._rules):
            cells, scores = rule.fitness(self.space.world, episodes, judgements)
            offers.append(Offers(np.arange(episodes.size), index * _CELLS + cells % _CELLS, scores))
        return Offers(*map(np.concatenate, zip(*offers, strict=True)))


class ProbeCalm(Probe):
    """Evolve episodes with circumstances which the planner has not met yet, and which call for no braking."""

    calm, probings = True, 1
