"""Rounds of: refit the surrogate, let each tactic propose, play the proposals. The budget follows what pays."""

from pathlib import Path
from typing import ClassVar

import numpy as np
from pydantic import Field, PrivateAttr

from carla_ast.adversary.policy import Policy
from carla_ast.entries import COLLISION, NO_KIND, Entry
from carla_ast.judging.rulebook import Results
from carla_ast.search.method import Job, Method
from carla_ast.state import Array

from ..manoeuvre_space import ManoeuvreSpace
from .beginning import begin, load_demonstrations
from .experience import Experience
from .follow_ups import FollowUps
from .other_rules import ProbeCalm, Pursue
from .tactics import Nudge, Probe, Proposal, Reaim, Rehearse, Tactic
from .threads import side_by_side

TACTICS: tuple[type[Tactic], ...] = (Pursue, ProbeCalm, Rehearse, Reaim, Probe, Nudge)
_LEAST_SHARES = np.array([0.05, 0.04, 0.06, 0.06, 0.08, 0.04])
_PRIOR_KINDS = np.array([0.35, 0.35, 0.5, 0.4, 0.7, 0.3])  # in _PRIOR_STEPS: while nothing pays, probing gets the most
_PRIOR_STEPS = 200
_FORGETTING = 0.8  # each round
_PRACTICE_SHARE = 0.05  # of the budget, at most, for the policy to meet the real planner
# A round's size in episodes at full length, by how many the budget has paid for so far. Rounds start small, to learn
# early, and grow so that the search's own time grows far slower than the budget.
_SPENT, _ROUND = (0, 60, 500, 25_000), (6, 20, 20, 1000)
_LAST_ROUND = 3  # fewer are not worth the thought


class GuidedSearch(Method):
    learns: ClassVar[bool] = True

    effort: float = Field(1.0, ge=0.1, le=100)  # scales the rollouts for each real episode
    demonstrations: Path | None = None  # a run whose stored episodes it starts from

    _shown: list[Entry] = PrivateAttr([])
    _rounds: "Rounds | None" = PrivateAttr(None)

    def prepare(self, job: Job) -> None:
        if self.demonstrations and not job.meter.tally.episodes:
            self._shown = load_demonstrations(job, self.demonstrations)

    def search(self, job: Job) -> Policy:
        from .distillation import PRACTICE_EPISODES, Distillation  # torch is slow to import, and `explore` needs none

        with job.meter.holding_back(PRACTICE_EPISODES * job.world.horizon, _PRACTICE_SHARE):
            self.explore(job)
        assert self._rounds
        return Distillation(job, self._rounds.known).train()

    def explore(self, job: Job) -> None:
        if self._rounds is None:
            self._rounds = Rounds(job, Experience(ManoeuvreSpace(job.world), job.rng), self.effort)
            self._rounds.learn(*begin(job, self._rounds.known, self._shown))
        self._rounds.play()


class Rounds:
    def __init__(self, job: Job, known: Experience, effort: float) -> None:
        self._meter, self.known, self._effort = job.meter, known, effort
        self._tactics = [tactic(known, rng) for tactic, rng in zip(TACTICS, job.rng.spawn(len(TACTICS)), strict=True)]
        self._gained, self._spent = np.zeros((2, len(TACTICS)))  # each tactic's recent new kinds, and steps
        self._follow_ups = FollowUps(job.meter, job.rng.spawn(1)[0])
        self._steps_a_call = 1.0  # more for a planner that runs at its own, slower rate

    def play(self) -> None:
        meter, horizon = self._meter, self._meter.world.horizon
        self.known.found[list(meter.archive.best[COLLISION])] = True
        while not meter.exhausted and meter.steps_left >= _LAST_ROUND * horizon:
            episodes = float(np.interp(meter.tally.planner_steps / horizon, _SPENT, _ROUND))
            self._play_round(min(episodes * horizon, meter.steps_left) * self._steps_a_call)

    def _play_round(self, steps: float) -> None:
        known = self.known
        known.refit()
        pay = ((self._gained + _PRIOR_KINDS) / (self._spent + _PRIOR_STEPS)) ** 2
        shares = _LEAST_SHARES + (1 - _LEAST_SHARES.sum()) * pay / pay.sum()
        proposals = side_by_side(lambda tactic: tactic.propose(self._effort), self._tactics)
        proposal, owners = _share_out(proposals, shares * steps)
        np.add.at(known.attempts, proposal.aims[proposal.aims != NO_KIND], 1)
        results = self._meter.run(known.space.trials(proposal.genes, proposal.horizons))
        kinds, played = results.judgements["kind"], results.episodes.size
        self._steps_a_call = max(1.0, results.episodes.steps.sum() / max(1, results.episodes.calls.sum()))
        _, first = np.unique(kinds, return_index=True)
        new = first[(kinds[first] != NO_KIND) & ~known.found[kinds[first]]]
        self._gained = _FORGETTING * self._gained + np.bincount(owners[new], minlength=len(TACTICS))
        self._spent = _FORGETTING * self._spent + np.bincount(owners[:played], results.episodes.steps, len(TACTICS))
        self.learn(results, proposal.genes[:played])

    def learn(self, results: Results, genes: Array) -> None:
        """From real episodes and the manoeuvres that made them, and then from following some of them up."""
        self.known.learn(results.episodes, results.judgements, genes)
        for tactic in self._tactics:
            tactic.learn(results, genes)
        for followed in self._follow_ups.play(results.episodes):
            self.known.learn(followed.episodes, followed.judgements)


def _share_out(proposals: list[Proposal], budgets: Array) -> tuple[Proposal, Array]:
    """The head of each proposal that fits its budget of steps, and whose each episode is. No kind is aimed at twice,
    and what one tactic leaves goes to the next."""
    chosen: list[Proposal] = []
    aims, spare = np.zeros(0, np.int64), 0.0
    for proposal, budget in zip(proposals, budgets, strict=True):
        fresh = proposal.take((proposal.aims == NO_KIND) | ~np.isin(proposal.aims, aims))
        chosen.append(fresh.take(slice(np.searchsorted(np.cumsum(fresh.horizons), budget + spare) + 1)))
        aims, spare = np.append(aims, chosen[-1].aims), max(0.0, budget + spare - chosen[-1].horizons.sum())
    owners = np.repeat(np.arange(len(chosen)), [len(each.aims) for each in chosen])
    joined = Proposal(*map(np.concatenate, zip(*chosen, strict=True)))
    longest_first = np.argsort(-joined.horizons, kind="stable")  # so that workers finish together
    return joined.take(longest_first), owners[longest_first]
