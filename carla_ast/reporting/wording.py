"""The words that the terminal, the page and the videos share."""

import math

from carla_ast.judging.judge import Verdict
from carla_ast.state import Record
from carla_ast.summary import Summary

ACQUITTALS = {
    "unavoidable": "a careful driver would have hit too",
    "side": "they ran into its side or rear",
    "stopped": "the car had already stopped",
}


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def kmh(speed: float) -> str:
    return f"{speed * 3.6:.0f} km/h"


def headline(summary: Summary) -> str:
    if not summary.kinds:
        return "No avoidable failure found"
    return f"{count(len(summary.findings), 'finding')}: {count(summary.kinds, 'kind')} of avoidable failure"


def effort(summary: Summary) -> str:
    steps, episodes = count(summary.planner_steps, "planner step"), count(summary.episodes, "episode")
    return f"{steps}, {episodes}, {summary.seconds:,.0f} s"


def outcome(judgement: Record) -> str:
    verdict = Verdict(judgement["verdict"])
    if verdict == Verdict.NONE:
        return "No collision."
    speed = kmh(judgement["impact_speed"])
    if verdict != Verdict.AVOIDABLE:
        return f"Collision at {speed}, not counted: {ACQUITTALS[verdict.label]}."
    margin = judgement["margin"]
    spare = f", with {margin:.{1 if margin >= 0.1 else 2}f} m to spare" if math.isfinite(margin) else ""
    return f"Collision at {speed}. A careful driver would have avoided it{spare}."


def reaction(judgement: Record) -> str:
    """Empty where the judge saw no hazard."""
    onset, braked = judgement["onset_time"], judgement["brake_time"]
    if math.isnan(onset):
        return ""
    if math.isnan(braked):
        return f"The hazard began at {onset:.1f} s, and the planner never braked for it."
    delay = f"{braked - onset:.1f} s later" if braked > onset else "at once"
    return f"The hazard began at {onset:.1f} s, and the planner braked {delay}."
