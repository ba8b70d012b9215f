"""The metrics of a whole run, and its near misses."""

import numpy as np
import pytest
from scenes import LANE, pedestrian, play_scene, scenario

import carla_ast
from carla_ast.adversary.replay import replay_trials
from carla_ast.entries import Verdict
from carla_ast.episodes import Episodes
from carla_ast.judging.rulebook import rulebook_of
from carla_ast.metrics.episode_metrics import conduct
from carla_ast.metrics.gauges import Gauges
from carla_ast.metrics.novelty import novelty
from carla_ast.metrics.road_markings import broken_rules
from carla_ast.search.archive import NEAR_MISSES_KEPT, Archive

ONLOOKER = pedestrian(900, -20)


def approach(coasting_steps, **fields):
    """At 10 m/s toward a car that stands 40 m ahead; then braking at 8 m/s², which takes 6.25 m."""
    car = {"kind": "vehicle", "start": {"x": 42.35, "y": LANE}}
    return play_scene(scenario(10, car, step=0.1, **fields), drive=[(0, None)] * coasting_steps + [(-8, None)])


def gauge(*plays):
    world, archive = plays[0][0], Archive()
    gauges, episodes = Gauges(world), Episodes.join([episodes for _, episodes in plays])
    results = rulebook_of(world).judge(replay_trials(world, episodes), episodes)
    archive.offer_near_misses(results, *gauges.add(results))
    return gauges.read(), archive.entries()


def test_metrics_of_an_easy_stop_a_near_miss_and_a_collision():
    metrics, kept = gauge(approach(20), approach(32), approach(99))
    assert (metrics.episodes, metrics.near_misses) == (3, 1)
    # With 8 m left, the time to collision (1.75 + v² / 16) / v is least at v = 5.3 m/s.
    assert [(entry.episode, entry.verdict) for entry in kept if entry.near_miss] == [(1, Verdict.NONE)]
    assert kept[0].judgement["near_miss_ttc"] == pytest.approx(0.661, abs=0.002)
    assert metrics.min_ttc.median == pytest.approx(0.661, abs=0.002)
    assert metrics.min_ttc.mean == pytest.approx((2 + 0.661 + 0) / 3, abs=0.002)
    assert metrics.time_until_collision.mean == pytest.approx(4.0)
    assert metrics.peak_deceleration.model_dump() == pytest.approx({"mean": 16 / 3, "median": 8, "p95": 8})
    assert metrics.attack_success.mean == pytest.approx(1 / 3)


def test_an_episode_that_ends_just_short_of_contact_is_no_near_miss():
    assert gauge(approach(99, duration=3.8))[0].near_misses == 0


def test_lateral_variance_of_a_steady_drift():
    drifting = {"start": {"x": 0, "speed": 10, "heading": np.arcsin(0.01)}}
    world, episodes = play_scene(scenario(10, ONLOOKER, ego=drifting), drive=[(0, 0.0)])
    # 51 evenly spaced offsets, 0.02 m apart.
    assert conduct(world, episodes)["lateral_variance"][0] == pytest.approx(0.02**2 * (51**2 - 1) / 12)


@pytest.mark.parametrize(
    ("start", "broken"),
    [
        ({"x": 0, "y": 7.25, "speed": 10}, [False, False, False]),
        ({"x": 0, "y": 2.8, "speed": 10}, [True, False, False]),
        ({"x": 0, "y": 8.2, "speed": 10}, [True, False, False]),
        ({"x": 0, "y": 10.75, "speed": 10}, [True, True, False]),
        ({"x": 46, "speed": 0}, [False, False, True]),
        ({"x": 45, "speed": 0}, [False, False, False]),
    ],
)
def test_rules(start, broken):
    scene = scenario(0, ONLOOKER, ego={"start": start}, road={"crosswalk": 50})
    assert broken_rules(*play_scene(scene, drive=[(0, 0.0)]))[0].tolist() == broken


def test_the_path_that_the_others_do_not_explain_is_the_novel_one():
    rng = np.random.default_rng(0)
    paths = np.pad(rng.normal(0, 10, (500, 4)), [(0, 0), (0, 21)])
    paths[7, 20] = 5.0
    errors = novelty(paths)
    assert errors[7] == pytest.approx(5.0 / np.sqrt(25), rel=0.02)
    assert np.delete(errors, 7).max() < 0.05


def test_a_run_stores_its_metrics_and_closest_near_misses_through_a_resume(tmp_path):
    first = carla_ast.run("cut_in", "idm", method="random", steps=100_000, out=tmp_path, quiet=True)
    stored = carla_ast.load_run(tmp_path)
    assert stored.summary.metrics.episodes == stored.summary.episodes
    assert stored.summary.metrics.near_misses > NEAR_MISSES_KEPT
    resumed = carla_ast.run(out=tmp_path, resume=True, quiet=True)
    before, loaded, after = (
        sorted(entry.judgement["near_miss_ttc"] for entry in run.entries.values() if entry.near_miss)
        for run in (first, stored, resumed)
    )
    assert loaded == before
    assert len(before) == len(after) == NEAR_MISSES_KEPT
    assert (np.array(after) <= before).all()
    assert after != before
