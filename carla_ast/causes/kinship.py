"""One bug can take several regions to describe, as when its true threshold is on something that has no word here."""

from collections.abc import Mapping, Sequence

import numpy as np

from carla_ast.causes.attribution import Family
from carla_ast.causes.cause import Cause, Span, distance, within_any
from carla_ast.causes.evidence import Evidence
from carla_ast.causes.vocabulary import BINS, COARSE, WORDS
from carla_ast.judging.rule import Symptom
from carla_ast.results.summary import Condition
from carla_ast.state import Array

_BRAKING = {Symptom.NO_BRAKING, Symptom.WEAK_BRAKING}
_AGES = {"age", "age_middle", "age_wide"}  # one idea, on one scale
_QUALIFIERS = {"ego_speed", "gap", "needed_braking", "slack"}  # whose bounds often come from the planner as a whole
_NEAR = COARSE / 2
_BORDERING, _BY_CHANCE = 0.75, 0.3  # the shares that are near: of a cause's lapses, and of any answers
_SIDES = {"across", "lane_offset"}


def families_of(causes: Sequence[Cause], evidence: Mapping[Symptom, Evidence]) -> list[Family]:
    lapses = {}
    for cause in causes:
        bins, weights, _ = evidence[cause.symptom].answers
        lapses[cause] = bins[(weights > 0) & cause.holds(bins)]
    families: list[Family] = []
    for cause in sorted(causes, key=lambda each: (each.symptom, -len(lapses[each]) / max(len(each.region), 1))):
        alike = [family for family in families if _have_one_symptom(cause, family[0])]
        # Lapses that a larger cause covers would be near it whatever their own cause is.
        own = lapses[cause][~within_any([one.region for family in alike for one in family], lapses[cause])]
        own, others = own if len(own) else lapses[cause], evidence[cause.symptom].answers.bins
        if kin := next((family for family in alike if any(_is_kin(cause, own, one, others) for one in family)), None):
            kin.append(cause)
        else:
            families.append([cause])
    return families


def _have_one_symptom(cause: Cause, other: Cause) -> bool:
    return cause.symptom == other.symptom or {cause.symptom, other.symptom} == _BRAKING


def is_time_window(cause: Cause) -> bool:
    """Someone who is in view from the start has been so for as long as the drive has lasted."""
    spans = {WORDS[span.word]: span for span in cause.region if WORDS[span.word] in ("time", "in_view")}
    return (
        "time" in spans
        and any(one.low > 0 for one in spans.values())
        and any(one.high < BINS for one in spans.values())
    )


def _is_kin(cause: Cause, lapses: Array, head: Cause, answers: Array) -> bool:
    """`lapses` are the bins of the cause's own, and `answers` those of all answers."""
    if not head.region or not cause.region or not len(lapses):
        return False
    if is_time_window(cause) and is_time_window(head):
        return True
    if any(_share_a_bound(span, other) for span in cause.region for other in head.region):
        return True
    apart = distance(head.region, answers)
    if np.mean(apart[apart > 0] <= _NEAR if apart.any() else 0) > _BY_CHANCE:  # as with a bound just above zero
        return False
    return bool(np.mean(distance(head.region, lapses) <= _NEAR) >= _BORDERING)


def _share_a_bound(span: Span, other: Span) -> bool:
    """Two bugs seldom have the same threshold on the same feature."""
    words = {WORDS[span.word], WORDS[other.word]}
    if (len(words) > 1 and not words <= _AGES) or words <= _QUALIFIERS:
        return False
    if words <= _SIDES and _mirrors(span.condition, other.condition):
        return True
    return (span.low > 0 and other.low > 0 and abs(span.low - other.low) <= 1) or (
        span.high < BINS and other.high < BINS and abs(span.high - other.high) <= 1
    )


def is_mirrored(family: Family) -> bool:
    """Whether it holds on both sides, though its first cause speaks of one."""
    own, *others = ([span.condition for span in one.region if WORDS[span.word] in _SIDES] for one in family)
    return any(
        one.feature == other.feature and _mirrors(one, other) for one in own for each in others for other in each
    )


def _mirrors(one: Condition, other: Condition) -> bool:
    """The same threshold, on the left and on the right."""
    pairs = (one.at_least, other.below), (other.at_least, one.below)
    return any(low and high and low > 0 and abs(low + high) < 0.06 for low, high in pairs)
