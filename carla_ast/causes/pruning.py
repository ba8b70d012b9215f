"""A condition earns its place in a sentence only if the planner behaves differently where it fails."""

from collections.abc import Iterator, Sequence

import numpy as np

from carla_ast.causes.cause import Cause, Region, handicap, within, within_any
from carla_ast.causes.evidence import Answers
from carla_ast.causes.vocabulary import BINS
from carla_ast.results.summary import Experiments

_STILL_LAPSES, _ALWAYS_LAPSES = 0.4, 0.9  # the share of the answers beyond a bound; and beyond the last one
_PLAIN, _NEWS = 1.0, 0.15  # a handicap; a share of its lapses
_HARDLY = 0.04  # of the weight of the answers within the region


def pruned(cause: Cause, answers: Answers, others: Sequence[Region]) -> tuple[Region, Experiments | None]:
    """`others` are the regions of unrelated causes, whose lapses say nothing of this one's bounds."""
    region, experiments = cause.region, cause.experiments
    weights = answers.weights * ~within_any(others, answers.bins)
    while True:
        choices = []
        for wider in _without_a_bound(region):
            beyond = weights[within(wider, answers.bins) & ~within(region, answers.bins)]
            # A bound that could hardly be crossed follows from the others.
            crossed = np.abs(beyond).sum() > bool(wider) * _HARDLY * np.abs(weights[within(region, answers.bins)]).sum()
            share = beyond.clip(0).sum() / np.abs(beyond).sum() if crossed else float(bool(wider))
            if share >= (_STILL_LAPSES if wider else _ALWAYS_LAPSES) and (
                tested := answers.experiments_on(wider, others)
            ):
                choices.append((share, wider, tested))
        if not choices:
            return region, experiments
        _, region, experiments = max(choices, key=lambda choice: choice[0])


def is_redundant(cause: Cause, answers: Answers, causes: Sequence[Cause]) -> bool:
    """Whether it takes doubtful words to describe little more than plainer causes do."""
    own = handicap(cause.region)
    plainer = [one.region for one in causes if one.symptom == cause.symptom and handicap(one.region) < own]
    lapses = answers.bins[(answers.weights > 0) & within(cause.region, answers.bins)]
    return own > _PLAIN and int(np.count_nonzero(~within_any(plainer, lapses))) < _NEWS * len(lapses)


def _without_a_bound(region: Region) -> Iterator[Region]:
    for at, span in enumerate(region):
        is_band = span.low > 0 and span.high < BINS
        for rest in [(span._replace(low=0),), (span._replace(high=BINS),)] if is_band else [()]:
            yield (*region[:at], *rest, *region[at + 1 :])
