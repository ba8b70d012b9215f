"""Adversaries that repeat a recorded episode, wait, and then get out of the way, to show what the planner does next."""

import math

import numpy as np

from carla_ast.actors.geometry import norm
from carla_ast.episodes import Episodes
from carla_ast.judging.reasons import distance_from_reason
from carla_ast.judging.rulebook import rulebook_of
from carla_ast.scenario.layout import layout_of
from carla_ast.scenario.road_frame import place
from carla_ast.scenario.steering import ACROSS, ALONG, follow_legs
from carla_ast.scenario.world import World
from carla_ast.simulation.endings import is_in_area
from carla_ast.simulation.trials import Trials
from carla_ast.state import EGO, POINT_MASS, VD, VS, YAW, Array, D, Record, S, Stage
from carla_ast.support.compiled import kernel

_WALK, _DRIVE = 1.4, 5.0  # m/s
_USED = 0.6  # of an actor's greatest acceleration, to come to rest with
_CANDIDATES, _NEARBY, _INSET, _WELL_CLEAR = 200, 12.0, 0.3, 0.3  # places tried; m, m, m
_TO_CLEAR = 7.0  # s allowed for getting out of the way
_TO_SLOW = 2.0  # s allowed for the ego to come to a crawl after that


class FollowUp:
    """The parameters of an episode are [frames + 3, actors, 2]: its commands; the place (s, d) at which each actor then
    waits; the place that it leaves for; and the steps at which it begins to wait and to leave."""

    name = "follow_up"

    def act(self, world: World, episodes: Episodes, rows: Array, parameters: Array, actions: Array) -> None:
        _act(world.stage, episodes, rows, parameters, np.zeros((1, 3)), actions)


def follow_up_trials(world: World, recorded: Episodes, waits: Array, rng: np.random.Generator) -> Trials:
    """After its recording, the nearest person stands in the ego's lane for `waits` seconds. Then everyone goes where
    they are no reason to wait, and the episode goes on for long enough to break `stuck`, unless the ego passes them."""
    step, frames = world.scenario.step, recorded.latest()
    parameters = np.pad(recorded.commands, [(0, 0), (0, 3), (0, 0), (0, 0)])
    leaving = recorded.steps + np.round(waits / step).astype(np.int64)
    parameters[:, -1] = np.column_stack([recorded.steps, leaving])[:, None]
    for own, frame, wait in zip(parameters, frames, waits, strict=True):
        own[-3] = frame[:, [S, D]]
        ahead = [
            one
            for one in world.adversaries.tolist()
            if frame[one, S] > frame[EGO, S] and world.bodies[one]["vulnerable"]
        ]
        if ahead and wait:
            own[-3, min(ahead, key=lambda actor: abs(frame[actor, D] - frame[EGO, D])), 1] = frame[EGO, D]
        for actor in world.adversaries.tolist():
            own[-2, actor] = _clear_place(world, frame, actor, rng)
    watched = getattr(rulebook_of(world).rules.get("stuck"), "seconds", 0.0) + _TO_SLOW
    horizons = leaving + math.ceil((_TO_CLEAR + watched) / step)
    return Trials(FollowUp(), recorded.starts, recorded.seeds, parameters, horizons, overtime=True)


def _clear_place(world: World, frame: Array, actor: int, rng: np.random.Generator) -> Array:
    """One that is near, ahead of the ego and in the actor's area; where it is, if there is none."""
    body, here = world.bodies[actor], frame[actor, [S, D]]
    ahead = frame[EGO, S] + world.bodies["half_length"][EGO] + 1.0
    low = np.maximum(here - _NEARBY, [max(body["min_s"], ahead) + _INSET, body["min_d"] + _INSET])
    high = np.minimum(here + _NEARBY, [body["max_s"] - _INSET, body["max_d"] - _INSET])
    places = low + rng.random((_CANDIDATES, 2)) * np.maximum(high - low, 0.0)
    state = frame[actor].copy()
    state[VS] = state[VD] = 0.0
    for candidate in places[np.argsort(np.linalg.norm(places - here, axis=1))]:
        state[[S, D]] = candidate
        place(world.stage, state)
        lack = distance_from_reason(world.stage, layout_of(world), frame[EGO], state, actor, True)
        if lack > _WELL_CLEAR and is_in_area(world.stage, state, actor):
            return candidate
    return here


@kernel
def _act(stage: Stage, episodes: Episodes, rows: Array, parameters: Array, leg: Array, actions: Array) -> None:
    for row in rows:
        step, own = episodes.steps[row], parameters[row]
        for actor in range(1, len(stage.bodies)):
            body, state = stage.bodies[actor], episodes.states[row, step, actor]
            if step < own[-1, actor, 0]:
                actions[row, actor, 0], actions[row, actor, 1] = own[step, actor, 0], own[step, actor, 1]
            elif body.adversary:
                leaving = step >= own[-1, actor, 1]
                _head_for(state, body, own[-2 if leaving else -3, actor], leaving, leg[0])
                actions[row, actor, 0], actions[row, actor, 1] = follow_legs(stage, state, body, leg, 0.0)


@kernel
def _head_for(state: Array, body: Record, target: Array, leaving: bool, leg: Array) -> None:
    along, across = target[0] - state[S], target[1] - state[D]
    if body.dynamics == POINT_MASS:
        distance = max(norm(along, across), 1e-6)
        wanted = min(_WALK, math.sqrt(2 * _USED * body.max_acceleration * distance), 2 * distance)
        leg[ALONG], leg[ACROSS] = wanted * along / distance, wanted * across / distance
    elif abs(math.sin(state[YAW])) > 0.7:  # it crosses the route, so it can only go on until it is past the place
        leg[ALONG] = _DRIVE * (leaving and (across * state[YAW] > 0.0 or abs(across) > _NEARBY / 4))
    else:
        leg[ALONG], leg[ACROSS] = _DRIVE * leaving, target[1]
