"""The end of a run: the last experiments, and for each finding a simple example beside one that does not fail."""

import math
from collections.abc import Sequence
from itertools import compress

import numpy as np

from carla_ast.entries import Entry
from carla_ast.experiments.contrasts import Contrasts
from carla_ast.experiments.shrinking import simpler_trials
from carla_ast.findings.group import FailureGroup, Pair
from carla_ast.search.investigation import Investigation
from carla_ast.search.meter import Meter
from carla_ast.surrogate.rollouts import Rollouts

_EXPERIMENTS_SHARE = 0.6  # of the steps that are left, at most
_MOST_BATCHES, _BATCH = 10, (40, 250)  # steps: the least and the most
_EXAMPLES_TRIED, _CONTRASTS_TRIED = 2, 2  # for each lateness, and for each example
_LATENESS = (0, 0.85, 0.97)  # quantiles of the onsets
_EPISODES_TO_SHOW = 9  # for a finding, as long as its failures


def steps_to_conclude(investigation: Investigation, groups: Sequence[FailureGroup]) -> float:
    """About as many as the two functions below will take."""
    unproven = any(cause.failures and not cause.experiments for cause in investigation.causes)
    return _BATCH[1] * (unproven + bool(groups) / 2) + _steps_to_show(groups)


def _steps_to_show(groups: Sequence[FailureGroup]) -> float:
    return sum(_EPISODES_TO_SHOW * float(np.median([one.record.steps for one in group.members])) for group in groups)


def establish_causes(meter: Meter, investigation: Investigation) -> None:
    """Until the causes of the failures are established, and a further batch of scenes leaves them where they are."""
    investigation.update()
    with meter.holding_back(math.inf, 1 - _EXPERIMENTS_SHARE):
        steps = float(np.clip(meter.steps_left / _MOST_BATCHES, *_BATCH))
        for _ in range(_MOST_BATCHES):
            failing = {cause: cause.region for cause in investigation.causes if cause.failures}
            investigation.refit_model()
            scenes = investigation.design(min(steps, meter.steps_left), scouting=False)
            if not scenes or not len(investigation.stage(scenes).rows):
                break
            investigation.update()
            if failing == {one: one.region for one in investigation.causes if one.failures and one.experiments}:
                break
    investigation.prune()


def show_causes(
    meter: Meter, investigation: Investigation, groups: Sequence[FailureGroup], rng: np.random.Generator
) -> list[Pair]:
    rollouts, pairs = Rollouts(meter.world), []
    for done, group in enumerate(groups):
        with meter.holding_back(
            math.inf, 1 - 1 / min(len(groups) - done, 1 + meter.steps_left / meter.world.horizon / 3)
        ):
            examples = group.examples()
            if meter.steps_left > 4 * examples[0].record.steps[0]:
                results = meter.run(simpler_trials(group, examples[0], rollouts))
                simpler = [results.entry(row) for row in np.flatnonzero(results.breaks(group.rule)).tolist()]
                for entry in group.own_among(simpler, investigation.decisive):
                    meter.archive.keep(entry)
                    examples.insert(0, entry)
            if group.family:
                contrasts = Contrasts(group, investigation.model.trees[-1], rollouts, rng)
                pairs += _pair_of(meter, contrasts, _worth_trying(examples, group.rule))
    return pairs


def _worth_trying(examples: Sequence[Entry], rule: str) -> list[Entry]:
    """The simplest; and then the simplest of those that begin late, which leave room for something to go before."""
    onsets = np.array([entry.violation_of(rule).onset for entry in examples])
    chosen = [list(compress(examples, onsets >= least))[:_EXAMPLES_TRIED] for least in np.quantile(onsets, _LATENESS)]
    return list({entry.episode: entry for entries in chosen for entry in entries}.values())


def _pair_of(meter: Meter, contrasts: Contrasts, examples: Sequence[Entry]) -> list[Pair]:
    """One, or none."""
    for example in examples:
        for trials, difference in contrasts.of(example)[:_CONTRASTS_TRIED]:
            results = meter.run(trials)
            if results.episodes.size and contrasts.passes(results):
                contrast = results.entry(0)
                meter.archive.keep(example)
                meter.archive.keep(contrast)
                return [Pair(contrasts.group.rule, contrasts.group.family[0], example, contrast, difference)]
    return []
