"""How a finding's two episodes differ, in plain words."""

from carla_ast.actors.classes import KIND_NAMES
from carla_ast.features.describing import origin
from carla_ast.features.table import LONG_AGO, NOT_NOW
from carla_ast.scenario.world import World

# What differs, and its unit. {} is the other actor.
_NOUNS = {
    "speed": ("{}'s speed", "m/s"),
    "along": ("{}'s velocity along the road", "m/s"),
    "across": ("{}'s velocity to the left", "m/s"),
    "along_speed": ("{}'s speed along the road", "m/s"),
    "across_speed": ("{}'s speed across the road", "m/s"),
    "closing": ("{}'s velocity toward the car's path", "m/s"),
    "course": ("angle between the {}'s course and the road", "degrees"),
    "slant": ("angle between the {}'s course and straight across", "degrees"),
    "acceleration": ("{}'s acceleration", "m/s²"),
    "lane_offset": ("{}'s offset to the left of the lane's centre", "m"),
    "aside": ("{}'s distance from the lane's centre", "m"),
    "approach": ("speed at which the car closes on the {}", "m/s"),
    "braking_for": ("time for which the car has braked without a break", "s"),
    "clearance": ("{}'s distance from the car's path", "m"),
    "miss": ("room by which the {} is on course to miss the car", "m"),
    "entry": ("time until the {} enters the car's path", "s"),
    "gap": ("distance to the {}", "m"),
    "arrival": ("time to reach the {}", "s"),
    "needed_braking": ("braking that is needed", "m/s²"),
    "slack": ("time left before hard braking", "s"),
    "bearing": ("{}'s bearing", "degrees"),
    "place": ("{}'s x", "m"),
    "ego_place": ("car's x", "m"),
    "off_crosswalk": ("{}'s distance from the crosswalk", "m"),
    "off_carriageway": ("{}'s distance behind the kerb", "m"),
    "length": ("{}'s length", "m"),
    "actor": ("{}'s number", ""),
    **dict.fromkeys(("nearer", "nearer_along", "nearer_across"), ("count of nearer actors", "")),
    "others": ("count of other actors in view", ""),
    "neighbour": ("{}'s distance from the next actor", "m"),
    **dict.fromkeys(("age", "age_middle", "age_wide"), ("time for which the {} has been a hazard", "s")),
    "urgent_for": ("time for which braking has been needed", "s"),
    "entries": ("count of times that the {} has become a hazard", ""),
    "in_view": ("time for which the {} has been in view", "s"),
    "since_missed": ("time since a missed detection", "s"),
    "first_gap": ("distance at which the {} was first seen", "m"),
    "stood": ("time for which the {} has stood", "s"),
    "standing_for": ("time for which the {} has been standing", "s"),
    "since_start": ("time since the {} set off", "s"),
    "since_turn": ("time since the {} turned back", "s"),
    "retreated": ("time for which the {} has moved away", "s"),
    "top_speed": ("{}'s top speed so far", "m/s"),
    "furthest": ("{}'s furthest offset so far", "m"),
    "recent_gain": ("speed that the {} has just gained toward the car's path", "m/s"),
    "total_gain": ("speed that the {} has gained toward the car's path", "m/s"),
    "neighbour_along": ("{}'s distance along the road from the next actor", "m"),
    "neighbour_offset": ("next actor's offset to the left of the lane's centre", "m"),
    "ego_aside": ("car's distance from its lane's centre", "m"),
    "in_path_for": ("time for which the {} has been in the car's path", "s"),
    "longest_miss": ("longest time for which the {} has gone undetected", "s"),
    "top_left": ("{}'s top speed across the road in that direction", "m/s"),
    "top_right": ("{}'s top speed across the road in that direction", "m/s"),
    "top_oncoming": ("{}'s top speed toward the car", "m/s"),
    "top_acceleration": ("{}'s highest acceleration so far", "m/s²"),
    "top_deceleration": ("{}'s highest deceleration so far", "m/s²"),
    "since_stop": ("time since the car came to rest", "s"),
    "hardest_braking": ("car's hardest braking so far", "m/s²"),
    "ego_speed": ("car's speed", "m/s"),
    "time": ("time into the drive", "s"),
    "braked": ("time for which the car has braked", "s"),
    "since_release": ("time since the car let go of the brake", "s"),
    "ego_stood": ("time for which the car has stood", "s"),
}
_EVENTS = {
    "since_missed": "missed detection",
    "since_start": "setting off",
    "since_stop": "stop",
    "since_turn": "turning back",
    "since_release": "letting go of the brake",
}
_OPPOSITES = {
    "across": ("left", "right"),
    "lane_offset": ("left", "right"),
    "along": ("along the road", "toward the car"),
}


def difference_in(world: World, feature: str, actor: int, failing: float, passing: float) -> str:
    noun, unit = _NOUNS[feature]
    if feature in _EVENTS and passing == LONG_AGO:
        return f"There is no {_EVENTS[feature]} before the car has to brake."
    sign = -1 if world.road.left_hand and feature in ("across", "lane_offset") else 1
    if feature in _OPPOSITES and sign * failing < 0:
        noun, sign = noun.replace(*_OPPOSITES[feature]), -sign

    def size(value: float) -> str:
        if unit == "s" and value in (LONG_AGO, NOT_NOW):
            return "0 s" if value == NOT_NOW else f"over {LONG_AGO:g} s"
        value = sign * value + origin(world.stage) * feature.endswith("place")
        return f"{round(value, 2 if abs(value) < 1 else 1) + 0.0:g} {unit}".strip()

    noun = noun.format(KIND_NAMES[world.bodies["kind"][actor]])
    return f"The {noun} is {size(passing)} instead of {size(failing)}."


def difference_in_warning(world: World, actor: int, failing: float, passing: float) -> str:
    kind = KIND_NAMES[world.bodies["kind"][actor]]
    return f"The {kind} becomes a hazard {passing:.1f} s ahead of the car instead of {failing:.1f} s."
