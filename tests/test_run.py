"""The main job: the budget, the seed, a user's planner, and bad input."""

import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import carla_ast
from carla_ast import Control, load_run
from carla_ast.cli import main
from carla_ast.results.summary import Settings
from carla_ast.search.campaign import Campaign
from carla_ast.simulation.setup import Setup

EXAMPLE = f"{Path(__file__).parents[1] / 'examples' / 'my_planner.py'}:MyPlanner"
QUICK = {"--method": "random", "--steps": "3000", "--out": "run"}


def quick(*arguments):
    """The arguments, and the options of a quick run that they do not give."""
    return [*arguments, *(word for option in QUICK.items() if option[0] not in arguments for word in option)]


class Counting:
    calls = 0

    def step(self, obs):
        Counting.calls += 1
        return Control(-3.0 if obs.time > 3 else 0.0)


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """The command line without the cost of a new process: returns the exit status and all that was printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["carla-ast", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    return call


@settings(max_examples=15)
@given(st.integers(100, 1500), st.sampled_from(["random", "mutation"]))
def test_the_planner_is_called_at_most_as_often_as_the_budget_allows(crosswalk, steps, method):
    Counting.calls = 0
    chosen = Settings(scenario="crosswalk", sut="Counting", method=method, steps=steps)
    with Campaign(Setup(crosswalk, Counting), chosen) as campaign:
        campaign.conduct()
        assert 0.9 * steps - 55 <= Counting.calls == campaign.summary(False).planner_steps <= steps


def test_the_papers_method_keeps_the_budget_and_repeats_under_one_seed(tmp_path):
    def search(name, seed):
        Counting.calls = 0
        run = carla_ast.run(sut=Counting, method="paper", steps=2500, seed=seed, out=tmp_path / name, quiet=True)
        assert 2150 < Counting.calls == run.summary.planner_steps <= 2500
        assert run.failures
        assert run.summary.evaluation.episodes
        return [
            (run.folder / name).read_bytes() for name in ("frames.parquet", "episodes.parquet", "policy.safetensors")
        ]

    first = search("first", 1)
    assert search("again", 1) == first
    assert search("other", 2)[0] != first[0]


def test_the_example_planner_is_caught_and_the_result_leads_with_that(command):
    status, output = command("run", "--sut", EXAMPLE, *quick())
    summary = load_run("run").summary
    assert status == 0
    assert re.match(rf"Failures: {len(summary.findings)} findings? \(collision", output)
    assert Path("run/paths.png").read_bytes().startswith(b"\x89PNG")


def test_finding_nothing_is_said_with_the_budget_spent(command):
    status, output = command("run", "--sut", "sound", *quick())
    assert status == 0
    assert output.startswith("Clear: no rule was found broken")
    assert f"{load_run('run').summary.planner_steps:,} planner steps" in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "--sut"),
        (["--sut", "idn"], "idm, "),
        (["--sut", "idm", "--method", "papier"], "paper, "),
        (["--sut", "idm", "--scenario", "crossroad"], "crosswalk, "),
        (["--sut", "idm", "--simulator", "sumo"], "twin"),
        (["--sut", "idm", "--steps", "0"], "steps"),
        (["--sut", "idm", "--steps", "20"], "at least 100"),
        (["--sut", "idm", "--steps", "many"], "--steps"),
        (["--sut", "idm", "--seed", "-1"], "seed"),
        (["--sut", "idm", "--minutes", "nan"], "minutes"),
        (["--sut", "idm", "--sut-arg", "headway"], "KEY=VALUE"),
        (["--sut", "idm", "--sut-arg", "head=1"], "headway"),
        (["--sut", "idm", "--method-arg", "colour=red"], "colour"),
        (["--sut", "idm", "--policy", "taken"], "taken"),
        (["--sut", "idm", "--resume"], "not a run folder"),
        (["--sut", "idm", "--out", "taken"], "is a file"),
        (["--sut", "idm", "--out", "taken/run"], "Cannot write"),
        (["--sut", "absent.py:Planner"], "absent.py"),
        (["--sut", "absent.module:Planner"], "absent.module"),
        (["--sut", EXAMPLE.removesuffix(":MyPlanner")], "class"),
        (["--sut", EXAMPLE + "2"], "planners: MyPlanner"),
    ],
)
def test_bad_input_is_named_and_leaves_no_folder(command, arguments, message):
    Path("taken").write_text("mine")
    status, output = command("run", *quick(*arguments))
    assert status == 2
    assert message in output
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("answer", "messages"),
    [
        ("1 / 0", ['planner.py", line 9, in step', "ZeroDivisionError"]),
        ("Control(float('nan'))", ["nan"]),
        ("Control(0.0, float('inf'))", ["inf"]),
        ("Control('hard')", ["hard"]),
        ("None", ["Control", "None"]),
        ("exit(0)", ["SystemExit"]),
    ],
)
def test_a_planner_that_keeps_failing_ends_the_run_and_loses_nothing(command, answer, messages):
    Path("planner.py").write_text(
        "from carla_ast import Control\n"
        "class Planner:\n"
        "    calls = 0\n"
        "    def step(self, obs):\n"
        "        Planner.calls += 1\n"
        "        if Planner.calls < 4000:\n"
        "            return Control()\n"
        "\n"
        f"        return {answer}\n"
    )
    status, output = command("run", "--sut", "planner.py:Planner", *quick("--steps", "30000"))
    assert status == 3
    assert all(message in output for message in [*messages, "episode"])
    stopped = load_run("run")
    assert stopped.summary.partial
    assert stopped.failures


def test_a_planner_that_fails_to_import_gives_its_own_traceback(command):
    Path("planner.py").write_text("import math\nimport its_missing_helper\n")
    status, output = command("run", "--sut", "planner.py:Planner", *quick())
    assert status == 3
    assert 'planner.py", line 2' in output
    assert "carla_ast/" not in output


def test_a_planner_imports_its_neighbours_and_carlas_agents(cli, tmp_path, monkeypatch):
    (tmp_path / "PythonAPI/agents/navigation").mkdir(parents=True)
    (tmp_path / "PythonAPI/agents/navigation/basic_agent.py").write_text("BRAKE = -1.5")
    (tmp_path / "stack").mkdir()
    (tmp_path / "stack/tuning.py").write_text("GAIN = 2")
    (tmp_path / "stack/planner.py").write_text(
        "from agents.navigation.basic_agent import BRAKE\n"
        "from carla_ast import Control\n"
        "from tuning import GAIN\n"
        "class Planner:\n"
        "    def step(self, obs):\n"
        "        return Control(GAIN * BRAKE * (obs.time > 3))\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "PythonAPI"))
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    result = cli("run", "--sut", "stack/planner.py:Planner", *quick("--out", "zoë"))
    assert result.returncode == 0, result.stderr
    run = load_run(tmp_path / "zoë")
    assert np.unique(run.records(run.failures).commands[:, :, 0, 0]).tolist() == [-3, 0]


def test_the_command_line_starts_without_the_heavy_libraries(tmp_path):
    code = "import sys, carla_ast.cli; carla_ast.cli.build_app(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()
    assert "carla_ast.cli.run" in modules
    assert not {"numpy", "numba", "torch", "pydantic", "pyarrow", "matplotlib", "carla"} & set(modules)
