"""Values in another unit, and scenes that cannot be played as meant."""

import copy
import functools
import shutil
from pathlib import Path

import pytest
from ruamel.yaml import YAML

import carla_ast
from carla_ast import InputError, load_scenario
from carla_ast.scenario.files import shipped_scenarios, write_scenario
from carla_ast.scenario.schema import Scenario

SCENE = {
    "name": "mine",
    "road": {"lanes": 2, "crosswalk": 50},
    "protocol": {"speeds_kph": [30], "impact_time": 3, "impact_x": 50},
    "ego": {"start": {"x": [0, 10], "speed": [6, 12]}},
    "actors": [
        {
            "kind": "pedestrian",
            "start": {"x": [47, 53], "y": [0.5, 1.5]},
            "manoeuvre": [{"duration": 2, "along": 0, "across": 1}, {"duration": 2, "along": 0, "across": 0}],
        },
        {"kind": "vehicle", "start": {"x": 30, "y": 7.25}, "manoeuvre": [{"duration": 2, "along": 9, "across": 7}]},
        {"kind": "obstacle", "x": 40, "y": 0.3},
    ],
}


def changed(changes, base=SCENE):
    fields = copy.deepcopy(base)
    for path, value in changes.items():
        *parents, last = (int(key) if key.isdigit() else key for key in path.split("."))
        block = functools.reduce(
            lambda at, key: at[key] if isinstance(at, list) else at.setdefault(key, {}), parents, fields
        )
        block[last] = value
    return fields


@pytest.fixture
def load(tmp_path):
    def with_changes(changes, base=SCENE):
        YAML(typ="safe").dump(changed(changes, base), tmp_path / "mine.yaml")
        return load_scenario(tmp_path / "mine.yaml")

    return with_changes


@pytest.mark.parametrize(
    ("field", "value", "told"),
    [
        ("ego.mass", 1500, "multiple of the mass.*not kilograms"),
        ("ego.mass", [100, 130], "percent, write 1.3"),
        ("ego.friction", [40, 90], "percent, write 0.4"),
        ("ego.length", 4700, "metres.*millimetres, write 4.7"),
        ("ego.width", "185", "metres.*centimetres, write 1.85"),
        ("ego.delay", 200, "seconds.*milliseconds, write 0.2"),
        ("ego.max_brake", 0.8, "m/s².*in g, write 7.8"),
        ("ego.lag", 50, "milliseconds, write 0.05"),
        ("ego.max_speed", 130, "m/s.*km/h, write 36.11"),
        ("ego.max_steering", 35, "radians.*degrees, write 0.6109"),
        ("ego.start.speed", [20, 45], "km/h, write 12.5; if 45 is in mph, write 20.12"),
        ("ego.start.heading", 2, "degrees, write 0.03491"),
        ("road.speed_limit", 50, "km/h, write 13.89"),
        ("road.speed_limit", 30, "km/h, write 8.333"),
        ("road.lane_width", 350, "centimetres, write 3.5"),
        ("road.crosswalk", 5000, "metres"),
        ("step", 100, "milliseconds, write 0.1"),
        ("decision_period", 200, "milliseconds, write 0.2"),
        ("duration", 10_000, "milliseconds, write 10"),
        ("protocol.impact_time", 3400, "milliseconds, write 3.4"),
        ("perception.dropout", 10, "percent, write 0.1"),
        ("perception.dropout_duration", 500, "milliseconds, write 0.5"),
        ("perception.position_noise", 20, "centimetres, write 0.2"),
        ("perception.range", 6000, "centimetres, write 60"),
        ("perception.field_of_view", 120, "degrees, write 2.094"),
        ("actors.0.radius", 30, "centimetres, write 0.3"),
        ("actors.0.max_speed", 15, "km/h, write 4.167"),
        ("actors.0.start.x", [4700, 5300], "metres"),
        ("actors.0.start.y", [50, 150], "metres"),
        ("actors.0.manoeuvre.0.across", 5, "km/h, write 1.389"),
        ("actors.0.manoeuvre.0.duration", 1500, "milliseconds, write 1.5"),
        ("actors.1.start.heading", 180, "degrees, write 3.142"),
        ("actors.1.manoeuvre.0.along", 50, "km/h, write 13.89"),
        ("actors.1.manoeuvre.0.across", 375, "metres"),
        ("actors.2.heading", -90, "degrees, write -1.571"),
        ("rules.careful_driver.reaction_time", 750, "milliseconds, write 0.75"),
        ("rules.careful_driver.brake", 0.774, "m/s².*in g, write 7.593"),
        ("rules.collision.harder_by", 10, "km/h, write 2.778"),
        ("rules.blind_speed.speed", 30, "km/h, write 8.333"),
        ("rules.close_pass.room", 150, "centimetres, write 1.5"),
        ("rules.speeding.tolerance", 10, "km/h, write 2.778"),
        ("rules.stuck.crawl", 25, "percent, write 0.25"),
    ],
)
def test_another_unit_is_refused_with_ours(load, field, value, told):
    with pytest.raises(
        InputError, match=rf"mine\.yaml: {field.replace('.', '.+')}: .*{told}" if "." in field else told
    ):
        load({field: value})


def numbers_in(fields, path=""):
    for key, value in fields.items() if isinstance(fields, dict) else enumerate(fields):
        if isinstance(value, dict | list):
            yield from numbers_in(value, f"{path}{key}.")
        elif type(value) in (int, float):
            yield f"{path}{key}"


def test_no_number_may_be_a_switch_or_absurdly_large(tmp_path):
    optional = {"decision_period": 0.2, "road.oncoming_lanes": 1, "ego.friction": 0.8, "ego.start.y": 3.75}
    optional |= {"perception.range": 60, "perception.field_of_view": 2}
    write_scenario(Scenario(**changed(optional)), tmp_path / "whole.yaml")
    whole = YAML(typ="safe").load(tmp_path / "whole.yaml")
    fields = list(numbers_in(whole))
    assert len(fields) > 100
    for field in fields:
        with pytest.raises(ValueError, match="not true or false"):
            Scenario(**changed({field: True}, whole))
        if ".area." not in field:  # which is boundless unless given
            with pytest.raises((InputError, ValueError)):
                load_scenario(Scenario(**changed({field: 9000}, whole)))


@pytest.mark.parametrize(
    "changes",
    [
        {"ego.length": 25.25, "ego.width": 2.6, "ego.wheelbase": 12, "ego.mass": [1, 3], "ego.lag": 1.2},
        {"road.crosswalk": None, "road.speed_limit": 40, "ego.start.speed": [30, 60], "actors.1.max_speed": 83},
        {"ego.friction": [0.05, 0.15], "ego.max_brake": 0.8},
        {"actors.0.max_speed": 12.4, "actors.0.max_acceleration": 10, "actors.0.height": 2.3},
        {"actors.1.start.heading": 6.28, "perception.field_of_view": 6.28, "perception.range": 500},
        {"ego.start.y": 7.25},
        {"ego.start.y": 0.5, "rules.off_road": "off"},
        {"actors.2.x": 44.5},  # the pedestrian is inside it at under a tenth of its starts
        {"actors.2": {"kind": "pedestrian", "start": {"x": [49.9, 50], "y": 1}}, "actors.0.start": {"x": 50, "y": 1}},
    ],
    ids=["lorry", "motorway", "ice", "sprinter", "all round", "overtaking", "parked", "rare overlap", "couple"],
)
def test_real_use_is_accepted(load, changes):
    assert load(changes) == Scenario(**changed(changes))


@pytest.mark.parametrize(
    ("changes", "told"),
    [
        ({"actors.2.x": 50, "actors.2.length": 7}, r"actors.0 \(pedestrian\) and actors.2 \(obstacle\) overlap"),
        ({"actors.1.start": {"x": 5}}, r"the ego and actors.1 \(vehicle\) overlap"),
        ({"actors.2": {"kind": "obstacle", "x": 30, "y": 10, "heading": 1.57}}, "actors.1.*actors.2.*100%"),
        ({"ego.start.y": 0}, r"ego.start.y: .* 2\.9\d m off the road"),
        ({"ego.start.y": [3.75, 10]}, r"ego.start.y: .* 1\.9\d m off the road"),
        ({"road.lane_width": 1}, "road.lane_width: .*off the road"),
        ({"duration": 4, "perception.delay": 4}, "perception.delay: .*outlast"),
        ({"ego.delay": 0.05}, "ego.delay: .*no delay at all"),
        ({"duration": 2.5}, "protocol.impact_time"),
        ({"actors.0.manoeuvre.0.duration": 500}, "actors.0.manoeuvre.1: it begins after 500 seconds"),
        ({"passed_by": -10}, "passed_by: .*before the ego reaches anyone"),
        ({"name": "\x1b[2J"}, "name: .*control code"),
    ],
)
def test_a_scene_that_cannot_be_played_is_refused_as_a_file_and_as_an_object(load, changes, told):
    with pytest.raises(InputError, match=told):
        load(changes)
    with pytest.raises(InputError, match=told):
        load_scenario(Scenario(**changed(changes)))


def test_every_fixed_test_loads():
    tests = [one for one in map(load_scenario, shipped_scenarios()) if one.protocol]
    assert len([load_scenario(f"{one.name}@{speed}") for one in tests for speed in one.protocol.speeds_kph]) == 60


def test_the_few_starts_that_overlap_the_ego_are_not_blamed_on_the_planner(tmp_path):
    walker = {"kind": "pedestrian", "start": {"x": [0, 20], "y": [2.5, 5]}}
    scene = Scenario(name="crowded", ego={"start": {"x": 0, "speed": [0, 10]}}, actors=[walker], duration=1)
    run = carla_ast.run(scene, "idm", method="random", steps=1500, out=tmp_path, quiet=True)
    at_once = [entry for entry in run.entries.values() if entry.record.times[0, entry.record.steps[0]] == 0]
    assert at_once
    assert not any(entry.violations for entry in at_once)


def test_a_stored_run_opens_with_values_that_are_now_refused(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "stored_runs/format-1", tmp_path / "run")
    yaml, stored = YAML(typ="safe"), folder / "scenario.yaml"
    yaml.dump(changed({"ego.mass": 1500, "ego.start.y": -5, "perception.delay": 200}, yaml.load(stored)), stored)
    assert carla_ast.load_run(folder).world.scenario.ego.mass == (1500, 1500)
    with pytest.raises(InputError, match="kilograms"):
        load_scenario(stored)
