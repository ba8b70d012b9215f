"""Rounds of: refit the causes and the surrogate, stage scenes, and play what the tactics propose."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from carla_ast.entries import COLLISION, NO_KIND
from carla_ast.judging.rule import Symptom
from carla_ast.judging.rulebook import Results
from carla_ast.results.outcome import LEAST_EPISODES
from carla_ast.search.method import Job
from carla_ast.state import Array

from .experience import Experience
from .follow_ups import FollowUps
from .other_rules import ProbeCalm, Pursue
from .pursuit import PursueCauses
from .tactics import Nudge, Probe, Proposal, Reaim, Rehearse, Tactic
from .threads import side_by_side

TACTICS: tuple[type[Tactic], ...] = (Pursue, ProbeCalm, Rehearse, Reaim, Probe, Nudge)
_LEAST_SHARES = np.array([0.06, 0.04, 0.06, 0.06, 0.1, 0.04])
_MORE_PROBING = 0.3  # of the episodes, since a planner that has shown two bugs is likely to have more
_PRIOR_KINDS = np.array([0.35, 0.35, 0.5, 0.4, 0.7, 0.3])  # in _PRIOR_STEPS: while nothing pays, probing gets the most
_PRIOR_STEPS = 200
_FORGETTING = 0.8  # each round
# By the steps spent so far. Rounds start small, to learn early, and grow so that the search's own time grows far slower
# than the budget. Scenes come first, since they find a cause for a fraction of what an episode costs.
_SPENT = (0, 600, 3000, 30_000, 300_000, 1_500_000)
_ROUND_STEPS = (130, 170, 500, 2800, 12_000, 50_000)
_STAGED_SHARES = (0.8, 0.5, 0.3, 0.22, 0.04, 0.01)
_PURSUIT_SHARE = 0.15  # of a round, for each cause that is pursued in it
_PROOF_SHARE, _PROOF_PATIENCE = 0.7, 3
_USUAL_EPISODE = 0.55  # of the scenario's duration


class Options(NamedTuple):
    effort: float
    scouting: bool
    experiments: bool
    pursuit: bool


class Rounds:
    def __init__(self, job: Job, known: Experience, options: Options) -> None:
        self._meter, self.known, self._options = job.meter, known, options
        self._tactics = [tactic(known, rng) for tactic, rng in zip(TACTICS, job.rng.spawn(len(TACTICS)), strict=True)]
        self._gained, self._spent = np.zeros((2, len(TACTICS)))  # each tactic's recent new kinds, and steps
        self._owed = np.zeros(len(TACTICS))  # the steps that each may still spend
        self._pursuit = PursueCauses(known, job.rng.spawn(1)[0])
        self._follow_ups = FollowUps(job.meter, job.rng.spawn(1)[0])
        self._steps_a_call = 1.0  # more for a planner that runs at its own, slower rate
        self._rounds_unproven = 0.0  # lately
        self._before = job.meter.tally.model_copy()

    def play(self) -> None:
        meter, known = self._meter, self.known.investigation
        self.known.found[list(meter.archive.best[COLLISION])] = True
        while not meter.exhausted:
            spent = meter.tally.planner_steps - self._before.planner_steps
            steps = float(np.interp(spent, _SPENT, _ROUND_STEPS))
            steps = meter.steps_left if meter.steps_left < 1.5 * steps else steps
            known.update()
            share = max(float(np.interp(spent, _SPENT, _STAGED_SHARES)), self._share_for_proof())
            staged = min(steps * share, self._spare_steps())
            known.refit_model()
            self._play_round(steps * self._steps_a_call, staged * self._steps_a_call * self._options.experiments)

    def learn(self, results: Results, genes: Array) -> None:
        """From real episodes and the manoeuvres that made them, and then from following some of them up."""
        self.known.learn(results.episodes, results.judgements, genes)
        for tactic in (*self._tactics, self._pursuit):
            tactic.learn(results, genes)
        for followed in self._follow_ups.play(results.episodes):
            self.known.learn(followed.episodes, followed.judgements)

    def _share_for_proof(self) -> float:
        """Failures whose cause is not established yet come first, for a few rounds."""
        known = self.known.investigation
        unproven = any(cause.failures and not cause.experiments for cause in known.causes)
        self._rounds_unproven = self._rounds_unproven + 1 if unproven else 0.7 * self._rounds_unproven
        return _PROOF_SHARE * _PROOF_PATIENCE / max(self._rounds_unproven, _PROOF_PATIENCE) * unproven

    def _spare_steps(self) -> float:
        """Scenes are not judged, so while nothing is found they must leave enough for the episodes of a verdict."""
        meter = self._meter
        lacking = LEAST_EPISODES - (meter.tally.episodes - self._before.episodes)
        causes = [one for one in self.known.investigation.causes if one.symptom != Symptom.STEERING]  # often harmless
        if any(meter.tally.violations.values()) or any(cause.experiments for cause in causes):
            return meter.steps_left
        return max(0.0, meter.steps_left - lacking * _USUAL_EPISODE * meter.world.horizon / self._steps_a_call)

    def _play_round(self, steps: float, staged: float) -> None:
        known, options, investigation = self.known, self._options, self.known.investigation
        pay = ((self._gained + _PRIOR_KINDS) / (self._spent + _PRIOR_STEPS)) ** 2
        several = sum(any(cause.failures for cause in family) for family in investigation.established) > 1
        least = _LEAST_SHARES + several * _MORE_PROBING * np.array([tactic is Probe for tactic in TACTICS])
        self._owed += (steps - staged) * (least + (1 - least.sum()) * pay / pay.sum())
        self._pursuit.episodes = max(1, round(_PURSUIT_SHARE * steps / (_USUAL_EPISODE * self._meter.world.horizon)))
        # A tactic thinks only once it can afford an episode.
        due = np.flatnonzero(self._owed >= min(_USUAL_EPISODE * self._meter.world.horizon, steps / 3))
        thoughts: list[Callable[[], Any]] = [partial(investigation.design, staged, options.scouting, options.effort)]
        thoughts += [partial(self._pursuit.propose, options.effort)] * options.pursuit
        thoughts += [partial(self._tactics[index].propose, options.effort) for index in due]
        scenes, *proposals = side_by_side(lambda think: think(), thoughts)
        if scenes:
            known.cover(investigation.stage(scenes))
        proposal, owners = self._share_out(proposals, [len(TACTICS)] * options.pursuit + due.tolist())
        np.add.at(known.attempts, proposal.aims[proposal.aims != NO_KIND], 1)
        results = self._meter.run(known.space.trials(proposal.genes, proposal.horizons))
        kinds, played = results.judgements["kind"], results.episodes.size
        if played:
            self._steps_a_call = max(1.0, results.episodes.steps.sum() / max(1, results.episodes.calls.sum()))
        _, first = np.unique(kinds, return_index=True)
        new = first[(kinds[first] != NO_KIND) & ~known.found[kinds[first]]]
        spent = np.bincount(owners[:played], results.episodes.steps, len(TACTICS) + 1)[:-1]
        self._gained = _FORGETTING * self._gained + np.bincount(owners[new], minlength=len(TACTICS) + 1)[:-1]
        self._spent, self._owed = _FORGETTING * self._spent + spent, self._owed - spent
        self._owed[due] = np.minimum(self._owed[due], 0.0)
        self.learn(results, proposal.genes[:played])

    def _share_out(self, proposals: list[Proposal], owners: list[int]) -> tuple[Proposal, Array]:
        """The head of each proposal that its owner can afford, and whose each episode is. No kind is aimed at twice,
        and what one tactic leaves goes to the next."""
        chosen = [Proposal.none(self.known.space)]
        aims, spare = np.zeros(0, np.int64), 0.0
        for proposal, owner in zip(proposals, owners, strict=True):
            fresh = proposal.take((proposal.aims == NO_KIND) | ~np.isin(proposal.aims, aims))
            if owner < len(TACTICS):
                self._owed[owner] += spare
                fresh = fresh.take(slice(np.searchsorted(np.cumsum(fresh.horizons), self._owed[owner]) + 1))
                spare = max(0.0, self._owed[owner] - fresh.horizons.sum())
            chosen.append(fresh)
            aims = np.append(aims, fresh.aims)
        whose = np.repeat(np.array(owners, np.int64), [len(each.aims) for each in chosen[1:]])
        joined = Proposal(*map(np.concatenate, zip(*chosen, strict=True)))
        longest_first = np.argsort(-joined.horizons, kind="stable")  # so that workers finish together
        return joined.take(longest_first), whose[longest_first]
