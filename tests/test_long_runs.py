"""What a run shows while it goes. Pauses are set to nothing or to for ever, so that no test depends on the clock."""

import math
import shutil
from types import SimpleNamespace

import pytest

import carla_ast
from carla_ast import InputError, load_run
from carla_ast.reporting import live_report, run_page
from carla_ast.reporting.progress import showing_progress
from carla_ast.reporting.time_left import Forecast, roughly
from carla_ast.results.tally import Tally
from carla_ast.storage.result_folder import ResultFolder
from carla_ast.storage.run_writer import RUN
from carla_ast.support import pacing
from carla_ast.support.secrets import conceal

SMALL = {"sut": "late", "method": "random", "steps": 1500, "workers": 0, "quiet": True}


def words_of(page):
    return page.read_text(encoding="utf-8").partition("<body>")[2].partition("<script")[0]


def always_due(monkeypatch, due=True):
    monkeypatch.setattr(pacing.Pacer, "due", due)


def after_each_page(monkeypatch, look):
    renew = live_report.LiveReport.renew_when_due

    def renew_and_look(self, summary):
        renew(self, summary)
        look(self.path, summary)

    always_due(monkeypatch)
    monkeypatch.setattr(live_report.LiveReport, "renew_when_due", renew_and_look)


def meter_at(steps, seconds, step_limit=math.inf, second_limit=math.inf):
    tally = Tally(planner_steps=steps)
    return SimpleNamespace(
        tally=tally, seconds=seconds, step_limit=step_limit, second_limit=second_limit, after_each_chunk=[]
    )


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return carla_ast.run(out=tmp_path_factory.mktemp("old"), **SMALL)


@pytest.fixture
def unfinished(old, tmp_path):
    """As a run's folder is while it goes, and after it is killed."""
    folder = shutil.copytree(old.folder, tmp_path / "out")
    (folder / "summary.json").write_text(old.summary.model_copy(update={"partial": True}).model_dump_json())
    return folder


def test_every_page_of_a_run_but_its_last_says_that_it_is_going(tmp_path, monkeypatch):
    pages = []
    after_each_page(monkeypatch, lambda path, _: pages.append(words_of(path)))
    carla_ast.run(out=tmp_path, **SMALL | {"steps": 600})
    assert "<h1>Still running: there is no result yet" in pages[0]
    assert "so far (collision" in pages[-1]
    for claim in (
        "stopped early",
        "run to its end",
        "partial",
        "Clear",
        "not found broken",
        "nconclusive",
        "budget found",
    ):
        assert not [page for page in pages if claim in page]
    assert "<h1>Failures" in words_of(tmp_path / "report.html")


def test_the_run_that_is_to_be_overwritten_keeps_its_page_meanwhile(old, tmp_path, monkeypatch):
    folder, seen = shutil.copytree(old.folder, tmp_path / "out"), set()
    after_each_page(monkeypatch, lambda path, _: seen.add((path, words_of(folder / "report.html"))))
    carla_ast.run(out=folder, overwrite=True, **SMALL | {"steps": 300})
    assert seen == {(folder / ".new-run/report.html", words_of(old.folder / "report.html"))}
    assert not (folder / ".new-run").exists()


def test_a_page_that_cannot_be_written_does_not_end_the_run(tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise InputError("No space left on device")

    paths = set()
    after_each_page(monkeypatch, lambda path, _: paths.add(path))
    monkeypatch.setattr(live_report, "write_report", refuse)
    assert not carla_ast.run(out=tmp_path, **SMALL).summary.partial
    assert paths == {None}


def test_findings_are_the_same_with_a_page_after_every_chunk_and_with_none(tmp_path, monkeypatch):
    monkeypatch.setattr(run_page, "write_page", lambda path, *_, **__: path.write_text(""))  # its data is still made
    summaries = []
    for due in (True, False):
        always_due(monkeypatch, due)
        given = SMALL | {"method": "guided", "method_args": {"effort": 0.1}, "steps": 600}
        summaries.append(carla_ast.run(out=tmp_path / str(due), **given).summary.model_dump(exclude={"seconds"}))
    assert summaries[0]["findings"]
    assert summaries[0] == summaries[1]


def test_report_tells_a_run_that_is_going_from_one_that_was_killed(unfinished):
    with ResultFolder(unfinished, RUN):
        assert "<h1>Still running" in words_of(carla_ast.report(unfinished))
    assert "It was killed" in words_of(carla_ast.report(unfinished))


def test_report_does_not_leave_a_stale_page_on_a_run_that_ends_meanwhile(old, unfinished):
    loaded = load_run(unfinished)
    shutil.copy(old.folder / "summary.json", unfinished)
    with ResultFolder(unfinished, RUN):
        assert "<h1>Failures" in words_of(carla_ast.report(loaded))


def test_report_names_a_newer_run_that_is_going(unfinished, capsys):
    shutil.copytree(unfinished, unfinished / ".new-run")
    with ResultFolder(unfinished, RUN) as folder:
        folder.go_on_in_successor()
        assert "It was killed" in words_of(carla_ast.report(unfinished))
    assert "A newer run is still going" in capsys.readouterr().err


def test_a_chore_waits_in_proportion_to_its_cost_but_not_for_one_slow_turn(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(pacing, "time", clock)
    pacer, pauses = pacing.Pacer(30, 0.02), []
    for cost in (9, 2, 2, 0.1):
        began = clock.now
        while not pacer.due:
            clock.now += 1
        pauses.append(clock.now - began)
        with pacer.doing():
            clock.now += cost
    assert pauses == [30, 30, 100, 100]


def test_time_left_goes_by_the_pace_since_resuming_and_by_the_whole_budget():
    meter = meter_at(1000, 500.0, step_limit=4000)
    forecast = Forecast(meter)
    assert forecast.read() == (0.25, math.inf)
    meter.tally.planner_steps, meter.seconds, meter.step_limit = 2000, 560.0, 2500
    assert forecast.read() == pytest.approx((0.5, 120))
    meter.seconds += 20  # in the middle of a long episode
    assert forecast.read() == pytest.approx((0.5, 100))


def test_time_left_forgets_a_slow_start():
    meter = meter_at(0, 0.0, step_limit=1000)
    forecast = Forecast(meter)
    for meter.tally.planner_steps, meter.seconds in [(100, 90.0), (200, 96.0)]:
        _, left = forecast.read()
    assert left == pytest.approx(48)


def test_time_left_is_no_more_than_the_minutes_allow():
    meter = meter_at(0, 0.0, step_limit=4000, second_limit=100.0)
    forecast = Forecast(meter)
    meter.tally.planner_steps, meter.seconds = 1000, 60.0
    assert forecast.read() == (0.6, 40)


def test_times_are_rounded_up():
    assert [*map(roughly, (0, 41, 55, 3541, 7300))] == ["10 s", "50 s", "1 min", "1 h 0 min", "2 h 2 min"]


@pytest.mark.parametrize("quiet", [False, True])
def test_a_log_gets_a_plain_line_a_minute(quiet, capsys):
    meter = meter_at(0, 0.0, step_limit=30_000)
    with showing_progress(meter, quiet, may_end_early=True):
        for second in range(1, 150):
            meter.tally.planner_steps, meter.seconds = 10 * second, second
            for callback in meter.after_each_chunk:
                callback()
    lines = [
        "600 of 30,000 planner steps in 0:01:00, up to 49 min left. No rule was found broken so far.",
        "1,200 of 30,000 planner steps in 0:02:00, up to 48 min left. No rule was found broken so far.",
    ]
    assert capsys.readouterr().err.splitlines() == ([] if quiet else lines)


def test_a_terminal_gets_the_findings_as_text_without_secrets(old, capsys, monkeypatch):
    for name, value in {"TTY_COMPATIBLE": "1", "TTY_INTERACTIVE": "1", "TERM": "xterm", "COLUMNS": "200"}.items():
        monkeypatch.setenv(name, value)
    conceal({"api_key": "liveS3cret"})
    finding = old.summary.findings[0].model_copy(update={"sentence": "[/bold] \x1b]0;title liveS3cret"})
    meter = meter_at(0, 0.0, step_limit=30_000)
    with showing_progress(meter, quiet=False) as progress:
        meter.tally.planner_steps, meter.seconds = 1000, 60.0
        progress.findings, progress.report = [finding] * 7, old.folder / "report.html"
    shown = capsys.readouterr().err
    for part in (
        "about 29 min left",
        "7 findings",
        r"[/bold] \x1b]0;title ***",
        "and 2 more",
        progress.report.as_uri(),
    ):
        assert part in shown
