"""The default method: rounds of search, and then a policy that is distilled from what they found."""

from pathlib import Path
from typing import ClassVar

import numpy as np
from pydantic import Field, PrivateAttr

from carla_ast.adversary.manoeuvre_space import ManoeuvreSpace
from carla_ast.adversary.policy import Policy
from carla_ast.entries import Entry
from carla_ast.search.method import Job, Method

from .beginning import begin, load_demonstrations
from .experience import Experience
from .rounds import Options, Rounds

_PRACTICE_SHARE = (3000, 30_000), (0.02, 0.04)  # by the budget: the most for the policy to meet the real planner


class GuidedSearch(Method):
    learns: ClassVar[bool] = True
    investigates: ClassVar[bool] = True

    effort: float = Field(1.0, ge=0.1, le=100)  # scales the rollouts for each real episode
    demonstrations: Path | None = None  # a run whose stored episodes it starts from
    scouting: bool = True  # whether staged scenes look for new causes
    experiments: bool = True  # whether any are staged before the search has ended
    pursuit: bool = True  # whether it aims episodes at the causes that it suspects

    _shown: list[Entry] = PrivateAttr([])
    _rounds: Rounds | None = PrivateAttr(None)

    def prepare(self, job: Job) -> None:
        if self.demonstrations and not job.meter.tally.episodes:
            self._shown = load_demonstrations(job, self.demonstrations)

    def search(self, job: Job) -> Policy:
        from .distillation import PRACTICE_EPISODES, Distillation  # torch is slow to import, and `explore` needs none

        with job.meter.holding_back(
            PRACTICE_EPISODES * job.world.horizon, np.interp(job.meter.steps_left, *_PRACTICE_SHARE)
        ):
            self.explore(job)
        assert self._rounds
        return Distillation(job, self._rounds.known, self.effort).train()

    def explore(self, job: Job) -> None:
        if self._rounds is None:
            known = Experience(ManoeuvreSpace(job.world), job.investigation)
            self._rounds = Rounds(job, known, Options(self.effort, self.scouting, self.experiments, self.pursuit))
            self._rounds.learn(*begin(job, self._rounds.known, self._shown))
        self._rounds.play()
