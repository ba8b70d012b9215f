"""A finding in plain words: what the planner did wrong, and when."""

from collections.abc import Sequence

import numpy as np

from carla_ast.actors.classes import CLASSES, KIND_NAMES
from carla_ast.causes.attribution import Family
from carla_ast.causes.cause import Span, handicap
from carla_ast.causes.decisive import Decisive
from carla_ast.causes.kinship import is_mirrored, is_time_window
from carla_ast.entries import COLLISION, Entry
from carla_ast.findings.manner import cutting_in_front, room_counted_on
from carla_ast.findings.phrases import Part, phrase, without_verb
from carla_ast.judging.judge import BRAKING
from carla_ast.judging.rule import Symptom
from carla_ast.judging.rulebook import Rulebook
from carla_ast.results.summary import Condition
from carla_ast.scenario.world import World

TOO_FAST = "Could not stop in time from over the speed limit, though a careful driver would from the limit."
NO_CAUSE = "No cause was established."
_MOSTLY = 0.8
_MOST_HANDICAP = (0, 2.25, 2.25, 1.0)  # by the number of conditions
_BRAKING_IS_DUE = 3.5  # m/s²
_NEXT_TO_NOTHING = 0.25
_SOME_BRAKING = -0.5  # m/s²

# Bounds that a hazard leaves behind as it lasts and draws near, so that the planner brakes in the end.
_LATE = {(name, True) for name in ("gap", "arrival", "entry", "slack")}
_LATE |= {(name, False) for name in ("age", "age_middle", "age_wide", "urgent_for", "needed_braking")}
_OWN_PAST = {"braked", "braking_for", "ego_stood", "since_stop", "hardest_braking"}
_DEEDS = {
    Symptom.NO_BRAKING: "did not brake for",
    Symptom.STEERING: "steered off its route for",
    Symptom.NO_YIELDING: "did not yield to",
    Symptom.NO_SLOWING: "did not slow down for",
    Symptom.SPEEDING: "sped with",
    Symptom.NEEDLESS_BRAKING: "braked for",
    Symptom.WAITING: "waited for",
}


def with_cause(
    rulebook: Rulebook, rule: str, family: Family, own: Sequence[Entry], failures: Sequence[Entry], frames: Decisive
) -> str:
    """`failures` are its `own` and those that it shares, and `frames` are theirs."""
    world, cause = rulebook.world, family[0]
    conditions = [] if cause.rhythm else [span.condition for span in cause.region]
    conditions = _worth_saying(conditions)
    lapses = frames.features[frames.matches(family)]
    whom, moment = _circumstances(world, conditions, _kind_in(world, lapses["actor"]))
    if cause.rhythm:
        period, start, length = cause.rhythm
        moment = f" for {length:g} s in every {period:g} s, from {start:g} s into the drive"
    elif is_time_window(cause) and any(map(is_time_window, family[1:])):
        moment += ", and at other such times"
    elif is_mirrored(family):
        moment += ", and likewise on the other side"
    if _is_roundabout(conditions):
        return f"{without_cause(rulebook, rule, failures, frames)} It was seen most with {whom}{moment}."
    if rule != COLLISION:
        told = rulebook.rules[rule].sentence(world, [entry.violation_of(rule) for entry in own])
        if not conditions and not moment:
            return f"{told} It did so in every circumstance that was tried."
        about_another = any(phrase(world, one, 0).part != Part.MOMENT for one in conditions)
        return f"{told} It {_DEEDS[cause.symptom]} {whom}{moment}." if about_another else f"{told} It did so{moment}."
    brakes_a_little = cause.symptom == Symptom.NO_BRAKING and np.mean(lapses["answer"] < _SOME_BRAKING) > _MOSTLY
    if cause.symptom == Symptom.WEAK_BRAKING or brakes_a_little:
        level = np.percentile(-lapses["answer"], 75)
        return f"Braked too weakly, at no more than {round(float(level), 1):g} m/s², for {whom}{moment}."
    if cause.symptom == Symptom.STEERING:
        left = np.mean((lapses["aim"] > 0) != world.road.left_hand)
        way = "to the left" if left > _MOSTLY else "to the right" if left < 1 - _MOSTLY else "aside"
        return f"Steered {way}, into a collision, for {whom}{moment}."
    return _not_braking(world, conditions, f"{whom}{moment}", frames) + _swerving(world, failures, frames)


def _not_braking(world: World, conditions: Sequence[Condition], whom: str, frames: Decisive) -> str:
    if any(one.feature == "since_release" for one in conditions):
        return f"Did not brake again for {whom}."
    if any(one.feature in _OWN_PAST for one in conditions):
        return f"Let go of the brake for {whom}."
    # A planner that overlooks some way of moving may be on course to miss as well, and more room would not cure it.
    by_conduct = any(phrase(world, one, 0).part in (Part.MOTION, Part.PAST) for one in conditions)
    if not by_conduct and (room := room_counted_on(frames)):
        return f"Kept too little clearance, mostly under {room:.1f} m: it did not brake for {whom}."
    if any((one.feature, one.below is None) in _LATE and None in (one.at_least, one.below) for one in conditions):
        return f"Braked late: it did not brake for {whom}."
    return f"Did not brake for {whom}."


def _swerving(world: World, failures: Sequence[Entry], frames: Decisive) -> str:
    swerve = cutting_in_front(world, failures, frames)
    return f" It often swerved to cut in front, by up to {swerve:.1f} m." if swerve else ""


def without_cause(rulebook: Rulebook, rule: str, failures: Sequence[Entry], frames: Decisive) -> str:
    """What the planner did, if it did much the same in all of them."""
    world, violations = rulebook.world, [entry.violation_of(rule) for entry in failures]
    told = rulebook.rules[rule].sentence(world, violations)
    if rule == COLLISION and (weights := frames.weights * ~frames.early).any():
        whom = _named(_kind_in(world, np.array([violation.actor for violation in violations])))
        steered = frames.symptoms == 1 << Symptom.STEERING
        coasted = ~steered & (frames.features["answer"] > BRAKING)
        deeds = {
            "Steered into": steered,
            "Did not brake in time for": coasted,
            "Braked too weakly for": ~steered & ~coasted,
        }
        told = next(
            (f"{deed} {whom}." for deed, lines in deeds.items() if weights @ lines > _MOSTLY * weights.sum()), told
        )
        if room := room_counted_on(frames):
            told = f"Kept too little clearance, mostly under {room:.1f} m, from {whom}, and did not brake."
        told += _swerving(world, failures, frames)
    return f"{told} {NO_CAUSE}"


def _worth_saying(conditions: list[Condition]) -> list[Condition]:
    """Without such as "over 0.2 m ahead", and such as say only that braking was due."""
    limits = dict.fromkeys(("gap", "arrival", "approach", "aside", "in_view", "time"), _NEXT_TO_NOTHING) | {
        "slack": -0.5
    }
    if {one.feature for one in conditions} - {"needed_braking", "ego_speed"}:
        limits["needed_braking"] = _BRAKING_IS_DUE
    telling = [
        one for one in conditions if one.below is not None or (one.at_least or 0) > limits.get(one.feature, -np.inf)
    ]
    return telling or conditions


def _is_roundabout(conditions: Sequence[Condition]) -> bool:
    """Words that go with many causes are what is left to describe one that has no word of its own."""
    if any(one.feature == "time" and one.below is None for one in conditions):  # true of any cause that needs a past
        return True
    return handicap(tuple(map(Span.of, conditions))) > _MOST_HANDICAP[len(conditions)]


def _kind_in(world: World, actors: np.ndarray) -> int:
    return int(np.bincount(world.bodies["kind"][actors.astype(int)]).argmax())


def _named(kind: int) -> str:
    return f"{'an' if KIND_NAMES[kind][0] in 'aeiou' else 'a'} {KIND_NAMES[kind]}"


def _circumstances(world: World, conditions: Sequence[Condition], kind: int) -> tuple[str, str]:
    """Whom it concerns; and when, to follow that."""
    phrases = [phrase(world, condition, kind) for condition in conditions]
    motion, place, past, moment, exception = ([one.text for one in phrases if one.part == part] for part in Part)
    motion[1:] = map(without_verb, motion[1:])
    whom = " ".join(filter(None, [_named(kind), ", ".join(filter(None, map(_listed, (motion, place))))]))
    if past:
        whom += f"{',' * bool(motion + place)} {'who' if CLASSES[kind].vulnerable else 'that'} had {_listed(past)}"
    when = f"{',' * bool(motion + place + past)} {_listed(moment)}" * bool(moment)
    return whom, when + f", except one {' or '.join(exception)}" * bool(exception)


def _listed(texts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))
