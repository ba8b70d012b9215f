"""A run of format 1, kept as it was written: users hold such folders, so every later release must read it alike.

It came from `carla-ast run --sut late --steps 800 --seed 1`. For a new format, store another beside it.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import carla_ast
from carla_ast.simulation.setup import Setup
from carla_ast.simulation.trials import Trials, play


@pytest.fixture
def run(tmp_path):
    return carla_ast.load_run(shutil.copytree(Path(__file__).parent / "stored_runs" / "format-1", tmp_path / "run"))


def test_it_opens_and_is_reported(run):
    assert (run.summary.format, run.summary.planner_steps, run.summary.kinds) == (1, 797, 3)
    assert [entry.episode for entry in run.failures] == run.summary.findings[0].episodes == [30, 31, 33]
    assert (run.summary.outcome, run.summary.findings[0].rule) == ("failures", "collision")
    stored = pq.read_table(run.folder / "episodes.parquet").to_pylist()
    assert [(entry.verdict.label, entry.judgement["margin"]) for entry in run.failures] == [
        (row["verdict"], row["margin"]) for row in stored if row["verdict"] == "avoidable"
    ]
    assert [entry.verdict.label for entry in run.entries.values()] == [row["verdict"] for row in stored]
    assert "in the first 2 s of the drive" in carla_ast.report(run).read_text(encoding="utf-8")


@pytest.mark.parametrize(("verdict", "outcome"), [("side", "clear"), ("stopped", "inconclusive")])
def test_without_a_finding_it_is_clear_only_if_the_moving_ego_met_someone(run, verdict, outcome):
    path = run.folder / "summary.json"
    nothing_found = {"findings": [], "metrics": None, "episodes": 120, "collisions": 3, "verdicts": {verdict: 3}}
    path.write_text(json.dumps(json.loads(path.read_text()) | nothing_found))
    assert carla_ast.load_run(run.folder).summary.outcome == outcome
    assert ("only the rule collision" in carla_ast.report(run.folder).read_text(encoding="utf-8")) == (
        outcome == "clear"
    )


def test_its_failures_still_fail(run):
    cases = carla_ast.check(run, "late", probes=0, quiet=True).cases
    assert [(case.episode, case.status) for case in cases] == [(number, "still failing") for number in (30, 31, 33)]


def test_its_policy_still_plays_the_episodes_that_it_was_evaluated_on(run):
    starts, simulator = run.world.test_starts(1).tolist(), Setup(run.world, "late").open()
    evaluated = [entry for entry in run.entries.values() if entry.record.starts[0].tolist() in starts]
    evaluated = [entry for entry in evaluated if entry.adversary == "policy"]
    assert evaluated
    for entry in evaluated:
        again = play(simulator, Trials(run.policy, entry.record.starts, entry.record.seeds, entry.parameters[None]))
        np.testing.assert_allclose(again.frames(0), entry.record.frames(0), atol=1e-3)


def test_it_can_be_resumed(run):
    resumed = carla_ast.run(out=run.folder, resume=True, method="random", steps=1500, quiet=True)
    assert resumed.summary.planner_steps > 1200
    assert {entry.kind for entry in resumed.failures} >= {entry.kind for entry in run.failures}
