"""Fixed tests in the manner of Euro NCAP, made from a scenario's `protocol`."""

from carla_ast.errors import InputError
from carla_ast.scenario.rule_settings import turned_off
from carla_ast.scenario.schema import Pedestrian, Scenario
from carla_ast.support.strict import validated
from carla_ast.support.units import KMH

RULES_ON_SPEED = ("speeding", "blind_speed")  # a fixed test imposes its speed


def fixed_test(scenario: Scenario, speed_kph: float) -> Scenario:
    """The ego starts at the test speed and cannot exceed it, timed to meet the first actor unless it brakes."""
    protocol, target = scenario.protocol, scenario.actors[0]
    if protocol is None or not isinstance(target, Pedestrian):
        raise InputError(f"Scenario {scenario.name!r} has no fixed tests: they need a protocol and a pedestrian first.")
    speed = speed_kph * KMH
    x = protocol.impact_x - target.radius - scenario.ego.length / 2 - speed * protocol.impact_time
    fields = scenario.model_dump(exclude={"protocol"})
    fields["name"] += f"@{speed_kph:g}"
    fields["road"]["speed_limit"] = fields["ego"]["max_speed"] = speed
    fields["ego"]["start"] |= {"x": x, "speed": speed}
    fields["rules"] = turned_off(scenario.rules, RULES_ON_SPEED)
    return validated(Scenario, fields, fields["name"])
