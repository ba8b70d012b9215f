"""How often the examples fail, on a planner that says that it is not deterministic."""

from collections.abc import Sequence

import numpy as np

from carla_ast.adversary.replay import ending_after, replay_trials
from carla_ast.findings.group import FailureGroup
from carla_ast.results.summary import Repeats
from carla_ast.search.meter import Meter

PLAYS = 10  # of each example, if the budget allows
_CHANCE_TO_MISS = 0.05


def repeat_examples(meter: Meter, groups: Sequence[FailureGroup]) -> dict[tuple[str, int], Repeats]:
    """By rule and episode. The examples take turns, so that a small budget gives each a few plays."""
    world, examples = meter.world, [(group.rule, group.example()) for group in groups]
    repeats = {(rule, entry.episode): Repeats(plays=0, failures=0) for rule, entry in examples}
    for rule, entry in examples * PLAYS:
        end, counts = np.array([entry.violation_of(rule).end]), repeats[rule, entry.episode]
        trials = ending_after(world, replay_trials(world, entry.record), end)
        for played in meter.play_unrecorded(trials):
            if not played.faults:
                counts.plays += 1
                counts.failures += int(meter.rulebook.judge(trials, played.episodes).breaks(rule)[0])
    return repeats


def plays_to_clear(repeats: Repeats | None) -> int:
    """How many times an example must pass, for a planner that still has the bug to be unlikely to get through.

    The chance of each pass follows Laplace's rule of succession, with the stored failure counted as one.
    """
    plays, failures = (repeats.plays, min(repeats.failures, repeats.plays)) if repeats else (0, 0)
    chance, passes = 1.0, 0
    while chance > _CHANCE_TO_MISS:
        chance *= (plays - failures + passes + 1) / (plays + passes + 3)
        passes += 1
    return passes
