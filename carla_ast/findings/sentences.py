"""A cause in plain words."""

import numpy as np

from carla_ast.actors.classes import CLASSES, KIND_NAMES
from carla_ast.findings.conditions import TICK, Cause, Limit, Window, values_of
from carla_ast.findings.reactions import DueFrames
from carla_ast.judging.hazard import HAZARD_MARGIN
from carla_ast.judging.judge import BRAKING
from carla_ast.scenario.world import World
from carla_ast.state import POINT_MASS

_STANDING = 0.3  # m/s
_ITS_PAST = ("stood", "retreated", "since_start", "since_turn")
_ABOUT_THE_EGO = ("nearer", "age", "in_view", "ego_speed", "time", "braked", "since_release", "released")


def describe(world: World, cause: Cause, missed: DueFrames) -> str:
    """`missed` are the frames that the cause explains."""
    kind = int(np.bincount(world.bodies["kind"][missed.actors]).argmax())
    walks = CLASSES[kind].dynamics == POINT_MASS
    limits = [each for each in cause if isinstance(each, Limit)]
    phrases = [(each.circumstance, _phrase(each, world.road.left_hand, walks)) for each in limits]
    now = [text for name, text in phrases if name not in _ITS_PAST + _ABOUT_THE_EGO]
    past, about_ego = ([text for name, text in phrases if name in part] for part in (_ITS_PAST, _ABOUT_THE_EGO))
    about_ego += [_recurring(each, world.scenario.step) for each in cause if isinstance(each, Window)]
    verb = "Did not brake" if np.median(missed.accelerations) > BRAKING else "Braked too gently"
    if any(each.circumstance in ("age", "in_view") and not each.above for each in limits):
        verb = f"Reacted late: {verb.lower()}"
    words = [verb, "for", "an" if KIND_NAMES[kind][0] in "aeiou" else "a", KIND_NAMES[kind], " and ".join(now)]
    in_lane = np.mean(values_of("clearance", missed.circumstances) <= HAZARD_MARGIN) > 0.9
    if in_lane and not any(each.circumstance in ("offset", "clearance") for each in limits):
        words.append("in the lane")
    if past:
        words += ["who" if CLASSES[kind].vulnerable else "that", "had", " and ".join(past)]
    return " ".join(filter(None, [*words, " and ".join(about_ego)])) + "."


def _recurring(window: Window, step: float) -> str:
    period, start, length = (TICK * ticks for ticks in window)
    length += max(step - TICK, 0.0)  # the last answer in it stands for a whole step
    return f"for {length:g} s in every {period:g} s, from {start:g} s into the drive"


def _phrase(limit: Limit, left_hand: bool, walks: bool) -> str:
    circumstance, above, value = limit
    size, more = f"{abs(value):g}", "more" if above else "less"
    beyond = value >= 0 if above else value <= 0  # the condition lies wholly on one side of zero
    far = (value > 0) if value else above
    side = f"{'far' if far else 'near'} side ({'right' if far == left_hand else 'left'})"
    moving = "walking" if walks else "moving"
    match circumstance:
        case "speed" if not above and value <= _STANDING:
            return f"standing still (under {size} m/s)"
        case "speed":
            return f"moving {'faster' if above else 'slower'} than {size} m/s"
        case "offset" if not value:
            return f"on the {side}"
        case "offset" if beyond:
            return f"on the {side}, over {size} m from its centre line"
        case "offset":
            return f"no more than {size} m to the {side} of its centre line"
        case "clearance" if above:
            if value > 0:
                return f"still over {size} m outside its path"
            return f"no more than {size} m into its path" if value else "not yet in its path"
        case "clearance":
            return f"within {size} m of its path" if value > 0 else "right in its path"
        case "along" | "across" | "closing":
            way = f"across toward the {side}"
            if circumstance == "closing":
                way = f"{'toward' if far else 'away from'} its centre line"
            if circumstance == "along":
                way = "along the road in its direction" if far else "along the road toward it"
            if not value:
                return f"{moving} {way}"
            return f"{moving} {way} at over {size} m/s" if beyond else f"not {moving} {way} at over {size} m/s"
        case "acceleration":
            return f"{'speeding up' if above else 'slowing down'} at over {size} m/s²"
        case "bearing":
            return f"over {size}° to one side"
        case "arrival":
            return f"more than {size} s of driving ahead"
        case "nearer":
            return "while someone or something else was nearer"
        case "stood":
            return f"stood still for over {size} s"
        case "retreated":
            return f"{'walked' if walks else 'moved'} over {size} m away from its path"
        case "since_start":
            return f"set off in the last {size} s"
        case "since_turn":
            return f"turned back in the last {size} s"
        case "in_view":
            return f"in the first {size} s of having it in view"
        case "braked":
            return f"after it had braked for over {size} s"
        case "since_release":
            return f"within {size} s of letting go of the brake"
        case "gap":
            return f"{more} than {size} m ahead"
        case "age":
            return f"{'after' if above else 'in'} the first {size} s of the hazard"
        case "ego_speed":
            return f"while driving {'above' if above else 'below'} {size} m/s"
        case "time":
            return f"{'after' if above else 'in'} the first {size} s of the drive"
    return "after it had braked once and let go"
