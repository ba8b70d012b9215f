"""Each writing command, stopped at every operation on a file. Python's audit events announce each one."""

import contextlib
import errno
import json
import os
import shutil
import sys
import threading

import pytest
from carla_standin import StandIn

import carla_ast
from carla_ast import InputError, load_run
from carla_ast.benchmarks import vehicles
from carla_ast.storage.commits import read_whole
from carla_ast.storage.result_folder import ResultFolder
from carla_ast.storage.run_writer import RUN, RunWriter
from carla_ast.storage.validation_file import load_validation

SMALL = {"sut": "late", "method": "random", "steps": 1500, "quiet": True}
CHANGES = {"os.rename", "os.remove", "os.mkdir", "os.rmdir"}
watchers = []


def audit(event, arguments):
    if watchers and (event in CHANGES or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR))):
        folder, act = watcher = watchers.pop()  # its own operations do not count
        try:
            if str(arguments[0]).startswith(str(folder)) or not os.path.isabs(str(arguments[0])):
                act()
        finally:
            watchers.append(watcher)


sys.addaudithook(audit)


@contextlib.contextmanager
def before_each_operation(folder, act):
    watchers.append((folder, act))
    try:
        yield
    finally:
        watchers.clear()


def files(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def killed_copies(folder, command):
    """What `kill -9` would leave before each operation, and the folder at the end."""
    copies = []

    def copy():
        place = folder.with_name(f"killed-{len(copies)}")
        copies.append(shutil.copytree(folder, place) if folder.exists() else place)

    with before_each_operation(folder, copy):
        command()
    copy()
    assert len(copies) > 10
    return copies


def as_read(folder, names):
    return read_whole(folder, lambda at: {name: at(name).read_bytes() for name in names if at(name).exists()})


def is_old_then_new(states, old, new):
    switch = states.index(new)
    return old != new and switch > 0 and states == [old] * switch + [new] * (len(states) - switch)


def identity(run):
    return run.summary, {number: entry.record.states.sum() for number, entry in run.entries.items()}


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return carla_ast.run(out=tmp_path_factory.mktemp("old"), **SMALL)


@pytest.fixture
def folder(old, tmp_path):
    return shutil.copytree(old.folder, tmp_path / "out")


@pytest.fixture(autouse=True)
def _small_pictures(monkeypatch):
    """Only the order of the writes matters here, and drawing takes most of a small run's time."""
    monkeypatch.setattr("carla_ast.commands.run.draw_paths", lambda run, path: path.write_text(repr(run.summary)))
    monkeypatch.setattr("carla_ast.commands.run.write_report", lambda run, _, path: path.write_text(repr(run.summary)))


def test_a_killed_overwrite_leaves_one_whole_run_and_what_it_found_is_resumed(old, folder):
    copies = killed_copies(folder, lambda: carla_ast.run(out=folder, overwrite=True, seed=5, **SMALL))
    new = load_run(folder)
    assert is_old_then_new([identity(load_run(copy)) for copy in copies], identity(old), identity(new))
    began = next(
        index for index, copy in enumerate(copies) if (copy / ".new-run/.carla-ast.commit/summary.json").exists()
    )
    for copy in copies[began::13]:
        resumed = carla_ast.run(out=copy, resume=True, steps=1700, quiet=True)
        assert (resumed.folder, load_run(copy).summary.settings.seed) == (copy, 5)
        assert files(copy).keys() == files(folder).keys()


def test_the_next_overwrite_keeps_what_a_killed_one_found(folder):
    copies = killed_copies(folder, lambda: carla_ast.run(out=folder, overwrite=True, seed=5, **SMALL))
    killed = [copy for copy in copies if load_run(copy).summary.settings.seed == 0][-1]
    with pytest.raises(InputError, match="Unknown planner"):
        carla_ast.run(out=killed, overwrite=True, **SMALL | {"sut": "misspelt"})
    assert identity(load_run(killed / ".new-run")) == identity(load_run(folder))
    carla_ast.run(out=killed, overwrite=True, seed=6, **SMALL)
    assert load_run(killed).summary.settings.seed == 6
    assert identity(load_run(killed / "unfinished-run-1")) == identity(load_run(folder))


def test_after_a_killed_first_run_either_resume_or_a_new_run_goes_on(tmp_path):
    copies = killed_copies(tmp_path / "out", lambda: carla_ast.run(out=tmp_path / "out", **SMALL))
    resumed = []
    for copy in copies[:28]:
        try:
            carla_ast.run(out=copy, **SMALL | {"steps": 300})
        except InputError:
            resumed.append(carla_ast.run(out=copy, resume=True, steps=300, quiet=True))
        assert not load_run(copy).summary.partial
    assert 0 < len(resumed) < 28
    assert all(load_run(copy).summary.settings.steps == 1500 for copy in copies[28:])


def test_a_killed_resume_keeps_all_that_was_found(old, folder):
    for copy in killed_copies(folder, lambda: carla_ast.run(out=folder, resume=True, quiet=True)):
        assert {entry.kind for entry in load_run(copy).collisions} >= {entry.kind for entry in old.collisions}
        assert (copy / "report.html").exists()


def test_a_killed_check_leaves_one_whole_run(old, folder):
    copies = killed_copies(folder, lambda: carla_ast.check(old, "late", out=folder, overwrite=True, quiet=True))
    assert is_old_then_new([identity(load_run(copy)) for copy in copies], identity(old), identity(load_run(folder)))


def test_a_killed_validation_leaves_a_whole_one_can_go_on_and_goes_with_its_run(old, folder):
    with StandIn() as server:
        options = {"servers": [server.address], "findings": [1], "reload": False, "quiet": True}
        first = carla_ast.validate(folder, repeats=1, **options)
        copies = killed_copies(folder, lambda: carla_ast.validate(folder, repeats=2, **options))
        killed = next(copy for copy in copies if (copy / "validation/2/validation.json").exists())
        resumed = shutil.copytree(killed, folder.with_name("resumed"))
        result = carla_ast.validate(resumed, repeats=2, resume=True, **options)
    assert (result.folder, [attempt.episode for attempt in result.checks[0].attempts]) == ("validation/2", [0, 1])
    assert load_validation(resumed) == result
    assert is_old_then_new([load_validation(copy) for copy in copies], first, load_validation(folder))
    assert all(identity(load_run(copy)) == identity(old) for copy in copies)
    carla_ast.run(out=folder, overwrite=True, **SMALL)
    assert not list(folder.glob("validation*"))


def test_a_killed_export_leaves_a_whole_one_and_the_next_tidies_up(old, tmp_path):
    out, options = tmp_path / "out", {"findings": [1], "overwrite": True, "quiet": True}
    carla_ast.export(old, out=out, episodes=list(old.entries)[:2], player="scenario-runner", quiet=True)
    before = files(out)
    copies = killed_copies(out, lambda: carla_ast.export(old, out=out, **options))
    after = files(out)
    assert is_old_then_new([as_read(copy, before | after) for copy in copies], before, after)
    for copy in copies:
        carla_ast.export(old, out=copy, **options)
        assert files(copy) == after


def test_a_file_of_the_users_stays_theirs_though_an_export_has_the_same(old, tmp_path):
    carla_ast.export(old, out=tmp_path / "first", quiet=True)
    (tmp_path / "out").mkdir()
    shutil.copy(tmp_path / "first" / "road.xodr", tmp_path / "out")
    carla_ast.export(old, out=tmp_path / "out", quiet=True)
    other = carla_ast.run("six_lanes", out=tmp_path / "other", **SMALL | {"steps": 300})
    with pytest.raises(InputError, match=r"road\.xodr, which is not part"):
        carla_ast.export(other, out=tmp_path / "out", episodes=list(other.entries)[:1], overwrite=True)


def test_a_killed_tuning_leaves_a_whole_one(tmp_path):
    out = tmp_path / "out"
    options = {"method": "mutation", "ranges": {"batch": (2, 8)}, "seeds": 1, "steps": 300, "out": out, "quiet": True}
    carla_ast.tune("crosswalk", "late", trials=1, **options)
    copies = killed_copies(out, lambda: carla_ast.tune("crosswalk", "late", trials=2, overwrite=True, **options))
    assert is_old_then_new([len(json.loads((copy / "tuning.json").read_bytes())["trials"]) for copy in copies], 1, 2)


def test_a_killed_benchmark_leaves_a_whole_one(tmp_path, monkeypatch):
    def bench(figure):
        def in_two_parts(out, quick):
            for parts in ([figure], [figure, figure]):
                with out.saving() as draft:
                    (draft / "vehicles.json").write_text(json.dumps(parts))

        monkeypatch.setattr(vehicles, "bench_vehicles", in_two_parts)
        carla_ast.bench("vehicles", out=tmp_path / "out")

    bench(1)
    copies = killed_copies(tmp_path / "out", lambda: bench(2))
    assert is_old_then_new([json.loads((copy / "vehicles.json").read_bytes()) for copy in copies], [1, 1], [2, 2])


@pytest.mark.parametrize(
    ("error", "seen_as"), [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space"), InputError)]
)
def test_an_interrupt_or_a_full_disk_at_any_operation_leaves_plain_whole_files(old, tmp_path, error, seen_as):
    def export(out):
        carla_ast.export(old, out=out, findings=[1], replay_ego=True, overwrite=True, quiet=True)

    carla_ast.export(old, out=tmp_path / "old", episodes=list(old.entries)[:2], quiet=True)
    operations = len(
        killed_copies(shutil.copytree(tmp_path / "old", tmp_path / "new"), lambda: export(tmp_path / "new"))
    )
    for stop_at in range(operations):
        out, countdown = shutil.copytree(tmp_path / "old", tmp_path / str(stop_at)), iter(range(stop_at, -100, -1))

        def fail(countdown=countdown):
            if next(countdown) == 0:
                raise error

        with before_each_operation(out, fail), contextlib.suppress(seen_as):
            export(out)
        visible = {name: content for name, content in files(out).items() if not name.startswith(".")}
        assert visible in (files(tmp_path / "old"), files(tmp_path / "new"))


@pytest.mark.parametrize("how", [{"resume": True, "quiet": True}, SMALL | {"overwrite": True}])
@pytest.mark.parametrize("allowed", [0, 3, 12])
def test_a_folder_that_cannot_be_written_gets_a_message_and_keeps_its_report(old, folder, how, allowed):
    countdown = iter(range(allowed, -1000, -1))

    def refuse():
        if next(countdown) <= 0:
            raise OSError(errno.EROFS, "Read-only file system")

    with before_each_operation(folder, refuse), pytest.raises(InputError, match="Read-only file system"):
        carla_ast.run(out=folder, **how)
    assert (folder / "report.html").read_bytes() == (old.folder / "report.html").read_bytes()
    assert identity(load_run(folder)) == identity(old)


def test_many_loads_of_a_live_run_each_get_one_whole_save(old, tmp_path):
    """It is saved far more often than a search would, and no two saves in a row have an episode in common."""
    done, saves = threading.Event(), [old.failures[0], old.failures[1]]

    def save(writer, entry):
        finding = old.summary.findings[0].model_copy(update={"episodes": [entry.episode], "contrast": None})
        writer.save(old.summary.model_copy(update={"findings": [finding]}), [entry])

    def keep_saving():
        while not done.wait(0.1):
            saves.reverse()
            save(writer, saves[0])

    with ResultFolder(tmp_path, RUN) as folder:
        save(writer := RunWriter(folder, old.world), saves[0])
        (thread := threading.Thread(target=keep_saving)).start()
        try:
            loaded = [(run.summary.findings[0].episodes, [*run.entries]) for run in map(load_run, [tmp_path] * 250)]
        finally:
            done.set()
            thread.join()
    assert all(named == stored for named, stored in loaded)
    assert {stored[0] for _, stored in loaded} == {entry.episode for entry in saves}
