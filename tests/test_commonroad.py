"""CommonRoad's reactive planner is slow to import and to plan, so these share processes and play short episodes."""

import json
from contextlib import closing

import numpy as np
import pytest
from outside_tools import tool

import carla_ast
from carla_ast.adversary.replay import Replay
from carla_ast.errors import InputError
from carla_ast.regression.easy_scenes import easy_world
from carla_ast.scenario.world import World
from carla_ast.simulation.setup import Setup
from carla_ast.simulation.trials import Trials, play
from carla_ast.state import EGO, VS, D, X, Y

LANE, NOBODY = 3.75, (2000, -25, 0, 0)

# A user's subclass, which notes what it is given.
WITNESS = """
import json, pathlib
from commonroad_rp.reactive_planner import ReactivePlanner

class Witness(ReactivePlanner):
    plans = 0

    def plan(self):
        self.plans += 1
        scenario, car, soon = self.config.scenario, self.vehicle_params, self.x_0.time_step + 10
        given = {
            "plans": self.plans,
            "position": self.x_0.position.tolist(),
            "car": [car.length, car.width, car.wheelbase, car.a_max, car.delta_max],
            "sampling": [self.horizon, self.config.sampling.t_min],
            "predicted": [other.occupancy_at_time(soon).shape.center.tolist() for other in scenario.dynamic_obstacles],
            "lanelets": [
                [kind.value, lane.polygon.shapely_object.area, lane.adj_left, lane.adj_left_same_direction]
                for lane in scenario.lanelet_network.lanelets for kind in lane.lanelet_type
            ],
        }
        pathlib.Path(__file__).with_name("given.json").write_text(json.dumps(given))
        return super().plan()
"""


def opened(scenario, **settings):
    python = tool("COMMONROAD_PYTHON", "a Python that has the packages of tests/outside/commonroad.txt")
    world = easy_world(World(carla_ast.load_scenario(scenario)))
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # compiling its libraries takes longer than a test
        return closing(Setup(world, "commonroad", {"python": python, **settings}).open())


def drive(simulator, steps, *starts):
    """Each start has the ego's and a steady walker's s, d and velocity."""
    count = len(starts)
    commands, horizons = np.zeros((count, 1, 2, 2)), np.full(count, steps)
    episodes = play(simulator, Trials(Replay(), np.array(starts, dtype=float), np.arange(count), commands, horizons))
    assert list(episodes.steps) == [steps] * count  # a fault or a collision would end one early
    return episodes


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("commonroad")
    (folder / "witness.py").write_text(WITNESS)
    (folder / "own.yaml").write_text(
        "planning: {time_steps_computation: 20}\n"
        "sampling: {t_min: 0.2, num_sampling_levels: 2}\n"
        "vehicle: {width: 1.0}\n"
        "debug: {multiproc: true}\n"
    )
    return folder


@pytest.fixture(scope="module")
def street(folder):
    settings = {"planner": "witness:Witness", "path": str(folder), "config": str(folder / "own.yaml"), "margin": 1}
    with opened("crosswalk", **settings, **{"sampling.t_min": 1.0}) as simulator:
        yield simulator


def test_a_subclass_is_given_the_car_the_road_and_the_predictions(street, folder):
    for _ in range(2):
        drive(street, 1, [(10, LANE, 8, 0), (50, 1, 0.5, 1)])
    given = json.loads((folder / "given.json").read_text())
    assert given["plans"] == 1  # nothing is left from the episode before
    assert given["position"] == pytest.approx([10 - 2.85 / 2, LANE])
    assert given["car"] == pytest.approx([4.7, 1.85, 2.85, 9, 0.6])  # the scene's width, and not the file's
    assert given["sampling"] == pytest.approx([2.0, 1.0])  # the file's horizon, and t_min as overridden
    assert given["predicted"] == [pytest.approx([50.5, 2])]
    kinds, areas, neighbours, same_way = zip(*given["lanelets"], strict=True)
    assert kinds == ("urban",) * 4 + ("crosswalk",) + ("sidewalk",) * 2
    assert areas[4] == pytest.approx(4 * 14)
    assert areas[5] / areas[0] == pytest.approx(2 / 3.5)
    assert (neighbours[:4], same_way[:4]) == ((2, 3, 2, 3), (True, False, False, True))


def test_it_passes_someone_by_the_margin_but_never_by_way_of_the_pavement(street):
    # The margin takes a swerve of 0.725 m to the left, or of 1.025 m to the right, where the kerb is 0.825 m away.
    episodes = drive(street, 12, *([(0, LANE, 13.9, 0), (32, LANE + side, 0, 0)] for side in (-1.5, 1.2)))
    to_the_left, to_the_right = (episodes.frames(row)[:, EGO] for row in (0, 1))
    room = np.interp(32, to_the_left[:, X], to_the_left[:, Y]) - 1.85 / 2 - (LANE - 1.5 + 0.3)
    assert 0.95 < room < 1.4
    assert to_the_right[:, Y].min() - 1.85 / 2 > 2


def test_with_no_plan_it_brakes_fully(street):
    ego = drive(street, 2, [(0, LANE, 12, 0), (9, LANE, 0, 0)]).frames(0)[:, EGO]
    assert ego[:, VS] == pytest.approx([12, 10.2, 8.4])


def test_an_episode_goes_the_same_alone_and_beside_one_that_starts_from_rest(street):
    swerving = [(0, LANE + 0.2, 12, 0), (25, 2, 0, 1)]
    alone, together = drive(street, 4, swerving), drive(street, 4, [(200, LANE, 0, 0), NOBODY], swerving)
    assert np.array_equal(alone.frames(0), together.frames(1))
    assert together.frames(0)[-1, EGO, VS] > 0.5


def test_with_the_defaults_it_keeps_to_its_lane_round_a_corner():
    with opened("turn") as simulator:
        ego = drive(simulator, 48, [(22, LANE, 7, 0), NOBODY]).frames(0)[:, EGO]
    assert np.abs(ego[:, D] - LANE).max() < (3.5 - 1.85) / 2
    assert ego[:, VS] == pytest.approx(7, abs=0.7)
    assert ego[-1, Y] < -11  # in the side street


def test_a_misspelt_key_is_refused_with_the_right_one():
    with pytest.raises(InputError, match=r"planning\.time_steps is not .* planning\.time_steps_computation\?$"):
        opened("crosswalk", **{"planning.time_steps": 20})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "Name a Python that has"),
        ({"python": "python", "horizon": 3}, "horizon: commonroad has no such setting"),
        ({"python": "python", "config": "absent.yaml"}, "there is no such file"),
        ({"python": "python", "margin": 1, "planning.safety_margin_dynamic_obstacles": 2}, "only one of them"),
    ],
)
def test_bad_settings_are_refused_before_anything_starts(settings, message):
    with pytest.raises(InputError, match=message):
        carla_ast.doctor("commonroad", sut_args=settings)
