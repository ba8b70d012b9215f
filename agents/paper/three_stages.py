"""The paper's method: a teacher's demonstrations, behaviour cloning, then self-imitation."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from carla_ast.adversary.policy import Policy
from carla_ast.adversary.senses import SENSES, actions_taken, decisions, observe
from carla_ast.episodes import Episodes
from carla_ast.noise import draw_seeds
from carla_ast.search.method import Job, Method

from ..learner import POLICY_HIDDEN, Learner
from .behaviour_trees import BehaviourTreeTeacher
from .buffer import SortedBuffer
from .reward import PaperReward

LEARNING_RATE, BATCH = 1e-4, 64
PAPER_EPISODES = 600

# The paper leaves these open.
_CLONING_UPDATES = 3000
_EPISODES_A_ROUND, _UPDATES_A_ROUND = 4, 60


class ThreeStages(Method):
    learns: ClassVar[bool] = True

    demonstrations: int = Field(30, ge=1, le=10_000)
    episodes: int | None = Field(None, ge=0)  # of self-imitation; until the budget is spent, unless given
    noise: float = Field(0.5, ge=0)

    def search(self, job: Job) -> Policy:
        world, meter, rng = job.world, job.meter, job.rng
        starts = world.training_starts(job.seed)
        reward, buffer = PaperReward(world), SortedBuffer()
        if job.policy and job.policy.network.inputs == SENSES:
            learner = Learner(job.policy.network.layers, rng)
        else:
            learner = Learner.fresh((SENSES, *POLICY_HIDDEN, 2), rng)

        def remember(episodes: Episodes) -> list[float]:
            rows, steps = decisions(world, episodes)
            seen, done = observe(world, episodes, rows, steps), actions_taken(world, episodes, rows, steps)
            rewards = [(row, each) for row, each in enumerate(reward(episodes)) if len(each)]
            for row, each in rewards:
                buffer.add(seen[rows == row], done[rows == row], each)
            return [float(each.mean()) for _, each in rewards]

        def imitate(seen: np.ndarray, done: np.ndarray, updates: int) -> None:
            learner.fit(seen.reshape(-1, SENSES), done.reshape(-1, 2), updates, BATCH, LEARNING_RATE)

        shown = starts[np.arange(self.demonstrations) % len(starts)]
        demonstrations = meter.run(BehaviourTreeTeacher().demonstrations(world, shown, rng)).episodes
        remember(demonstrations)
        taken = decisions(world, demonstrations)
        imitate(observe(world, demonstrations, *taken), actions_taken(world, demonstrations, *taken), _CLONING_UPDATES)

        curve, played = job.curves.setdefault("mean reward per step", []), 0
        while not meter.exhausted and played != self.episodes:
            # Past the paper's 600 episodes the rounds grow, so that a large budget is not spent waiting on updates.
            count = _EPISODES_A_ROUND * max(1, played // PAPER_EPISODES + 1)
            count = count if self.episodes is None else min(count, self.episodes - played)
            explorer = Policy(learner.network(), self.noise)
            episodes = meter.run(explorer.trials(world, rng.choice(starts, count), draw_seeds(rng, count))).episodes
            curve += remember(episodes)
            if curve:
                imitate(*buffer.transitions(), _UPDATES_A_ROUND)
            played += count
        return Policy(learner.network())
