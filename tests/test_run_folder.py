import dataclasses
import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import carla_ast
from carla_ast import InputError, PlannerError, load_run
from carla_ast.adversary.replay import replay_trials
from carla_ast.judging.judge import judge
from carla_ast.simulation.setup import Setup
from carla_ast.simulation.trials import play
from carla_ast.storage.result_folder import ResultFolder
from carla_ast.storage.run_writer import RUN

SMALL = {"sut": "late", "method": "random", "steps": 3000, "quiet": True}
FORMAT_1 = Path(__file__).parent / "stored_runs" / "format-1"
TALKER = """
from carla_ast import Control

class Talker:
    def __init__(self, word="hello"):
        print(word, flush=True)

    def step(self, obs):
        return Control()
"""


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return carla_ast.run(out=tmp_path_factory.mktemp("finished"), **SMALL)


@pytest.fixture
def folder(finished, tmp_path):
    return shutil.copytree(finished.folder, tmp_path / "run")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file() and path.name[0] != "."}


def test_the_files_hold_what_the_format_promises(finished):
    summary = json.loads((finished.folder / "summary.json").read_text())
    assert (summary["format"], summary["partial"], summary["settings"]["steps"]) == (2, False, 3000)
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
    recorded = loaded.records(loaded.entries.values())
    trials = dataclasses.replace(replay_trials(loaded.world, recorded), horizons=recorded.horizons)
    replayed = play(Setup(loaded.world, "late").open(), trials)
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
def test_a_run_that_comes_to_nothing_replaces_nothing(folder, settings, error, capsys):
    before = contents(folder)
    with pytest.raises(error):
        carla_ast.run(out=folder, overwrite=True, **SMALL | settings)
    assert contents(folder) == before
    assert load_run(folder / ".new-run").summary.settings.sut.endswith(settings["sut"].__name__)
    carla_ast.report(folder)
    assert str(folder / ".new-run") in capsys.readouterr().err


def test_a_run_that_finds_nothing_replaces_all_of_the_old_one(folder):
    with ResultFolder(folder, RUN) as old, old.saving() as draft:
        for name in ("policy.safetensors", "validation.json"):
            (draft / name).write_text("of the old run")
    run = carla_ast.run(out=folder, overwrite=True, **SMALL | {"sut": "sound"})
    assert (run.folder, load_run(folder).summary.settings.sut) == (folder, "sound")
    left = {"summary.json", "episodes.parquet", "frames.parquet", "scenario.yaml", "report.html", "paths.png"}
    assert {path.name for path in folder.glob("[!.]*")} == left
    assert not (folder / ".new-run").exists()


def test_a_comparison_makes_its_folder(folder, tmp_path):
    carla_ast.compare(folder, folder, out=tmp_path / "reports" / "today" / "c.html", quiet=True)
    assert "late" in (tmp_path / "reports" / "today" / "c.html").read_text(encoding="utf-8")


def test_a_comparison_replaces_only_a_web_page(folder):
    with pytest.raises(InputError, match=r"must end in \.html"):
        carla_ast.compare(folder, folder, out=folder / "summary.json")


def test_a_tuning_that_stops_early_replaces_nothing_and_can_go_on(tmp_path):
    class Tiring:
        rested = False

        def step(self, obs):
            if (tmp_path / "a" / ".new-tuning" / "tuning.json").exists() and not Tiring.rested:
                raise KeyboardInterrupt
            return carla_ast.Control()

    settings = {"method": "mutation", "ranges": {"batch": (2, 8)}, "trials": 3, "seeds": 1, "steps": 300, "quiet": True}
    carla_ast.tune("crosswalk", "late", out=tmp_path / "a", **settings)
    before = contents(tmp_path / "a")
    with pytest.raises(KeyboardInterrupt):
        carla_ast.tune("crosswalk", Tiring, out=tmp_path / "a", overwrite=True, **settings)
    assert contents(tmp_path / "a") == before
    Tiring.rested = True
    with pytest.raises(InputError, match="steps differs"):
        carla_ast.tune("crosswalk", Tiring, out=tmp_path / "a", resume=True, **settings | {"steps": 400})
    carla_ast.tune("crosswalk", Tiring, out=tmp_path / "a", resume=True, **settings)
    carla_ast.tune("crosswalk", Tiring, out=tmp_path / "b", **settings)
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    assert [path.name for path in (tmp_path / "a").iterdir()] == ["tuning.json"]


@pytest.mark.parametrize("name", ["scenario.yaml", "scenario-map.xodr", "report.html", "summary.json"])
@pytest.mark.parametrize("overwrite", [False, True])
def test_a_users_file_is_not_replaced_by_one_of_the_run(tmp_path, name, overwrite):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=name):
        carla_ast.run(out=tmp_path, overwrite=overwrite, **SMALL)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "mine"}


def test_the_users_log_and_folders_outlast_a_run_and_its_replacement(tmp_path):
    mine = {"planner.log": "mine", "validation/1/notes.txt": "mine", ".lock": "mine", "talker.py": TALKER}
    for name, text in mine.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    talker = SMALL | {"sut": f"{tmp_path}/talker.py:Talker", "steps": 300, "out": tmp_path}
    carla_ast.run(**talker, sut_args={"word": "first"})
    carla_ast.run(**talker, sut_args={"word": "second"}, overwrite=True)
    assert set((tmp_path / "planner-2.log").read_text().split()) == {"second"}
    carla_ast.run(out=tmp_path, overwrite=True, **SMALL)
    assert not (tmp_path / "planner-2.log").exists()
    assert {name: (tmp_path / name).read_text() for name in mine} == mine


def test_a_run_of_format_1_is_replaced_with_its_log_and_its_validations(tmp_path):
    folder = shutil.copytree(FORMAT_1, tmp_path / "run")
    shutil.copytree(FORMAT_1, folder / "validation" / "1", ignore=shutil.ignore_patterns("summary.json"))
    for name in ("planner.log", "validation.json", "validation/1/validation.json", "validation/1/episode-3-replay.mp4"):
        (folder / name).write_text("of the old run")
    summary = json.loads((folder / "summary.json").read_text())
    summary["settings"]["method_args"] = {"tensorboard": True}
    (folder / "summary.json").write_text(json.dumps(summary))
    (folder / "tensorboard/20240101-120000").mkdir(parents=True)
    for name in ("replay-3.gif", "tensorboard/20240101-120000/events.out.tfevents.1"):
        (folder / name).write_text("of the old run")
    carla_ast.run(out=folder, overwrite=True, **SMALL)
    old = {"planner.log", "validation", "validation.json", "replay-3.gif", "tensorboard"}
    assert not old & {path.name for path in folder.iterdir()}


def test_a_film_goes_with_its_run_and_the_users_own_stays(finished, folder):
    mine = folder / f"replay-{finished.summary.findings[0].example}.gif"
    mine.write_text("mine")
    film = carla_ast.replay(folder, quiet=True).video
    assert film.read_bytes().startswith(b"GIF")
    carla_ast.run(out=folder, overwrite=True, **SMALL)
    assert (list(folder.glob("*.gif")), mine.read_text()) == ([mine], "mine")


def test_a_run_is_replayed_while_another_command_holds_it(folder):
    with ResultFolder(folder, RUN):
        assert carla_ast.replay(folder, quiet=True).video.read_bytes().startswith(b"GIF")


def test_training_curves_go_with_their_run_and_the_users_own_stay(tmp_path):
    mine = tmp_path / "tensorboard" / "20240101-120000" / "events.out.tfevents.1"
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    ppo = SMALL | {"method": "ppo", "method_args": {"curriculum": 0, "tensorboard": True}, "steps": 600}
    carla_ast.run(out=tmp_path, **ppo)
    (first,) = set(tmp_path.rglob("events.*")) - {mine}
    carla_ast.run(out=tmp_path, overwrite=True, **ppo)
    (second,) = set(tmp_path.rglob("events.*")) - {mine}
    assert (second != first, second.parents[1]) == (True, mine.parents[1])
    carla_ast.run(out=tmp_path, overwrite=True, **SMALL)
    assert list(mine.parents[1].iterdir()) == [mine.parent]


@pytest.mark.parametrize("name", ["validation.json", "policy.safetensors", "scenario-map.xodr"])
def test_a_file_that_the_user_puts_beside_a_run_stays_theirs(folder, name):
    (folder / name).write_text("mine")
    with pytest.raises(InputError, match=name):
        carla_ast.run(out=folder, overwrite=True, **SMALL)
    assert (folder / name).read_text() == "mine"


def test_the_escape_codes_that_an_old_run_stored_are_spelt_out(tmp_path):
    folder, words = shutil.copytree(FORMAT_1, tmp_path / "run"), "\x1b[2Jno tile"
    table = pq.read_table(folder / "episodes.parquet")
    table = table.drop_columns("fault").append_column("fault", [[words] * len(table)])
    pq.write_table(table, folder / "episodes.parquet")
    number = table["episode"][0].as_py()
    faults = {"stopped_by": words, "faults": [{"sentence": words, "episodes": [number], "example": number}]}
    (folder / "summary.json").write_text(json.dumps(json.loads((folder / "summary.json").read_text()) | faults))
    run = load_run(folder)
    assert {run.entries[number].fault, run.summary.stopped_by, run.summary.faults[0].sentence} == {r"\x1b[2Jno tile"}


def test_a_manifest_cannot_reach_outside_its_folder(folder, tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    (folder / "link").symlink_to(tmp_path)
    (folder / "planner.log").symlink_to(tmp_path / "thesis.txt")
    (tmp_path / "talker.py").write_text(TALKER)
    names = json.loads((folder / ".carla-ast.json").read_text())["run"]
    names += ["planner.log", "../thesis.txt", str(tmp_path / "thesis.txt"), "link/thesis.txt"]
    (folder / ".carla-ast.json").write_text(json.dumps({"run": names}))
    carla_ast.run(out=folder, overwrite=True, **SMALL | {"sut": f"{tmp_path}/talker.py:Talker", "steps": 300})
    assert (tmp_path / "thesis.txt").read_text() == "mine"


def test_a_manifest_that_outlives_its_run_claims_nothing(tmp_path):
    (tmp_path / ".carla-ast.json").write_text(json.dumps({"run": ["summary.json", "planner.log"]}))
    (tmp_path / "planner.log").write_text("mine")
    carla_ast.run(out=tmp_path, **SMALL)
    assert (tmp_path / "planner.log").read_text() == "mine"


def test_a_refused_run_leaves_no_folder(tmp_path):
    with pytest.raises(InputError, match="Unknown planner"):
        carla_ast.run(out=tmp_path / "runs" / "today", **SMALL | {"sut": "misspelt"})
    assert not list(tmp_path.iterdir())


def test_a_check_holds_its_folder_while_the_planner_starts(finished, tmp_path):
    refusals = []

    class SlowStart:
        def __init__(self):
            if not refusals:
                with pytest.raises(InputError, match="Another command is writing") as refusal:
                    carla_ast.run(out=tmp_path, **SMALL)
                refusals.append(refusal)

        def step(self, obs):
            return carla_ast.Control()

    carla_ast.check(finished, SlowStart, out=tmp_path, quiet=True)
    assert (len(refusals), load_run(tmp_path).summary.settings.method) == (1, "check")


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
    (folder / "summary.json").write_text('{"format": 3, "all else": "differs"}')
    with pytest.raises(InputError, match=r"format 3.*upgrade"):
        load_run(folder)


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
            with pytest.raises(InputError, match="Another command is writing"):
                carla_ast.run(out=tmp_path, overwrite=True, **SMALL)
            process.send_signal(signal.Signals[stop])
            output = process.communicate(timeout=120)[0].decode()
        finally:
            process.kill()
    stopped = load_run(tmp_path)
    assert stopped.summary.partial
    assert len({entry.kind for entry in stopped.collisions}) >= stopped.summary.kinds >= kinds
    if stop != "SIGKILL":
        assert (process.returncode, "partial" in output, "Traceback" in output) == (130, True, False)

    steps = stopped.summary.planner_steps + 2000
    resumed = carla_ast.run(out=tmp_path, resume=True, steps=steps, quiet=True)
    assert not resumed.summary.partial
    assert stopped.summary.planner_steps < resumed.summary.planner_steps <= steps
    assert {entry.kind for entry in resumed.failures} >= {entry.kind for entry in stopped.failures}
