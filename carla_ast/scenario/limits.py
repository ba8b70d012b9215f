"""Presets for what an adversarial pedestrian can do."""

import math

from carla_ast.errors import InputError
from carla_ast.scenario.schema import Scenario
from carla_ast.state import POINT_MASS
from carla_ast.support.strict import validated

LIMITS = {
    # About the 99th percentile of speed and the 95th of acceleration in the CITR and DUT recordings.
    "walking": {"max_speed": 2.0, "max_acceleration": 0.9},
    # Our own round figures, above the 2.2 m/s and 1.65 m/s² that Euro NCAP's running adult needs.
    "running": {"max_speed": 4.0, "max_acceleration": 2.0},
    "child": {"max_speed": 3.0, "max_acceleration": 2.0, "radius": 0.2, "height": 1.15},
}


def with_limits(scenario: Scenario, preset: str) -> Scenario:
    if preset.lower() not in LIMITS:
        raise InputError(f"Unknown limits {preset!r}. Known limits: {', '.join(LIMITS)}.")
    if not any(actor.actor_class.dynamics == POINT_MASS for actor in scenario.adversaries):
        raise InputError(f"--limits is for pedestrians, and the adversaries of {scenario.name} are vehicles.")
    limits, fields = LIMITS[preset.lower()], scenario.model_dump()
    for actor in fields["actors"]:
        if actor["kind"] == "pedestrian" and actor["adversary"]:
            actor.update(limits)
            start = actor["start"]
            fastest = math.hypot(*(max(map(abs, start[axis])) for axis in ("vx", "vy")))
            for axis in ("vx", "vy"):
                start[axis] = [value * limits["max_speed"] / max(fastest, limits["max_speed"]) for value in start[axis]]
    return validated(Scenario, fields, f"--limits {preset}")
