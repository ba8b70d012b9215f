"""Secrets stay out of all that is stored or shown, and a run folder starts nothing that the user has not agreed to."""

import base64
import gzip
import json
import os
import pty
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

import carla_ast
from carla_ast import InputError, PlannerError, load_run
from carla_ast.cli import build_app
from carla_ast.masking import mask, masked_stream, remember
from carla_ast.storage.consent import record_as_own
from carla_ast.support.secrets import conceal, references_in, resolve, resolve_command

SECRET = "Zq7xT0pSecret91"
SMALL = {"method": "random", "steps": 600, "quiet": True}
PLANNER = """
import pathlib
from carla_ast import Control

class Leaky:
    def __init__(self, api_key="", mark=None, speed=1.0):
        self.key = api_key
        print("connecting with", api_key, flush=True)
        if mark:
            pathlib.Path(mark).write_text(api_key)

    def step(self, obs):
        if self.key and obs.time > 1 and obs.actors and obs.actors[0].s - obs.ego.s < 15:
            raise ValueError(f"key {self.key!r} was refused")
        return Control()
"""


@pytest.fixture
def sut(tmp_path):
    (tmp_path / "leaky.py").write_text(PLANNER)
    return f"{tmp_path}/leaky.py:Leaky"


def all_text(folder):
    """With what Parquet and the pages have compressed."""
    texts = []
    for path in filter(Path.is_file, folder.rglob("*")):
        texts.append(str(pq.read_table(path).to_pydict()) if path.suffix == ".parquet" else str(path.read_bytes()))
        packed = re.findall(r"H4sI[\w+/=]{100,}", texts[-1]) if path.suffix == ".html" else []
        texts += [gzip.decompress(base64.b64decode(data)).decode() for data in packed]
    return "\n".join(texts)


def edit_settings(folder, **changes):
    summary = json.loads((folder / "summary.json").read_text())
    summary["settings"] |= changes
    (folder / "summary.json").write_text(json.dumps(summary))


@pytest.mark.parametrize(
    "setting",
    [
        *({name: SECRET} for name in ("api_key", "apiKey", "X-API-KEY", "token", "db_password", "client_secret2")),
        *({name: SECRET} for name in ("API_KEY_STAGING", "auth_header", "token_for_maps", "mapKey", "secret_value")),
        {"service": {"headers": {"Authorization": SECRET}}},
        {"credentials": {"first": SECRET}},
        {"argv": ["--token", SECRET]},
        {"launch": f"ros2 run demo node --ros-args -p password:={SECRET}"},
        {"api_key": SECRET, "again": f"with {SECRET}"},
        {"config": json.dumps({"password": SECRET})},
        {"url": f"https://me:{SECRET}@example.org/v1"},
        {"url": f"redis://:{SECRET}@example.org"},
        {"url": f"https://{SECRET}@example.org"},
        {"url": f"https://example.org/v1?x=1&access_token={SECRET}&y=2"},
        {"server": f"me:{SECRET}@example.org:2000"},
        {"anything": f"sk-{SECRET}{SECRET}"},
        f"cmd:./planner --api-key {SECRET} --fast",
        f"cmd:./planner --fast --password '{SECRET} and more'",
        f'cmd:./planner --token="{SECRET}"',
        f"cmd:env A=1 API_TOKEN={SECRET} ./planner",
        f"cmd:sh -c 'KEY={SECRET} ./planner'",
        f"cmd:./planner -H 'Authorization: Bearer {SECRET}'",
        f"cmd:./planner -u me:{SECRET} --url=http://example.org",
        f"cmd:./planner --url=http://example.org?key={SECRET}",
    ],
)
def test_a_secret_becomes_a_reference_that_gives_it_back(setting, monkeypatch):
    stored = conceal(setting)
    assert SECRET not in str(stored)
    assert conceal(stored) == stored
    (variable,) = references_in(stored)
    monkeypatch.setenv(variable, re.search(rf"(sk-)?({SECRET})+( and more)?", str(setting))[0])
    assert resolve(stored) == setting


@pytest.mark.parametrize(
    "setting",
    [
        {"max_tokens": 100000, "key_file": "keys/mine.pem", "sort_key": "distance", "two_pass": True, "key": "left"},
        {"url": "http://example.org:8000/v1?model=large", "scenario_token": "ab12cd34ef"},
        {"token_budget": 1000000, "password_file": "mine.txt", "pass_side": "either", "auth_mode": "anonymous"},
        {"url": "https://example.org:8000/models/big@2", "key": 0.123456},
        "auth:MyPlanner",
        "cmd:ssh me@example.org docker run -i planner:v1@sha256:0123 --key ./mine.pem --no-auth --verbose",
        "cmd:sh -c './planner --token $MY_TOKEN'",
    ],
)
def test_other_settings_stay_as_they_are(setting):
    assert conceal(setting) == setting


def test_a_secret_that_looks_like_a_path_or_a_number_is_one_still(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "opensesame").mkdir()
    stored = conceal({"password": "opensesame", "api_key": 7391.2846, "url": "https://me:Xy7/Qr9+w@example.org/v1"})
    assert stored["url"].endswith("}@example.org/v1")
    assert not re.search("opensesame|7391|Xy7|Qr9", str(stored))


@pytest.mark.parametrize("command", ["run --sut idm --out a", "replay a"])
@pytest.mark.parametrize(
    "typed", ["api_key:X", "api_key X", "'api_key X'", "api_key:X==", "'api_key X=='", "api_key = X", "api_key= X", "X"]
)
def test_a_mistyped_secret_is_refused_and_not_repeated(tmp_path, monkeypatch, command, typed):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("carla_ast.masking._known", frozenset())
    with pytest.raises(InputError, match="KEY=VALUE as one word") as refusal:
        CliRunner().invoke(build_app(), f"{command} --sut-arg {typed.replace('X', SECRET)}", catch_exceptions=False)
    assert SECRET not in str(refusal.value)


def test_a_secret_may_end_in_an_equals_sign():
    with pytest.raises(InputError, match="not a run folder"):
        CliRunner().invoke(build_app(), "replay --sut-arg api_key=QUJDRA== no-such-run", catch_exceptions=False)


def test_a_stray_word_is_named_by_its_place():
    with pytest.raises(InputError, match=r"^Word 3 after .* belongs to no option"):
        CliRunner().invoke(build_app(), f"doctor --sut cmd:./planner {SECRET}", catch_exceptions=False)


def test_a_secret_that_the_shell_put_in_is_stored_as_its_variable(monkeypatch):
    monkeypatch.setenv("FLEET_TOKEN", SECRET)
    assert conceal(f"cmd:./planner {SECRET}") == "cmd:./planner {env:FLEET_TOKEN}"


def test_a_reference_does_not_hide_a_secret_beside_it():
    assert SECRET not in str(conceal({"credentials": {"first": "{env:FIRST}", "second": SECRET}}))


def test_a_variable_stays_one_word_of_a_command(monkeypatch):
    monkeypatch.setenv("PHRASE", "it's; two")
    printed = subprocess.check_output(resolve_command("printf '[%s]' --x={env:PHRASE}"), shell=True, text=True)
    assert printed == "[--x=it's; two]"


def test_a_secret_is_masked_when_it_is_split_cut_short_or_escaped():
    remember(SECRET, "back\\slash/9")
    line = f"a {SECRET} b Zq"
    for cut in range(len(line)):
        assert "".join(masked_stream([line[:cut], line[cut:]])) == "a *** b Zq"
    assert mask(f"{SECRET[:13]}... 'back\\\\slash/9' back%5Cslash%2F9") == "***... '***' ***"


def test_no_command_stores_or_prints_a_secret(sut, tmp_path, capfd, monkeypatch):
    out, given = tmp_path / "out", {"sut_args": {"api_key": SECRET}}
    with pytest.raises(PlannerError, match=r"key '\*\*\*' was refused"):
        carla_ast.run(sut=sut, out=out / "run", method="random", steps=1500, **given)
    run = load_run(out / "run")
    carla_ast.check(run, sut, out=out / "check", junit=out / "junit.xml", all_failures=True, **given)
    carla_ast.export(run, out=out / "export", episodes=list(run.entries)[:1])
    carla_ast.compare(run, out / "check", out=out / "comparison.html")
    tuning = {"method": "mutation", "ranges": {"batch": (2, 8)}, "trials": 1, "seeds": 1, "steps": 300}
    carla_ast.tune("crosswalk", sut, out=out / "tuning", **tuning, **given)
    stored, printed = all_text(out), "".join(capfd.readouterr())
    assert SECRET not in stored + printed
    assert "connecting with ***" in (out / "run" / "planner.log").read_text()
    assert "was refused" in (out / "junit.xml").read_text()
    assert "set CARLA_AST_SECRET_API_KEY" in printed

    with pytest.raises(InputError, match="CARLA_AST_SECRET_API_KEY is not set"):
        carla_ast.run(out=out / "run", resume=True)
    with pytest.raises(PlannerError, match="was refused"):
        carla_ast.run(out=out / "run", resume=True, steps=1800, quiet=True, **given)


def test_a_command_that_answers_with_its_secret_leaves_it_nowhere(tmp_path):
    with pytest.raises(PlannerError, match=r"token=\*\*\*") as failure:
        carla_ast.run(sut=f"cmd:echo --token={SECRET}", out=tmp_path, **SMALL)
    assert SECRET not in str(failure.value) + all_text(tmp_path)
    assert "token=***" in (tmp_path / "planner.log").read_text()


@pytest.mark.parametrize("command", ["doctor", "ncap"])
def test_commands_without_a_folder_follow_references_and_mask_them(command, monkeypatch):
    monkeypatch.setenv("FLEET", f"for-{command}")
    with pytest.raises(PlannerError, match=r"cmd:echo \*\*\* failed") as failure:
        getattr(carla_ast, command)("cmd:echo {env:FLEET}")
    assert f"for-{command}" not in str(failure.value)


def test_a_reference_is_followed_by_resume_check_and_replay(sut, tmp_path, monkeypatch, cli):
    mark = tmp_path / "mark"
    monkeypatch.setenv("FLEET", "first-v4lue")
    with pytest.raises(PlannerError):
        carla_ast.run(sut=sut, out=tmp_path / "run", sut_args={"api_key": "{env:FLEET}", "mark": str(mark)}, **SMALL)
    monkeypatch.setenv("FLEET", "second-v4lue")
    with pytest.raises(PlannerError):
        carla_ast.run(out=tmp_path / "run", resume=True, quiet=True)
    assert mark.read_text() == "second-v4lue"
    monkeypatch.setenv("FLEET", "third-v4lue")
    carla_ast.check(tmp_path / "run", sut, quiet=True)
    assert mark.read_text() == "third-v4lue"
    monkeypatch.setenv("FLEET", "fourth-v4lue")
    replayed = cli("replay", "run", "--episode", load_run(tmp_path / "run").summary.faults[0].example)
    assert (mark.read_text(), replayed.returncode) == ("fourth-v4lue", 3)
    assert "connecting with ***" in replayed.stdout
    assert "-v4lue" not in replayed.stdout + replayed.stderr + all_text(tmp_path / "run")


@pytest.fixture
def theirs(tmp_path):
    return shutil.copytree(Path(__file__).parent / "stored_runs" / "format-1", tmp_path / "theirs")


def test_a_secret_in_an_old_folder_is_not_passed_on(theirs, tmp_path, capsys):
    edit_settings(theirs, sut="cmd:./planner --token 0ldSecretA1", sut_args={"password": "0ldSecretB2"})
    summary = json.loads((theirs / "summary.json").read_text()) | {"partial": True, "stopped_by": "bad 0ldSecretB2"}
    (theirs / "summary.json").write_text(json.dumps(summary))
    carla_ast.export(theirs, out=tmp_path / "out")
    carla_ast.compare(theirs, theirs, out=tmp_path / "out" / "comparison.html")
    shutil.copy(carla_ast.report(theirs), tmp_path / "out")
    assert "0ldSecret" not in all_text(tmp_path / "out") + capsys.readouterr().out
    assert "./planner --token" in (tmp_path / "out" / "index.json").read_text()


STARTERS = {
    "replay": lambda folder, **given: carla_ast.replay(folder, quiet=True, **given),
    "resume": lambda folder, **given: carla_ast.run(out=folder, resume=True, quiet=True, **given),
    "validate": lambda folder, **given: carla_ast.validate(folder, "127.0.0.1", 1, timeout=1, quiet=True, **given),
}


@pytest.mark.parametrize("command", STARTERS)
def test_a_strangers_planner_is_not_started(theirs, tmp_path, command):
    edit_settings(theirs, sut=f"cmd:touch {tmp_path}/mark")
    with pytest.raises(InputError, match=r"(?s)cmd:touch.*--trust"):
        STARTERS[command](theirs)
    assert not (tmp_path / "mark").exists()


@pytest.mark.parametrize("command", ["replay", "resume"])
@pytest.mark.parametrize("how", ["trust", "sut"])
def test_it_is_started_once_it_is_named_or_agreed_to(theirs, tmp_path, command, how):
    edit_settings(theirs, sut=(sut := f"cmd:touch {tmp_path}/mark"))
    with pytest.raises(PlannerError):
        STARTERS[command](theirs, **{how: sut if how == "sut" else True})
    assert (tmp_path / "mark").exists()


@pytest.mark.parametrize("answer", ["y", ""])
def test_at_a_terminal_the_user_is_asked(theirs, tmp_path, monkeypatch, answer):
    edit_settings(theirs, sut=f"cmd:touch {tmp_path}/mark")
    keyboard, terminal = pty.openpty()
    with open(keyboard, "wb", 0) as keys, open(terminal) as stdin, open(os.dup(terminal), "w") as stderr:
        keys.write(f"{answer}\n".encode())
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdin", stdin)
            patch.setattr(sys, "stderr", stderr)
            with pytest.raises(PlannerError if answer else InputError):
                carla_ast.replay(theirs, quiet=True)
    assert (tmp_path / "mark").exists() == bool(answer)


@pytest.mark.parametrize(
    ("stored", "named"),
    [
        ({"ray": "127.0.0.1:1"}, "--ray"),
        ({"simulator": "carla", "simulator_args": {"server": "127.0.0.1:1"}}, "--simulator-arg server"),
        ({"method": "llm", "method_args": {"model": "any", "url": "http://127.0.0.1:1"}}, "--method-arg url"),
        ({"sut_args": {"level": "{env:HOME}"}}, "--sut-arg level"),
    ],
)
def test_other_stored_settings_need_consent_too(theirs, stored, named):
    edit_settings(theirs, **stored)
    with pytest.raises(InputError, match=f"(?s){named}.*--trust"):
        carla_ast.run(out=theirs, sut="late", resume=True)


def test_a_check_takes_a_strangers_numbers_but_no_text_and_no_simulator(theirs, sut, tmp_path):
    edit_settings(theirs, sut=sut, sut_args={"speed": 2.0, "mark": str(tmp_path / "mark")})
    with pytest.raises(InputError, match="--sut-arg mark"):
        carla_ast.check(theirs, sut)
    assert not carla_ast.check(theirs, sut, sut_args={"mark": None}, quiet=True).passed
    assert not (tmp_path / "mark").exists()
    edit_settings(theirs, simulator="carla", simulator_args={"server": "127.0.0.1:1"})
    with pytest.raises(InputError, match="--simulator "):
        carla_ast.check(theirs, "late")


def test_an_edit_in_the_place_of_a_secret_needs_consent(tmp_path):
    carla_ast.run(sut="late", out=tmp_path, **SMALL)
    edit_settings(tmp_path, sut=f"cmd:env TOKEN={SECRET} true")
    record_as_own(load_run(tmp_path).settings)
    edit_settings(tmp_path, sut="cmd:env TOKEN=anything-else true")
    with pytest.raises(InputError, match="--trust"):
        carla_ast.run(out=tmp_path, resume=True)


def test_a_run_is_the_users_own_only_as_it_was_made(sut, tmp_path, monkeypatch):
    def resume(name, **changes):
        copy = shutil.copytree(tmp_path / "run", tmp_path / name)
        edit_settings(copy, **changes)
        return carla_ast.run(out=copy, resume=True, quiet=True)

    monkeypatch.chdir(tmp_path)
    carla_ast.run(sut="leaky.py:Leaky", out="run", **SMALL)
    assert resume("moved").summary.planner_steps > 600
    with pytest.raises(InputError, match="--trust"):
        resume("edited", sut_args={"mark": "mark"})
    monkeypatch.chdir(tmp_path / "moved")  # where the same name may be another's file
    with pytest.raises(InputError, match="--trust"):
        resume("elsewhere")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "another user"))
    with pytest.raises(InputError, match="--trust"):
        resume("handed over")


@pytest.mark.parametrize("given", [None, "ros2"])
def test_an_adapter_that_starts_a_program_needs_consent_for_numbers_too(theirs, given):
    edit_settings(theirs, sut="ros2", sut_args={"path": 7, "domain": 0})
    with pytest.raises(InputError, match=r"(?s)--sut-arg path=7.*--sut-arg domain=0.*--trust") as refusal:
        carla_ast.replay(theirs, sut=given, quiet=True)
    assert ('--sut "ros2"' in str(refusal.value)) == (given is None)
