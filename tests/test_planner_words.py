"""Whatever a planner says, or is called, arrives as visible text."""

import contextlib
import json
import os
import warnings

import pytest
from planners import play_with, some_trials

import carla_ast
from carla_ast import PlannerError
from carla_ast.carla_bridge.remote import RemoteError, RemoteObject
from carla_ast.support.child import ChildLost

SAID, SHOWN = "\x1b[2J\0\x9b\u202e stra\udcdfe 路口", r"\x1b[2J\x00\x9b\u202e stra\xdfe 路口"
PLANNER = f"""
import os
from carla_ast import Control

class Rude:
    def __init__(self, crash=False):
        self.crash = crash

    def step(self, obs):
        if obs.time > 1 and obs.actors[0].vd > 1.2:
            raise ValueError({SAID!a})
        if self.crash:
            self.leave()
        return Control(1.0)

    def leave(self):
        os.write(2, os.fsencode({SAID!a}))
        os._exit(1)
"""


@pytest.fixture
def source(tmp_path):
    (tmp_path / "rude.py").write_text(PLANNER)
    return str(tmp_path / "rude.py")


def test_an_exception_and_a_name_are_stored_and_shown_as_text(tmp_path, source, capsys):
    os.rename(source, named := tmp_path / "\x1b[1m\udcdf.py")
    with pytest.raises(PlannerError) as raised:
        carla_ast.run(sut=f"{named}:Rude", method="random", steps=1500, out=tmp_path / "run")
    run = carla_ast.load_run(tmp_path / "run")
    assert SHOWN in str(raised.value)
    assert {entry.fault.splitlines()[-1] for entry in run.entries.values() if entry.fault} == {f"ValueError: {SHOWN}"}
    assert run.summary.settings.sut.endswith(r"\x1b[1m\xdf.py:Rude")
    for text in (str(raised.value), *capsys.readouterr(), (run.folder / "report.html").read_text(encoding="utf-8")):
        assert not {"\x1b", "\0", "\udcdf"} & set(text)


def test_a_log_is_text_on_the_terminal_and_in_a_fault_and_whole_in_its_file(crosswalk, tmp_path, source, capsys):
    trials = some_trials(crosswalk, 1)
    assert play_with(crosswalk, f"{source}:Rude", trials, crash=True).faults[0].startswith(SHOWN)
    assert capsys.readouterr().err == 3 * SHOWN
    play_with(crosswalk, f"{source}:Rude", trials, log=tmp_path / "log", crash=True)
    assert (tmp_path / "log").read_bytes().startswith(os.fsencode(SAID))


@pytest.mark.parametrize("answer", [{"error": "\x1b[2J\0"}, {"\x1b[2J\0": 1}], ids=["error", "unknown field"])
def test_a_commands_answer_is_text(crosswalk, answer):
    script = 'read _; echo "$0"; read _; read _; printf "%s\\n" "$1"'
    sut = f"""cmd:sh -c '{script}' '{{"protocol": 1}}' '{json.dumps({"id": 0} | answer)}'"""
    fault = play_with(crosswalk, sut, some_trials(crosswalk, 1), workers=0).faults[0]
    assert r"\x1b[2J\x00" in fault
    assert fault.isprintable()


def test_the_words_of_an_agent_in_carla_are_text(source):
    with contextlib.closing(RemoteObject(source, "Rude")) as agent:
        with pytest.raises(RemoteError) as raised:
            agent.call(SAID, timeout=60)
        assert raised.value.trace.replace("\n", "").isprintable()
        with pytest.raises(ChildLost) as lost:
            agent.call("leave", timeout=60)
        assert str(lost.value) == f"exited with status 1. It last printed:\n{SHOWN}"


def test_a_name_that_the_font_lacks_draws_no_warning(tmp_path):
    scenario = carla_ast.load_scenario("crosswalk").model_copy(update={"name": "人行横道"})
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        run = carla_ast.run(scenario, "idm", method="random", steps=300, out=tmp_path, quiet=True)
    assert "人行横道" in (run.folder / "report.html").read_text(encoding="utf-8")
