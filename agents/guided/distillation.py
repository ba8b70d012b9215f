"""From the failures found to one closed-loop policy: clone them, then imitate its own avoidable failures.

Whatever kind an episode reached is taken as the kind that it aimed at, so every failure teaches something.
"""

import numpy as np

from carla_ast.adversary.aiming import AIMED_INPUTS, Aims, aimed_inputs
from carla_ast.adversary.policy import Policy
from carla_ast.adversary.senses import actions_taken, decisions
from carla_ast.episodes import Episodes
from carla_ast.noise import draw_seeds
from carla_ast.search.method import Job
from carla_ast.simulation.trials import Trials
from carla_ast.state import Array

from ..learner import POLICY_HIDDEN, Learner
from .experience import Experience
from .imagination import Imagination

PRACTICE_EPISODES = 40  # on the real planner, so that the stand-in learns where the policy goes
_CLONING_UPDATES, _ROUNDS, _UPDATES_A_ROUND, _CHANCE_UPDATES = 600, 12, 100, 400
_BATCH, _LEARNING_RATE = 256, 3e-3
_NOISE = 0.4
_BATCHES_A_ROUND, _ROUNDS_REMEMBERED = 3, 3
_MOST_OF_A_KIND = 4  # in each round's lessons, so that the easy kinds do not crowd out the rest
_NEAR_MISSES = 100  # the lessons, where no failure was found

Lessons = tuple[Array, Array]  # inputs and actions


def distil(job: Job, known: Experience, imagination: Imagination) -> Policy:
    world, rng = job.world, job.rng
    learner = Learner.fresh((AIMED_INPUTS, *POLICY_HIDDEN, 2), rng)
    critic = Learner.fresh((AIMED_INPUTS, 32, 32, 1), rng)
    known.refit()
    kinds, shown = _demonstrations(job, known, imagination)
    learner.fit(*shown, _CLONING_UPDATES, _BATCH, _LEARNING_RATE)

    def policy(noise: float = 0.0) -> Policy:
        return Policy(learner.network(), noise, Aims(kinds, critic.network()))

    def attempts(count: int, noise: float, aimed: bool = True) -> Trials:
        aims = rng.choice(kinds, count) if aimed else None
        return policy(noise).trials(world, world.draw_starts(rng, count), draw_seeds(rng, count), aims)

    def learn_chances() -> None:
        inputs, outcomes = [], []
        for tree in 3 * known.trees:
            trials = attempts(imagination.capacity, 0.0)
            episodes, _, scores = imagination.play(trials, tree)
            rows = np.arange(episodes.size)
            inputs.append(aimed_inputs(world, episodes, rows, 0 * rows, trials.parameters))
            outcomes.append((scores > 0)[:, None] & _leads(job, episodes))
        targets = np.concatenate(outcomes).reshape(-1, 1).astype(np.float32)
        critic.fit(np.concatenate(inputs).reshape(-1, AIMED_INPUTS), targets, _CHANCE_UPDATES, _BATCH, _LEARNING_RATE)

    if not known.found.any():
        return policy()
    recent: list[Lessons] = []
    curve = job.curves["share of imagined episodes that fail avoidably"] = []
    for number in range(_ROUNDS):
        if number == _ROUNDS * 2 // 3:
            learn_chances()
            results = job.meter.run(attempts(PRACTICE_EPISODES, 0.0, aimed=False))
            known.learn(results.episodes, results.judgements)
            for _ in range(len(known.trees)):
                known.refit()
        left, rates = 1 - number / _ROUNDS, []
        for batch in range(_BATCHES_A_ROUND):
            tree = known.trees[batch % len(known.trees)]
            episodes, reached, scores = imagination.play(attempts(imagination.capacity, _NOISE), tree)
            best = _best_of_each_kind(reached, scores)
            recent.append(_lessons(job, episodes.take(best), reached[best]))
            rates.append(np.mean(scores > 0))
        recent = recent[-_BATCHES_A_ROUND * _ROUNDS_REMEMBERED :]
        inputs, actions = map(np.concatenate, zip(shown, *recent, strict=True))
        learner.fit(inputs, actions, _UPDATES_A_ROUND, _BATCH, _LEARNING_RATE * left)
        curve.append(float(np.mean(rates)))
    learn_chances()
    return policy()


def _demonstrations(job: Job, known: Experience, imagination: Imagination) -> tuple[Array, Lessons]:
    if failures := list(job.meter.repository.best.values()):
        episodes, kinds = Episodes.join([entry.record for entry in failures]), np.array([e.kind for e in failures])
    else:
        nearest = np.argsort(-known.elites.scores, kind="stable")[: min(_NEAR_MISSES, imagination.capacity)]
        nearest = nearest[: max(1, len(known.elites.held))]
        episodes, kinds, _ = imagination.play(known.space.trials(known.elites.genes[nearest]), known.trees[-1])
    return np.unique(kinds), _lessons(job, episodes, kinds)


def _best_of_each_kind(kinds: Array, scores: Array) -> Array:
    rows = np.flatnonzero(scores > 0)
    rows = rows[np.lexsort((-scores[rows], kinds[rows]))]
    return rows[np.arange(len(rows)) - np.searchsorted(kinds[rows], kinds[rows]) < _MOST_OF_A_KIND]


def _leads(job: Job, episodes: Episodes) -> Array:
    """bool [episodes, adversaries]: the one that was struck; or all, where none of them was."""
    struck = episodes.struck[:, None] == job.world.adversaries
    return struck | ~struck.any(axis=1, keepdims=True)


def _lessons(job: Job, episodes: Episodes, kinds: Array) -> Lessons:
    rows, steps = decisions(job.world, episodes)
    leads = _leads(job, episodes)[rows]
    inputs = aimed_inputs(job.world, episodes, rows, steps, kinds[rows])
    return inputs[leads], actions_taken(job.world, episodes, rows, steps)[leads]
