"""The planner hits someone or something where a careful driver would not have."""

import math
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from carla_ast.actors.geometry import extents, norm, speed
from carla_ast.entries import Verdict, Violation
from carla_ast.episodes import Episodes
from carla_ast.judging.careful_driver import STOPPED, careful_driver, stopping_distance
from carla_ast.judging.contact_words import describe_contact
from carla_ast.judging.hazard import hazard_onset, relation
from carla_ast.judging.judge import ContactSettings
from carla_ast.judging.kinds import coordinates_of, kind_at
from carla_ast.judging.rule import WORST, Rule, Symptom, blank_assessments
from carla_ast.scenario.world import World
from carla_ast.state import EGO, YAW, Array, Record, S, Stage
from carla_ast.support.compiled import kernel

_MARGIN_WEIGHT = 0.2  # a metre that the careful driver lacks, against a metre by which the ego misses
_STANDING, _CREEPING = 0.2, 0.05  # m/s: with someone who stands, a slower ego can be at fault too
_HARDER = 1e-3  # the margin of a contact that the careful driver has too, only more gently


class Collision(Rule, ContactSettings):
    """Its margin is the room that the careful driver would have kept, its cell the kind, and its value the impact."""

    harm: ClassVar[int] = 80
    symptoms: ClassVar[tuple[Symptom, ...]] = (Symptom.NO_BRAKING, Symptom.WEAK_BRAKING, Symptom.STEERING)

    def assess(self, world: World, episodes: Episodes, judgements: Array, floor: float) -> Array:
        assessments = blank_assessments(episodes.size, floor)
        rows = np.flatnonzero(judgements["verdict"] == Verdict.AVOIDABLE)
        blamed = judgements[rows]
        assessments["actor"][rows], assessments["cell"][rows] = episodes.struck[rows], blamed["kind"]
        assessments["onset"][rows], assessments["end"][rows] = (
            blamed["onset_time"],
            episodes.times[rows, episodes.steps[rows]],
        )
        assessments["margin"][rows], assessments["value"][rows] = (
            np.maximum(blamed["margin"], _HARDER),
            blamed["impact_speed"],
        )
        return assessments

    def sentence(self, world: World, violations: Sequence[Violation]) -> str:
        return "Did not stop in time, though a careful driver would."

    def account(self, world: World, violation: Violation, judgement: Record) -> str:
        return describe_contact(judgement)

    def fitness(self, world: World, episodes: Episodes, judgements: Array) -> tuple[Array, Array]:
        return collision_fitness(world, episodes, judgements)[:2]


def collision_fitness(world: World, episodes: Episodes, judgements: Array) -> tuple[Array, Array, Array]:
    """The kind that each episode is or came nearest to, its score, and the coordinates [episodes, 4] of that kind.

    An avoidable collision scores from 1 to 2, by the careful driver's margin. Any other episode scores from WORST to 0:
    less by how far the moving ego's bumper missed, and by how much room the careful driver would have lacked.
    """
    kinds, scores = np.zeros(episodes.size, dtype=np.int64), np.full(episodes.size, WORST)
    coordinates = np.zeros((episodes.size, 4))
    _score(world.stage, episodes, judgements, kinds, scores, coordinates)
    return kinds, scores, coordinates


@kernel
def _score(
    stage: Stage, episodes: Episodes, judgements: Array, kinds: Array, scores: Array, coordinates: Array
) -> None:
    bodies = stage.bodies
    for row in range(len(kinds)):
        if judgements[row].verdict == Verdict.AVOIDABLE.value:
            kinds[row], scores[row] = judgements[row].kind, 2.0 - math.exp(-max(judgements[row].margin, 0.0))
            _locate(stage, episodes.states[row, episodes.steps[row]], episodes.struck[row], coordinates[row])
            continue
        frames = episodes.states[row, : episodes.steps[row] + 1]
        for actor in range(1, len(bodies)):
            if not bodies[actor].adversary:
                continue
            frame, miss = _nearest_to_bumper(frames, bodies, actor)
            if -miss <= scores[row]:
                continue
            margin = judgements[row].margin
            if actor != episodes.struck[row] or math.isnan(margin):
                onset = frames[hazard_onset(stage, frames[: frame + 1], episodes.times[row], actor, frame), EGO]
                driver, lawful = careful_driver(stage, episodes.seeds[row]), stage.constants[0].speed_limit
                near_edge = frames[frame, actor, S] - extents(bodies[actor], frames[frame, actor, YAW])[0]
                stop = onset[S] + bodies[EGO].half_length + stopping_distance(driver, min(speed(onset), lawful))
                margin = near_edge - stop
            score = _MARGIN_WEIGHT * min(margin, 0.0) - miss
            if score > scores[row]:
                kinds[row], scores[row] = _locate(stage, frames[frame], actor, coordinates[row]), score


@kernel
def _locate(stage: Stage, frame: Array, actor: int, out: Array) -> int:
    """Writes the frame's coordinates, and returns its kind."""
    out[0], out[1], out[2], out[3] = coordinates_of(stage, frame, actor)
    return kind_at(not stage.bodies[actor].vulnerable, int(out[0]), int(out[1]), int(out[2]), int(out[3]))


@kernel
def _nearest_to_bumper(frames: Array, bodies: Array, actor: int) -> tuple[int, float]:
    nearest, least = 0, math.inf
    earlier_room, earlier_clearance = -1.0, 0.0
    for index in range(len(frames)):
        frame = frames[index]
        gap, _, clearance, _ = relation(frame, bodies, actor, 0.0)
        room, miss = gap - extents(bodies[actor], frame[actor, YAW])[0], math.inf
        if speed(frame[EGO]) >= (STOPPED if speed(frame[actor]) > _STANDING else _CREEPING):
            if room > 0.0:
                miss = norm(room, max(clearance, 0.0))
            elif earlier_room > 0.0:  # the bumper drew level between two frames
                share = earlier_room / (earlier_room - room)
                miss = max(earlier_clearance + share * (clearance - earlier_clearance), 0.0)
        if miss < least:
            nearest, least = index, miss
        earlier_room, earlier_clearance = room, clearance
    return nearest, least
