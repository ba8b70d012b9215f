"""The one outcome of a run, a check or an examination, which everything that shows a result takes from here."""

from collections.abc import Sequence
from typing import Literal

from carla_ast.results.tally import Tally
from carla_ast.support.units import count

Outcome = Literal["failures", "clear", "inconclusive"]

LEAST_EPISODES = 30  # fewer would miss a fault that shows in one of ten
LEAST_ENGAGED, LEAST_ENGAGED_SHARE = 10, 0.05
MOST_FAULTY_SHARE = 0.01  # a planner may break just where it would have failed, and failures are rare


def outcome_of(failed: bool, doubts: Sequence[str]) -> Outcome:
    """A failure stands whatever the doubts. Finding none is clear only if there is no doubt."""
    return "failures" if failed else "inconclusive" if doubts else "clear"


def doubts_about(tally: Tally, partial: bool) -> list[str]:
    """Why finding nothing in these episodes says little, as sentences."""
    doubts, episodes = [], count(tally.episodes, "episode")
    if tally.planner_faults > MOST_FAULTY_SHARE * tally.episodes:
        doubts.append(f"The planner crashed, hung or answered nonsense in {tally.planner_faults:,} of {episodes}.")
    if partial:
        doubts.append("It has not run to its end.")
    least_engaged = 1 if tally.exhaustive else max(LEAST_ENGAGED, LEAST_ENGAGED_SHARE * tally.episodes)
    if tally.episodes < (1 if tally.exhaustive else LEAST_EPISODES):
        doubts.append(f"It played only {episodes}, and takes {LEAST_EPISODES} to say anything.")
    elif tally.engaged is not None and tally.engaged < least_engaged and not doubts:
        few = f"only {tally.engaged:,}" if tally.engaged else "none"
        doubts.append(
            f"An adversary came near the car in {few} of {episodes}. "
            "Check with `carla-ast doctor` that the planner drives, and that the adversary can reach its lane."
        )
    if tally.episodes and not tally.violations:
        doubts.append("No rule was in force.")
    return doubts
