"""A cause in plain words."""

import numpy as np

from carla_ast.findings.causes import Condition
from carla_ast.findings.reactions import CIRCUMSTANCES, DueFrames
from carla_ast.judging.hazard import HAZARD_MARGIN
from carla_ast.judging.judge import BRAKING
from carla_ast.scenario.world import World
from carla_ast.state import KIND_NAMES, PEDESTRIAN

_STANDING = 0.3  # m/s
_ABOUT_THE_EGO = ("age", "ego_speed", "time", "released")


def describe(world: World, cause: tuple[Condition, ...], missed: DueFrames) -> str:
    """`missed` are the frames that the cause explains."""
    kind = int(np.bincount(world.bodies["kind"][missed.actors]).argmax())
    phrases = {each: _phrase(each, world.road.left_hand, kind == PEDESTRIAN) for each in cause}
    about_actor = [text for each, text in phrases.items() if each.circumstance not in _ABOUT_THE_EGO]
    about_ego = [text for each, text in phrases.items() if each.circumstance in _ABOUT_THE_EGO]
    verb = "Did not brake" if np.median(missed.accelerations) > BRAKING else "Braked too gently"
    if any(each.circumstance == "age" and not each.above for each in cause):
        verb = f"Reacted late: {verb.lower()}"
    words = [verb, "for", "an" if KIND_NAMES[kind][0] in "aeiou" else "a", KIND_NAMES[kind], " and ".join(about_actor)]
    in_lane = np.mean(missed.circumstances[:, CIRCUMSTANCES.index("clearance")] <= HAZARD_MARGIN) > 0.9
    if in_lane and not any(each.circumstance in ("offset", "clearance") for each in cause):
        words.append("in the lane")
    return " ".join(filter(None, [*words, " and ".join(about_ego)])) + "."


def _phrase(condition: Condition, left_hand: bool, walks: bool) -> str:
    circumstance, above, value = condition
    size, more = f"{abs(value):g}", "more" if above else "less"
    beyond = value >= 0 if above else value <= 0  # the condition lies wholly on one side of zero
    far = (value > 0) if value else above
    side = f"{'far' if far else 'near'} side ({'right' if far == left_hand else 'left'})"
    moving = "walking" if walks else "moving"
    match circumstance:
        case "pace" if not above and value <= _STANDING:
            return f"standing still (under {size} m/s)"
        case "pace":
            return f"moving {'faster' if above else 'slower'} than {size} m/s"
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
        case "along" | "across":
            way = f"across toward the {side}"
            if circumstance == "along":
                way = "along the road in its direction" if far else "along the road toward it"
            return f"{moving} {way} at {'over' if beyond else 'under'} {size} m/s"
        case "gap":
            return f"{more} than {size} m ahead"
        case "age":
            return f"{'after' if above else 'in'} the first {size} s of the hazard"
        case "ego_speed":
            return f"while driving {'above' if above else 'below'} {size} m/s"
        case "time":
            return f"{'after' if above else 'in'} the first {size} s of the drive"
    return "after it had braked once and let go"
