"""The frames in which a failure was decided: those in which the planner's answer led to it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from carla_ast.causes.cause import Cause
from carla_ast.causes.vocabulary import bins_of
from carla_ast.features.frames import Frames, describe
from carla_ast.features.symptoms import DUE, ENOUGH, HARD
from carla_ast.judging.judge import BRAKING
from carla_ast.judging.rule import Rule, Symptom
from carla_ast.judging.rulebook import Results
from carla_ast.scenario.world import World
from carla_ast.state import Array

_ROUNDING = 1e-3  # s
_EARLIEST, _TOO_LATE = 2.0, -0.1  # s of slack
_EARLY_WEIGHT, _LATE_WEIGHT = 0.6, 0.1
_OFF_ITS_PATH, _STEERING_PART = 0.15, 0.7  # m; the weight of steering then, against that of not braking
_RUN_UP = 4.0  # s before a violation's onset, in which its symptom may have shown
_NOT_BRAKING = (Symptom.NO_BRAKING, Symptom.NO_YIELDING, Symptom.NO_SLOWING)


class Decisive(NamedTuple):
    rows: Array  # of their failures
    features: Array
    bins: Array
    symptoms: Array  # a bit for each symptom whose causes can explain the answer
    weights: Array
    early: Array  # braking was not due yet, so the frame counts only if some cause holds in it

    def matches(self, family: Sequence[Cause]) -> Array:
        """bool: the frames that any of these causes explains."""
        return np.logical_or.reduce([(self.symptoms >> one.symptom & 1 > 0) & one.holds(self.bins) for one in family])

    def share(self, lines: Array, counted: Array, failures: int) -> Array:
        """[failures]: how much of the weight of the counted frames lies on these."""
        part, whole = (np.bincount(self.rows, self.weights * each, failures) for each in (lines & counted, counted))
        return part / np.maximum(whole, 1e-9)


def decisive_in(results: Results, rule: str) -> Decisive:
    """Of those of the episodes that break the rule."""
    world, rows = results.rulebook.world, np.flatnonzero(results.breaks(rule))
    broken, swerved = results.assessments[rule][rows], ~np.isnan(results.judgements["swerve"][rows])
    frames = describe(world, results.episodes.take(rows), broken["actor"].copy())
    found = decisive_frames(world, results.rulebook.rules[rule], frames, broken["onset"], broken["end"], swerved)
    return found._replace(rows=rows[found.rows])


def decisive_frames(world: World, rule: Rule, frames: Frames, onsets: Array, ends: Array, swerved: Array) -> Decisive:
    """The last three are for each episode: its violation's times, and whether the judge blames its steering."""
    own, rows, count = frames.features, frames.rows, len(onsets)
    since, over = own["time"] - onsets[rows] + _ROUNDING, own["time"] > ends[rows] - _ROUNDING
    symptoms = own["lapses"].astype(np.int64) & sum(1 << symptom for symptom in rule.symptoms)
    weights, early = 1.0 * ((symptoms > 0) & (since > -_RUN_UP) & ~over), np.zeros(len(rows), bool)
    if set(rule.symptoms) & set(_NOT_BRAKING):
        brake, braking = world.stage.constants[0]["brake"], -own["answer"]
        coasts, steers = braking < -BRAKING, (weights > 0) & frames.marked("lapses", Symptom.STEERING)
        lapsed = (since > 0) & ~over & (coasts | (braking < np.minimum(HARD * brake, ENOUGH * own["needed_braking"])))
        weights = lapsed * (1 - braking.clip(0) / brake)
        symptoms = np.where(
            coasts, sum(1 << each for each in _NOT_BRAKING), 1 << Symptom.WEAK_BRAKING | 1 << Symptom.NO_BRAKING
        )
        if Symptom.WEAK_BRAKING in rule.symptoms:
            slack = own["slack"]
            early = slack >= DUE
            weights *= np.select([slack > _EARLIEST, early, slack < _TOO_LATE], [0, _EARLY_WEIGHT, _LATE_WEIGHT], 1)
            # Steering has a part if the ego, on its route, would have missed whom it hit.
            last = np.flatnonzero(np.diff(rows, append=-1))
            strayed = np.zeros(count, bool)
            strayed[rows[last]] = (own["clearance"] + own["aside"] - np.abs(own["offset"]))[last] > _OFF_ITS_PATH
            # A planner may rightly steer away from someone. That is its fault only if it braked as it should.
            toward = steers & (own["aim"] * own["lane_offset"] > 0) & (own["clearance"] > 0)
            unbraked = np.bincount(rows, weights * ~early, count)
            blamed = swerved & ((np.bincount(rows, toward, count) > 0) | (unbraked == 0))
            steers = (steers & blamed[rows]) | (toward & strayed[rows])
            starts = np.bincount(rows, steers, count)
            lost = np.where(blamed, 1.0, _STEERING_PART * unbraked + 1e-3)
            weights[blamed[rows]] = 0.0
            weights[steers] = (lost / np.maximum(starts, 1))[rows[steers]]
            symptoms[steers], early[steers] = 1 << Symptom.STEERING, False
    lines = np.flatnonzero(weights > 0)
    features = frames.take(lines).features
    return Decisive(rows[lines], features, bins_of(features), symptoms[lines], weights[lines], early[lines])
