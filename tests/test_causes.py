"""Fitting causes to answers whose truth is known, and putting them into words."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from carla_ast.causes.cause import Cause, Span
from carla_ast.causes.evidence import Answers
from carla_ast.causes.fitting import refit
from carla_ast.causes.pruning import pruned
from carla_ast.causes.vocabulary import SCALES, bins_of
from carla_ast.features.frames import Frames
from carla_ast.features.table import FEATURES, as_matrix
from carla_ast.findings.differences import difference_in
from carla_ast.findings.phrases import phrase
from carla_ast.judging.rule import Symptom
from carla_ast.results.summary import Condition
from carla_ast.surrogate.model import WITH_HISTORY, Model

RANGES = {"speed": (0, 3), "ego_speed": (0, 14), "gap": (1, 40), "lane_offset": (-3, 3), "time": (0, 6)}


def answers_of(lapses, seed=0, count=1500):
    """One staged scene each, in random circumstances."""
    rng, features = np.random.default_rng(seed), np.zeros(count, FEATURES)
    for name, bounds in RANGES.items():
        features[name] = rng.uniform(*bounds, count)
    return Answers(bins_of(features), np.where(lapses(features, rng), 1.0, -1.0), -1 - np.arange(count))


def bounds_of(region):
    return {one.feature: (one.at_least, one.below) for one in (span.condition for span in region)}


def region_of(**bounds):
    conditions = (Condition(feature=name, at_least=low, below=high) for name, (low, high) in bounds.items())
    return tuple(sorted(map(Span.of, conditions)))


@settings(max_examples=20)
@given(st.floats(0.3, 1.5), st.floats(0.3, 1.0), st.floats(8, 12), st.integers(0, 1000))
def test_a_band_and_an_unrelated_threshold_are_two_causes(low, width, fast, seed):
    answers = answers_of(lambda x, _: (abs(x["speed"] - low - width / 2) < width / 2) | (x["ego_speed"] > fast), seed)
    causes = [bounds_of(cause.region) for cause in refit(Symptom.NO_BRAKING, [], answers, 5)]
    band, threshold = sorted(causes, key=lambda bounds: "speed" not in bounds)
    assert band == {"speed": pytest.approx((low, low + width), abs=0.06)}
    assert threshold == {"ego_speed": (pytest.approx(fast, abs=0.3), None)}


def test_lapses_that_depend_on_nothing_known_get_no_established_cause():
    answers = answers_of(lambda x, rng: rng.random(len(x)) < 0.1)
    assert not any(answers.experiments_on(one.region, []) for one in refit(Symptom.NO_BRAKING, [], answers, 5))


def test_only_staged_scenes_on_both_sides_of_a_bound_establish_it():
    answers, region = answers_of(lambda x, _: x["gap"] > 20), region_of(gap=(20, None))
    tests = answers.experiments_on(region, [])
    assert (tests.lapses, tests.controls, tests.control_lapses) == (tests.scenes, 1500 - tests.scenes, 0)
    assert answers._replace(episodes=np.arange(1500)).experiments_on(region, []) is None
    assert answers.outside([region_of(gap=(None, 20))]).experiments_on(region, []) is None


def test_a_bound_beyond_which_the_planner_still_lapses_is_dropped():
    answers = answers_of(lambda x, _: (x["gap"] > 20) & (x["speed"] < 1))
    cause = Cause(Symptom.NO_BRAKING, region_of(gap=(20, 35), speed=(None, 1), time=(2, None)))
    region, experiments = pruned(cause, answers, [])
    assert bounds_of(region) == {"gap": (20, None), "speed": (None, 1)}
    assert experiments.lapses == experiments.scenes


@pytest.mark.parametrize("feature", SCALES)
def test_every_bound_that_can_be_fitted_has_words(crosswalk, feature):
    scale = SCALES[feature]
    edges = [*scale.edges[:: max(1, len(scale.edges) // 9)].tolist(), *[0.0] * (0 in scale.edges)]
    lows, highs = ([None, *edges] if np.isfinite(side) else [None] for side in (scale.above, scale.below))
    pairs = [(low, high) for low in lows for high in highs if (low is None or high is None or low < high)][1:]
    texts = [phrase(crosswalk, Condition(feature=feature, at_least=low, below=high), 0).text for low, high in pairs]
    assert texts
    for text in [*texts, difference_in(crosswalk, feature, 1, 2.0, 1.0)]:
        assert not re.search(r"None|[{}_]|  |(over|under) -|letting go" + "$" * (feature == "since_release"), text), (
            text
        )


@pytest.mark.parametrize(
    ("feature", "low", "high", "words"),
    [
        ("speed", 0.3, 0.6, "moving at between 0.3 and 0.6 m/s"),
        ("across", None, -0.3, "walking to the right at over 0.3 m/s"),
        ("slant", None, 15, "walking straight across (to within 15°)"),
        ("lane_offset", -3.5, -1.5, "between 1.5 and 3.5 m to the right of its lane's centre"),
        ("since_missed", None, 1, "within 1 s of a missed detection"),
    ],
)
def test_a_condition_reads_plainly(crosswalk, feature, low, high, words):
    pedestrian = int(crosswalk.bodies["kind"][1])
    assert phrase(crosswalk, Condition(feature=feature, at_least=low, below=high), pedestrian).text == words


def test_with_one_bug_fixed_the_surrogate_shows_the_weak_brake_that_it_hid():
    rng, features = np.random.default_rng(0), np.zeros(2000, FEATURES)
    features["speed"], features["ego_speed"] = rng.uniform(0, [[3], [14]], (2, len(features)))
    features["answer"] = np.select([features["speed"] < 1, features["ego_speed"] > 10], [1.0, -2.5], -8.0)
    weak = Cause(Symptom.WEAK_BRAKING, region_of(ego_speed=(10, None)))
    overlooking = Cause(Symptom.NO_BRAKING, region_of(speed=(None, 1)))
    model, rows = Model(), np.arange(len(features))
    model.add(Frames(rows, rows, features), np.ones(len(features)))
    surrogate = model.fit([weak, overlooking], WITH_HISTORY, rng)
    assert surrogate.tree().errors(as_matrix(features)).max() < 0.01
    features["answer"] = np.where(features["ego_speed"] > 10, -2.5, -8.0)
    assert surrogate.tree(fixed=[overlooking]).errors(as_matrix(features)).max() < 0.01
