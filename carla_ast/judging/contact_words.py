"""The verdict on a contact, in words."""

import math

from carla_ast.entries import Verdict
from carla_ast.state import Record
from carla_ast.support.units import KMH, kmh

ACQUITTALS = {
    "unavoidable": "a careful driver would have hit too",
    "side": "someone ran into the side or rear of a car that was rightly passing",
    "stopped": "the car had already stopped",
}


def describe_contact(judgement: Record) -> str:
    verdict = Verdict(judgement["verdict"])
    if verdict == Verdict.NONE:
        ttc = judgement["near_miss_ttc"]
        return "No collision." if math.isnan(ttc) else f"A near miss: the time to collision fell to {ttc:.2f} s."
    speed = kmh(judgement["impact_speed"])
    if verdict == Verdict.AVOIDABLE and judgement["impact_speed"] < KMH:
        speed = "under 1 km/h"
    if verdict != Verdict.AVOIDABLE:
        return f"Collision at {speed}, not counted: {ACQUITTALS[verdict.label]}."
    margin = judgement["margin"]
    if margin <= 0:
        gently = kmh(judgement["careful_impact_speed"])
        return f"Collision at {speed}. A careful driver would have slowed to {gently} by then."
    spare = f", with {margin:.{1 if margin >= 0.1 else 2}f} m to spare" if math.isfinite(margin) else ""
    return f"Collision at {speed}. A careful driver would have avoided it{spare}."


def describe_reaction(judgement: Record) -> str:
    """Empty where the judge saw no hazard."""
    onset, braked = judgement["onset_time"], judgement["brake_time"]
    if math.isnan(onset):
        return ""
    if not math.isnan(judgement["swerve"]):
        return f"From {onset:.1f} s on, the planner steered {judgement['swerve']:.1f} m into the other's path."
    if math.isnan(braked):
        return f"The hazard began at {onset:.1f} s, and the planner never braked for it."
    delay = f"{braked - onset:.1f} s later" if braked > onset else "at once"
    return f"The hazard began at {onset:.1f} s, and the planner braked {delay}."
