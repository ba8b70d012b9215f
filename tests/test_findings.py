"""Findings name the planted cause, and what they claim holds when their episodes are played again."""

import functools
import json
import re
import shutil

import numpy as np
import pytest

import carla_ast
from carla_ast.adversary.manoeuvres import Manoeuvres
from carla_ast.adversary.replay import replay_trials
from carla_ast.agents.guided.search import GuidedSearch
from carla_ast.episodes import Episodes
from carla_ast.features.frames import describe
from carla_ast.findings.naturalness import RATINGS, rate, strangeness
from carla_ast.judging.rulebook import rulebook_of
from carla_ast.results.summary import Settings
from carla_ast.scenario.world import World
from carla_ast.search.campaign import Campaign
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


class WeakBrakes(Sound):
    def step_batch(self, seen):
        return np.maximum(super().step_batch(seen), -3.0)


class Shaves:
    """It brakes only for someone whom it would touch, if they kept their velocity."""

    def step(self, obs):
        ego = obs.ego
        for actor in obs.actors:
            gap = actor.s - ego.s - 2.35
            later = actor.d - ego.d + actor.vd * gap / max(ego.speed, 1)
            if 0 < gap < 6 + ego.speed + ego.speed**2 / 10 and abs(later) < 1.25:
                return carla_ast.Control(-8.0)
        return carla_ast.Control(min(2.0, 13.9 - ego.speed))


class CutsIn:
    """It never brakes, and moves 2.5 m aside for someone who is walking that way."""

    def step(self, obs):
        line = 2.5 * any(-5 < actor.s - obs.ego.s < 30 and actor.vd > 0.5 for actor in obs.actors)
        yaw = np.clip(0.15 * (line - obs.ego.d), -0.2, 0.2)
        return carla_ast.Control(min(2.0, 13.9 - obs.ego.speed), 0.6 * (yaw - obs.ego.yaw))


@functools.cache
def investigated(sut, steps=3000, method="guided"):
    """The findings and the stored episodes of a search that trains no policy."""
    settings = Settings(scenario="crosswalk", sut="any", method=method, steps=steps, seed=1)
    world = World(carla_ast.load_scenario("crosswalk"))
    with pytest.MonkeyPatch.context() as patch, Campaign(Setup(world, sut), settings) as campaign:
        patch.setattr(GuidedSearch, "search", GuidedSearch.explore)
        campaign.conduct()
    return campaign.summary(partial=False).findings, {one.episode: one for one in campaign.meter.archive.entries()}


def collides(world, sut, entries):
    trials = replay_trials(world, Episodes.join([entry.record for entry in entries]))
    return rulebook_of(world).judge(trials, play(Setup(world, sut).open(), trials)).breaks("collision")


@pytest.mark.parametrize(
    ("sut", "pattern", "threshold"),
    [
        ("fast_filter", r"Did not brake for a pedestrian moving at over (\S+) m/s\.", 2.5),
        ("late", r"Braked late: it did not brake for a pedestrian in the first (\S+) s of the hazard\.", 1.9),
        (OddThreshold, r"Did not brake for a pedestrian walking toward it along the road at over (\S+) m/s\.", 0.73),
        (BrakesFade, r"Let go of the brake for a pedestrian after braking for over (\S+) s.*", 1.25),
        (NarrowView, r".* over (\S+)° to one side of straight ahead\.", 12),
        (
            "duty_cycle",
            r"Did not brake for a pedestrian for 0.[789] s in every (\S+) s, from 1.[567] s into the drive\.",
            2.4,
        ),
        (WeakBrakes, r"Braked too weakly, at no more than (\S+) m/s², for a pedestrian\.", 3),
    ],
)
def test_one_bug_gives_one_finding_that_quotes_its_threshold(sut, pattern, threshold):
    (finding,), _ = investigated(sut)
    assert (match := re.fullmatch(pattern, finding.sentence)), finding.sentence
    assert float(match[1]) == pytest.approx(threshold, rel=0.15)


def test_keeping_no_clearance_and_cutting_in_front_are_named():
    shaving, cutting = investigated(Shaves)[0][0].sentence, investigated(CutsIn, method="mutation")[0][0].sentence
    assert shaving.startswith("Kept too little clearance")
    assert "swerved" not in shaving
    assert (match := re.search(r"swerved to cut in front, by up to (\S+) m", cutting)), cutting
    assert float(match[1]) == pytest.approx(2.5, abs=0.3)


def test_a_cause_in_the_pedestrians_past_is_named():
    (finding,), _ = investigated(LosesTrack, 5000)
    turned = r"turned back in the last 2\.[2-8] s|once moved to the left .* and once moved to the right"
    assert re.match(f"Did not brake for a pedestrian who had ({turned})", finding.sentence)


def test_two_bugs_give_two_findings_and_a_fix_removes_just_its_own(crosswalk):
    findings, entries = investigated(TwoDefects, 5000)
    standing, running = sorted(findings, key=lambda finding: "standing still" not in finding.sentence)
    assert "standing still" in standing.sentence
    assert "over 2.5 m/s" in running.sentence
    assert not set(standing.episodes) & set(running.episodes)
    for finding, bug_alone, other_alone in (
        (standing, "static_filter", "fast_filter"),
        (running, "fast_filter", "static_filter"),
    ):
        failures = [entries[episode] for episode in finding.episodes]
        assert collides(crosswalk, bug_alone, failures).mean() >= 0.8
        assert collides(crosswalk, other_alone, failures).mean() <= 0.1


def test_a_pair_differs_in_the_cause_and_only_one_of_it_fails(crosswalk):
    (finding,), entries = investigated("fast_filter")
    pair = entries[finding.example], entries[finding.contrast.episode]
    assert collides(crosswalk, "fast_filter", pair).tolist() == [True, False]
    passing, failing = map(float, re.findall(r"([\d.]+) m/s", finding.contrast.difference))
    assert passing <= 2.5 <= failing
    assert failing <= np.hypot(*pair[0].record.frames(0)[:, 1, 3:5].T).max() + 0.05
    tests = finding.causes[0].experiments
    assert tests.lapses / tests.scenes > 0.9 > 0.1 > tests.control_lapses / tests.controls


def test_a_peers_failures_get_their_cause_too():
    findings, _ = investigated("fast_filter", 20_000, "mutation")
    assert [finding.sentence for finding in findings] == ["Did not brake for a pedestrian moving at over 2.5 m/s."]


def test_without_experiments_no_cause_is_named(crosswalk):
    settings = Settings(scenario="crosswalk", sut="late", method="random", steps=3000)
    with Campaign(Setup(crosswalk, "late"), settings, explain=False) as campaign:
        campaign.conduct()
    finding = campaign.summary(partial=False).findings[0]
    assert finding.sentence.endswith("No cause was established.")
    assert (finding.causes, finding.contrast) == ([], None)


def test_a_planner_that_breaks_in_staged_scenes_keeps_its_failures_and_the_run_says_so(tmp_path, capsys):
    class NeedsItsStart:
        def step(self, obs):
            assert obs.time > 0 or obs.ego.s < 15
            return carla_ast.Control(0.0)

    summary = carla_ast.run(sut=NeedsItsStart, method="random", steps=6000, workers=0, out=tmp_path).summary
    assert (summary.outcome, summary.planner_faults) == ("failures", 0)
    assert f"failed in {summary.scene_faults} staged scenes" in " ".join(capsys.readouterr().out.split())


def test_the_cause_of_another_rules_violations_is_named():
    (finding,), _ = investigated("hurries")
    assert finding.rule == "speeding"
    assert finding.causes[0].symptom == "speeding"
    assert re.search(r"It sped with a pedestrian .*(standing still|moving at under)", finding.sentence)


def test_the_same_seed_gives_the_same_findings_on_any_number_of_workers(tmp_path):
    options = {"sut": "fast_filter", "steps": 1500, "method_args": {"effort": 0.2}, "quiet": True}
    first, second = (carla_ast.run(workers=n, out=tmp_path / str(n), **options).summary for n in (0, 2))
    assert first.findings == second.findings
    assert first.findings[0].causes


def test_a_resumed_run_keeps_its_cause_however_little_it_adds(stored_run, tmp_path):
    folder = shutil.copytree(stored_run.folder, tmp_path / "run")
    steps = stored_run.summary.planner_steps + 150
    resumed = carla_ast.run(out=folder, resume=True, method="random", steps=steps, quiet=True)
    assert [one.sentence for one in resumed.summary.findings] == [one.sentence for one in stored_run.summary.findings]


def test_the_circumstances_of_a_walk_worked_out_by_hand(crosswalk):
    """It stands for 1 s, walks away from the lane for 1 s, and at 3 s is at rest 1 m further out, on its way back."""

    class BrakesBriefly:
        def step(self, obs):
            return carla_ast.Control(-1.0 if 0.9 < obs.time < 1.5 else 0.0)

    start = np.array([[[0, 3.75, 10, 0], [55, 2, 0, 0]]], dtype=float)
    legs = np.array([[[[1, 0, 0], [1, 0, -1], [8, 0, 2]]] * 2], dtype=float)
    walk = play(Setup(crosswalk, BrakesBriefly).open(), Trials(Manoeuvres(), start, np.zeros(1, int), legs))
    (now,) = [frame for frame in describe(crosswalk, walk).features if frame["time"] == pytest.approx(4.4)]
    expected = {"speed": 1.4, "closing": 1.4, "acceleration": 1, "retreated": 1.8, "nearer": 0, "in_view": 4.4}
    expected |= {"braked": 0.6, "since_release": 2.8, "arrival": (55 - 2.35 - 15.82 - 2.8 * 9.4) / 9.4}
    assert {name: now[name] for name in expected} == pytest.approx(expected, abs=0.01)
    # These count from 0.2 m/s, which is met on a step.
    assert (now["stood"], now["since_start"], now["since_turn"]) == pytest.approx((1.5, 1.1, 1.1), abs=0.31)


def test_every_stored_failure_is_in_a_finding(stored_run):
    findings = stored_run.summary.findings
    assert {episode for one in findings for episode in one.failures} == {one.episode for one in stored_run.failures}
    worst = max(finding.worst_impact_speed for finding in findings)
    assert worst == max(entry.judgement["impact_speed"] for entry in stored_run.collisions)


def test_an_example_is_among_the_most_natural(crosswalk):
    (finding,), entries = investigated("fast_filter")
    everyone = strangeness(crosswalk, Episodes.join([entries[episode].record for episode in finding.episodes]))
    assert strangeness(crosswalk, entries[finding.example].record)[0] <= np.percentile(everyone, 10)


def test_naturalness_describes_all_of_a_findings_failures(stored_run):
    finding = stored_run.summary.findings[0]
    walks = [stored_run.entries[episode].record.frames(0)[:, 1, 3:5] for episode in finding.episodes]
    ordinary = [np.hypot(*v.T).max() <= 1.9 and np.hypot(*np.diff(v, axis=0).T).mean() <= 0.7 * 0.2 for v in walks]
    assert finding.ordinary_share == pytest.approx(np.mean(ordinary))
    assert finding.ordinary_share < 0.5
    assert finding.naturalness != "ordinary"


def test_the_export_can_hold_each_examples_contrast(stored_run, tmp_path):
    finding = stored_run.summary.findings[0]
    files = carla_ast.export(stored_run, out=tmp_path, findings=[1], contrasts=True, quiet=True)
    assert [file.name for file in files] == ["finding-1.xosc", "finding-1-contrast.xosc"]
    _, row = json.loads((tmp_path / "index.json").read_bytes())["scenarios"]
    assert (row["episode"], row["difference"]) == (finding.contrast.episode, finding.contrast.difference)
    assert "rule" not in row


@pytest.mark.parametrize(("speed", "rating"), [(1.3, "ordinary"), (2.0, "unusual"), (2.6, "rare")])
def test_a_walk_is_rated_by_real_pedestrians_speeds(crosswalk, speed, rating):
    start = np.array([[[0, 3.75, 6, 0], [50, 1, speed, 0]]], dtype=float)
    steady = np.full((1, 2, 1, 3), [10, speed, 0])
    walk = play(Setup(crosswalk, "idm").open(), Trials(Manoeuvres(), start, np.zeros(1, int), steady))
    assert RATINGS[rate(crosswalk, walk)[0]] == rating


def test_walking_limits_hold_in_every_stored_episode(tmp_path):
    run = carla_ast.run(sut="late", method="random", limits="Walking", steps=5_000, out=tmp_path, quiet=True)
    speeds = np.hypot(*run.records(run.entries.values()).states[:, :, 1, 3:5].T)
    assert speeds.max() == pytest.approx(2.0)


def test_unknown_limits_list_the_known_ones(tmp_path):
    with pytest.raises(carla_ast.InputError, match="walking, running, child"):
        carla_ast.run(sut="late", limits="skating", out=tmp_path)
