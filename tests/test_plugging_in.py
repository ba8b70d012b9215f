import json
import random
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planners import EXAMPLES, LINE_PLANNER, MY_PLANNER, compiled, play_with, some_trials

import carla_ast
from carla_ast import Control, InputError, PlannerError
from carla_ast.state import EGO, VS


@pytest.fixture(scope="module")
def trials(crosswalk):
    return some_trials(crosswalk, 60)


@pytest.fixture(scope="module")
def in_process(crosswalk, trials):
    episodes = play_with(crosswalk, MY_PLANNER, trials, workers=0).episodes
    assert 0 < episodes.struck.sum() < episodes.size
    return episodes


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("sut", [MY_PLANNER, LINE_PLANNER], ids=["class", "command"])
def test_the_same_logic_gives_the_same_episodes_anywhere(crosswalk, trials, in_process, sut, workers):
    elsewhere = play_with(crosswalk, sut, trials, workers).episodes
    assert all(np.array_equal(ours, theirs) for ours, theirs in zip(in_process, elsewhere, strict=True))


def test_the_cpp_example_drives_as_the_python_one_and_takes_settings(crosswalk, trials, in_process, tmp_path):
    sut = compiled(EXAMPLES / "cpp" / "planner.cpp", tmp_path)
    assert play_with(crosswalk, sut, trials).episodes.states == pytest.approx(in_process.states, abs=1e-9)
    slow = play_with(crosswalk, sut, trials[:1], cruise_speed=2, note='a "b"\\\n\x01 é', more=[{}, None, True])
    assert slow.episodes.frames(0)[:, EGO, VS][15] < 2.5


def test_a_cpp_planner_may_print_throw_and_return_trajectories_at_its_own_rate(crosswalk, trials, tmp_path):
    (tmp_path / "own.cpp").write_text(r"""
        #include "carla_ast.hpp"
        using carla_ast::Json;
        struct Planner {
            long seed;
            Planner(const Json&, const Json&, long seed) : seed(seed) {}
            carla_ast::Trajectory step(const Json& obs) {
                std::cout << "thinking\n";
                if (seed == 1) throw std::runtime_error("no \"route\"");
                const double x = obs["ego"]["x"].number;
                return {{0, x, 3.75}, {2, x + 6, 3.75}};
            }
        };
        int main() { return carla_ast::serve<Planner>(1.0); }
    """)
    log = tmp_path / "log"
    episodes, faults, _ = play_with(crosswalk, compiled(tmp_path / "own.cpp", tmp_path), trials[:2], log=log)
    assert faults == {1: 'no "route"'}
    assert episodes.calls[0] == np.ceil(episodes.steps[0] / 5)
    assert episodes.frames(0)[-1, EGO, VS] == pytest.approx(3, abs=0.05)
    assert log.read_text().count("thinking") == episodes.calls.sum()


def test_a_whole_search_finds_the_same_failures_on_any_number_of_workers(tmp_path):
    def failures(sut, workers):
        options = {"method": "mutation", "steps": 5000, "workers": workers, "quiet": True}
        run = carla_ast.run("crosswalk", sut, out=tmp_path / str(workers), **options)
        found = [(entry.episode, entry.kind, entry.record.states.tolist()) for entry in run.failures]
        return found, run.summary.findings, run.summary.planner_steps

    here = failures(MY_PLANNER, 0)
    assert here[0]
    assert failures(LINE_PLANNER, 2) == here


class Jittery:
    def __init__(self):
        self.bias = random.random()

    def reset(self, scene):
        self.mood = np.random.normal()

    def step(self, obs):
        return Control(self.bias + self.mood + random.gauss(0, 1) + np.random.normal())


def test_draws_from_the_global_generators_repeat_in_any_company(crosswalk, trials):
    together = play_with(crosswalk, Jittery, trials[:6], workers=0).episodes
    alone = play_with(crosswalk, Jittery, trials[4:5], workers=0).episodes
    assert np.array_equal(alone.commands[0], together.commands[4])
    assert together.commands[4, :10, EGO, 0].std() > 0.5
    assert together.commands[3, 0, EGO, 0] != together.commands[4, 0, EGO, 0]


def test_answers_may_come_in_any_order_and_with_windows_line_ends(crosswalk, trials, tmp_path):
    (tmp_path / "backward.py").write_text("""
import json, os
os.write(1, b'\\xef\\xbb\\xbf{"protocol": 1}\\r\\n\\r\\n')
unread = b""
while received := os.read(0, 1 << 20):
    *lines, unread = (unread + received).split(b"\\n")
    for message in map(json.loads, reversed(lines)):
        if message["type"] == "step":
            answer = {"id": message["id"], "acceleration": 8 - message["ego"]["speed"], "steering": None}
            os.write(1, json.dumps(answer).encode() + b"\\r\\n")
""")
    episodes = play_with(crosswalk, f"cmd:'{sys.executable}' '{tmp_path / 'backward.py'}'", trials, workers=0).episodes
    assert episodes.commands[:, 3, EGO, 0] == pytest.approx(8 - episodes.states[:, 3, EGO, VS])


_VALUES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3)
_ANSWERS = st.fixed_dictionaries(
    {"id": st.just(0)},
    optional=dict.fromkeys(["acceleration", "steering", "error", "trajectory"], st.recursive(_VALUES, st.lists)),
)


@given(_ANSWERS.map(lambda answer: json.dumps(answer).encode()) | st.binary(min_size=1).filter(bytes.strip))
def test_any_answer_is_a_finite_command_or_a_fault(crosswalk, trials, tmp_path_factory, answer):
    path = tmp_path_factory.mktemp("answer") / "line"
    path.write_bytes(answer + b"\n")
    sut = f"""cmd:sh -c 'read _; echo "$0"; read _; read _; cat "$1"' '{{"protocol": 1}}' '{path}'"""
    episodes, faults, _ = play_with(crosswalk, sut, replace(trials[:1], horizons=np.array([1])), workers=0)
    assert np.isfinite(episodes.states).all()
    assert episodes.steps[0] == (0 if faults else 1)


@pytest.mark.parametrize(
    ("sut", "settings", "error", "told"),
    [
        ("cmd:", {}, InputError, "after cmd:"),
        ("cmd:./no_such_planner", {}, InputError, "No such file"),
        ("cmd:planner 'unclosed", {}, InputError, "closing quotation"),
        ("cmd:sh -c 'echo missing licence >&2; exit 4'", {}, PlannerError, r"(?s)missing licence.*status 4"),
        ("cmd:echo Welcome", {}, PlannerError, "'Welcome'. Logs belong on standard error"),
        ("""cmd:echo '{"protocol": 2}'""", {}, PlannerError, "speaks protocol 2"),
        ("cmd:sleep 60", {"step_timeout": 0.1}, PlannerError, "flush"),
        ("""cmd:echo '{"protocol": 1, "planning_period": 0.1}'""", {}, InputError, "step: 0.1"),
        ("""cmd:echo '{"protocol": 1, "planning_period": 500}'""", {}, InputError, "milliseconds, write 0.5"),
        ("""cmd:echo '{"protocol": 1, "episodes_at_once": 0}'""", {}, InputError, "whole number from 1"),
        ("""cmd:echo '{"protocol": 1, "wants": ["radar"]}'""", {}, PlannerError, "'radar'"),
        ("""cmd:echo '{"protocol": 1, "error": "No such mode."}'""", {}, InputError, "cannot start: No such mode."),
        (MY_PLANNER, {"speed": 3}, InputError, "unexpected keyword argument 'speed'"),
        (MY_PLANNER, {"step_timeout": "long"}, InputError, "seconds above 0"),
        (MY_PLANNER + "s", {}, InputError, "Its planners: MyPlanner"),
    ],
)
def test_a_planner_that_cannot_start_says_why(crosswalk, trials, sut, settings, error, told):
    with pytest.raises(error, match=told):
        play_with(crosswalk, sut, trials[:1], **settings)


def test_a_missing_file_is_named_with_the_folder_that_was_searched(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError) as raised:
        carla_ast.doctor("elsewhere.py:Planner")
    assert str(tmp_path.resolve() / "elsewhere.py") in str(raised.value)
