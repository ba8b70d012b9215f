"""Other people's programs that check or play our exports. Each is found through an environment variable."""

import csv
import json
import os
import re
import socket
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

# Runs in the checkers' own environment; one process for all files, since starting it takes longer than a check.
CHECK_EACH = """
import sys
from qc_opendrive import main as opendrive
from qc_openscenario import main as openscenario
for config in sys.argv[1:]:
    sys.argv = ["qc", "-c", config]
    (opendrive if ".xodr" in config else openscenario).main()
"""


def tool(variable, what):
    if not os.environ.get(variable):
        pytest.skip(f"set {variable} to {what}")
    return os.environ[variable]


def asam_errors(files, folder):
    """The errors that ASAM's checkers find in each file. They exit 0 whatever they find, so read their reports."""
    python = tool("ASAM_QC_PYTHON", "a Python that has asam-qc-opendrive and asam-qc-openscenarioxml")
    configs = []
    for index, file in enumerate(files):
        config = ElementTree.Element("Config")
        ElementTree.SubElement(config, "Param", name="InputFile", value=str(file))
        application = "xodrBundle" if file.suffix == ".xodr" else "xoscBundle"
        bundle = ElementTree.SubElement(config, "CheckerBundle", application=application)
        ElementTree.SubElement(bundle, "Param", name="resultFile", value=str(folder / f"{index}.xqar"))
        configs.append(f"{index}{file.suffix}.xml")
        ElementTree.ElementTree(config).write(folder / configs[-1])
    subprocess.run([python, "-c", CHECK_EACH, *configs], cwd=folder, check=True, capture_output=True)
    errors = {}
    for index, file in enumerate(files):
        report = ElementTree.parse(folder / f"{index}.xqar")
        checkers = report.findall(".//Checker")
        assert any(checker.get("status") == "completed" for checker in checkers)
        errors[file] = [issue.get("description") for issue in report.iter("Issue") if issue.get("level") == "1"]
        errors[file] += [checker.get("summary") for checker in checkers if checker.get("status") == "error"]
    return errors


def play_in_esmini(file, folder, step):
    """What esmini logged: the times; for each entity, rows of its box centre's x and y and its heading; and the time of
    the first collision, if there was one."""
    log = Path(folder) / "esmini.csv"
    command = [tool("ESMINI", "the esmini program"), "--osc", file, "--headless", "--fixed_timestep", str(step)]
    command += ["--collision", "--csv_logger", log, "--disable_log", "--traj_filter", "0"]
    played = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True, timeout=60)
    assert not re.search(r"\[[\d.]+\] \[error\]", played.stdout), played.stdout
    lines = log.read_text().splitlines()
    header, *rows = csv.reader(lines[next(i for i, line in enumerate(lines) if line.startswith("Index")) :])
    columns = {
        " ".join(name.split("[")[0].split()): [row[i].strip() for row in rows] for i, name in enumerate(header[:-1])
    }
    times = np.array(columns["TimeStamp"], dtype=float)
    poses = {}
    for number in range(1, sum(name.endswith("Entity_Name") for name in columns) + 1):
        x, y, heading, ahead = (
            np.array(columns[f"#{number} {name}"], dtype=float)
            for name in ("World_Position_X", "World_Position_Y", "World_Heading_Angle", "bb_x")
        )
        centre = [x + ahead * np.cos(heading), y + ahead * np.sin(heading), heading]
        poses[columns[f"#{number} Entity_Name"][0]] = np.column_stack(centre)
    contact = next((time for time, ids in zip(times, columns["#1 collision_ids"], strict=True) if ids), None)
    return times, poses, contact


# ScenarioRunner's own main program, with every actor's pose noted at each tick.
RUN_AND_WATCH = """
import json, os, runpy, sys
from srunner.scenariomanager.carla_data_provider import CarlaDataProvider as provider
from srunner.scenariomanager.timer import GameTime
log, tick = open("poses.jsonl", "w", buffering=1), provider.on_carla_tick
def watch():
    tick()
    poses = {actor.attributes["role_name"]: actor.get_transform() for _, actor in provider.get_actors()}
    poses = {name: [pose.location.x, -pose.location.y, -pose.rotation.yaw] for name, pose in poses.items()}
    print(json.dumps([GameTime.get_time(), poses]), file=log)
provider.on_carla_tick = watch
runpy.run_path(os.path.join(os.environ["SCENARIO_RUNNER_ROOT"], "scenario_runner.py"), run_name="__main__")
"""


def play_in_scenario_runner(file, folder, server):
    """The times; for each actor, rows of x, y and heading; and what ScenarioRunner printed."""
    root = tool("SCENARIO_RUNNER_ROOT", "a checkout of ScenarioRunner")
    python = tool("SCENARIO_RUNNER_PYTHON", "a Python that has ScenarioRunner's requirements and CARLA's agents")
    with socket.create_server((server.host, 0)) as free:
        traffic_manager_port = free.getsockname()[1]
    command = [python, "-c", f"import sys; sys.path.insert(0, {root!r})\n{RUN_AND_WATCH}", "--openscenario", file]
    command += ["--sync", "--output", "--host", server.host, "--port", str(server.port)]
    command += ["--trafficManagerPort", str(traffic_manager_port)]
    played = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)
    printed = played.stdout + played.stderr
    # Not its exit status: the Traffic Manager of 0.9.16 can abort the process while actors are being removed.
    assert "Results of Scenario" in printed, printed
    assert "Traceback" not in printed, printed
    times, frames = zip(*map(json.loads, (Path(folder) / "poses.jsonl").read_text().splitlines()), strict=True)
    poses = {name: np.array([frame[name] for frame in frames]) * [1, 1, np.pi / 180] for name in frames[0]}
    return np.array(times) - times[0], poses, printed


def path_errors(record, times, poses):
    """For each actor, the farthest that a player took it from its recorded path, up to the last recorded frame."""
    recorded, within = record.times[0], times <= record.times[0, -1]
    return [
        np.hypot(*(played[within, axis] - np.interp(times[within], recorded, frames[:, axis]) for axis in (0, 1))).max()
        for played, frames in zip(poses.values(), record.frames(0).swapaxes(0, 1), strict=True)
    ]
