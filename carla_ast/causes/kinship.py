"""One bug can take several regions to describe, as when its true threshold is on something that has no word here."""

from collections.abc import Mapping, Sequence

import numpy as np

from carla_ast.causes.attribution import Family
from carla_ast.causes.cause import Cause, distance
from carla_ast.causes.evidence import Evidence
from carla_ast.causes.vocabulary import BINS, COARSE, WORDS
from carla_ast.judging.rule import Symptom
from carla_ast.state import Array

_BRAKING = {Symptom.NO_BRAKING, Symptom.WEAK_BRAKING}
_BORDERING = 0.75  # of a cause's lapses


def families_of(causes: Sequence[Cause], evidence: Mapping[Symptom, Evidence]) -> list[Family]:
    lapses = {}
    for cause in causes:
        bins, weights, _ = evidence[cause.symptom].answers
        lapses[cause] = bins[(weights > 0) & cause.holds(bins)]
    families: list[Family] = []
    for cause in sorted(causes, key=lambda each: (each.symptom, -len(lapses[each]))):
        if kin := next((family for family in families if _is_kin(cause, lapses[cause], family[0])), None):
            kin.append(cause)
        else:
            families.append([cause])
    return families


def is_time_window(cause: Cause) -> bool:
    return any(WORDS[span.word] == "time" and 0 < span.low < span.high < BINS for span in cause.region)


def _is_kin(cause: Cause, lapses: Array, head: Cause) -> bool:
    if not head.region or not len(lapses):
        return False
    if cause.symptom != head.symptom and {cause.symptom, head.symptom} != _BRAKING:
        return False
    if is_time_window(cause) and is_time_window(head):
        return True
    return bool(np.mean(distance(head.region, lapses) <= COARSE / 2) >= _BORDERING)
