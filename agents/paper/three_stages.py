"""The paper's method: a teacher's demonstrations, behaviour cloning, then self-imitation."""

import math
from collections import deque
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, field_validator, model_validator

from carla_ast.adversary.observation import OBSERVATIONS, actions_taken, decisions, observe
from carla_ast.adversary.policy import Policy
from carla_ast.episodes import Episodes
from carla_ast.scenario.world import World
from carla_ast.search.method import Job
from carla_ast.simulation.trials import Trials
from carla_ast.state import Array
from carla_ast.support.noise import draw_seeds

from ..learner import POLICY_HIDDEN, Learner
from .behaviour_trees import BehaviourTrees
from .buffer import SortedBuffer, UnsortedBuffer
from .demonstrations import SCRIPTED, demonstrate, first_starts, require_pedestrians, stored_demonstrations
from .llm.settings import LlmSettings
from .plans import scripted_plans
from .reward import CURVE, PaperReward

LEARNING_RATE, BATCH = 1e-4, 64
PAPER_EPISODES, WINDOW = 600, 50

# The paper leaves these open.
_CLONING_UPDATES = 3000
_EPISODES_A_ROUND, _UPDATES_AN_EPISODE, _MOST_UPDATES_A_ROUND = 4, 5, 80
_ROUNDS_A_WINDOW = math.ceil(WINDOW / _EPISODES_A_ROUND)


class ThreeStages(LlmSettings):
    """The teacher is a language model if one is named, else the scripted behaviour trees."""

    learns: ClassVar[bool] = True

    demonstrations: Annotated[int, Field(ge=0, le=10_000)] | Path = 30  # how many, or the run that holds them
    cloning: bool = True
    sorting: bool = True
    episodes: int | None = Field(None, ge=0)  # of self-imitation; until the budget is spent, unless given
    noise: float = Field(0.5, ge=0, le=10)
    _stored: tuple[World, Episodes]

    @field_validator("demonstrations", mode="before")
    @classmethod
    def _count_or_folder(cls, given: Any) -> Any:
        if isinstance(given, str | Path) and not Path(given).expanduser().is_dir():
            raise ValueError("expected a number, or the folder of an earlier run")
        return given

    @model_validator(mode="after")
    def _read_stored(self) -> "ThreeStages":
        """Now, before --overwrite clears a folder that may be the same one."""
        if isinstance(self.demonstrations, Path):
            if self.model:
                raise ValueError("give a model or a folder of demonstrations, not both")
            self._stored = stored_demonstrations(self.demonstrations)
        return self

    def search(self, job: Job) -> Policy:
        require_pedestrians(job.world)
        student = _Student(job, SortedBuffer() if self.sorting else UnsortedBuffer())
        if self.demonstrations and not job.meter.exhausted:
            shown = self._demonstrations(job)
            student.remember(*shown)
            if self.cloning and not student.trained:
                student.imitate(_transitions(*shown), _CLONING_UPDATES)
        return self._imitate_itself(job, student)

    def _demonstrations(self, job: Job) -> tuple[World, Episodes]:
        if isinstance(self.demonstrations, Path):
            return self._stored
        if self.model:
            from .llm.plan_teacher import PlanTeacher  # here, since the client is slow to import
            from .llm.step_teacher import StepTeacher

            rounds = (PlanTeacher if self.writes_plans else StepTeacher)(job, self).teach(job, self.demonstrations)
            return job.world, Episodes.join([results.episodes for results in rounds])
        starts = first_starts(job, self.demonstrations)
        plans = scripted_plans(job.world, starts, job.rng)
        trials = Trials(BehaviourTrees(SCRIPTED), starts, draw_seeds(job.rng, len(starts)), plans)
        return job.world, demonstrate(job, trials).episodes

    def _imitate_itself(self, job: Job, student: "_Student") -> Policy:
        """Returns the policy from the middle of the best-rewarded window, since imitating lucky episodes drifts."""
        world, meter, rng = job.world, job.meter, job.rng
        starts, curve, played = world.training_starts(job.seed), job.curves.setdefault(CURVE, []), 0
        window: deque[tuple[Policy, float]] = deque(maxlen=_ROUNDS_A_WINDOW)
        best, best_reward = None, -math.inf
        while not meter.exhausted and played != self.episodes:
            # Past the paper's 600 episodes the rounds grow, so that a large budget is not spent waiting on updates.
            count = _EPISODES_A_ROUND * (played // PAPER_EPISODES + 1)
            count = count if self.episodes is None else min(count, self.episodes - played)
            policy, played = student.policy(), played + count
            trials = replace(policy, noise=self.noise).trials(world, rng.choice(starts, count), draw_seeds(rng, count))
            if rewards := student.remember(world, meter.run(trials).episodes):
                curve += rewards
                student.imitate(student.buffer.transitions(), min(_UPDATES_AN_EPISODE * count, _MOST_UPDATES_A_ROUND))
                window.append((policy, fmean(rewards)))
                if len(window) == window.maxlen and (reward := fmean(mean for _, mean in window)) > best_reward:
                    best, best_reward = window[len(window) // 2][0], reward
        return best or student.policy()


class _Student:
    def __init__(self, job: Job, buffer: SortedBuffer | UnsortedBuffer) -> None:
        self.buffer, self._reward = buffer, PaperReward()
        self.trained = False
        if job.policy and job.policy.network.inputs == OBSERVATIONS:
            self._learner, self.trained = Learner(job.policy.network.layers, job.rng), True
        else:
            self._learner = Learner.fresh((OBSERVATIONS, *POLICY_HIDDEN, 2), job.rng)

    def remember(self, world: World, episodes: Episodes) -> list[float]:
        """Returns the mean reward per step of each episode."""
        transitions, first, means = _transitions(world, episodes), 0, []
        for rewards in self._reward.of_episodes(world, episodes):
            if count := len(rewards):
                self.buffer.add(transitions[first : first + count], rewards)
                means.append(float(rewards.mean()))
                first += count
        return means

    def imitate(self, transitions: Array, updates: int) -> None:
        samples = transitions.reshape(-1, OBSERVATIONS + 2)
        self._learner.fit(samples[:, :OBSERVATIONS], samples[:, OBSERVATIONS:], updates, BATCH, LEARNING_RATE)

    def policy(self) -> Policy:
        return Policy(self._learner.network())


def _transitions(world: World, episodes: Episodes) -> Array:
    """[decisions, adversaries, what it sensed and then what it did]."""
    made = decisions(world, episodes)
    return np.concatenate([observe(world, episodes, *made), actions_taken(world, episodes, *made)], axis=-1)
