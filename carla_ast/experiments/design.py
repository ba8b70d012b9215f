"""Choosing the next scenes to stage, by evolving them against the surrogate."""

import numpy as np

from carla_ast.episodes import Ending, Episodes
from carla_ast.experiments.questions import Questions
from carla_ast.experiments.scenes import Scenes, Staging
from carla_ast.features.frames import Frames
from carla_ast.scenario.world import World
from carla_ast.state import Array
from carla_ast.surrogate.rollouts import Rollouts
from carla_ast.surrogate.tree import Tree

_CANDIDATES = 512
_NEW_SHARES = (0.5, 0.2, 0.1, 0.1, 0.1)  # of the candidates in each generation
_MANY_STEPS, _FEW_GENERATIONS = 250, 3  # a large batch gains less from each scene's being just right
_TRIMMED_SHARE = 0.25  # of the offspring, which begin later than their parent
_LAPSES_KEPT = 200


class Designer:
    def __init__(self, world: World, rng: np.random.Generator) -> None:
        self._rng, self._rollouts = rng, Rollouts(world)
        self._staging = Staging(world, self._rollouts, rng)
        self._size = min(_CANDIDATES, self._rollouts.capacity)
        self._promising = self._staging.draw(0)  # those that the latest design had in view
        self._lapses = self._staging.draw(0)  # the latest scenes in which the planner lapsed

    def design(
        self, questions: Questions, tree: Tree, steps: float, shown: tuple[Episodes, Frames] | None, effort: float
    ) -> Scenes:
        """Scenes of at most `steps` in all. `shown` are real episodes, and frames of them to start from."""
        staging, rng = self._staging, self._rng
        seeds = [self._lapses, *([self._around(*shown)] if shown else [])]
        parents = Scenes.join(seeds)
        parents = parents.take(rng.permutation(len(parents.seeds))[: self._size // 4])
        parents = Scenes.join([self._promising, parents])
        trimmed = parents.take(slice(0))
        generations = _FEW_GENERATIONS if steps > _MANY_STEPS else len(_NEW_SHARES)
        shares = _NEW_SHARES[: max(2, round(effort * generations))]
        for generation, share in enumerate(shares):
            wanted = int((1 - share) * self._size) - len(parents.seeds) - len(trimmed.seeds)
            chosen = rng.integers(len(parents.seeds), size=max(wanted, 0)) if len(parents.seeds) else slice(0)
            scenes = Scenes.join([parents, trimmed, staging.vary(parents.take(chosen))])
            scenes = Scenes.join([scenes, staging.draw(max(0, self._size - len(scenes.seeds)))]).take(slice(self._size))
            episodes, frames = self._rollouts.describe(scenes.trials(staging.tail), tree)
            # Bodies that overlap from the start are no scene, and would not spawn in another simulator.
            usable = episodes.steps * ((episodes.steps > 1) | (episodes.endings == Ending.ABANDONED))
            last = generation == len(shares) - 1
            rows, lengths = questions.choose(
                frames, usable, steps * (1 if last else 4), self._size // (2 if last else 4)
            )
            if last:
                self._promising = parents.take(np.argsort(-parents.lengths, kind="stable")[: self._size // 8])
            parents = scenes.take(rows)._replace(lengths=lengths)
            long = np.repeat(np.flatnonzero(lengths > 1), 2)[: int(_TRIMMED_SHARE * self._size)]
            first = rng.integers(1, lengths[long])
            trimmed = staging.cut(episodes, rows[long], first, lengths[long] - first, parents.actors[long])
        return parents

    def learn(self, scenes: Scenes, frames: Frames) -> None:
        """From scenes that were played."""
        lapsed = scenes.take(np.unique(frames.rows[frames.features["lapses"] > 0]))
        self._lapses = Scenes.join([lapsed, self._lapses]).take(slice(_LAPSES_KEPT))

    def _around(self, episodes: Episodes, frames: Frames) -> Scenes:
        """For each frame, a scene that ends there, with a past of any length."""
        pasts: Array = ((frames.steps + 1.0) ** self._rng.uniform(0, 1.3, len(frames.steps))).astype(int) - 1
        pasts, actors = np.minimum(pasts, frames.steps), frames.features["actor"].astype(np.int64)
        return self._staging.cut(episodes, frames.rows, frames.steps - pasts, pasts + 1, actors)
