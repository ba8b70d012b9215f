import json
import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pyarrow.parquet as pq
import pytest

import carla_ast
from carla_ast import InputError, PlannerError, load_run
from carla_ast.adversary.replay import replay_trials
from carla_ast.judging.judge import judge
from carla_ast.simulation.setup import Setup
from carla_ast.simulation.trials import play
from carla_ast.storage.run_writer import RunWriter

SMALL = {"sut": "late", "method": "random", "steps": 3000, "quiet": True}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return carla_ast.run(out=tmp_path_factory.mktemp("finished"), **SMALL)


@pytest.fixture
def folder(finished, tmp_path):
    return shutil.copytree(finished.folder, tmp_path / "run")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name not in (".lock", ".new-run")}


def test_the_files_hold_what_the_format_promises(finished):
    summary = json.loads((finished.folder / "summary.json").read_text())
    assert (summary["format"], summary["partial"], summary["settings"]["steps"]) == (1, False, 3000)
    assert summary["episodes"] > summary["collisions"] == sum(summary["verdicts"].values())
    episodes = pq.read_table(finished.folder / "episodes.parquet").to_pylist()
    assert len({row["kind"] for row in episodes if row["verdict"] == "avoidable"}) == summary["kinds"] > 0
    assert all(row["kind"] is None for row in episodes if row["verdict"] != "avoidable")

    frames = pq.read_table(finished.folder / "frames.parquet").to_pylist()
    for row in (row for row in episodes if row["verdict"] != "none"):
        ego, walker = [frame for frame in frames if frame["episode"] == row["episode"]][-2:]
        assert (ego["actor"], walker["actor"], ego["heading"], ego["time"]) == (0, 1, 0, walker["time"])
        beyond_box = np.abs([walker["x"] - ego["x"], walker["y"] - ego["y"]]) - [4.7 / 2, 1.85 / 2]
        assert np.linalg.norm(np.maximum(beyond_box, 0)) == pytest.approx(0.3)
        assert np.hypot(ego["vx"], ego["vy"]) == pytest.approx(row["impact_speed"])


def test_a_loaded_run_is_the_one_written_and_replays_exactly(finished):
    loaded = load_run(finished.folder)
    assert (loaded.summary, loaded.world.scenario) == (finished.summary, finished.world.scenario)
    assert list(loaded.entries) == list(finished.entries)
    replayed = play(Setup(loaded.world, "late").open(), replay_trials(loaded.records(loaded.entries.values())))
    for row, (number, entry) in enumerate(finished.entries.items()):
        np.testing.assert_equal(tuple(loaded.entries[number].record), tuple(entry.record))
        np.testing.assert_array_equal(replayed.frames(row), entry.record.frames(0))
        np.testing.assert_equal(loaded.entries[number].judgement.tolist(), entry.judgement.tolist())
    verdicts = judge(loaded.world, replayed)[["verdict", "kind"]].tolist()
    assert verdicts == [(entry.verdict, entry.kind) for entry in loaded.entries.values()]


def test_a_run_is_replaced_only_when_asked(folder):
    (folder / "notes.txt").write_text("mine")
    before = contents(folder)
    with pytest.raises(InputError, match="already holds a run"):
        carla_ast.run(out=folder, **SMALL)
    with pytest.raises(InputError, match="Unknown planner"):
        carla_ast.run(out=folder, overwrite=True, **SMALL | {"sut": "misspelt"})
    assert contents(folder) == before

    carla_ast.run(out=folder, overwrite=True, seed=5, **SMALL)
    assert load_run(folder).summary.settings.seed == 5
    assert (folder / "notes.txt").read_text() == "mine"


class Broken:
    def step(self, obs):
        raise KeyError("no such lane")


class Interrupted:
    def step(self, obs):
        raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("settings", "error"),
    [
        ({"sut": Broken}, PlannerError),
        ({"sut": Broken, "scenario": "ncap_cpna_25@40", "method": "written"}, PlannerError),  # this one finishes
        ({"sut": Interrupted}, KeyboardInterrupt),
    ],
)
def test_a_run_that_comes_to_nothing_replaces_nothing(folder, settings, error):
    (folder / "planner.log").write_text("of the old run")
    before = contents(folder)
    with pytest.raises(error):
        carla_ast.run(out=folder, overwrite=True, **SMALL | settings)
    assert contents(folder) == before
    assert load_run(folder / ".new-run").summary.settings.sut.endswith(settings["sut"].__name__)


def test_a_run_that_finds_nothing_replaces_all_of_the_old_one(folder):
    for name in ("planner.log", "policy.safetensors", "validation.json"):
        (folder / name).write_text("of the old run")
    run = carla_ast.run(out=folder, overwrite=True, **SMALL | {"sut": "sound"})
    assert (run.folder, load_run(folder).summary.settings.sut) == (folder, "sound")
    left = {"summary.json", "episodes.parquet", "frames.parquet", "scenario.yaml", "report.html", "paths.png"}
    assert {path.name for path in folder.iterdir()} - {".lock"} == left


def test_an_export_that_cannot_be_written_whole_replaces_nothing(finished, tmp_path):
    carla_ast.export(finished, out=tmp_path, all_failures=True, quiet=True)
    before = contents(tmp_path)
    (tmp_path / ".draft-index.json").symlink_to(tmp_path / "no such folder" / "file")
    with pytest.raises(InputError, match=r"Cannot write.*index\.json"):
        carla_ast.export(finished, out=tmp_path, overwrite=True, quiet=True)
    assert contents(tmp_path) == before


def test_a_comparison_replaces_only_a_web_page(folder):
    with pytest.raises(InputError, match=r"must end in \.html"):
        carla_ast.compare(folder, folder, out=folder / "summary.json")


def test_a_tuning_that_stops_early_replaces_nothing(tmp_path):
    class Tiring:
        def step(self, obs):
            if (tmp_path / ".new-tuning.json").exists():
                raise KeyboardInterrupt
            return carla_ast.Control()

    (tmp_path / "tuning.json").write_text("the old one")
    settings = {"method": "mutation", "ranges": {"batch": (2, 8)}, "trials": 2, "seeds": 1, "steps": 300}
    with pytest.raises(KeyboardInterrupt):
        carla_ast.tune("crosswalk", Tiring, out=tmp_path, overwrite=True, quiet=True, **settings)
    assert (tmp_path / "tuning.json").read_text() == "the old one"
    carla_ast.tune("crosswalk", "late", out=tmp_path, overwrite=True, quiet=True, **settings)
    assert [len(json.loads(text)["trials"]) for text in contents(tmp_path).values()] == [2]


@pytest.mark.parametrize("name", ["scenario.yaml", "scenario-map.xodr", "report.html"])
def test_a_users_file_is_not_replaced_by_one_of_the_run(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=name):
        carla_ast.run(out=tmp_path, **SMALL)
    assert contents(tmp_path) == {name: b"mine"}


@pytest.mark.parametrize("name", ["summary.json", "scenario.yaml", "episodes.parquet", "frames.parquet"])
@pytest.mark.parametrize("kept", [None, 0.0, 0.3])
def test_a_missing_or_truncated_file_is_named(folder, name, kept):
    data = (folder / name).read_bytes()
    (folder / name).unlink()
    if kept is not None:
        (folder / name).write_bytes(data[: int(kept * len(data))])
    with pytest.raises(InputError, match=name):
        load_run(folder)


def test_a_changed_number_in_a_table_is_noticed(folder):
    path = folder / "frames.parquet"
    data, column = bytearray(path.read_bytes()), pq.read_metadata(path).row_group(0).column(3)
    data[column.data_page_offset + column.total_compressed_size // 2] ^= 1
    path.write_bytes(data)
    with pytest.raises(InputError, match=r"frames\.parquet"):
        load_run(folder)


@pytest.mark.parametrize("name", ["episodes.parquet", "frames.parquet"])
def test_a_table_that_lost_rows_is_noticed(folder, name):
    pq.write_table(pq.read_table(folder / name)[:0], folder / name)
    with pytest.raises(InputError, match="damaged"):
        load_run(folder)


def test_a_newer_format_asks_for_an_upgrade(folder):
    (folder / "summary.json").write_text('{"format": 2, "all else": "differs"}')
    with pytest.raises(InputError, match=r"format 2.*upgrade"):
        load_run(folder)


def test_the_folder_opens_after_every_single_write(finished, tmp_path, monkeypatch):
    """The second save drops one failure that the first one's summary names, and adds another."""
    writer, replace, opened = RunWriter(tmp_path, finished.world, None), os.replace, []

    def save(entry):
        finding = finished.summary.findings[0].model_copy(update={"episodes": [entry.episode]})
        writer.save(finished.summary.model_copy(update={"findings": [finding], "partial": True}), [entry])

    def replace_and_open(draft, path):
        replace(draft, path)
        opened.append(list(load_run(tmp_path).entries))

    first, second = finished.failures[:2]
    save(first)
    monkeypatch.setattr("os.replace", replace_and_open)
    save(second)
    assert (opened[0], opened[-1]) == ([first.episode], [second.episode])


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("stop", ["SIGKILL", "SIGINT", "SIGTERM"])
def test_a_stopped_run_keeps_what_it_found_and_can_go_on(tmp_path, stop):
    arguments = ["run", "--sut", "late", "--method", "random", "--minutes", "4", "--out", tmp_path]
    summary = tmp_path / "summary.json"
    with subprocess.Popen(
        [sys.executable, "-m", "carla_ast", *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits "ignore"
    ) as process:
        try:
            while not (summary.exists() and (kinds := json.loads(summary.read_bytes())["kinds"])):
                assert process.poll() is None
                time.sleep(0.02)
            with pytest.raises(InputError, match="Another run is writing"):
                carla_ast.run(out=tmp_path, overwrite=True, **SMALL)
            process.send_signal(signal.Signals[stop])
            output = process.communicate(timeout=120)[0].decode()
        finally:
            process.kill()
    stopped = load_run(tmp_path)
    assert stopped.summary.partial
    assert len({entry.kind for entry in stopped.failures}) >= stopped.summary.kinds >= kinds
    if stop != "SIGKILL":
        assert (process.returncode, "partial" in output, "Traceback" in output) == (130, True, False)

    steps = stopped.summary.planner_steps + 2000
    resumed = carla_ast.run(out=tmp_path, resume=True, steps=steps, quiet=True)
    assert not resumed.summary.partial
    assert stopped.summary.planner_steps < resumed.summary.planner_steps <= steps
    assert {entry.kind for entry in resumed.failures} >= {entry.kind for entry in stopped.failures}
