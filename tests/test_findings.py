import numpy as np
import pytest
from test_search import search

import carla_ast
from carla_ast.adversary.manoeuvres import Manoeuvres
from carla_ast.adversary.replay import replay_trials
from carla_ast.entries import Verdict
from carla_ast.features.frames import describe
from carla_ast.findings.naturalness import rate, strangeness
from carla_ast.judging.judge import judge
from carla_ast.simulation.setup import Setup
from carla_ast.simulation.trials import Trials, play
from carla_ast.sut_adapters.further_defects import Remembering
from carla_ast.sut_adapters.sound import Sound


class TwoDefects(Sound):
    def overlooks(self, sighting, seen):
        return (sighting.speed < 0.1) | (sighting.speed > 2.5)


class OddThreshold(Sound):
    def overlooks(self, sighting, seen):
        return sighting.along < -0.73


class BrakesFade(Remembering):
    def step_batch(self, seen):
        accelerations = super().step_batch(seen)
        self.seconds_of(accelerations[:, None] <= -1, seen)
        return accelerations

    def overlooks(self, sighting, seen):
        return self.seconds_of(False, seen) > 1.25


class LosesTrack(Sound):
    """For 2.5 s after someone has turned round."""

    def reset_batch(self, world, slots, seeds):
        super().reset_batch(world, slots, seeds)
        self.way, self.until = np.zeros((2, len(slots), 1))

    def overlooks(self, sighting, seen):
        before, now = self.way[seen.slots], seen.times[:, None]
        way = self.way[seen.slots] = np.where(abs(sighting.across) > 0.1, sighting.across, before)
        self.until[seen.slots] = np.where(way * before < 0, now + 2.5, self.until[seen.slots])
        return now < self.until[seen.slots]


class NarrowView(Sound):
    def overlooks(self, sighting, seen):
        return abs(sighting.offset) > np.tan(np.radians(12)) * sighting.gap


class Stutters(Sound):
    def overlooks(self, sighting, seen):
        return (seen.times % 1.7 > 0.65)[:, None]


def sentences(sut):
    findings = search(sut, "mutation", 150_000).summary(partial=False).findings
    return [finding.sentence for finding in findings if finding.rule == "collision"]


@pytest.mark.parametrize(
    ("sut", "words"),
    [
        ("near_side_only", "on the far side (left)"),
        ("static_filter", "standing still"),
        ("fast_filter", "faster than 2.5 m/s"),
        ("late", "Reacted late"),
        ("parallel", "walking along the road in its direction"),
        (LosesTrack, "who had turned back in the last"),
        (BrakesFade, "after it had braked for over 1."),
        (NarrowView, "over 12° to one side"),
        (Stutters, "in every 1.7 s"),
    ],
)
def test_the_first_sentence_points_at_the_planted_cause(sut, words):
    assert words in sentences(sut)[0]


def test_the_circumstances_of_a_walk_worked_out_by_hand(crosswalk):
    """It stands for 1 s, walks away from the lane for 1 s, and at 3 s is at rest 1 m further out, on its way back."""

    class BrakesBriefly:
        def step(self, obs):
            return carla_ast.Control(-1.0 if 0.9 < obs.time < 1.5 else 0.0)

    start = np.array([[[0, 3.75, 10, 0], [55, 2, 0, 0]]], dtype=float)
    legs = np.array([[[[1, 0, 0], [1, 0, -1], [8, 0, 2]]] * 2], dtype=float)
    walk = play(Setup(crosswalk, BrakesBriefly).open(), Trials(Manoeuvres(), start, np.zeros(1, int), legs))
    (now,) = [frame for frame in describe(crosswalk, walk).features if frame["time"] == pytest.approx(4.4)]
    expected = {"speed": 1.4, "closing": 1.4, "acceleration": 1, "retreated": 1, "nearer": 0, "in_view": 4.4}
    expected |= {"braked": 0.6, "since_release": 2.8, "arrival": (55 - 2.35 - 15.82 - 2.8 * 9.4) / 9.4}
    assert {name: now[name] for name in expected} == pytest.approx(expected, abs=0.01)
    # These count from 0.2 m/s, which is met on a step.
    assert (now["stood"], now["since_start"], now["since_turn"]) == pytest.approx((1.5, 1.1, 1.1), abs=0.31)


def test_two_causes_make_two_findings():
    first_two = sentences(TwoDefects)[:2]
    assert sum("standing still" in sentence for sentence in first_two) == 1
    assert sum("faster than" in sentence for sentence in first_two) == 1


def test_a_threshold_between_round_numbers_is_still_one_finding():
    causes = [sentence for sentence in sentences(OddThreshold) if "in other circumstances" not in sentence]
    assert len(causes) == 1
    assert "toward it" in causes[0]


def test_every_stored_collision_is_in_one_finding(stored_run):
    grouped = [
        episode
        for finding in stored_run.summary.findings
        if finding.rule == "collision"
        for episode in finding.episodes
    ]
    assert sorted(grouped) == [entry.episode for entry in stored_run.collisions]
    worst = max(finding.worst_impact_speed for finding in stored_run.summary.findings)
    assert worst == max(entry.judgement["impact_speed"] for entry in stored_run.collisions)


def test_an_example_is_among_the_most_natural_and_fails_again(stored_run):
    world, example = stored_run.world, stored_run.entries[stored_run.summary.findings[0].example]
    everyone = strangeness(world, stored_run.records(stored_run.collisions))
    assert strangeness(world, example.record)[0] <= np.percentile(everyone, 5)
    again = play(Setup(world, "late").open(), replay_trials(world, example.record))
    assert judge(world, again)["verdict"][0] == Verdict.AVOIDABLE


@pytest.mark.parametrize(("speed", "rating"), [(1.3, "ordinary"), (2.0, "unusual"), (2.6, "rare")])
def test_a_walk_is_rated_by_real_pedestrians_speeds(crosswalk, speed, rating):
    start = np.array([[[0, 3.75, 6, 0], [50, 1, speed, 0]]], dtype=float)
    steady = np.full((1, 2, 1, 3), [10, speed, 0])
    walk = play(Setup(crosswalk, "idm").open(), Trials(Manoeuvres(), start, np.zeros(1, int), steady))
    assert rate(crosswalk, walk) == rating


def test_walking_limits_hold_in_every_stored_episode(tmp_path):
    run = carla_ast.run(sut="late", method="random", limits="Walking", steps=5_000, out=tmp_path, quiet=True)
    speeds = np.hypot(*run.records(run.entries.values()).states[:, :, 1, 3:5].T)
    assert speeds.max() == pytest.approx(2.0)


def test_unknown_limits_list_the_known_ones(tmp_path):
    with pytest.raises(carla_ast.InputError, match="walking, running, child"):
        carla_ast.run(sut="late", limits="skating", out=tmp_path)
