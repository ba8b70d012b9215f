"""A vehicle's failure goes the same way as a pedestrian's: validate, export and check."""

import json
from xml.etree import ElementTree

import pytest
from carla_standin import StandIn

import carla_ast
from carla_ast.state import X, Y


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    return carla_ast.run("cut_in", "narrow_corridor", method="random", steps=4000, seed=1, out=folder, quiet=True)


def test_it_is_reproduced_in_carla(run):
    with StandIn() as server:
        result = carla_ast.validate(run, server.host, server.port, repeats=1, all_failures=True, quiet=True)
    assert len(result.checks) == len(run.failures) >= 5
    # The stand-in's cars have physics of their own, so a graze may be missed.
    assert sum(check.reproduced for check in result.checks) >= 0.7 * len(result.checks)


def test_it_is_exported_with_its_path(run, tmp_path):
    file = carla_ast.export(run, out=tmp_path, findings=[1], quiet=True)[0]
    root, frames = ElementTree.parse(file), run.entries[run.summary.findings[0].example].record.frames(0)
    assert "vehicle_1" in [item.get("name") for item in root.iter("ScenarioObject") if item.find("Vehicle") is not None]
    path = [(float(place.get("x")), float(place.get("y"))) for place in root.findall(".//Vertex//WorldPosition")]
    # OpenSCENARIO places a car by its rear axle, half a wheelbase behind the centre.
    assert path[0] == pytest.approx(frames[0, 1, [X, Y]] - (2.85 / 2, 0), abs=0.01)
    assert min(y for _, y in path) < 3.75 + 1.85 + 0.5


def test_near_misses_are_exported_apart(run, tmp_path):
    files = carla_ast.export(run, out=tmp_path, near_misses=True, quiet=True)
    listed = json.loads((tmp_path / "index.json").read_text())["scenarios"]
    assert len(files) == len(listed) == sum(entry.near_miss for entry in run.entries.values()) > 0
    assert all(row["verdict"] == "none" and 0 < row["near_miss_ttc"] < 1 for row in listed)


def test_check_fails_the_defect_and_passes_its_repair(run, cli):
    assert cli("check", run.folder, "--sut", "narrow_corridor").returncode == 1
    assert cli("check", run.folder, "--sut", "defensive").returncode == 0
