"""Surrogate-assisted search for varied failures.

As in SAMOTA (Haq, Shin and Briand, 2022) and DSA-ME (Zhang, Fontaine, Hoover and Nikolaidis, 2022), a model that is
fitted to the episodes so far rates many candidates, only the best are played, and the model is fitted again. This is
neither of them: the model is a forest of extremely randomised trees, which needs little data, and variety comes from
preferring candidates that are unlike the failures in hand.
"""

import numpy as np
from pydantic import Field
from scipy.spatial.distance import cdist
from sklearn.ensemble import ExtraTreesRegressor

from carla_ast.entries import COLLISION
from carla_ast.search.method import Job, Method
from carla_ast.state import Array

from .screening import Screen

_SIGMAS = (0.03, 0.1, 0.25)
_TREES, _LEAF = 24, 2
_GROWTH = 0.1  # a batch is at least this share of the episodes so far, so that the fits stay few
_NEAR_MISSES = 20  # that are varied, beside the failures
_MISS_WORTH = 0.5  # of the nearest miss, against 1 for a failure
_UNVARIED = 200  # episodes before any is varied; variations on the first failures would keep it from other bugs


class SurrogateAssisted(Method):
    batch: int = Field(12, ge=1, le=1024)  # episodes played between fits, at least
    candidates: int = Field(200, ge=16, le=100_000)  # rated for each batch
    fresh: float = Field(0.7, gt=0, le=1)  # the share of the candidates that vary no earlier episode
    optimism: float = Field(0.5, ge=0)  # the weight of the trees' disagreement
    novelty: float = Field(2.0, ge=0)  # the power of the distance from the nearest failure

    def search(self, job: Job) -> None:
        screen = Screen(job)
        history = _History(screen)
        stored = list(job.meter.archive.best[COLLISION].values())
        if stored:
            genes = np.array([screen.space.imitate(entry) for entry in stored])
            steps = np.array([entry.record.steps[0] for entry in stored])
            history.add(genes, _features(screen, genes, screen.preview(genes).paths), np.ones(len(genes)), steps)
        while not job.meter.exhausted:
            genes, parent_steps = self._candidates(screen, history, job.rng)
            preview = screen.preview(genes)
            features = _features(screen, genes, preview.paths)
            rows = np.flatnonzero(preview.horizons) if preview.horizons.any() else np.arange(len(genes))
            count = min(len(rows), max(self.batch, round(_GROWTH * len(history.worths))))
            rows = rows[self._choose(history, features[rows], count, job.rng)]
            _, scores, steps = screen.play(genes[rows], parent_steps[rows], preview.take(rows))
            rows, worths = rows[: len(scores)], np.where(scores > 0, 1.0, _MISS_WORTH * np.exp(scores / 2))
            history.add(genes[rows], features[rows], worths, steps)

    def _candidates(self, screen: Screen, history: "_History", rng: np.random.Generator) -> tuple[Array, Array]:
        """Their genes, and the steps of the failure that each varies, or 0."""
        genes, parent_steps = screen.space.draw(rng, self.candidates), np.zeros(self.candidates, dtype=int)
        if len(history.worths) >= _UNVARIED:
            best = np.argsort(-history.worths, kind="stable")[: history.failed.sum() + _NEAR_MISSES]
            rows = np.flatnonzero(rng.random(self.candidates) >= self.fresh)
            parents = rng.choice(best, len(rows))
            changes = rng.normal(size=(len(rows), screen.space.size)) * rng.choice(_SIGMAS, (len(rows), 1))
            changes[:, 0] = 0.0  # the same seed meets the same noise
            genes[rows] = (history.genes[parents] + changes).clip(0.0, 1.0)
            parent_steps[rows] = history.steps[parents] * history.failed[parents]
        return genes, parent_steps

    def _choose(self, history: "_History", features: Array, count: int, rng: np.random.Generator) -> Array:
        """The rows that promise the most new failures. Each choice makes its like less new."""
        promise, scale = np.ones(len(features)), features.std(axis=0) + 1e-6
        if len(history.worths):
            forest = ExtraTreesRegressor(
                _TREES, min_samples_leaf=_LEAF, max_features=0.4, random_state=int(rng.integers(2**31))
            ).fit(history.features, history.worths)
            guesses = np.array([tree.predict(features) for tree in forest.estimators_])
            promise = guesses.mean(axis=0) + self.optimism * guesses.std(axis=0)
        points, chosen = features / scale, []
        known = history.features[history.failed] / scale
        distances = cdist(points, known).min(axis=1) if len(known) else np.full(len(points), points.shape[1] ** 0.5)
        for _ in range(count):
            chosen.append(int(np.argmax(promise * distances**self.novelty)))
            distances = np.minimum(distances, np.linalg.norm(points - points[chosen[-1]], axis=1))
            promise[chosen[-1]] = 0.0
        return np.array(chosen)


class _History:
    def __init__(self, screen: Screen) -> None:
        one = np.full((1, screen.space.size), 0.5)  # only for the shapes
        self.genes, self.features = one[:0], _features(screen, one, screen.preview(one).paths)[:0]
        self.worths, self.steps = np.zeros(0), np.zeros(0, dtype=int)

    @property
    def failed(self) -> Array:
        return self.worths == 1.0

    def add(self, genes: Array, features: Array, worths: Array, steps: Array) -> None:
        self.genes, self.features = np.vstack([self.genes, genes]), np.vstack([self.features, features])
        self.worths, self.steps = np.append(self.worths, worths), np.append(self.steps, steps)


def _features(screen: Screen, genes: Array, paths: Array) -> Array:
    """The start's genes, and the paths that the other genes lead to, which are easier to learn from."""
    return np.hstack([genes[:, 1 : screen.space.first_leg], paths])
