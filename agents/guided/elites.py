"""The best manoeuvre so far for each kind, and variations on manoeuvres."""

import numpy as np

from carla_ast.judging.kinds import KINDS
from carla_ast.judging.rule import WORST
from carla_ast.state import Array

from .niches import Offers

_CROSSOVER_SHARE, _CROSSOVER_SPREAD = 0.4, 0.3


class Elites:
    def __init__(self, size: int) -> None:
        self.genes = np.zeros((KINDS, size))
        self.scores = np.full(KINDS, WORST)
        self.steps = np.zeros(KINDS, dtype=np.int64)

    @property
    def held(self) -> Array:
        return np.flatnonzero(self.scores > WORST)

    def offer(self, genes: Array, steps: Array, offers: Offers) -> Offers:
        """Returns the offers that were taken."""
        lines = np.flatnonzero(offers.scores > self.scores[offers.kinds])
        lines = lines[np.argsort(-offers.scores[lines], kind="stable")]
        lines = lines[np.unique(offers.kinds[lines], return_index=True)[1]]
        rows, kinds, scores = taken = Offers(*(array[lines] for array in offers))
        self.genes[kinds], self.scores[kinds], self.steps[kinds] = genes[rows], scores, steps[rows]
        return taken


def mutate(rng: np.random.Generator, parents: Array, least: float, most: float, mates: Array | None = None) -> Array:
    """Gaussian steps of a size from `least` to `most` in some genes, and along the line to a mate. The seed stays."""
    count = len(parents)
    sizes = np.exp(rng.uniform(np.log(least), np.log(most), (count, 1)))
    changed = rng.random(parents.shape, np.float32) < rng.uniform(0.15, 1.0, (count, 1))
    children = parents + sizes * (rng.standard_normal(parents.shape, np.float32) * changed)
    if mates is not None:
        crossed = rng.random((count, 1)) < _CROSSOVER_SHARE
        children += (mates - parents) * (rng.normal(0.0, _CROSSOVER_SPREAD, (count, 1)) * crossed)
    children[:, 0] = parents[:, 0]
    return children.clip(0.0, 1.0)


def pick(rng: np.random.Generator, choices: Array, weights: Array, count: int) -> Array:
    return rng.choice(choices, count, p=weights / weights.sum())
