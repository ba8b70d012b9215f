from functools import partial
from xml.etree import ElementTree

import lazy_fixes as lazy
import pytest

import carla_ast
from carla_ast import InputError, PlannerError
from carla_ast.agents.guided.search import GuidedSearch
from carla_ast.sut_adapters.sound import Sound

SHORTSIGHTED = f"{lazy.__file__}:Shortsighted"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("shortsighted")
    return carla_ast.run(sut=SHORTSIGHTED, steps=10_000, method_args={"effort": 0.3}, out=out, quiet=True)


@pytest.fixture(autouse=True)
def _quick_fresh_search(monkeypatch):
    """The tests through the command line still search with the usual effort."""
    monkeypatch.setattr("carla_ast.regression.retrial.load_plugin", lambda *_: partial(GuidedSearch, effort=0.2))


def check(run, sut, **options):
    return carla_ast.check(run, sut, quiet=True, **options)


def test_an_unfixed_planner_fails_within_500_steps(run):
    result = check(run, SHORTSIGHTED)
    assert (result.outcome, result.passed) == ("failures", False)
    assert result.planner_steps <= 500
    assert {status for _, status in result.findings} == {"still failing"}
    assert set(result.counts) == {"still failing", "not settled"}


def test_a_fixed_planner_passes_for_no_more_than_the_run_spent(run):
    result = check(run, "sound")
    assert (result.outcome, result.passed, {status for _, status in result.findings}) == ("clear", True, {"fixed"})
    assert {case.detail for case in result.cases if case.status != "fixed"} <= {"It was not played."}
    assert check(run, "sound", steps=20_000).counts == {"fixed": len(run.failures)}
    assert 0.9 * run.summary.planner_steps < result.planner_steps <= run.summary.planner_steps


@pytest.mark.parametrize(
    ("fix", "settings", "rule"),
    [
        (lazy.Creeps, {}, "collision"),
        (lazy.NeverGoesOn, {}, "stuck"),
        (lazy.WaitsForEveryone, {}, "stuck"),
        (lazy.Parked, {}, "stuck"),
        (lazy.Races, {}, "speeding"),
        (lazy.WrongWay, {}, "off_road"),
        (lazy.OverThePavement, {}, "off_road"),
        (lazy.KeepsLeft, {}, "collision"),
        (lazy.Shortsighted, {"cruise": 8}, "collision"),
        (lazy.Shortsighted, {"cruise": 3.7}, "collision"),
        (lazy.Shortsighted, {"half_width": 3.5}, "stuck"),
    ],
)
def test_a_lazy_fix_does_not_pass(run, fix, settings, rule):
    result = check(run, fix, sut_args=settings)
    assert result.outcome == "failures"
    assert rule in [violation.rule for violation in result.violations]
    assert not result.counts["fixed"]


def test_creeping_is_caught_before_any_search(run):
    assert check(run, lazy.Creeps).planner_steps < 1000


def test_no_case_is_fixed_while_its_rule_is_still_broken(run):
    result = check(run, lazy.Shortsighted, sut_args={"cruise": 3.7}, all_failures=True)
    assert "collision" in [violation.rule for violation in result.violations]
    assert not [
        case for case in result.cases if case.status == "fixed" and run.entries[case.episode].breaks("collision")
    ]


def test_crashing_is_no_fix_and_its_text_stays_text(run, tmp_path):
    with pytest.raises(PlannerError, match="<no plan> & no way out"):
        check(run, lazy.CrashesWhenItIsHard, junit=tmp_path / "junit.xml")
    suite = ElementTree.parse(tmp_path / "junit.xml").find("testsuite")
    assert suite.find("properties/property").get("value") == "inconclusive"
    assert any("<no plan> & no way out" in error.text for error in suite.findall("testcase/error"))


@pytest.mark.parametrize("defect", ["near_side_only", "static_filter", "fast_filter", "late", "parallel"])
def test_a_defect_fails_at_any_cruise_speed(tmp_path, defect):
    run = carla_ast.run("crosswalk", defect, method="mutation", steps=80_000, out=tmp_path, quiet=True)
    assert {status for _, status in check(run, defect).findings} >= {"still failing"}
    for share in (0.95, 1.05):
        assert check(run, defect, sut_args={"cruise_speed": 13.9 * share}).outcome == "failures"


def test_all_goes_on_and_out_keeps_the_evidence(stored_run, tmp_path):
    result = check(stored_run, "late", sut_args={"cruise_speed": 12.5}, probes=4, out=tmp_path / "now")
    assert result.counts["changed"] > 0
    kept = carla_ast.load_run(tmp_path / "now")
    assert {case.evidence for case in result.cases} - {None} <= {entry.episode for entry in kept.failures}
    assert (kept.summary.outcome, kept.summary.settings.method) == ("failures", "check")
    assert "--resume" not in carla_ast.report(kept).read_text(encoding="utf-8")
    assert check(stored_run, "late", all_failures=True).counts["still failing"] == len(stored_run.failures)


def test_the_runs_settings_go_with_the_runs_planner_however_it_is_spelt(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run = carla_ast.run(sut=SHORTSIGHTED, sut_args={"cruise": 20}, method="random", steps=500, out="run", quiet=True)
    same = carla_ast.check(run, SHORTSIGHTED.replace("/lazy_fixes", "/../tests/lazy_fixes"))
    assert "the run's --sut-arg: cruise" in capsys.readouterr().out
    assert same.summary.settings.sut_args == {"cruise": 20}
    assert "speeding" in [violation.rule for violation in same.violations]
    assert check(run, SHORTSIGHTED, sut_args={"cruise": 10}).summary.settings.sut_args == {"cruise": 10}
    assert check(run, "sound").summary.settings.sut_args == {}


def test_a_run_that_showed_nothing_passes_nobody(tmp_path):
    run = carla_ast.run(sut="sound", method="random", steps=100, out=tmp_path / "run", quiet=True)
    assert run.summary.outcome == "inconclusive"
    for planner in ("sound", lazy.Shortsighted):
        result = check(run, planner, junit=tmp_path / "junit.xml")
        assert (result.outcome, result.planner_steps <= 100) == ("inconclusive", True)
        assert ElementTree.parse(tmp_path / "junit.xml").find("testsuite").get("errors") == "1"
    assert check(run, "sound", steps=3000).passed
    assert check(run, lazy.Shortsighted, steps=5000).outcome == "failures"


@pytest.mark.parametrize("budget", [{"steps": 30}, {"steps": 300}, {"steps": 2000}, {"minutes": 1e-9}])
def test_too_small_a_budget_is_inconclusive(run, budget):
    result = check(run, "sound", **budget)
    assert result.outcome == "inconclusive"
    assert result.planner_steps <= budget.get("steps", 0)


def test_the_command_exits_1_and_writes_junit(stored_run, cli, tmp_path):
    done = cli("check", stored_run.folder, "--sut", "late", "--all", "--junit", "reports/junit.xml")
    suite = ElementTree.parse(tmp_path / "reports" / "junit.xml").find("testsuite")
    assert (done.returncode, done.stdout.splitlines()[0]) == (1, "Failures: the planner did not pass")
    assert int(suite.get("tests")) == len(suite.findall("testcase/failure")) == 1 + len(stored_run.failures)
    assert cli("check", stored_run.folder, "--sut", "sound", "--steps", "7000").returncode == 0


def test_it_never_writes_over_the_run_that_it_checks(stored_run):
    with pytest.raises(InputError, match="being checked"):
        carla_ast.check(stored_run, "sound", out=stored_run.folder, overwrite=True)


def test_of_two_bugs_the_one_that_was_fixed_is_gone_and_the_check_still_fails(tmp_path):
    class TwoDefects(Sound):
        def overlooks(self, sighting, seen):
            return (sighting.speed < 0.1) | (sighting.speed > 2.5)

    run = carla_ast.run(sut=TwoDefects, method="mutation", steps=10_000, seed=1, out=tmp_path, quiet=True)

    def statuses(sut, **settings):
        result = check(run, sut, sut_args=settings, steps=5000, all_failures=True)
        assert not result.passed
        return {"standing still" in finding.sentence: status for finding, status in result.findings}

    assert statuses("fast_filter") == {True: "gone", False: "still failing"}
    assert "gone" not in statuses(TwoDefects, cruise_speed=8).values()  # it only arrives later
