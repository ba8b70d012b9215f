"""Lapses that come and go with the clock, which no bounds on the time can describe."""

import numpy as np

from carla_ast.causes.cause import Rhythm
from carla_ast.causes.evidence import Answers
from carla_ast.causes.vocabulary import times_in
from carla_ast.state import Array

_TICK = 0.1  # s
_PERIODS = range(4, 61)  # in ticks
_COVERED, _FALSE_ALARMS = 0.9, 0.05  # of the lapses' weight
_SEEN = 0.1  # the same, outside the cycle that has most of it; and in right answers within the span of the lapses


def rhythm_of(answers: Answers, explained: Array) -> Rhythm | None:
    """The stretch of a cycle that holds nearly all of the `explained` lapses, and next to no right answers."""
    ticks = np.round(times_in(answers.bins) / _TICK).astype(int)
    lapses, heeds = answers.weights.clip(0) * explained, (-answers.weights).clip(0)
    if not (total := lapses.sum()):
        return None
    first, last = ticks[lapses > 0].min(), ticks[lapses > 0].max()
    if heeds[(ticks > first) & (ticks < last)].sum() < _SEEN * total:
        return None
    found = []
    for period in _PERIODS:
        starts, lengths = np.divmod(np.arange(period * period), period)
        inside = (np.arange(period) - starts[:, None]) % period < lengths[:, None]
        covered, wrong = (inside @ np.bincount(ticks % period, each, period) for each in (lapses, heeds))
        ties = np.flatnonzero(covered - wrong > (covered - wrong).max() - 1e-6)
        best = int(ties[np.argsort(lengths[ties], kind="stable")][len(ties) // 2])
        cycles = np.bincount((ticks - starts[best] + period) // period, lapses)
        if (
            covered[best] >= _COVERED * total
            and wrong[best] <= _FALSE_ALARMS * total
            and cycles.max() <= (1 - _SEEN) * total
        ):
            found.append((wrong[best] - covered[best], period, starts[best], lengths[best]))
    return Rhythm(*(round(float(each * _TICK), 1) for each in min(found)[1:])) if found else None
