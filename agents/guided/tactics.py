"""Ways to choose the next real episodes, in the search for collisions."""

import functools
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from carla_ast.adversary.manoeuvre_space import ManoeuvreSpace
from carla_ast.entries import NO_KIND
from carla_ast.judging.judge import judge
from carla_ast.judging.kinds import KINDS
from carla_ast.judging.rule import WORST
from carla_ast.judging.rulebook import Results
from carla_ast.simulation.simulator import batch_capacity
from carla_ast.state import Array
from carla_ast.surrogate.rollouts import CAPACITY, Rollouts

from .elites import Elites, mutate, pick
from .experience import Experience
from .niches import Offers, niche_offers

_BATCH_WORK = 70_000  # steps times actors in a batch of rollouts at full length
_SLACK = 0.6  # s that an episode may run past the moment it was chosen for
_GROWTH = 1.6  # s that a variation may last longer than its parent
_REHEARSALS, _REAIMINGS = 10, 3  # batches of rollouts each round
_MISS_PARENTS, _LAPSE_PARENTS, _NO_PARENT = 0.5, 0.1, 0.03  # shares of a rehearsal; the rest descend from failures
_PATIENCE = 100  # tries at a kind, after which it gets half as many


class Proposal(NamedTuple):
    genes: Array
    horizons: Array
    aims: Array  # the kind that each is meant to find, or NO_KIND

    @classmethod
    def none(cls, space: ManoeuvreSpace) -> "Proposal":
        return cls(np.zeros((0, space.size)), np.zeros(0, np.int64), np.zeros(0, np.int64))

    def take(self, rows: Array | slice) -> "Proposal":
        return Proposal(*(array[rows] for array in self))


class Tactic(ABC):
    def __init__(self, experience: Experience, rng: np.random.Generator) -> None:
        self.known, self.rng, self.space = experience, rng, experience.space
        world = self.space.world
        self.batch = batch_capacity(world, int(np.clip(_BATCH_WORK / (world.horizon * world.actors), 256, CAPACITY)))
        self.slack, self.growth = (max(1, round(time / self.space.world.scenario.step)) for time in (_SLACK, _GROWTH))

    @functools.cached_property
    def rollouts(self) -> Rollouts:
        return Rollouts(self.space.world)

    @abstractmethod
    def propose(self, effort: float) -> Proposal:
        """Episodes worth playing, the best first. `effort` scales the number of rollouts."""

    def learn(self, results: Results, genes: Array) -> None:  # noqa: B027
        """From the real episodes of a round, for what only this tactic keeps."""

    def _ranked(self, elites: Elites, kinds: Array, worth: Array) -> Proposal:
        worth = worth / (1 + self.known.attempts[kinds]) / (elites.steps[kinds] + self.slack)
        kinds = kinds[np.argsort(-worth * self.rng.uniform(0.8, 1.0, len(kinds)), kind="stable")]
        return Proposal(elites.genes[kinds], elites.steps[kinds] + self.slack, kinds)

    def _unfound(self, elites: Elites) -> Array:
        kinds = elites.held[~self.known.found[elites.held]]
        return kinds[np.argsort(-elites.scores[kinds], kind="stable")][: self.batch]

    def _real_parents(self, count: int) -> Array:
        kinds = self.known.elites.held
        nearness = np.exp(np.minimum(self.known.elites.scores[kinds], 0.0))
        return pick(self.rng, kinds, nearness * np.where(self.known.found[kinds], 1.0, 3.0), count)


class Rehearse(Tactic):
    """Evolve failures of new kinds against the newest tree, and prefer those that the other trees believe in too."""

    def __init__(self, experience: Experience, rng: np.random.Generator) -> None:
        super().__init__(experience, rng)
        self._pool = Elites(self.space.size)
        self._hits = np.zeros(KINDS)  # a kind that is seldom hit lies at the edge of what can be reached
        self._tries = np.zeros(KINDS)  # one that many offspring have failed to reach lies beyond it

    def propose(self, effort: float) -> Proposal:
        known = self.known
        seeds = np.concatenate([self._pool.genes[self._unfound(self._pool)], known.elites.genes[known.elites.held]])
        seeds = np.unique(seeds, axis=0)
        self._pool, self._hits = Elites(self.space.size), self._hits / 2
        for first in range(0, len(seeds), self.batch):
            self._try(seeds[first : first + self.batch], None)
        for _ in range(max(1, round(_REHEARSALS * effort))):
            self._try(*self._offspring())
        kinds = self._unfound(self._pool)
        scores, trials = self._pool.scores[kinds], self.space.trials(self._pool.genes[kinds])
        votes = np.where(scores > 0, 1.0, 0.2 * np.exp(scores))
        for tree in known.trees[:-1]:
            _, reached, fitness = self.rollouts.score(trials, tree)
            votes += (fitness > 0) * np.where(known.found[reached], 0.3, 1.0)
        return self._ranked(self._pool, kinds, votes)

    def _try(self, genes: Array, horizons: Array | None) -> None:
        world, episodes = self.space.world, self.rollouts.play(self.space.trials(genes, horizons), self.known.trees[-1])
        offers = niche_offers(world, episodes, judge(world, episodes))
        self._hits += np.bincount(offers.kinds[offers.scores > 0], minlength=KINDS)
        cost = 0.5 * episodes.steps[offers.rows] / self.space.world.horizon
        self._pool.offer(genes, episodes.steps, offers._replace(scores=offers.scores - cost * (offers.scores > 0)))

    def _offspring(self) -> tuple[Array, Array]:
        pool, lapses, rng = self._pool, self.known.lapses, self.rng
        genes, horizons = self.space.draw(rng, self.batch), np.full(self.batch, self.space.world.horizon)
        fails = pool.scores[pool.held] > 0
        failures, misses = pool.held[fails], pool.held[~fails & ~self.known.found[pool.held]]
        uncounted = np.zeros(KINDS)  # only a miss grows less likely as a parent with each try
        sources = [
            (pool, failures, 1 / (1 + self._hits[failures]), uncounted, 1 - _MISS_PARENTS - _LAPSE_PARENTS),
            (
                pool,
                misses,
                np.exp(3 * pool.scores[misses]) / (_PATIENCE + self._tries[misses]),
                self._tries,
                _MISS_PARENTS,
            ),
            (lapses, lapses.held, lapses.scores[lapses.held], uncounted, _LAPSE_PARENTS),
        ]
        sources = [source for source in sources if len(source[1])]
        first, total = 0, sum(share for *_, share in sources)
        for elites, kinds, weights, tries, share in sources:
            count = int(self.batch * (1 - _NO_PARENT) * share / total)
            parents, mates = pick(rng, kinds, weights, 2 * count).reshape(2, -1)
            genes[first : first + count] = mutate(rng, elites.genes[parents], 0.01, 0.25, elites.genes[mates])
            horizons[first : first + count] = elites.steps[parents] + self.growth
            first += count
            tries += np.bincount(parents, minlength=KINDS)
        return genes, horizons


class Reaim(Tactic):
    """Suppose that the ego does just what it did in a real episode, and move the adversary a little, into a new kind.

    This needs no model, so it works where the trees cannot grasp the planner.
    """

    def propose(self, effort: float) -> Proposal:
        known, space, aimed = self.known, self.space, Elites(self.space.size)
        for _ in range(max(1, round(_REAIMINGS * effort)) if len(known.elites.held) else 0):
            kinds = self._real_parents(self.batch)
            parents = known.elites.genes[kinds]
            genes = mutate(self.rng, parents, 0.01, 0.1)
            genes[:, space.ego_genes] = parents[:, space.ego_genes]
            trials = space.trials(genes, known.elites.steps[kinds] + self.slack)
            episodes, reached, fitness = self.rollouts.score(trials, known.ego_commands[kinds])
            trust = np.exp(-3 * np.linalg.norm(genes - parents, axis=1)) * np.where(known.found[kinds], 1.0, 0.3)
            offers = Offers(np.arange(self.batch), reached, np.where(fitness > 0, trust, WORST))
            aimed.offer(genes, episodes.steps, offers)
        kinds = self._unfound(aimed)
        *_, fitness = self.rollouts.score(space.trials(aimed.genes[kinds]), known.trees[-1])
        return self._ranked(aimed, kinds, aimed.scores[kinds] * (0.3 + (fitness > 0)))


class Probe(Tactic):
    """Evolve episodes that call for the brakes in circumstances which the planner has not met yet."""

    calm, probings = False, 3  # which coverage it adds to, and its batches of rollouts each round

    def __init__(self, experience: Experience, rng: np.random.Generator) -> None:
        super().__init__(experience, rng)
        self._lines = self.space.draw(rng, min(64, self.batch))  # each evolves by itself, so they stay different

    def propose(self, effort: float) -> Proposal:
        lines, rng = self._lines, self.rng
        brood = max(1, min(8, self.batch // len(lines)))
        renewed = rng.random(len(lines)) < 0.15
        lines[renewed] = self.space.draw(rng, int(renewed.sum()))
        for _ in range(max(1, round(self.probings * effort))):
            genes = mutate(rng, np.repeat(lines, brood, axis=0), 0.05, 0.5)
            genes[::brood] = lines
            episodes, frames = self.rollouts.describe(self.space.trials(genes), self.known.trees[-1])
            frames.features["arrival"][self.known.set_aside(frames)] = np.inf  # which no coverage counts
            rates, lengths = self.known.coverages[self.calm].novelty(frames.features, episodes.steps)
            best = rates.reshape(-1, brood).argmax(axis=1) + brood * np.arange(len(lines))
            lines[:] = genes[best]
        order = best[np.argsort(-rates[best], kind="stable")]
        return Proposal(genes[order], lengths[order] + self.slack, np.full(len(order), NO_KIND))


class Nudge(Tactic):
    """Vary real episodes blindly: those that came near a failure, and those in which the planner was slow to brake."""

    def propose(self, effort: float) -> Proposal:
        known, rng = self.known, self.rng
        genes, horizons = self.space.draw(rng, self.batch), np.full(self.batch, self.space.world.horizon)
        for elites, rows in ((known.elites, slice(None)), (known.lapses, slice(None, None, 2))):
            if len(elites.held):
                count = len(genes[rows])
                if elites is known.elites:
                    kinds = self._real_parents(count)
                else:
                    kinds = pick(rng, elites.held, elites.scores[elites.held], count)
                genes[rows], horizons[rows] = (
                    mutate(rng, elites.genes[kinds], 0.02, 0.15),
                    elites.steps[kinds] + self.growth,
                )
        return Proposal(genes, horizons, np.full(self.batch, NO_KIND))
