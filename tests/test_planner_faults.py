import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from planners import UNRULY_CLASS, UNRULY_COMMAND, play_with, some_trials
from unruly_planner import Unruly

import carla_ast
from carla_ast import Control, PlannerError
from carla_ast.episodes import Ending


@pytest.fixture(scope="module")
def trials(crosswalk):
    return some_trials(crosswalk, 24)


@pytest.fixture(scope="module")
def undisturbed(crosswalk, trials):
    return play_with(crosswalk, UNRULY_CLASS, trials, workers=0).episodes


@pytest.mark.parametrize(
    ("sut", "trick", "told"),
    [
        (UNRULY_CLASS, "raise", "KeyError: 'no such lane'"),
        (UNRULY_CLASS, "nan", "finite numbers"),
        (UNRULY_CLASS, "exit", "exited with status 7"),
        (UNRULY_CLASS, "segfault", "in perform"),
        (UNRULY_CLASS, "hang", "in perform"),
        (UNRULY_COMMAND, "raise", "KeyError: 'no such lane'"),
        (UNRULY_COMMAND, "nan", "NaN"),
        (UNRULY_COMMAND, "text", "$.acceleration"),
        (UNRULY_COMMAND, "segfault", "Segmentation fault"),
        (UNRULY_COMMAND, "hang", "no answer within"),
        (UNRULY_COMMAND, "print", "debug: hello"),
    ],
    ids=lambda value: {UNRULY_CLASS: "class", UNRULY_COMMAND: "command"}.get(value),
)
def test_a_fault_costs_one_episode(crosswalk, trials, undisturbed, tmp_path, sut, trick, told):
    timeout, log = 1.5 if trick == "hang" else 30, tmp_path / "planner.log"
    episodes, faults, _ = play_with(crosswalk, sut, trials, log=log, trick=trick, when=17, step_timeout=timeout)
    assert list(faults) == [17]
    assert told in faults[17]
    assert (episodes.endings[17], episodes.steps[17]) == (Ending.PLANNER_FAULT, 5)
    others = np.arange(24) != 17
    assert np.array_equal(episodes.states[others], undisturbed.states[others])
    assert f"about to {trick}" in log.read_text()


def test_a_class_in_our_own_process_is_broken_out_of_a_hang(crosswalk, trials, undisturbed):
    episodes, faults, _ = play_with(crosswalk, Unruly, trials, trick="hang", when=17, step_timeout=0.3)
    assert list(faults) == [17]
    assert "time.sleep(600)" in faults[17]
    assert np.array_equal(episodes.states[18:], undisturbed.states[18:])


def test_a_fault_does_not_linger_into_a_smaller_batch(crosswalk):
    played = play_with(crosswalk, Unruly, some_trials(crosswalk, 34), workers=0, trick="raise", when=30)
    assert list(played.faults) == [30]


def test_what_a_python_planner_prints_is_kept_and_harmless(crosswalk, trials, tmp_path):
    played = play_with(crosswalk, UNRULY_CLASS, trials, log=tmp_path / "log", trick="print")
    assert not played.faults
    assert (tmp_path / "log").read_text().count("debug: hello") == 24


def test_a_hundred_kills_lose_nothing_and_every_call_is_counted(crosswalk, tmp_path):
    trials, tally = some_trials(crosswalk, 250), tmp_path / "tally"
    played = play_with(crosswalk, UNRULY_COMMAND, trials, workers=2, tally=str(tally), kill_every=67)
    expected = play_with(crosswalk, UNRULY_CLASS, trials, workers=0).episodes
    assert played.reruns >= 60  # an episode that is killed twice counts once
    assert tally.stat().st_size // 67 >= 100
    assert not played.faults
    assert np.array_equal(played.episodes.states, expected.states)
    assert expected.calls.sum() < tally.stat().st_size <= played.episodes.calls.sum()


@pytest.mark.parametrize("workers", [1, 3])
def test_playing_again_never_exceeds_the_budget(tmp_path, workers):
    settings = {"tally": str(tmp_path / "tally"), "kill_every": 97}
    options = {"method": "random", "steps": 700, "workers": workers, "out": tmp_path / "run", "quiet": True}
    summary = carla_ast.run("crosswalk", UNRULY_COMMAND, sut_args=settings, **options).summary
    assert 500 < (tmp_path / "tally").stat().st_size <= summary.planner_steps <= 700
    assert summary.reruns >= 3
    assert (summary.planner_faults, summary.partial) == (0, False)


class Touchy:
    def step(self, obs):
        if obs.actors[0].vx < -1.5:
            raise ValueError(f"cannot track {obs.actors[0].vx}")
        return Control(1.0)


def test_the_run_goes_on_and_stores_a_fault_that_replays_and_can_be_checked(tmp_path):
    with pytest.raises(PlannerError, match=r"(?s)went on to its end.*in episode \d+.*cannot track"):
        carla_ast.run("crosswalk", Touchy, method="random", steps=3000, out=tmp_path, quiet=True)
    run = carla_ast.load_run(tmp_path)
    (fault,) = run.summary.faults
    assert not run.summary.partial
    assert run.summary.planner_steps > 2700
    assert len(fault.episodes) == run.summary.planner_faults > 1
    with pytest.raises(PlannerError) as again:
        carla_ast.replay(run, episode=fault.example, sut=Touchy, quiet=True)
    assert str(again.value).endswith(fault.sentence)
    statuses = {case.episode: case.status for case in carla_ast.check(run, Touchy, probes=0, quiet=True).cases}
    assert {statuses[episode] for episode in fault.episodes} == {"still failing"}
    assert carla_ast.check(run, "sound", probes=0, quiet=True).passed


def test_a_planner_that_always_fails_stops_the_run_early(cli, tmp_path):
    done = cli("run", "--sut", UNRULY_CLASS, "--sut-arg", "trick=raise", "--method", "random", "--out", "run")
    summary = json.loads((tmp_path / "run" / "summary.json").read_text())
    assert done.returncode == 3
    assert 'raise KeyError("no such lane")' in done.stderr
    assert "carla_ast" not in done.stderr
    assert summary["partial"]
    assert summary["planner_steps"] < 300


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize(("sut", "ending"), [(UNRULY_CLASS, signal.SIGKILL), (UNRULY_COMMAND, signal.SIGINT)])
def test_no_child_outlives_us_even_while_it_hangs(tmp_path, sut, ending):
    options = "--sut-arg trick=hang --sut-arg family=pids --sut-arg step_timeout=500 --method random --workers 2"
    command = [sys.executable, "-m", "carla_ast", "run", "--sut", sut, "--out", "run", *options.split()]
    log = Path(tmp_path, "run", "planner.log")
    with subprocess.Popen(
        command, cwd=tmp_path, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as run:
        try:
            wait_for(lambda: log.exists() and log.read_text().count("about to hang") == 2)
            pids = (tmp_path / "pids").read_text().split()
            assert len(pids) == 4
            assert all(map(is_alive, pids))
            os.kill(run.pid, ending)
            run.wait(120)
        finally:
            run.kill()
    wait_for(lambda: not any(map(is_alive, pids)))


def test_an_object_beside_carla_tidies_up_after_we_are_killed_even_if_it_prints(tmp_path):
    (tmp_path / "tidy.py").write_text(
        "class Tidy:\n    def close(self):\n        print('bye', flush=True)\n        open('done', 'w').close()\n"
    )
    program = (
        "import os; from carla_ast.carla_bridge.remote import RemoteObject; "
        "tidy = RemoteObject('tidy.py', 'Tidy'); tidy.call('__repr__', timeout=60); os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path).returncode == -signal.SIGKILL
    wait_for((tmp_path / "done").exists)
