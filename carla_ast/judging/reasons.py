"""Whether the planner has a reason to brake, to wait or to leave its lane. It errs toward finding one."""

import math

from carla_ast.actors.geometry import extents, is_visible
from carla_ast.episodes import Episodes
from carla_ast.judging.rule import ROUNDING
from carla_ast.scenario.layout import Layout, off_crosswalk, profile_at
from carla_ast.state import EGO, VD, VS, YAW, Array, D, S, Stage
from carla_ast.support.compiled import kernel
from carla_ast.sut.perception import perceive_actor


@kernel
def lack_of_reason(
    stage: Stage, layout: Layout, episodes: Episodes, row: int, step: int, anywhere: bool, scratch: Array
) -> float:
    """The metres by which the nearest actor misses being a reason at this step; not above 0 if one is.

    An actor counts both as it is, if nothing hides it, and as the planner perceives it. `scratch` is worked in.
    """
    frame, least = episodes.states[row, step], math.inf
    for actor in range(1, len(stage.bodies)):
        if is_visible(frame, stage.bodies, actor):
            least = min(least, distance_from_reason(stage, layout, frame[EGO], frame[actor], actor, anywhere))
        if least > 0.0 and perceive_actor(stage, episodes, row, step, actor, scratch):
            least = min(least, distance_from_reason(stage, layout, frame[EGO], scratch, actor, anywhere))
    return least


@kernel
def distance_from_reason(stage: Stage, layout: Layout, ego: Array, other: Array, actor: int, anywhere: bool) -> float:
    """It is a reason if it is not yet behind the ego nor out of range, and is in or heading for the ego's corridor, or
    at a crosswalk. The corridor reaches from where the ego is to its route.

    Unless `anywhere`, only a reason to leave its lane counts: nobody at a crosswalk, and nobody in an oncoming lane.
    """
    given, own, body = stage.constants[0], stage.bodies[EGO], stage.bodies[actor]
    along, across = extents(body, other[YAW])
    behind = ego[S] - own.half_length - other[S] - along
    too_far = other[S] - along - ego[S] - own.half_length - max(given.range, given.look_ahead * (ego[VS] - other[VS]))
    later, reach = other[D] + other[VD] * given.look_ahead, own.half_width + given.berth + across
    line = ego[D] if anywhere else min(ego[D], profile_at(layout, ego[S]).oncoming - own.half_width - given.berth)
    nearer = min(ego[D], given.route_d) - max(other[D], later)
    aside = max(nearer, min(other[D], later) - max(line, given.route_d)) - reach
    if anywhere and body.vulnerable:
        for crosswalk in range(len(layout.spans)):
            aside = min(aside, off_crosswalk(layout, crosswalk, other) - across - given.crosswalk_end)
    return max(behind, too_far, aside)


@kernel
def lack_of_recent_reason(
    stage: Stage,
    layout: Layout,
    episodes: Episodes,
    row: int,
    step: int,
    seconds: float,
    anywhere: bool,
    floor: float,
    scratch: Array,
) -> float:
    """The least `lack_of_reason` at this step and in the seconds before it. It stops looking at `floor` or below."""
    least, times = math.inf, episodes.times[row]
    for earlier in range(step, -1, -1):
        if least <= floor or times[step] - times[earlier] > seconds + ROUNDING:
            break
        least = min(least, lack_of_reason(stage, layout, episodes, row, earlier, anywhere, scratch))
    return least
