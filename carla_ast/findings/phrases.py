"""One condition of a cause, in plain words. "It" is the car under test."""

from enum import Enum
from typing import NamedTuple

from carla_ast.actors.classes import CLASSES
from carla_ast.features.describing import origin
from carla_ast.results.summary import Condition
from carla_ast.scenario.world import World
from carla_ast.state import POINT_MASS

_STANDING = 0.3  # m/s
_STRAIGHT = 35  # degrees


class Part(Enum):
    """Where a phrase goes in the sentence."""

    MOTION = 0  # a pedestrian ...
    PLACE = 1
    PAST = 2  # who had ...
    MOMENT = 3  # , ...
    EXCEPTION = 4  # , except one ...


class Phrase(NamedTuple):
    part: Part
    text: str


# By feature: the part, the unit, and the words round "over X", "under X" or "between X and Y".
_PLAIN = {
    "gap": (Part.PLACE, "m", "{} ahead"),
    "aside": (Part.PLACE, "m", "{} from its lane's centre"),
    "approach": (Part.MOMENT, "m/s", "at a closing speed of {}"),
    "braking_for": (Part.MOMENT, "s", "after braking for {} without a break"),
    "arrival": (Part.PLACE, "s", "{} of driving ahead"),
    "entry": (Part.PLACE, "s", "still {} from entering its path"),
    "bearing": (Part.PLACE, "°", "{} to one side of straight ahead"),
    "length": (Part.PLACE, "m", "{} long"),
    "neighbour": (Part.PLACE, "m", "{} from someone or something else"),
    "across_speed": (Part.MOTION, "m/s", "{moving} across the road at {}"),
    "stood": (Part.PAST, "s", "stood still for {} in all"),
    "standing_for": (Part.PAST, "s", "been standing still for {}"),
    "retreated": (Part.PAST, "s", "moved away from its path for {}"),
    "neighbour_along": (Part.PLACE, "m", "{} along the road from someone or something else"),
    "in_path_for": (Part.PAST, "s", "been in its path for {}"),
    "longest_miss": (Part.PAST, "s", "once gone undetected for {}"),
    "top_oncoming": (Part.PAST, "m/s", "once moved toward it along the road at {}"),
    "top_acceleration": (Part.PAST, "m/s²", "once sped up at {}"),
    "top_deceleration": (Part.PAST, "m/s²", "once slowed down at {}"),
    "ego_aside": (Part.MOMENT, "m", "while the car was {} off its lane's centre"),
    "hardest_braking": (Part.MOMENT, "m/s²", "after braking at {}"),
    "top_speed": (Part.PAST, "m/s", "reached {}"),
    "first_gap": (Part.PAST, "m", "first been seen {} ahead"),
    "recent_gain": (Part.PAST, "m/s", "just sped up toward its path by {}"),
    "total_gain": (Part.PAST, "m/s", "sped up toward its path by {} since first being seen"),
    "ego_speed": (Part.MOMENT, "m/s", "while driving at {}"),
    "needed_braking": (Part.MOMENT, "m/s²", "when stopping took {}"),
    "braked": (Part.MOMENT, "s", "after braking for {}"),
    "ego_stood": (Part.MOMENT, "s", "once the car had stood for {}"),
}
_RECENTLY = {"since_start": "set off", "since_turn": "turned back"}
_SINCE = dict.fromkeys(("age", "age_middle", "age_wide"), "the hazard") | {
    "urgent_for": "the need to brake",
    "time": "the drive",
}


def phrase(world: World, condition: Condition, kind: int) -> Phrase:
    name, low, high = condition.feature, condition.at_least, condition.below
    moving = "walking" if CLASSES[kind].dynamics == POINT_MASS else "moving"
    sides = ("left", "right") if world.road.left_hand else ("right", "left")
    if name in _PLAIN:
        part, unit, words = _PLAIN[name]
        return Phrase(part, words.format(_range(low, high, unit), moving=moving))
    if name in _RECENTLY:
        return Phrase(Part.PAST, f"{_RECENTLY[name]} in the last {high:g} s")
    if high == 0 and name in ("in_view", "since_missed"):
        return Phrase(Part.MOMENT, "while perception did not report them")
    if name == "in_view":
        if not low:
            return Phrase(Part.MOMENT, f"in the first {high:g} s after detecting them" if high else "once detected")
        return Phrase(Part.MOMENT, f"{_range(low, high, 's')} after detecting them")
    if name in _SINCE:
        if low is not None and high is not None:
            return Phrase(Part.MOMENT, f"{_range(low, high, 's')} into {_SINCE[name]}")
        return Phrase(Part.MOMENT, f"{'after' if high is None else 'in'} the first {high or low:g} s of {_SINCE[name]}")
    match name:
        case "speed" if low is None and (high or 0) <= _STANDING:
            return Phrase(Part.MOTION, f"standing still (under {high:g} m/s)")
        case "speed":
            return Phrase(Part.MOTION, f"moving at {_range(low, high, 'm/s')}")
        case "along_speed" if low is None and moving == "walking":
            return Phrase(Part.MOTION, f"standing or walking straight across (under {high:g} m/s along the road)")
        case "along_speed":
            return Phrase(Part.MOTION, f"{moving} along the road at {_range(low, high, 'm/s')}")
        case "along":
            ways = f"{moving} toward it along the road", f"{moving} along the road in its direction"
            return _signed(Part.MOTION, low, high, "m/s", *(f"{way} at {{}}" for way in ways))
        case "across":
            return _signed(Part.MOTION, low, high, "m/s", *(f"{moving} to the {side} at {{}}" for side in sides))
        case "closing":
            ways = f"{moving} away from its path at {{}}", f"{moving} toward its path at {{}}"
            return _signed(Part.MOTION, low, high, "m/s", *ways)
        case "acceleration":
            return _signed(Part.MOTION, low, high, "m/s²", "slowing down at {}", "speeding up at {}")
        case "lane_offset":
            return _signed(Part.PLACE, low, high, "m", *(f"{{}} to the {side} of its lane's centre" for side in sides))
        case "top_left" | "top_right":
            return Phrase(Part.PAST, f"once moved to the {sides[name == 'top_left']} at {_range(low, high, 'm/s')}")
        case "neighbour_offset":
            where = _signed(Part.PLACE, low, high, "m", *(f"{{}} to the {side} of its lane's centre" for side in sides))
            is_not = "nobody" if where.part == Part.EXCEPTION else "someone else"
            return Phrase(Part.MOMENT, f"while {is_not} nearby was {where.text}")
        case "since_stop":
            return Phrase(Part.MOMENT, f"within {high:g} s of coming to rest")
        case "furthest" if (low or 0) >= 0:
            return Phrase(Part.PAST, f"been {f'over {low:g} m ' * bool(low)}to its {sides[1]}")
        case "furthest":
            return Phrase(Part.PAST, f"not stayed over {-(low or 0):g} m to its {sides[0]}")
        case "clearance" | "miss":
            verb = "" if name == "clearance" else "on course to be "
            if low is not None and high is None and low <= 0:
                edge = f" or under {-low:g} m into it" * (low < 0)
                return Phrase(Part.PLACE, f"{verb}outside its path{edge}")
            if low is None and (high or 0) >= 0:
                return Phrase(Part.PLACE, f"{verb}in its path" + f" or within {high:g} m of it" * bool(high))
            return _signed(Part.PLACE, low, high, "m", f"{verb}{{}} into its path", f"{verb}{{}} outside its path")
        case "slack" if (low or 0) > 0:
            return Phrase(Part.MOMENT, f"while over {low:g} s remained before it had to brake hard")
        case "slack":
            return Phrase(Part.MOMENT, f"until {f'{-low:g} s after ' if low else ''}it was too late to stop")
        case "course" | "slant":
            return Phrase(Part.MOTION, f"{moving} {_direction(name, low, high)}")
        case "place":
            return Phrase(Part.PLACE, _on_the_road(world, low, high))
        case "ego_place":
            return Phrase(Part.MOMENT, f"while it was {_on_the_road(world, low, high)}")
        case "off_crosswalk" if high is None and abs(low or 0) <= 0.25:
            return Phrase(Part.PLACE, "off the crosswalk")
        case "off_crosswalk" if low is None and (high or 0) >= 0:
            return Phrase(Part.PLACE, "on the crosswalk" + f" or within {high:g} m of it" * bool(high))
        case "off_crosswalk":
            return _signed(Part.PLACE, low, high, "m", "{} inside the crosswalk's edge", "{} from the crosswalk")
        case "off_carriageway":
            return Phrase(Part.PLACE, f"over {low:g} m back from the kerb" if low else "still on the pavement")
        case "actor":
            first, last = int(low or 1), int(high - 1 if high else world.actors - 1)
            return Phrase(Part.PLACE, f"listed as actor {first}" + f" to {last}" * (last > first))
        case "nearer" | "nearer_along" | "nearer_across":
            how = {"nearer_along": " along the road", "nearer_across": " to its path"}.get(name, "")
            return Phrase(Part.MOMENT, f"while someone or something else was nearer{how}")
        case "others":
            least, most = int(low or 0) + 1, high and int(high)
            counts = f"{least} or more" if most is None else f"{least}" if least == most else f"{least} to {most}"
            return Phrase(Part.MOMENT, f"with {counts} {'actor' if most == 1 else 'actors'} in view")
        case "entries":
            return Phrase(Part.PAST, "been a hazard before")
        case "since_missed":
            return Phrase(Part.MOMENT, f"within {high:g} s of a missed detection")
    return Phrase(Part.MOMENT, f"within {high:g} s of letting go of the brake")


def without_verb(text: str) -> str:
    """To follow another phrase of motion."""
    return text.removeprefix("walking ").removeprefix("moving ")


def _range(low: float | None, high: float | None, unit: str) -> str:
    unit = unit if unit == "°" else f" {unit}"
    if low and high is not None:
        return f"between {low:g} and {high:g}{unit}"
    return f"under {high:g}{unit}" if high is not None else f"over {low or 0:g}{unit}"


def _signed(part: Part, low: float | None, high: float | None, unit: str, negative: str, positive: str) -> Phrase:
    """The two texts are for values below and above zero, with a place for their size."""

    def one_way(text: str, least: float, most: float | None) -> str:
        if least or most is not None:
            return text.format(_range(least, most, unit))
        return text.replace(" at {}", "").replace("{} ", "")

    if low is not None and low >= 0:
        return Phrase(part, one_way(positive, low, high))
    if high is not None and high <= 0:
        return Phrase(part, one_way(negative, -high + 0.0, low and -low))
    if low is not None and high is not None:
        first, second = one_way(negative, 0, -low), one_way(positive, 0, high)
        return Phrase(part, f"{first} or {without_verb(second)}")
    return Phrase(Part.EXCEPTION, one_way(negative, -low, None) if low else one_way(positive, high or 0, None))


def _direction(name: str, low: float | None, high: float | None) -> str:
    if name == "slant":
        if low is None:
            nearly = (high or 0) <= _STRAIGHT
            return f"straight across (to within {high:g}°)" if nearly else f"at over {90 - (high or 0):g}° to the road"
        if high is None:
            return f"along the road (to within {90 - low:g}°)"
        return f"diagonally ({_range(low, high, '°')} from straight across)"
    if low is None:
        return f"within {high:g}° of its own direction"
    if high is None:
        return f"toward it (to within {180 - low:g}°)" if low >= 90 else f"at over {low:g}° to its own direction"
    straight = "straight across, " if max(abs(low - 90), abs(high - 90)) <= _STRAIGHT and low < 90 < high else ""
    return f"{straight}at {_range(low, high, '°')} to the road"


def _on_the_road(world: World, low: float | None, high: float | None) -> str:
    low, high = (None if bound is None else bound + origin(world.stage) for bound in (low, high))
    if low is not None and high is not None:
        words, middle = f"between x = {low:g} and {high:g} m", (low + high) / 2
    else:
        middle = high if high is not None else low or 0.0
        words = f"{'beyond' if high is None else 'before'} x = {middle:g} m"
    for start, end in world.road.crosswalk_spans.tolist():
        if start - 20 < middle < end + 20:
            return f"{words} (the crosswalk is from {start:.0f} to {end:.0f} m)"
    return words
