import contextlib
import shutil
from dataclasses import replace

import lazy_fixes as lazy
import pytest

import carla_ast
from carla_ast import InputError, PlannerError
from carla_ast.regression.comparison import Contender


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    found = {}
    for name in ("Shortsighted", "Parked", "CrashesWhenItIsHard", "OverThePavement", "sound"):
        out = tmp_path_factory.mktemp(name)
        with contextlib.suppress(PlannerError):
            carla_ast.run(sut=getattr(lazy, name, name), method="mutation", steps=15_000, out=out, quiet=True)
        found[name] = carla_ast.load_run(out)
    return found


@pytest.mark.parametrize(
    ("other", "verdict"),
    [
        ("sound", "better: collision"),
        ("Parked", "no gain: it now breaks stuck"),
        ("OverThePavement", "it now breaks off_road"),
        ("CrashesWhenItIsHard", "worse: it crashes"),
    ],
)
def test_only_keeping_more_rules_is_better(runs, other, verdict, tmp_path, capsys):
    comparison = carla_ast.compare(runs["Shortsighted"], runs[other], out=tmp_path / "c.html")
    said = comparison.verdict_on(comparison.contenders[1])
    assert verdict in said
    assert ("better" in said) == (other == "sound")
    page, terminal = (tmp_path / "c.html").read_text(encoding="utf-8"), " ".join(capsys.readouterr().out.split())
    for finding in (*runs["Shortsighted"].summary.findings, *runs[other].summary.findings):
        assert finding.sentence in page
        assert finding.sentence in terminal


def variant(run, kinds, seed, **settings):
    settings = run.summary.settings.model_copy(update={"seed": seed, **settings})
    return replace(run, summary=run.summary.model_copy(update={"kinds": kinds, "settings": settings}))


def test_fewer_kinds_of_the_same_bug_are_no_better(stored_run):
    comparison = carla_ast.compare(variant(stored_run, 500, 0), variant(stored_run, 5, 0), quiet=True)
    assert comparison.verdict_on(comparison.contenders[1]).startswith("breaks the same rules: collision")


def breaking(run, *rules, judged=None):
    findings = [run.summary.findings[0].model_copy(update={"rule": rule, "also_breaks": {}}) for rule in rules]
    violations = {rule: int(rule in rules) for rule in judged or run.summary.violations}
    return replace(run, summary=run.summary.model_copy(update={"findings": findings, "violations": violations}))


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        (["collision", "close_pass"], ["collision"], "no gain"),
        (["collision", "close_pass"], ["close_pass"], "better"),
        (["close_pass"], ["collision"], "worse"),
        (["collision"], ["collision", "stuck"], "worse"),
        (["collision"], ["stuck"], "no gain"),
    ],
)
def test_harm_decides_between_rules(stored_run, before, after, verdict):
    comparison = carla_ast.compare(breaking(stored_run, *before), breaking(stored_run, *after), quiet=True)
    assert comparison.verdict_on(comparison.contenders[1]).startswith(verdict)


def test_breaking_a_rule_that_the_baseline_was_not_judged_by_is_no_better(stored_run):
    runs = breaking(stored_run, "collision", judged=["collision"]), breaking(stored_run, "off_road")
    comparison = carla_ast.compare(*runs, quiet=True)
    assert comparison.verdict_on(comparison.contenders[1]).startswith("cannot tell, since off_road")


def test_a_smaller_search_that_finds_less_is_no_better(runs):
    smaller = variant(runs["sound"], 0, 0, steps=5000)
    comparison = carla_ast.compare(runs["Shortsighted"], smaller, quiet=True)
    assert comparison.verdict_on(comparison.contenders[1]).startswith("cannot tell")


def test_intervals_match_a_t_table(stored_run):
    kinds = Contender("", [variant(stored_run, 20 + 2 * seed, seed) for seed in range(3)]).measures["Kinds of them"]
    assert (kinds.mean, kinds.high) == pytest.approx((22, 22 + 4.303 * 2 / 3**0.5), abs=0.01)


def test_seeds_are_pooled_and_versions_kept_apart(stored_run, tmp_path, capsys):
    runs = [variant(stored_run, 5, 0), variant(stored_run, 0, 0, sut="sound", steps=7), variant(stored_run, 6, 1)]
    comparison = carla_ast.compare(*runs)
    assert [(one.label, len(one.runs)) for one in comparison.contenders] == [("late", 2), ("sound", 1)]
    assert "differ in budget" in capsys.readouterr().out
    for version in ("old", "new"):
        shutil.copytree(stored_run.folder, tmp_path / version / "seed1")
    comparison = carla_ast.compare(tmp_path / "old", tmp_path / "new", quiet=True)
    assert [one.label for one in comparison.contenders] == [f"late ({tmp_path / name})" for name in ("old", "new")]
    with pytest.raises(InputError, match="at least two"):
        carla_ast.compare(stored_run)
