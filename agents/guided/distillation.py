"""From the failures found to one closed-loop policy: clone them, then imitate its own avoidable failures."""

from functools import partial
from typing import NamedTuple

import numpy as np

from carla_ast.adversary.aiming import AIMED_INPUTS, GOALS, Aims, aimed_inputs
from carla_ast.adversary.observation import decisions
from carla_ast.adversary.policy import Policy
from carla_ast.entries import COLLISION, NO_KIND
from carla_ast.episodes import Episodes
from carla_ast.search.method import Job
from carla_ast.simulation.trials import Trials
from carla_ast.state import Array
from carla_ast.support.noise import draw_seeds
from carla_ast.surrogate.model import WITH_HISTORY
from carla_ast.surrogate.rollouts import Rollouts
from carla_ast.surrogate.tree import Tree

from ..learner import POLICY_HIDDEN, Learner
from .drift import Drifting
from .experience import Experience
from .threads import side_by_side

PRACTICE_EPISODES = 40  # on the real planner, so that the trees learn where the policy goes
_CLONING_UPDATES, _ROUNDS, _UPDATES_A_ROUND, _CHANCE_UPDATES = 600, 24, 50, 400
_BATCH, _LEARNING_RATE = 256, 1.5e-3
_TRIES, _IMITATED = 16, 2  # from one start at one kind; and how many of them may become lessons
_OWN_CHOICE = 0.6  # the share of starts at which the policy picks its kind, once it can
_NEAR_ENOUGH = 0.6  # in GOALS; a failure further from its aim is a lesson for the kind that it reached
_REMINDERS = 0.1  # demonstrations mixed into its own lessons
_LONGEST_ACTION = 3.0  # well past the limit of 1: averaging actions that were cut to it would make the policy timid
_PARTNERS = 3
_LEAST_SHARE = 0.25
_NEAR_MISSES = 100  # the demonstrations, where no failure was found

Lessons = tuple[Array, Array]  # inputs and actions


class Partner(NamedTuple):
    """A surrogate to train against, with what its thread needs."""

    rollouts: Rollouts
    tree: Tree
    rng: np.random.Generator


class Distillation:
    def __init__(self, job: Job, known: Experience, effort: float) -> None:
        self._job, self._world, self._rng = job, job.world, job.rng
        self._known, self._share = known, float(np.clip(effort, _LEAST_SHARE, 1.0))  # of the usual training
        self._actor = Learner.fresh((AIMED_INPUTS, *POLICY_HIDDEN, 2), job.rng)
        self._critic = Learner.fresh((AIMED_INPUTS, 32, 32, 1), job.rng)
        self._partners = self._fit_partners()
        episodes, kinds = self._demonstrations()
        self._kinds, self._shown = np.unique(kinds), self._lessons(episodes, kinds, 1.0)

    def train(self) -> Policy:
        rounds = round(self._share * _ROUNDS)
        self._actor.fit(*self._shown, round(self._share * _CLONING_UPDATES), _BATCH, _LEARNING_RATE)
        if self._known.found.any():
            curve = self._job.curves["avoidable share of rollouts"] = []
            for number in range(rounds):
                if number in (rounds // 4, rounds * 2 // 3):
                    self._learn_chances()
                    self._practise()
                own_choice = _OWN_CHOICE * (number >= rounds // 4)
                curve.append(self._imitate_itself(own_choice, _LEARNING_RATE * (1 - number / rounds)))
            self._learn_chances()
        return self._policy()

    def _policy(self) -> Policy:
        return Policy(self._actor.network(), aims=Aims(self._kinds, self._critic.network()))

    def _attempts(self, policy: Policy, count: int, own_choice: float, rng: np.random.Generator) -> Trials:
        world = self._world
        aims = np.where(rng.random(count) < own_choice, NO_KIND, rng.choice(self._kinds, count))
        return policy.trials(world, world.draw_starts(rng, count), draw_seeds(rng, count), aims)

    def _imitate_itself(self, own_choice: float, learning_rate: float) -> float:
        """Returns the share of tries that were avoidable failures."""
        lessons, shares = zip(*side_by_side(partial(self._try, own_choice), self._partners), strict=True)
        count = max(_BATCH, int(_REMINDERS * sum(len(inputs) for inputs, _ in lessons)))
        reminders = self._rng.integers(len(self._shown[0]), size=count)
        inputs, actions = map(np.concatenate, zip([part[reminders] for part in self._shown], *lessons, strict=True))
        self._actor.fit(inputs, actions, _UPDATES_A_ROUND, _BATCH, learning_rate)
        return float(np.mean(shares))

    def _try(self, own_choice: float, partner: Partner) -> tuple[Lessons, float]:
        """Only an avoidable failure is imitated: of several, those nearest the kind aimed at."""
        policy, (rollouts, tree, rng) = self._policy(), partner
        assert policy.aims
        plain = self._attempts(policy, max(1, rollouts.capacity // _TRIES), own_choice, rng)
        undecided = np.flatnonzero(plain.parameters == NO_KIND)
        plain.parameters[undecided] = policy.aims.choose(self._world, rollouts.begin(plain), undecided)
        episodes, reached, scores = rollouts.score(Drifting(policy).trials(self._world, plain, _TRIES, rng), tree)
        aimed = np.repeat(plain.parameters, _TRIES)
        errors = np.linalg.norm(GOALS[reached] - GOALS[aimed], axis=1)
        worth = np.where(scores > 0, -errors, -np.inf).reshape(-1, _TRIES)
        best = (np.argsort(-worth, axis=1)[:, :_IMITATED] + _TRIES * np.arange(len(plain))[:, None]).ravel()
        best = best[scores[best] > 0]
        labels = np.where(errors < _NEAR_ENOUGH, aimed, reached)
        return self._lessons(episodes.take(best), labels[best], _LONGEST_ACTION), float(np.mean(scores > 0))

    def _learn_chances(self) -> None:
        samples = [
            sample
            for _ in range(round(3 * self._share))
            for sample in side_by_side(self._sample_chances, self._partners)
        ]
        inputs, outcomes = map(np.concatenate, zip(*samples, strict=True))
        self._critic.fit(inputs, outcomes, round(self._share * _CHANCE_UPDATES), _BATCH, _LEARNING_RATE)

    def _sample_chances(self, partner: Partner) -> Lessons:
        trials = self._attempts(self._policy(), partner.rollouts.capacity, 0.0, partner.rng)
        episodes, _, scores = partner.rollouts.score(trials, partner.tree)
        rows = np.arange(episodes.size)
        inputs = aimed_inputs(self._world, episodes, rows, 0 * rows, trials.parameters)
        outcomes = (scores > 0)[:, None] & self._leads(episodes)
        return inputs.reshape(-1, AIMED_INPUTS), outcomes.reshape(-1, 1).astype(np.float32)

    def _practise(self) -> None:
        results = self._job.meter.run(self._attempts(self._policy(), PRACTICE_EPISODES // 2, 1.0, self._rng))
        self._known.learn(results.episodes, results.judgements)
        self._partners = self._fit_partners()

    def _fit_partners(self) -> list[Partner]:
        """All on the same features: the search gains from trees that disagree, but a policy would please none."""
        known = self._job.investigation
        known.model.settle()

        def fit(rng: np.random.Generator) -> Partner:
            return Partner(Rollouts(self._world), known.model.fit(known.modelled(), WITH_HISTORY, rng).tree(), rng)

        return side_by_side(fit, self._rng.spawn(_PARTNERS))

    def _demonstrations(self) -> tuple[Episodes, Array]:
        known, best = self._known, self._job.meter.archive.best[COLLISION]
        if best:
            return Episodes.join([entry.record for entry in best.values()]), np.array(list(best))
        rollouts, tree, _ = self._partners[0]
        count = np.clip(len(known.elites.held), 1, min(_NEAR_MISSES, rollouts.capacity))
        nearest = np.argsort(-known.elites.scores, kind="stable")[:count]
        return rollouts.score(known.space.trials(known.elites.genes[nearest]), tree)[:2]

    def _leads(self, episodes: Episodes) -> Array:
        """bool [episodes, adversaries]: the one that was struck; or all, where none of them was."""
        struck = episodes.struck[:, None] == self._world.adversaries
        return struck | ~struck.any(axis=1, keepdims=True)

    def _lessons(self, episodes: Episodes, kinds: Array, longest: float) -> Lessons:
        world = self._world
        rows, steps = decisions(world, episodes)
        leads = self._leads(episodes)[rows]
        actions = (episodes.commands[rows, steps][:, world.adversaries] / world.action_scale)[leads]
        actions /= np.maximum(np.linalg.norm(actions, axis=1, keepdims=True) / longest, 1.0)
        return aimed_inputs(world, episodes, rows, steps, kinds[rows])[leads], actions.astype(np.float32)
