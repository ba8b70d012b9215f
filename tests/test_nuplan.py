"""nuPlan's devkit is not installed with ours, so most of these need NUPLAN_PYTHON, and NUPLAN_PATH for checkouts."""

import json
import math
import os
import subprocess
from contextlib import closing

import numpy as np
import pytest
from outside_tools import tool
from scenes import pedestrian, street

import carla_ast
from carla_ast.adversary.replay import Replay
from carla_ast.errors import InputError
from carla_ast.scenario.world import World
from carla_ast.simulation.setup import Setup
from carla_ast.simulation.trials import Trials, play
from carla_ast.state import EGO, VS, D, S
from carla_ast.sut_adapters.nuplan_planners import NuPlan

# A user's planners. `Witness` writes down what it is given, with the values of the expressions in `questions`.
PLANNERS = """
import gc, json, random
import numpy as np
from nuplan.common.actor_state.state_representation import Point2D
from nuplan.common.maps.maps_datatypes import SemanticMapLayer as Layer
from nuplan.planning.simulation.observation.observation_type import Sensors
from nuplan.planning.simulation.planner.simple_planner import SimplePlanner

class Witness(SimplePlanner):
    def __init__(self, file, questions, extra=None):
        super().__init__(10.0, 0.25, [0.0, 0.0], max_velocity=50.0)
        self.file, self.questions, self.extra = file, questions, extra
        self.calls = []
        self.count = lambda: len(self.calls)

    def initialize(self, initialization):
        self.initialization = initialization

    def compute_planner_trajectory(self, given):
        self.calls.append(given)
        road, (ego, seen) = self.initialization.map_api, given.history.current_state
        at = lambda x, y, layer: road.get_one_map_object(Point2D(x, y), Layer[layer])
        near = lambda x, y, r, layer: road.get_proximal_map_objects(Point2D(x, y), r, [Layer[layer]])[Layer[layer]]
        names = {**globals(), **locals()}
        with open(self.file, "a") as file:
            print(json.dumps({question: eval(question, names) for question in self.questions}), file=file)
        gc.disable()
        return super().compute_planner_trajectory(given)

class Camera(Witness):
    def __init__(self):
        pass

    def observation_type(self):
        return Sensors
"""


@pytest.fixture
def settings(tmp_path):
    (tmp_path / "own_planners.py").write_text(PLANNERS, encoding="utf-8")
    python = tool("NUPLAN_PYTHON", "a Python that can import nuPlan's devkit, with any checkouts in NUPLAN_PATH")
    return {"python": python, "path": os.pathsep.join([os.environ.get("NUPLAN_PATH", ""), str(tmp_path)])}


def drive(scenario, settings, starts, seconds, seeds=None):
    """An episode from each of the ego's `starts`, which are s and speed; in order, and all in flight at once."""
    world = World(scenario)
    states = np.repeat(world.start_low[None], len(starts), axis=0)
    states[:, EGO, [0, 2]] = starts
    seeds = np.array(seeds or [0] * len(starts))
    horizons = np.full(len(starts), round(seconds / scenario.step))
    trials = Trials(Replay(), states, seeds, np.zeros((len(starts), 1, world.actors, 2)), horizons)
    with closing(Setup(world, "nuplan", settings).open()) as simulator:
        episodes = play(simulator, trials)
        assert not simulator.driver.faults
    return episodes


def witnessed(scenario, settings, folder, questions, starts, seconds, seeds=None):
    file = folder / "witnessed.jsonl"
    own = {"planner": "own_planners:Witness", "file": str(file), "questions": list(questions)}
    drive(scenario, settings | own, starts, seconds, seeds)
    return [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]


def check(answers, expected):
    for question, value in expected.items():
        assert answers[question] == pytest.approx(value, abs=0.02), question


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "missing a required argument: 'planner'"),
        ({"planner": 3}, "planner=3: give a config's name or path, or module:Class"),
        ({"planner": "idm_planner", "tracker": "pid"}, "tracker=pid: choose default or lqr"),
        ({"planner": "idm_planner", "python": "no-such-python"}, "no such program"),
        ({"planner": "idm_planner", "path": "no-such-folder"}, "there is no folder no-such-folder"),
        ({"planner": "idm_planner"}, "cannot import nuPlan's devkit.*--sut-arg python="),
    ],
)
def test_bad_settings_are_refused_without_the_devkit(given, message):
    with pytest.raises(InputError, match=message):
        carla_ast.doctor("nuplan", sut_args=given, quiet=True)


def test_threads_are_limited_unless_the_user_has_chosen(monkeypatch):
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    assert NuPlan("idm_planner").environment["OPENBLAS_NUM_THREADS"] == "1"
    monkeypatch.setenv("OMP_NUM_THREADS", "4")
    assert not [name for name in NuPlan("idm_planner").environment if "THREADS" in name]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"planner": "idm"}, "no planner config named idm. Those found: .*idm_planner, .*simple_planner"),
        ({"planner": "idm_planner", "decel": 8}, "the planner has no setting decel. Its settings: .*decel_max"),
        ({"planner": "log_future_planner"}, "requires a recorded nuPlan scenario"),
        ({"planner": "own_planners:Camera"}, "observes Sensors, but there are no sensors here"),
        ({"planner": "own_planners:Witness"}, "Cannot build own_planners.Witness: .*'file' and 'questions'"),
        ({"planner": "nowhere:Planner"}, "Cannot import nowhere.Planner: .*nowhere"),
    ],
)
def test_a_planner_that_cannot_run_is_refused_in_a_sentence(settings, given, message):
    with pytest.raises(InputError, match=message) as refusal:
        carla_ast.doctor("nuplan", sut_args=settings | given, quiet=True)
    assert "Traceback" not in str(refusal.value)


def test_a_planner_is_given_the_car_its_past_and_a_straight_road(settings, tmp_path):
    # The lanes' centres are at y = 3.75 and 7.25, and oncoming at 10.75 and 14.25. The crosswalk is at x = 50.
    scenario = street(10, pedestrian(50, 1, vy=0.5), ego={"wheelbase": 3.0}, road={"crosswalk": 50})
    expected = {
        "[ego.center.x, ego.center.y, ego.rear_axle.x, ego.dynamic_car_state.speed]": [20, 3.75, 18.5, 10],
        "ego.car_footprint.geometry.bounds": [17.65, 2.825, 22.35, 4.675],
        "[given.iteration.index, len(given.history), given.history.sample_interval]": [0, 22, 0.1],
        "ego.time_seconds - given.history.ego_states[-21].time_seconds": 2,
        "given.history.ego_states[-21].center.x": 0,
        "given.history.observations[-21].tracked_objects.get_agents()[0].center.y": 0,
        "[each.tracked_object_type.name for each in seen.tracked_objects]": ["PEDESTRIAN"],
        "given.traffic_light_data": [],
        "at(20, 3, 'LANE').get_width_left_right(Point2D(20, 3))": [2.5, 1],
        "at(20, 3, 'LANE').oriented_distance(Point2D(20, 3))": -0.75,
        "at(20, 3, 'LANE').adjacent_edges == (at(20, 7, 'LANE'), None)": True,
        "at(20, 7, 'LANE').adjacent_edges == (None, at(20, 3, 'LANE'))": True,
        "at(20, 7, 'LANE').is_adjacent_to(at(20, 3, 'LANE'))": True,
        "[at(20, 7, 'LANE').is_left_of(at(20, y, 'LANE')) for y in (3, 7)]": [True, False],
        "abs(at(20, 11, 'LANE').baseline_path.discrete_path[0].heading)": math.pi,
        "at(20, 3, 'ROADBLOCK').polygon.bounds[1::2]": [2, 9],
        "at(20, 3, 'ROADBLOCK').id == self.initialization.route_roadblock_ids[-1]": True,
        "at(50, 8, 'CROSSWALK').polygon.centroid.x": 50,
        "road.get_distance_to_nearest_map_object(Point2D(20, 5), Layer.WALKWAYS)[1]": 3,
        "[road.is_in_layer(Point2D(20, y), Layer.DRIVABLE_AREA) for y in (1, 3, 15, 17)]": [False, True, True, False],
        "near(20, 3, 1000, 'STOP_LINE')": [],
    }
    first, second = witnessed(scenario, settings, tmp_path, expected, [(20, 10)], 0.2)
    check(first, expected)
    check(second, {"given.history.ego_states[-21].center.x": 1})


def test_a_crossroads_has_connectors_and_the_route_begins_where_the_car_is(settings, tmp_path):
    # Four arms meet at the origin, and end 11 m from it. The ego comes from the west and turns south.
    route = "self.initialization.route_roadblock_ids"
    blocks = "[at(-30, -2, 'ROADBLOCK').id, at(-5, -5, 'ROADBLOCK_CONNECTOR').id, at(-2, -30, 'ROADBLOCK').id]"
    expected = {
        "sorted(each.turn_type.name for each in at(-30, -2, 'LANE').outgoing_edges)": ["LEFT", "RIGHT", "STRAIGHT"],
        "at(-5, -5, 'LANE_CONNECTOR').turn_type.name": "RIGHT",
        "at(-5, -5, 'LANE_CONNECTOR').outgoing_edges == [at(-2, -30, 'LANE')]": True,
        "at(0, 0, 'INTERSECTION').polygon.bounds": [-11, -11, 11, 11],
        "[len(at(0, 0, 'INTERSECTION').interior_edges), len(at(0, 0, 'INTERSECTION').incoming_edges)]": [12, 4],
        "len(near(0, 0, 30, 'CROSSWALK'))": 4,
        "self.initialization.mission_goal.serialize()": [-1.75, -331, -math.pi / 2],  # 200 m past the end of the map
    }
    questions = [*expected, route, blocks]
    before, after = witnessed(carla_ast.load_scenario("turn"), settings, tmp_path, questions, [(10, 5), (70, 5)], 0.1)
    check(before, expected)
    assert before[route] == before[blocks]
    assert after[route] == after[blocks][1:]


def test_episodes_share_no_memory_and_draw_from_their_own_seeds(settings, tmp_path):
    draws, count = "[random.random(), np.random.rand()]", "self.count()"
    vandal = "at(20, 3, 'LANE').baseline_path.discrete_path.pop().x"
    questions = [draws, count, vandal, "gc.isenabled()"]
    calls = witnessed(street(10), settings, tmp_path, questions, [(0, 10)] * 3, 0.2, seeds=[7, 8, 7])
    assert [call[count] for call in calls] == [1, 1, 1, 2, 2, 2]
    assert calls[0::3] == calls[2::3]
    assert len({draw for call in calls for draw in call[draws]}) == 8
    assert len({call[vandal] for call in calls}) == 1
    assert all(call["gc.isenabled()"] for call in calls)


def test_a_config_is_composed_overridden_and_interpolated(settings, tmp_path):
    folder = tmp_path / "package/config/planner"
    folder.mkdir(parents=True)
    (folder / "base.yaml").write_text("mine: {_target_: own_planners.Witness, _convert_: all, file: '???'}")
    (folder / "mine.yaml").write_text(
        "defaults: [base, _self_]\n"
        "mine:\n"
        "  questions: [\"[self.extra['gains'][1], self.extra['same'], self.extra['car'].length]\"]\n"
        "  extra:\n"
        "    gains: [1, 2]\n"
        "    same: ${planner.mine.extra.gains.1}\n"
        "    car: ${scenario_builder.vehicle_parameters}\n"
    )
    file = tmp_path / "witnessed.json"
    drive(street(10), settings | {"planner": "mine", "file": str(file), "extra.gains.1": 5}, [(0, 10)], 0.1)
    assert list(json.loads(file.read_text()).values()) == [pytest.approx([5, 5, 4.7])]


# The LQR tracker turns the wheel gradually, and so runs wide from a start in the bend. The lane is 3.5 m wide.
@pytest.mark.parametrize(("tracker", "leeway"), [("default", 0.8), ("lqr", 1.5)])
def test_the_devkits_idm_planner_takes_the_turn_from_anywhere_on_the_route(settings, tracker, leeway):
    turn = carla_ast.load_scenario("turn")
    turn = turn.model_copy(update={"actors": street(0, pedestrian(0, 0)).actors, "passed_by": None})
    starts = [(30, 7), (40, 7), (150, 7)]  # before the bend, in it, and 20 m from the end of the map
    episodes = drive(turn, settings | {"planner": "idm_planner", "tracker": tracker}, starts, 3)
    for episode, (s, _) in enumerate(starts):
        ego = episodes.frames(episode)[:, EGO]
        assert ego[-1, S] - s == pytest.approx(21, abs=1.5)  # at the limit of 7 m/s
        assert np.abs(ego[:, D] - ego[0, D]).max() < leeway


def test_pdm_closed_brakes_as_hard_as_its_setting_allows(settings):
    probe = [settings["python"], "-c", "import tuplan_garage"]
    if subprocess.run(probe, env=os.environ | {"PYTHONPATH": settings["path"]}, capture_output=True).returncode:
        pytest.skip("add a checkout of tuplan_garage to NUPLAN_PATH")
    scenario, pdm = street(12, pedestrian(15, 3.75)), settings | {"planner": "pdm_closed_planner"}
    shipped, harder = (
        drive(scenario, pdm | overrides, [(0, 12)], 0.5).frames(0)[-1, EGO, VS]
        for overrides in ({}, {"idm_policies.decel_max": 8})
    )
    assert shipped == pytest.approx(12 - 3 * 0.5, abs=0.5)
    assert harder == pytest.approx(12 - 8 * 0.5, abs=0.7)
