import functools
import random
from pathlib import Path

import numpy as np
import pytest

import carla_ast
from carla_ast import Control, InputError
from carla_ast.entries import Verdict
from carla_ast.judging.judge import judge
from carla_ast.judging.kinds import cell_of
from carla_ast.results.summary import Settings
from carla_ast.scenario.world import World
from carla_ast.search.campaign import Campaign
from carla_ast.simulation.setup import Setup
from carla_ast.simulation.trials import play


def search(sut, method, steps, scenario="crosswalk", seed=1, explain=True, **method_args):
    settings = Settings(scenario=scenario, sut="any", method=method, steps=steps, seed=seed, method_args=method_args)
    with Campaign(Setup(World(carla_ast.load_scenario(scenario)), sut), settings, explain=explain) as campaign:
        campaign.conduct()
        return campaign


class Forgetful:
    """Has memory and is random: it loses track of everyone, now and then, for a second."""

    calls = 0

    def reset(self, scene):
        self.random, self.blind_until = random.Random(scene.seed), 0.0

    def step(self, obs):
        Forgetful.calls += 1
        if self.random.random() < 0.1:
            self.blind_until = obs.time + 1
        danger = any(0 < actor.s - obs.ego.s < 8 + obs.ego.speed**2 / 8 and abs(actor.d) < 3 for actor in obs.actors)
        return Control(-7.0 if danger and obs.time >= self.blind_until else min(2.0, 13.9 - obs.ego.speed))


@pytest.mark.parametrize("method", ["random", "mutation", "cma_mae", "cross_entropy", "tree", "surrogate"])
def test_a_peer_finds_failures_within_its_budget_and_repeats(method):
    first, second = (search("late", method, 6_000).meter.tally for _ in range(2))
    assert first.kinds > 0
    assert 5_300 < first.planner_steps <= 6_000
    assert first.discoveries == second.discoveries


@functools.cache
def median_kinds(method):
    return np.median([search("late", method, 30_000, seed=seed, explain=False).meter.tally.kinds for seed in range(3)])


@pytest.mark.parametrize("method", ["mutation", "cma_mae", "cross_entropy", "tree"])
def test_a_peer_that_adapts_beats_random_search(method):
    assert median_kinds(method) > 1.5 * median_kinds("random")


def test_the_default_search_is_far_ahead_of_archive_mutation(stored_run):
    assert stored_run.summary.settings.method == "guided"
    assert stored_run.summary.kinds > 2 * search("late", "mutation", 10_000).meter.tally.kinds


def test_it_copes_with_a_planner_that_remembers_and_is_random_and_counts_every_call():
    Forgetful.calls = 0
    tally = search(Forgetful, "guided", 7_000, effort=0.3).meter.tally
    assert Forgetful.calls == tally.planner_steps <= 7_000
    assert tally.kinds > search(Forgetful, "mutation", 7_000).meter.tally.kinds


def test_it_never_blames_the_sound_planner_and_still_ends_with_a_policy():
    campaign = search("sound", "guided", 6_000, effort=0.3)
    assert campaign.meter.tally.collisions > 0
    assert campaign.meter.tally.kinds == 0
    assert campaign.policy is not None


def test_it_steers_each_of_several_pedestrians():
    campaign = search("late", "guided", 4_000, scenario="group", effort=0.3)
    assert len({int(entry.record.struck[0]) for entry in campaign.meter.archive.best["collision"].values()}) > 1


def test_the_smallest_budget_is_kept_to():
    assert 0 < search("late", "guided", 100, effort=0.2).meter.tally.planner_steps <= 100


def test_the_policy_goes_for_the_kind_that_it_is_given(stored_run):
    world, policy = stored_run.world, carla_ast.load_policy(stored_run.folder)
    twin, starts = Setup(world, "late").open(), world.draw_starts(np.random.default_rng(0), 500)

    def speed_reached(bins):
        kinds = np.resize([kind for kind in policy.aims.kinds if cell_of(kind).other_speed in bins], len(starts))
        judgements = judge(world, play(twin, policy.trials(world, starts, np.arange(len(starts)), kinds)))
        return np.mean(
            [cell_of(kind).other_speed for kind in judgements["kind"][judgements["verdict"] == Verdict.AVOIDABLE]]
        )

    assert speed_reached({4, 5}) > speed_reached({0, 1}) + 1


def test_a_saved_policy_runs_against_another_planner(stored_run, tmp_path):
    run = carla_ast.run(sut="short_sight", method="policy", policy=stored_run.folder, steps=3_000, out=tmp_path)
    assert run.summary.kinds > 0
    assert "policy" in {entry.adversary for entry in run.failures}


def test_demonstrations_give_a_new_search_its_first_failures(stored_run):
    tally = search("late", "guided", 2_000, effort=0.1, demonstrations=stored_run.folder).meter.tally
    assert sum(steps < 1_000 for steps in tally.discoveries) > 20


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"method": "policy"}, "needs --policy"), ({"method_args": {"demonstrations": "nowhere"}}, "not a run folder")],
)
def test_a_method_refuses_bad_input_before_an_old_run_is_replaced(tmp_path, settings, message):
    carla_ast.run(sut="late", method="random", steps=500, out=tmp_path, quiet=True)
    before = (tmp_path / "summary.json").read_bytes()
    with pytest.raises(InputError, match=message):
        carla_ast.run(sut="late", out=tmp_path, overwrite=True, **settings)
    assert (tmp_path / "summary.json").read_bytes() == before


def test_a_resumed_search_keeps_its_kinds_and_adds_more(tmp_path):
    first = carla_ast.run(sut="late", steps=1_500, method_args={"effort": 0.2}, out=tmp_path, quiet=True)
    second = carla_ast.run(out=tmp_path, resume=True, steps=3_000, quiet=True)
    assert {entry.kind for entry in first.collisions} < {entry.kind for entry in second.collisions}
    assert first.summary.planner_steps < second.summary.planner_steps <= 3_000


def test_a_planner_that_was_edited_cannot_resume_the_old_run(tmp_path):
    source = (Path(__file__).parents[1] / "examples" / "my_planner.py").read_text()
    planner, out = tmp_path / "planner.py", tmp_path / "run"
    planner.write_text(source)
    first = carla_ast.run(sut=f"{planner}:MyPlanner", method="mutation", steps=10_000, out=out, quiet=True)
    planner.write_text(source.replace("< 1.75", "< 4"))
    with pytest.raises(InputError, match="has changed"):
        carla_ast.run(out=out, resume=True)
    assert carla_ast.load_run(out).summary == first.summary


def test_a_budget_in_minutes_needs_no_budget_in_steps(tmp_path):
    search("late", "random", 200)  # compiled before the clock starts
    run = carla_ast.run(sut="late", method="random", minutes=0.01, out=tmp_path, quiet=True)
    assert run.summary.settings.steps is None
    assert run.summary.episodes > 0
    assert not run.summary.partial


@pytest.mark.usefixtures("_little_effort")
def test_the_benchmark_writes_its_tables_and_plot(tmp_path):
    results = carla_ast.bench("defects", out=tmp_path, quick=True)
    row = results["Kinds in 3,000 planner steps"]["late"]
    ours, peers = int(row.pop("guided").split()[0]), [int(row[name]) for name in row if name != "lead"]
    assert len(peers) == 7
    assert row["lead"] == f"{(ours + 1) / (max(peers) + 1):.1f}"
    assert (tmp_path / "defects.png").read_bytes().startswith(b"\x89PNG")
