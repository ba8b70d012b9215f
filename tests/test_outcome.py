"""One outcome, the same in summary.json, the terminal and the report; and findings for every rule."""

import contextlib
import json

import lazy_fixes as lazy
import pytest

import carla_ast
from carla_ast.benchmarks.rules import PLANTED, steps_to_break

FAR_AWAY = "{name: far, ego: {start: {x: [0, 5], speed: 10}}, actors: [{kind: pedestrian, start: {x: 50, y: -100}}]}"


@pytest.mark.parametrize(
    ("sut", "steps", "scenario", "outcome", "words"),
    [
        ("sound", 3000, None, "clear", "no rule was found broken"),
        (lazy.Races, 100, None, "failures", "speeding"),
        ("sound", 200, None, "inconclusive", "It played only"),
        (lazy.CrashesWhenItIsHard, 3000, None, "inconclusive", "crashed"),
        ("sound", 3000, FAR_AWAY, "inconclusive", "came near the car in none"),
    ],
)
def test_everything_tells_the_same_outcome(tmp_path, capsys, sut, steps, scenario, outcome, words):
    if scenario:
        (tmp_path / "own.yaml").write_text(scenario)
    with contextlib.suppress(carla_ast.PlannerError):
        carla_ast.run(scenario and tmp_path / "own.yaml", sut, method="random", steps=steps, out=tmp_path / "run")
    terminal, page = capsys.readouterr().out, (tmp_path / "run/report.html").read_text(encoding="utf-8")
    assert json.loads((tmp_path / "run/summary.json").read_bytes())["outcome"] == outcome
    assert terminal.startswith(outcome.capitalize())
    assert f"<h1>{outcome.capitalize()}" in page
    assert words in " ".join(terminal.split())
    assert words in page
    assert outcome != "inconclusive" or "found broken" not in terminal + page


def test_a_run_that_was_stopped_early_is_not_clear(tmp_path):
    summary = carla_ast.run(sut="sound", method="random", steps=3000, out=tmp_path, quiet=True).summary
    assert (summary.outcome, summary.model_copy(update={"partial": True}).outcome) == ("clear", "inconclusive")


def test_findings_are_ordered_by_harm_and_each_is_replayed_and_exported(tmp_path):
    run = carla_ast.run("ncap_cpnco_50", lazy.Races, method="mutation", steps=20_000, out=tmp_path / "run", quiet=True)
    rules = list(dict.fromkeys(finding.rule for finding in run.summary.findings))
    assert [rule for rule in rules if rule != "close_pass"] == ["collision", "blind_speed", "speeding"]
    files = carla_ast.export(run, out=tmp_path / "export", quiet=True)
    for finding, file in zip(run.summary.findings, files, strict=True):
        assert f'name="rule" parameterType="string" value="{finding.rule}"' in file.read_text()
    again = carla_ast.replay(run, len(files), sut=lazy.Races, quiet=True)
    assert (again.departs_at, again.violations[-1].rule) == (None, "speeding")


@pytest.mark.parametrize("rule", PLANTED)
def test_the_default_search_finds_a_planted_defect_for_each_rule(rule):
    assert steps_to_break(rule, 1)


def test_an_episode_that_went_on_past_the_scenarios_duration_is_stored_and_replays(tmp_path):
    run = carla_ast.run(sut="gives_up", steps=3000, method_args={"effort": 0.2}, out=tmp_path, quiet=True)
    (finding,) = carla_ast.load_run(tmp_path).summary.findings
    assert finding.rule == "stuck"
    assert run.entries[finding.example].violation_of("stuck").end > run.world.scenario.duration
    again = carla_ast.replay(tmp_path, quiet=True)
    assert (again.departs_at, [violation.rule for violation in again.violations]) == (None, ["stuck"])
