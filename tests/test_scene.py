"""What a planner is told of the road, the car and the others' motion."""

import dataclasses
import json
import math
import sys
from pathlib import Path

import numpy as np
import pytest
import shapely
from planners import compiled, play_with, some_trials

import carla_ast
from carla_ast import Control
from carla_ast.adversary.manoeuvres import Manoeuvres
from carla_ast.simulation.trials import Trials


class Tells:
    """Writes down its scene, from a process of its own."""

    def __init__(self, file):
        self.file = Path(file)

    def reset(self, scene):
        scene = dataclasses.replace(scene, seed=0)  # as a planner that wraps another may do
        told = dataclasses.asdict(scene) | {"map": dataclasses.asdict(scene.map), "opendrive": scene.opendrive}
        self.file.write_text(json.dumps(told))

    def step(self, obs):
        return Control()


TELLS_BY_LINE = """
import json, sys
hello = json.loads(input())
print(json.dumps({"protocol": 1, "wants": ["map", "opendrive"]}), flush=True)
more = json.loads(input())
assert more.pop("type") == "scene" and "map" not in hello["scene"]
open(hello["settings"]["file"], "w").write(json.dumps(hello["scene"] | more | {"seed": 0}))
for message in map(json.loads, sys.stdin):
    if message["type"] == "step":
        print(json.dumps({"id": message["id"], "acceleration": 0}), flush=True)
"""


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def scene_of(world, folder, sut=Tells, workers=0):
    assert not play_with(world, sut, some_trials(world, 1), workers, file=str(folder / "scene.json")).faults
    return json.loads((folder / "scene.json").read_text())


def area_of(lane):
    return shapely.Polygon(lane["left_edge"] + lane["right_edge"][::-1])


def test_a_straight_road_has_the_lanes_kerbs_and_limits_of_its_scenario(crosswalk, tmp_path):
    scene = scene_of(crosswalk, tmp_path)
    road, lanes = scene["map"], scene["map"]["lanes"]
    across = [[lane[line][0][1] for line in ("right_edge", "centre", "left_edge")] for lane in lanes]
    assert across == [[2, 3.75, 5.5], [5.5, 7.25, 9], [12.5, 10.75, 9], [16, 14.25, 12.5]]
    assert [lane["centre"][0][0] < lane["centre"][-1][0] for lane in lanes] == [True, True, False, False]
    assert [(lane["left"], lane["right"]) for lane in lanes] == [(1, None), (2, 0), (1, 3), (2, None)]
    assert [lane["section"] for lane in lanes] == [0, 0, 1, 1]
    assert (road["route"], [kerb[0][1] for kerb in road["kerbs"]]) == ([0], [2, 16])
    assert [shapely.Polygon(outline).bounds[1::2] for outline in road["pavements"]] == [(0, 2), (16, 18)]
    assert shapely.Polygon(road["crosswalks"][0]).bounds == (48, 2, 52, 16)
    assert [scene[f"max_{name}"] for name in ("brake", "acceleration", "steering", "speed")] == [9, 9, 0.6, 70]
    assert scene["speed_limits"] == [[scene["route_start"], 13.9]]
    assert 'type="crosswalk"' in Path(scene["opendrive"]).read_text()


def test_a_junction_is_the_same_in_another_process_and_over_the_protocol(tmp_path):
    world = carla_ast.World(carla_ast.load_scenario("turn"))
    scene = scene_of(world, tmp_path, f"{__file__}:Tells", workers=1)
    (tmp_path / "tells.py").write_text(TELLS_BY_LINE)
    assert scene_of(world, tmp_path, f"cmd:'{sys.executable}' '{tmp_path / 'tells.py'}'") == scene
    road, lanes = scene["map"], scene["map"]["lanes"]
    # Four arms of two lanes, and three ways on from each.
    assert [sum(lane["in_junction"] == inside for lane in lanes) for inside in (False, True)] == [8, 12]
    assert (len(road["kerbs"]), len(road["crosswalks"]), len(scene["crosswalks"])) == (4, 4, 2)
    for lane in lanes:
        assert not area_of(lane).exterior.is_ccw  # up the left edge and down the right
        for following in (lanes[index] for index in lane["successors"]):
            assert lane["id"] in following["predecessors"]
            assert all(lane[line][-1] == following[line][0] for line in ("centre", "left_edge", "right_edge"))
        if lane["left"] is not None:
            assert area_of(lanes[lane["left"]]).distance(shapely.LineString(lane["left_edge"])) < 0.01
    first, turning, last = (lanes[index] for index in road["route"])
    assert (turning["id"] in first["successors"], turning["successors"]) == (True, [last["id"]])
    centres = shapely.LineString(first["centre"] + turning["centre"] + last["centre"])
    assert shapely.distance(centres, shapely.points(scene["route"])).max() < 0.05
    assert shapely.MultiLineString(road["kerbs"]).distance(centres) > 1.5


def test_the_cpp_header_gives_the_map_and_takes_a_plan_for_the_rear_axle(crosswalk, tmp_path):
    (tmp_path / "own.cpp").write_text(r"""
        #include "carla_ast.hpp"
        using carla_ast::Json;
        struct Planner {
            double y, back;
            Planner(const Json& scene, const Json&, long) : back(scene["wheelbase"].number / 2) {
                const Json& own = scene["map"]["lanes"].items[0];
                if (!own["right"].is_null || scene["opendrive"].text.empty()) throw std::runtime_error("no map");
                y = scene["map"]["lanes"].items[own["left"].number]["centre"].items[0].items[1].number;
            }
            carla_ast::RearAxleTrajectory step(const Json& obs) {
                const double x = obs["ego"]["x"].number - back;
                return {{{0, x, y}, {2, x + 10, y}}};
            }
        };
        int main() { return carla_ast::serve<Planner>({0, 1, false, true, true}); }
    """)
    sut = compiled(tmp_path / "own.cpp", tmp_path)
    run = carla_ast.run("crosswalk", sut, method="random", steps=200, out=tmp_path / "run", quiet=True)
    assert (run.summary.deterministic, run.summary.planner_faults) == (False, 0)
    ego = play_with(crosswalk, sut, some_trials(crosswalk, 1)).episodes.frames(0)[-1, 0]
    assert ego[[1, 3]] == pytest.approx([7.25, 5], abs=0.2)


@pytest.mark.parametrize("speed", [0.0, 5.0])
def test_it_is_told_its_steering_its_yaw_rate_and_the_others_acceleration(crosswalk, speed):
    seen = []

    class Turns:
        def step(self, obs):
            seen.append(obs)
            return Control(0.0, 0.2)

    starts = np.array([[(0, 3.75, speed, 0), (50, 1, 0, 0)]], dtype=float)
    legs = np.full((1, 2, 1, 3), (9, 1.5, 2.0))  # from rest toward 2.5 m/s, at its limit of 1 m/s²
    play_with(crosswalk, Turns, Trials(Manoeuvres(), starts, np.zeros(1, int), legs, np.array([4])), workers=0)
    assert (seen[0].ego.steering, seen[0].ego.yaw_rate, seen[0].actors[0].ax) == (0, 0, 0)
    # The centre circles the point at which the axles' lines meet.
    radius = math.hypot(2.85 / math.tan(0.2), 2.85 / 2)
    assert (seen[3].ego.steering, seen[3].ego.yaw_rate) == pytest.approx((0.2, speed / radius))
    assert (seen[3].actors[0].ax, seen[3].actors[0].ay) == pytest.approx((0.6, 0.8))


def test_a_car_that_has_come_to_rest_has_no_acceleration(crosswalk):
    seen = []

    class Stops:
        def step(self, obs):
            seen.append((obs.ego.speed, obs.ego.acceleration))
            return Control(-5.0)

    trials = some_trials(crosswalk, 1)
    trials.starts[0, 0, 2] = 1.5
    play_with(crosswalk, Stops, trials, workers=0)
    assert np.array(seen[:3]) == pytest.approx(np.array([(1.5, 0), (0.5, -5), (0, 0)]))
