import dataclasses
import json
import math
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import scenariogeneration
import shapely
from carla_standin import StandIn
from lxml import etree
from outside_tools import asam_errors, path_errors, play_in_esmini, play_in_scenario_runner
from sample_maps import crosswalk as marked_crosswalk
from sample_maps import network, road

import carla_ast
from carla_ast import Control, InputError
from carla_ast.adversary.manoeuvres import Manoeuvres
from carla_ast.results.summary import Settings
from carla_ast.scenario.files import shipped_scenarios
from carla_ast.scenario.schema import Scenario
from carla_ast.scenario.world import World
from carla_ast.search.campaign import Campaign
from carla_ast.simulation.setup import Setup
from carla_ast.simulation.trials import Trials
from carla_ast.state import HEADING, X, Y
from carla_ast.storage.run_folder import Run
from carla_ast.support.carla_python import carla_python

PLAYERS = ("esmini", "scenario-runner")
SCHEMAS = Path(scenariogeneration.__file__).parent.parent / "schemas"  # ASAM's, as scenariogeneration installs them


class Coasting:
    def step(self, obs):
        return Control(acceleration=0.0)


def one_episode(scenario):
    """A run that holds, as episode 0, the scenario's written manoeuvres from the middle of its starts."""
    world = World(carla_ast.load_scenario(scenario))
    settings = Settings(scenario=world.scenario.name, sut="coasting", method="written", seed=7)
    start = (world.start_low + world.start_high)[None] / 2
    with Campaign(Setup(world, Coasting), settings) as campaign:
        results = campaign.meter.run(Trials(Manoeuvres(), start, np.array([11]), world.stage.scripts[None]))
    return Run(Path("run"), campaign.summary(partial=False), world, {0: results.entry(0)}, None)


def exported(run, folder, **options):
    return carla_ast.export(run, out=folder, episodes=[0], quiet=True, **options)[0]


def street(**changes):
    """The ego reaches the pedestrian, who has turned through the heading of 180 degrees and stopped, at 5.735 s."""
    legs = [(1, -0.5, 0.5), (1.4, -0.5, -0.5), (1, 0, 0), (9, 0, 0)]
    pedestrian = {
        "kind": "pedestrian",
        "max_acceleration": 5,
        "start": {"x": 61.25, "y": 3.75, "vx": -0.5, "vy": 0.5},
        "manoeuvre": [dict(zip(("duration", "along", "across"), leg, strict=True)) for leg in legs],
    }
    oncoming = {"kind": "vehicle", "adversary": False, "start": {"x": 90, "y": 14.25, "speed": 5, "heading": math.pi}}
    fields = {
        "name": "street",
        "ego": {"start": {"x": 0, "speed": 10}},
        "actors": [pedestrian, oncoming, {"kind": "obstacle", "x": 30, "y": 0.5, "length": 6}],
    }
    return Scenario(**fields | changes)


@pytest.fixture(scope="module")
def street_run():
    return one_episode(street())


def vertices(file, actor):
    """Rows of time, x, y and heading."""
    found = ElementTree.parse(file).findall(f".//Trajectory[@name='{actor}_path']//Vertex")
    return np.array([[vertex.get("time"), *map(vertex[0][0].get, "xyh")] for vertex in found], dtype=float)


def facts(file):
    return {item.get("name"): item.get("value") for item in ElementTree.parse(file).iter("ParameterDeclaration")}


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """For each shipped scenario: its run, and its four exports."""
    folder, exports = tmp_path_factory.mktemp("library"), {}
    for name in shipped_scenarios():
        run = one_episode(name)
        choices = [{"player": player, "replay_ego": replay} for player in PLAYERS for replay in (False, True)]
        exports[name] = run, [exported(run, folder / f"{name}{n}", **options) for n, options in enumerate(choices)]
    return exports


def test_every_export_passes_the_schema_that_it_declares(library):
    names = {"1.0": "OpenSCENARIO_1_0", "1.2": "OpenSCENARIO_1_2"}
    schemas = {version: etree.XMLSchema(file=SCHEMAS / f"{name}.xsd") for version, name in names.items()}
    for _, files in library.values():
        for file, version in zip(files, ("1.2", "1.2", "1.0", "1.0"), strict=True):
            document = etree.parse(file)
            assert "{revMajor}.{revMinor}".format(**document.find("FileHeader").attrib) == version
            schemas[version].assertValid(document)


def test_asams_checkers_pass_every_export_and_fail_broken_ones(library, tmp_path):
    files = [file for _, exports in library.values() for file in (*exports, exports[0].with_name("road.xodr"))]
    scenario, its_road = library["crosswalk"][1][0], library["crosswalk"][1][0].with_name("road.xodr")
    broken = {
        tmp_path / "schema.xosc": scenario.read_text().replace("<Vertex ", "<Vortex ").replace("</Vertex", "</Vortex"),
        tmp_path / "reference.xosc": scenario.read_text().replace(
            'EntityRef entityRef="hero"', 'EntityRef entityRef="x"'
        ),
        tmp_path / "schema.xodr": its_road.read_text().replace('revMinor="7"', 'revMinor="4"'),
    }
    for file, text in broken.items():
        file.write_text(text)
    errors = asam_errors([*files, *broken], tmp_path)
    assert {file: errors[file] for file in files if errors[file]} == {}
    assert [file.name for file in broken if not errors[file]] == []


def test_every_road_loads_in_carla_with_ground_under_every_actor(library):
    roads = []
    for run, files in library.values():
        frames = run.entries[0].record.frames(0)
        places = frames[[0, -1]][..., [X, Y]].reshape(-1, 2).tolist()
        roads.append((str(files[0].with_name("road.xodr")), places, frames[0, 0, [X, Y, HEADING]].tolist()))
    script = [carla_python(), Path(__file__).with_name("with_client") / "road_script.py"]
    checked = subprocess.check_output(script, input=json.dumps(roads), text=True)
    assert checked.splitlines() == [file for file, *_ in roads]


@pytest.mark.parametrize(("player", "behind"), [("esmini", 2.85 / 2), ("scenario-runner", 0)])
def test_boxes_and_reference_points(street_run, tmp_path, player, behind):
    file = exported(street_run, tmp_path, player=player, replay_ego=True)
    boxes = {
        item.get("name"): [float(item.find(".//Center").get("x"))]
        + [float(item.find(".//Dimensions").get(side)) for side in ("length", "width")]
        for item in ElementTree.parse(file).iter("ScenarioObject")
    }
    assert boxes["hero"] == [behind, 4.7, 1.85]
    assert boxes["pedestrian_1"] == [0, 0.6, 0.6]
    assert boxes["obstacle_1"][1:] == [6, 1.8]
    times, x, y, _ = vertices(file, "hero").T
    assert x == pytest.approx(10 * times - behind, abs=1e-3)
    assert y == pytest.approx(3.75)
    assert vertices(file, "vehicle_1")[0, :3] == pytest.approx([0, 90 + behind, 14.25])


@pytest.mark.parametrize("player", PLAYERS)
def test_paths_are_timed_from_zero_with_headings_that_never_jump(street_run, tmp_path, player):
    file = exported(street_run, tmp_path, player=player)
    times, x, y, heading = vertices(file, "pedestrian_1").T
    assert times[0] == 0
    assert (np.diff(times) > 0).all()
    assert (x[0], y[0], heading[0]) == pytest.approx((61.25, 3.75, 3 * math.pi / 4), abs=1e-4)
    # It turns through 180 degrees the short way, and keeps that heading when it has stopped.
    assert heading[times > 1.3] == pytest.approx(5 * math.pi / 4, abs=1e-4)
    assert (times[-2], x[-2], y[-2]) == pytest.approx((5.735, 60.0, 3.6), abs=1e-3)
    assert (times[-1], x[-1], y[-1]) == pytest.approx((8.735, 60.0, 3.6), abs=1e-3)
    root = ElementTree.parse(file)
    assert {(item.get("domainAbsoluteRelative"), item.get("offset")) for item in root.iter("Timing")} == {
        ("absolute", "0.0")
    }
    assert {item.get("rule") for item in root.iter("SimulationTimeCondition")} == {"greaterThan"}
    assert {item[0][0].tag for item in root.findall(".//StartTrigger//Condition")} == {"SimulationTimeCondition"}


def test_for_esmini_the_ego_has_a_start_and_a_route_and_a_collision_stops_it(street_run, tmp_path):
    root = ElementTree.parse(exported(street_run, tmp_path))
    start = root.find(".//Private[@entityRef='hero']")
    assert float(start.find(".//AbsoluteTargetSpeed").get("value")) == 10
    assert [item.get("y") for item in start.findall(".//Waypoint//WorldPosition")] == ["3.75", "3.75"]
    assert [item.get("entityRef") for item in root.findall(".//Actors/EntityRef")] == ["pedestrian_1", "vehicle_1"]
    stop = root.find("Storyboard/StopTrigger")
    assert [len(group) for group in stop] == [1, 1, 1, 1]
    struck = [item.get("entityRef") for item in stop.findall(".//CollisionCondition/EntityRef")]
    assert struck == ["pedestrian_1", "vehicle_1", "obstacle_1"]


def test_for_scenario_runner_nothing_is_used_that_it_refuses(street_run, tmp_path):
    root = ElementTree.parse(exported(street_run, tmp_path, player="scenario-runner"))
    assert not root.findall(".//AssignRouteAction") + root.findall(".//CatalogReference")
    assert root.find(".//Pedestrian").get("model").startswith("walker.pedestrian.")
    assert all(item.get("name").startswith("vehicle.") for item in root.iter("Vehicle"))
    assert float(root.find(".//Private[@entityRef='pedestrian_1']//WorldPosition").get("z")) + 0.8 >= 1.2
    assert float(root.find(".//Act/StopTrigger//SimulationTimeCondition").get("value")) == pytest.approx(8.735)
    assert root.find("Storyboard/StopTrigger//Condition").get("name") == "criteria_CollisionTest"
    modules = {item.get("value") for item in root.findall(".//Property[@name='module']")}
    assert (
        modules == {file.name for file in tmp_path.glob("*.py")} == {"flying_start_control.py", "timed_path_control.py"}
    )


def test_a_town_is_named_to_scenario_runner_and_shipped_to_esmini(tmp_path, monkeypatch):
    hill = road(extra=marked_crosswalk(100), elevation='<elevation s="0" a="20" b="0" c="0" d="0"/>')
    (tmp_path / "Town42.xodr").write_text(network(hill, root='<OpenDRIVE xmlns="http://example.org/odr">'))
    monkeypatch.chdir(tmp_path)
    run = one_episode(street(place={"map": "Town42"}, actors=street().actors[:1]))
    root = ElementTree.parse(exported(run, tmp_path / "carla", player="scenario-runner"))
    assert root.find(".//LogicFile").get("filepath") == "Town42"
    assert float(root.find(".//Private[@entityRef='pedestrian_1']//WorldPosition").get("z")) + 0.2 >= 21.2
    assert ElementTree.parse(exported(run, tmp_path / "esmini")).find(".//LogicFile").get("filepath") == "road.xodr"
    assert "<OpenDRIVE>" in (tmp_path / "esmini/road.xodr").read_text()


@pytest.mark.parametrize("player", PLAYERS)
def test_verdict_seed_and_origin_travel_as_text(tmp_path, player):
    name = 'CARLA: Åsa\'s "<b>" & 道'
    run = one_episode(street(name=name))
    settings = run.summary.settings.model_copy(update={"sut": "${1 + 1}\x07"})
    file = exported(
        dataclasses.replace(run, summary=run.summary.model_copy(update={"settings": settings})), tmp_path, player=player
    )
    expected = {"verdict": "avoidable", "seed": "7", "episode_seed": "11", "scenario": name, "contact_time": "5.735"}
    assert facts(file).items() >= expected.items()
    assert facts(file)["planner"] == " ${1 + 1}\ufffd"
    assert ElementTree.parse(file).find("FileHeader").get("description") == "carla-ast episode 0"


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_the_same_run_gives_the_same_bytes_in_any_folder(stored_run, tmp_path, cli):
    files = carla_ast.export(stored_run, out=tmp_path / "first", quiet=True)
    assert [int(facts(file)["episode"]) for file in files] == [item.example for item in stored_run.summary.findings]
    assert "--osc" in cli("export", stored_run.folder, "--out", "second").stdout
    assert contents(tmp_path / "first") == contents(tmp_path / "second")
    assert not any(str(tmp_path).encode() in content for content in contents(tmp_path / "first").values())


def test_an_export_replaces_nothing_unasked(stored_run, tmp_path):
    (tmp_path / "mine.xosc").write_text("mine")
    files = carla_ast.export(stored_run, out=tmp_path, all_failures=True, quiet=True)
    index = json.loads((tmp_path / "index.json").read_text())
    assert [row["episode"] for row in index["scenarios"]] == [entry.episode for entry in stored_run.failures]
    assert [row["file"] for row in index["scenarios"]] == [file.name for file in files]
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"would replace.*--overwrite"):
        carla_ast.export(stored_run, out=tmp_path)
    assert contents(tmp_path) == before
    carla_ast.export(stored_run, out=tmp_path, findings=[1], overwrite=True, quiet=True)
    assert contents(tmp_path).keys() == {"mine.xosc", "finding-1.xosc", "road.xodr", "index.json"}


def test_near_misses_are_exported_apart(stored_run, tmp_path):
    files = carla_ast.export(stored_run, out=tmp_path, near_misses=True, quiet=True)
    assert files
    assert all(file.name.startswith("near-miss-") and float(facts(file)["near_miss_ttc"]) < 1 for file in files)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"player": "vtd"}, "Known players: esmini, scenario-runner"),
        ({"findings": [99]}, "no finding 99. It has: 1"),
        ({"episodes": [-1]}, "no stored episode -1"),
    ],
)
def test_a_wrong_choice_lists_the_right_ones(stored_run, tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        carla_ast.export(stored_run, out=tmp_path, **options)


def worst_error(run, times, poses):
    return max(path_errors(run.entries[0].record, times, poses))


@pytest.mark.parametrize("step", [0.013, 0.1])
def test_esmini_replays_the_failure_at_any_step(street_run, tmp_path, step):
    times, poses, contact = play_in_esmini(exported(street_run, tmp_path, replay_ego=True), tmp_path, step)
    assert worst_error(street_run, times, poses) < 0.01
    assert contact == pytest.approx(5.735, abs=0.1)
    assert times[-1] == contact
    assert poses["pedestrian_1"][times > 1.3, 2] == pytest.approx(5 * math.pi / 4, abs=1e-3)


def test_esmini_plays_every_scenario_and_keeps_the_ego_on_its_route(library, tmp_path):
    for run, (left_to_planner, replayed, *_) in library.values():
        times, poses, _ = play_in_esmini(replayed, tmp_path, 0.05)
        assert worst_error(run, times, poses) < 0.05
        _, poses, _ = play_in_esmini(left_to_planner, tmp_path, 0.05)
        assert shapely.LineString(run.world.road.route).distance(shapely.points(poses["hero"][:, :2])).max() < 0.2


@pytest.mark.parametrize("name", ["street", "turn"])
def test_scenario_runner_replays_on_the_stand_in(street_run, library, tmp_path, name):
    run = street_run if name == "street" else library[name][0]
    with StandIn() as server:
        file = exported(run, tmp_path, player="scenario-runner", replay_ego=True)
        times, poses, printed = play_in_scenario_runner(file, tmp_path, server)
    assert worst_error(run, times, poses) < 0.05
    assert ("FAILURE" in printed) == bool(run.entries[0].record.struck[0])


def test_scenario_runner_starts_the_ego_at_speed(street_run, tmp_path):
    with StandIn() as server:
        file = exported(street_run, tmp_path, player="scenario-runner")
        times, poses, _ = play_in_scenario_runner(file, tmp_path, server)
    assert np.interp(1.0, times, poses["hero"][:, 0]) == pytest.approx(10, abs=0.5)
    assert times[-1] == pytest.approx(8.735, abs=0.11)
