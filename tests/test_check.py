import shutil
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from planners import LINE_PLANNER

import carla_ast
from carla_ast import Control, InputError, PlannerError
from carla_ast.regression.comparison import Contender


@pytest.mark.parametrize("defect", ["near_side_only", "static_filter", "fast_filter", "late", "parallel"])
def test_a_defect_fails_at_any_cruise_speed_and_sound_passes(tmp_path, defect):
    run = carla_ast.run("crosswalk", defect, method="mutation", steps=80_000, out=tmp_path, quiet=True)
    assert carla_ast.check(run, defect, quiet=True).counts == {"still failing": len(run.failures)}
    for share in (0.95, 1.05):
        assert not carla_ast.check(run, defect, sut_args={"cruise_speed": 13.9 * share}, quiet=True).passed
    assert carla_ast.check(run, "sound", quiet=True).counts == {"fixed": len(run.failures)}


def test_arriving_later_is_no_fix(stored_run, tmp_path):
    later = {"sut_args": {"cruise_speed": 12.5}, "quiet": True}
    dodged = {case.episode for case in carla_ast.check(stored_run, "late", probes=0, **later).cases if not case.detail}
    only_dodged = replace(stored_run, entries={episode: stored_run.entries[episode] for episode in dodged})
    result = carla_ast.check(only_dodged, "late", out=tmp_path / "now", **later)
    assert result.counts["changed"] > result.counts["fixed"]
    kept = carla_ast.load_run(tmp_path / "now")
    assert {case.evidence for case in result.cases} - {None} <= {entry.episode for entry in kept.failures}


class Parked:
    def step(self, obs):
        return Control(-3.0)


class Timid:
    def step(self, obs):
        return Control(-9.0 if any(actor.s > obs.ego.s for actor in obs.actors) else 1.0)


class IntoTheField:
    def step(self, obs):
        return Control(0.0, -0.02)


@pytest.mark.parametrize("planner", [Parked, Timid, IntoTheField])
def test_not_driving_is_no_fix(stored_run, planner):
    assert set(carla_ast.check(stored_run, planner, quiet=True).counts) == {"not driven"}


def test_a_new_fault_is_an_error_and_its_text_stays_text(stored_run, tmp_path):
    class Brittle:
        def step(self, obs):
            assert obs.time < 0.5 or obs.actors[0].s < 0, "\x1b[31m<lost> & found"
            return Control()

    with pytest.raises(PlannerError, match="<lost> & found"):
        carla_ast.check(stored_run, Brittle, junit=tmp_path / "junit.xml", quiet=True)
    errors = ElementTree.parse(tmp_path / "junit.xml").findall(".//error")
    assert len(errors) == len(stored_run.failures)
    assert "<lost> & found" in errors[0].text


def test_the_command_exits_1_and_writes_junit(stored_run, cli, tmp_path):
    done = cli("check", stored_run.folder, "--sut", "late", "--junit", "reports/junit.xml")
    suite = ElementTree.parse(tmp_path / "reports" / "junit.xml").find("testsuite")
    assert done.returncode == 1
    assert int(suite.get("tests")) == len(suite.findall("testcase/failure")) == len(stored_run.failures)
    assert cli("check", stored_run.folder, "--sut", "sound").returncode == 0


def test_it_never_writes_over_the_run_that_it_checks(stored_run):
    with pytest.raises(InputError, match="being checked"):
        carla_ast.check(stored_run, "sound", out=stored_run.folder, overwrite=True)


class Blind:
    def step(self, obs):
        return Control(1.0)


class Mirrored:
    def step(self, obs):
        return Control(0.0, 0.01 * obs.ego.d if abs(obs.ego.d) < 5 else 0.0)


class Forgetful(Timid):
    calls = 0

    def reset(self, scene):
        pass

    def step(self, obs):
        self.calls += 1
        return Control(super().step(obs).acceleration + self.calls / 1000)


@pytest.mark.parametrize(
    ("planner", "complaints"),
    [
        ("idm", []),
        (LINE_PLANNER, []),
        (Parked, ["Drives"]),
        (Blind, ["Avoids someone standing in the lane"]),
        (Mirrored, ["Keeps to the road"]),
        (Forgetful, ["Is deterministic"]),
    ],
)
def test_the_doctor_names_what_is_wrong(planner, complaints):
    diagnoses = carla_ast.doctor(planner, quiet=True).diagnoses
    assert [diagnosis.question for diagnosis in diagnoses if not diagnosis.passed] == complaints


def variant(run, kinds, seed, **settings):
    settings = run.summary.settings.model_copy(update={"seed": seed, **settings})
    return replace(run, summary=run.summary.model_copy(update={"kinds": kinds, "settings": settings}))


def test_intervals_match_a_t_table(stored_run):
    before, after = (
        Contender("", [variant(stored_run, kinds, seed) for seed, kinds in enumerate(each)])
        for each in ((20, 22, 24), (10, 12, 14))
    )
    kinds, change = before.measures["Kinds of avoidable failure"], after.change_from(before)
    assert (kinds.mean, kinds.high) == pytest.approx((22, 22 + 4.303 * 2 / 3**0.5), abs=0.01)
    assert (change.mean, change.low) == pytest.approx((-10, -10 - 2.776 * (8 / 3) ** 0.5), abs=0.01)
    assert (after.verdict_against(before), before.verdict_against(before)) == ("fewer kinds", "no clear difference")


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
