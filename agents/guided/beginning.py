"""The search's first episodes: whatever the user brought, and a few at random."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from carla_ast.adversary.replay import replay_trials
from carla_ast.entries import Entry
from carla_ast.errors import InputError
from carla_ast.judging.rulebook import Results
from carla_ast.search.method import Job
from carla_ast.state import Array
from carla_ast.storage.run_folder import load_run
from carla_ast.storage.tables import joined_records
from carla_ast.support.noise import draw_seeds

from ..saved_policy import varied_trials
from .experience import Experience

_FIRST_EPISODES, _FIRST_SHARE = (2, 8), 0.03  # at random or as written: the least and the most; of the budget
_POLICY_EPISODES = 32
_MOST_DEMONSTRATIONS = 60


def begin(job: Job, known: Experience, demonstrations: list[Entry]) -> tuple[Results, Array]:
    """Returns the first episodes of its own and their manoeuvres, from which `known` has not learned yet."""
    world, space, rng = job.world, known.space, job.rng

    def learn_from(entries: Sequence[Entry]) -> None:
        if entries:
            judgements = np.array([entry.judgement for entry in entries])
            known.learn(joined_records(world, entries), judgements, np.array([*map(space.imitate, entries)]))

    def entries_of(results: Results) -> list[Entry]:
        return [results.entry(row) for row in range(results.episodes.size)]

    resumed = job.meter.archive.entries()
    learn_from(resumed)
    for results in job.played:
        learn_from(entries_of(results))
    if demonstrations:
        learn_from(entries_of(job.meter.run(replay_trials(world, joined_records(world, demonstrations)))))
    if job.policy and not resumed:
        learn_from(entries_of(job.meter.run(varied_trials(job, job.policy, _POLICY_EPISODES))))
    genes = space.draw(rng, int(np.clip(_FIRST_SHARE * job.meter.steps_left / world.horizon, *_FIRST_EPISODES)))
    if not np.isnan(world.stage.scripts[world.adversaries]).all():
        starts, seeds = world.draw_starts(rng, len(genes) // 2), draw_seeds(rng, len(genes) // 2)
        genes[: len(starts)] = [space.encode(*each, world.stage.scripts) for each in zip(starts, seeds, strict=True)]
    results = job.meter.run(space.trials(genes))
    return results, genes[: results.episodes.size]


def load_demonstrations(job: Job, folder: Path) -> list[Entry]:
    """A teacher's demonstrations first, then failures."""
    run = load_run(folder)
    if run.world.scenario != job.world.scenario:
        raise InputError(f"The demonstrations in {folder} were played in another scenario, or under other limits.")
    entries = list(run.entries.values())
    entries = [entries[index] for index in np.random.default_rng(job.seed).permutation(len(entries))]
    entries.sort(key=lambda entry: (not entry.adversary.endswith("_demonstration"), not entry.violations))
    return entries[:_MOST_DEMONSTRATIONS]
