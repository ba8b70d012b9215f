"""Cross-entropy sampling as VerifAI does it (Dreossi et al., 2019): a histogram for each parameter, which every
counterexample pulls toward its own buckets."""

import numpy as np
from pydantic import Field

from carla_ast.search.method import Job, Method

from .screening import Screen

_BATCH = 32


class CrossEntropy(Method):
    buckets: int = Field(10, ge=2, le=100)
    alpha: float = Field(0.8, gt=0, lt=1)  # how much of a histogram survives one update
    floor: float = Field(0.15, ge=0, le=1)  # the share of uniform draws, which keeps it from collapsing

    def search(self, job: Job) -> None:
        screen, rng = Screen(job), job.rng
        space = screen.space
        histograms = np.full((space.size, self.buckets), 1 / self.buckets)
        while not job.meter.exhausted:
            edges = np.cumsum((1 - self.floor) * histograms + self.floor / self.buckets, axis=1)[:, :-1]
            buckets = (space.draw(rng, _BATCH)[..., None] > edges).sum(axis=-1)
            scores = screen.play((buckets + space.draw(rng, _BATCH)) / self.buckets).scores
            # Failures are rare at first, so a batch without one counts its nearest miss.
            for row in np.flatnonzero((scores > 0) | (scores == scores.max(initial=-np.inf))):
                histograms *= self.alpha
                histograms[np.arange(space.size), buckets[row]] += 1 - self.alpha
