"""The manual is run as a reader would: each page in a scratch folder, from top to bottom, with smaller budgets.

A block's language says what is done with it:

    bash     Run, a command a line. A comment that starts with "exit N" gives its status, which is otherwise 0.
    python   Run, and a planner in it is driven. One that defines MyPlanner becomes my_planner.py.
    cpp      Becomes planner.cpp.
    yaml     Laid over the scenario `crosswalk` and loaded, unless it is a CI workflow.
    others   Never run. `console` and `py` are for whatever needs a server, a model, a cluster or many minutes.

Options and names are checked everywhere, run or not.
"""

import ast
import re
import shlex
import shutil
import subprocess
import sys
from importlib.metadata import entry_points
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import sample_maps
from manual_pages import PAGES, ROOT, arguments_of_ours
from ruamel.yaml import YAML
from typer.main import get_command
from typer.testing import CliRunner

import carla_ast
from carla_ast.cli import build_app

APP = build_app()
COMMANDS = get_command(APP)

# Added to a command that gives no budget of its own.
BUDGETS = {"run": ["--steps", "1200"], "tune": ["--steps", "500", "--trials", "1", "--seeds", "1"]}
SHORT_CURRICULUM = ["--method-arg", "curriculum=256"]
LITTLE_EFFORT = ["--method-arg", "effort=0.1"]
PROGRAMS = {"python": sys.executable, "g++": "g++"}
# A page with one of these in a block that is run fails before anything is run.
REACHES_OUT = re.compile(r"\b(validate|calibrate|bench|pip|ray|servers?|simulator|url|CarlaAdversary|import carla)\b")

every_page = pytest.mark.parametrize("page", PAGES.values(), ids=lambda page: page.name)


@every_page
def test_the_examples_run(page, stored_run, tmp_path, monkeypatch):
    for block in page.blocks:
        if block.language in ("bash", "python"):
            code = re.sub(r"#.*", "", block.text)
            assert not REACHES_OUT.search(code), f"{block.place} needs something outside: mark it console or py."
    monkeypatch.chdir(tmp_path)
    lay_out_what_a_reader_has(page, stored_run)
    for block in page.blocks:
        print(block.place)
        if block.language in ACTIONS:
            ACTIONS[block.language](block)


def lay_out_what_a_reader_has(page, run):
    for folder in ("examples", "tests"):
        Path(folder).symlink_to(ROOT / folder)
    shutil.copy(ROOT / "examples/my_planner.py", ".")
    shutil.copy(ROOT / "examples/cpp/carla_ast.hpp", ".")
    Path("town.xodr").write_text(sample_maps.crossroads(), encoding="utf-8")
    if not any(re.search(r"--out run1\b", block.text) for block in page.blocks if block.language == "bash"):
        shutil.copytree(run.folder, "run1")


def run_commands(block):
    for line in block.lines:
        program, *arguments = shlex.split(line, comments=True)
        expected = int(stated[1]) if (stated := re.search(r"# exit (\d+)", line)) else 0
        if program == "carla-ast":
            # In this process, since starting anew would take longer than most of the commands.
            result = CliRunner().invoke(APP, cut_down(arguments), catch_exceptions=False)
            status, output = result.exit_code, result.output
        else:
            assert program in PROGRAMS, f"{block.place}: {program} is not run here; mark the block console."
            if not shutil.which(PROGRAMS[program]):
                pytest.skip(f"needs {program}")
            process = subprocess.run([PROGRAMS[program], *arguments], capture_output=True, text=True, timeout=300)
            status, output = process.returncode, process.stdout + process.stderr
        assert status == expected, f"{block.place}: {line}\n{output}"


def cut_down(arguments):
    budget = [] if "--steps" in arguments else BUDGETS.get(arguments[0], [])
    is_default = arguments[0] == "run" and not {"--method", "--method-arg", "--resume"} & set(arguments)
    return (
        arguments + budget + LITTLE_EFFORT * is_default + (SHORT_CURRICULUM if {"ppo", "sac"} & set(arguments) else [])
    )


def run_python(block):
    names = {"__name__": "__manual__"}
    exec(compile(block.text, block.place, "exec"), names)
    if "MyPlanner" in names:
        Path("my_planner.py").write_text(block.text, encoding="utf-8")
    for value in names.values():
        if isinstance(value, type) and {"step", "step_batch"} & vars(value).keys() and value.__module__ == "__manual__":
            carla_ast.doctor(value, quiet=True)  # raises if the planner breaks


def save_cpp(block):
    Path("planner.cpp").write_text(block.text, encoding="utf-8")


def load_fragment(block):
    yaml = YAML(typ="safe")
    if "jobs" not in (fragment := yaml.load(block.text)):
        yaml.dump(yaml.load(ROOT / "scenarios/crosswalk.yaml") | fragment, Path("fragment.yaml"))
        carla_ast.load_scenario("fragment.yaml")


ACTIONS = {"bash": run_commands, "python": run_python, "cpp": save_cpp, "yaml": load_fragment}


@every_page
def test_every_command_shown_is_one_that_the_command_line_accepts(page):
    for block in page.blocks:
        for arguments in filter(None, map(arguments_of_ours, block.lines)):
            name, command, rest = named_command([word.replace("$seed", "1") for word in arguments])
            if "--help" not in rest:
                given = command.make_context(name, rest).params  # parses, and does not call it
                assert given.get("method") in {None, *entry_points(group="carla_ast.methods").names}, block.place


@every_page
def test_every_option_and_function_that_is_mentioned_exists(page):
    for text in page.inline_code:
        if arguments := arguments_of_ours(text):
            _, command, rest = named_command(arguments)
            assert {word for word in rest if word.startswith("--")} <= options_of(command), text
        elif option := re.match(r"--[\w-]+", text):
            assert option[0] in options_of(COMMANDS) | OTHERS_OPTIONS, text
    python = [block.text for block in page.blocks if block.language in ("python", "py")]
    for name in re.findall(r"\bcarla_ast\.(\w+)\(", "\n".join(page.inline_code + python)):
        assert name in dir(carla_ast)
    for node in ast.walk(ast.parse("\n".join(python))):
        if isinstance(node, ast.ImportFrom) and node.module == "carla_ast":
            assert {alias.name for alias in node.names} <= set(dir(carla_ast))


# Of launch/carla, of the two players and of a user's planner.
OTHERS_OPTIONS = {"--docker", "--gpu", "--reloadWorld", "--traj_filter", "--api-key"}


def named_command(arguments):
    name, command, rest = "carla-ast", COMMANDS, list(arguments)
    while hasattr(command, "commands") and rest and not rest[0].startswith("-"):
        name = rest.pop(0)
        command = command.commands[name]
    return name, command, rest


def options_of(command):
    own = {"--help"} | {option for parameter in command.params for option in parameter.opts + parameter.secondary_opts}
    return own.union(*map(options_of, getattr(command, "commands", {}).values()))


@every_page
def test_every_link_leads_somewhere(page):
    broken = []
    for link in page.links:
        address = urlsplit(link)
        target = (page.path.parent / address.path).resolve() if address.path else page.path
        found = target.exists() and (not address.fragment or address.fragment in PAGES[target].anchors)
        if not address.scheme and not found:
            broken.append(link)
    assert not broken


def test_the_readme_links_every_page():
    readme, *others = PAGES.values()
    assert {page.name for page in others} <= set(readme.links)


def test_the_manual_shows_every_command_and_runs_those_that_need_nothing_outside():
    calls = [
        (block.language, arguments[0])
        for page in PAGES.values()
        for block in page.blocks
        for arguments in filter(None, map(arguments_of_ours, block.lines))
    ]
    assert {name for _, name in calls} >= set(COMMANDS.commands)
    run = {name for language, name in calls if language == "bash"}
    assert set(COMMANDS.commands) - run == {"bench", "calibrate", "validate"}
