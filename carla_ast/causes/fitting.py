"""The few regions that best tell a planner's lapses from its other answers, by local search over each in turn."""

import math

import numpy as np

from carla_ast.causes.cause import Cause, Region, Span, within, within_any
from carla_ast.causes.evidence import Answers
from carla_ast.causes.vocabulary import BINS, HANDICAPS, SCALES, WORDS
from carla_ast.judging.rule import Symptom
from carla_ast.state import Array
from carla_ast.support.compiled import kernel

_MOST_CONDITIONS, _MOST_NEW = 3, 3
_ALIKE = 0.4  # the lapses that two regions share, of those in either
_FALSE_ALARM_COST = 2.5
_CAUSE_COST, _BOUND_COST, _GROWTH = 0.5, 0.5, 0.25  # a bound costs more by _GROWTH times the root of what is explained
_HANDICAP = 0.35  # of a bound's cost, for each point
_OPENINGS = 6  # first conditions that are followed up, since the best alone may be no part of the best three
_EXPLAINED_WORTH = 0.05  # of a lapse that another cause explains already


def refit(symptom: Symptom, causes: list[Cause], answers: Answers, most: int) -> list[Cause]:
    """Cover the lapses with at most so many regions, the largest first, beginning from those of `causes`.

    A cause lives on in the region that is most like its own.
    """
    lapses = answers.weights.clip(0)
    before = {cause: within(cause.region, answers.bins) for cause in causes}
    regions: list[Region] = []
    for cause in sorted(causes, key=lambda each: -lapses @ before[each]):
        search = _Search(answers, regions, cause.region)
        if search.worth(region := search.best()) > 0:
            regions.append(region)
    for _ in range(min(_MOST_NEW, most + 1 - len(regions))):
        search = _Search(answers, regions, None)
        if search.worth(region := search.best()) <= 0:
            break
        regions.append(region)
    while regions:
        worths = [_Search(answers, regions[:at] + regions[at + 1 :], one).worth(one) for at, one in enumerate(regions)]
        if min(worths) > 0 and len(regions) <= most:
            break
        del regions[int(np.argmin(worths))]
    fitted = []
    for region in regions:
        inside = within(region, answers.bins)
        likeness = {one: lapses @ (held & inside) / max(lapses @ (held | inside), 1e-9) for one, held in before.items()}
        alike = [one for one in likeness if likeness[one] >= _ALIKE]
        cause = max(alike, key=lambda one: likeness[one], default=Cause(symptom, region))
        before.pop(cause, None)
        cause.region = region
        fitted.append(cause)
    return fitted


class _Search:
    """It raises the lapses explained, less the right answers that it would call lapses, less the cost of its words."""

    def __init__(self, answers: Answers, others: list[Region], start: Region | None) -> None:
        self._bins, self._start = answers.bins, start
        self._lapses, self._heeds = np.maximum(answers.weights, 0.0), np.maximum(-answers.weights, 0.0)
        explained = within_any(others, self._bins)
        self._new = np.where(explained, 0.0, self._lapses)
        self._own = self._new if start is None else self._new * within(start, self._bins)
        self._lapses = np.where(explained, _EXPLAINED_WORTH * self._lapses, self._lapses)
        self._weights = self._lapses - _FALSE_ALARM_COST * self._heeds
        self._bound_cost = _BOUND_COST + _GROWTH * math.sqrt(self._own.sum())
        self._costs = self._bound_cost * (1 + _HANDICAP * HANDICAPS)

    def worth(self, region: Region) -> float:
        """Only what no other cause explains earns a region its place."""
        fit = (self._new - _FALSE_ALARM_COST * self._heeds)[within(region, self._bins)].sum()
        return fit - _CAUSE_COST - self._cost(region)

    def best(self) -> Region:
        if not self._own.any():
            return self._start or ()
        # A first condition alone lets in many right answers, so these begin cheap and get dearer.
        cheap = min(_FALSE_ALARM_COST, self._own.sum() / max(self._heeds.sum(), 1e-9))
        worths, spans = self._additions((), self._own - cheap * self._heeds, 0.2)
        middling = self._own - math.sqrt(cheap * _FALSE_ALARM_COST) * self._heeds
        openings = [(Span(*spans[word].tolist()),) for word in np.argsort(-worths, kind="stable")[:_OPENINGS]]
        starts = dict.fromkeys([self._start or (), *(self._improved(each, middling, 0.5) for each in openings)])
        regions = [self._improved(each, self._weights, 1.0) for each in starts]
        return self._rounded(max(regions, key=lambda region: self._score(region, self._weights, 1.0)))

    def _cost(self, region: Region) -> float:
        bounds = ((span.word, side) for span in region for side in (0, 1) if (span.low, BINS - span.high)[side])
        return sum(self._costs[bound] for bound in bounds)

    def _score(self, region: Region, weights: Array, price: float) -> float:
        return weights @ within(region, self._bins) - price * self._cost(region)

    def _improved(self, region: Region, weights: Array, price: float) -> Region:
        """Add, drop or exchange one condition at a time, for as long as that helps."""
        score = self._score(region, weights, price)
        while True:
            fewer = [region[:at] + region[at + 1 :] for at in range(len(region))]
            choices = [(self._score(stem, weights, price), stem) for stem in fewer]
            for stem in [*fewer, region][:_MOST_CONDITIONS]:
                worths, spans = self._additions(stem, weights, price)
                word = int(worths.argmax())
                longer = tuple(sorted([*stem, Span(*spans[word].tolist())]))
                choices.append((worths[word] - price * self._cost(stem), longer))
            best_score, best = max(choices)
            if best_score <= score + 1e-6:
                return region
            score, region = best_score, best

    def _additions(self, stem: Region, weights: Array, price: float) -> tuple[Array, Array]:
        """For each feature, the best span to add and the worth of what is then left."""
        worths, spans = np.empty(len(WORDS)), np.empty((len(WORDS), 3), np.int64)
        totals = np.zeros((len(WORDS), BINS))
        _best_spans(
            self._bins, weights, np.array(stem, np.int64).reshape(-1, 3), price * self._costs, totals, worths, spans
        )
        return worths, spans

    def _rounded(self, region: Region) -> Region:
        """Each bound at the roundest edge that fits the answers as well, and of those the most central."""
        for at in range(len(region)):
            word, low, high = region[at]
            lines = within(region[:at] + region[at + 1 :], self._bins)
            values, weighs = self._bins[lines, word].astype(int), self._weights[lines] != 0
            inside = values[weighs & (values >= low) & (values < high)]
            if not len(inside):
                continue
            # An answer that is not clearly right is still no lapse, so the region need not stretch over it.
            held = np.unique(values[weighs | (values < inside.min()) | (values > inside.max())])
            low, high = inside.min() * (low > 0), inside.max() + 1 if high < BINS else BINS
            edges, ends = SCALES[WORDS[word]].edges, []
            for end in (int(low), int(high)):
                before, after = held[held < end], held[held >= end]
                if len(before) and len(after):
                    choices = np.arange(before[-1] + 1, after[0] + 1)
                    roundness = sum(np.isclose((edges[choices - 1] / unit + 0.5) % 1, 0.5) for unit in (1, 0.5, 0.1))
                    off_centre = np.abs(choices - choices.mean()) / len(choices)
                    end = int(choices[(roundness - 4 * off_centre).argmax()])
                ends.append(end)
            region = (*region[:at], Span(word, *ends), *region[at + 1 :])
        return region


@kernel
def _best_spans(
    bins: Array, weights: Array, stem: Array, costs: Array, totals: Array, worths: Array, spans: Array
) -> None:
    for line in range(len(bins)):
        inside = weights[line] != 0.0
        for span in stem:
            inside = inside and span[1] <= bins[line, span[0]] < span[2]
        if inside:
            for word in range(bins.shape[1]):
                totals[word, bins[line, word]] += weights[line]
    for word in range(len(totals)):
        worths[word], spans[word, 0], spans[word, 1], spans[word, 2] = -math.inf, word, 0, BINS
        # Kadane's algorithm, with a price on each end that is not open.
        run, low = 0.0, 0
        for at in range(BINS):
            if at and totals[word, at] > 0.0 and run < -costs[word, 0]:
                run, low = -costs[word, 0], at
            run += totals[word, at]
            if totals[word, at] > 0.0 and run - costs[word, 1] > worths[word]:
                worths[word], spans[word, 1], spans[word, 2] = run - costs[word, 1], low, at + 1
        if low and run > worths[word]:
            worths[word], spans[word, 1], spans[word, 2] = run, low, BINS
    for span in stem:
        worths[span[0]] = -math.inf
