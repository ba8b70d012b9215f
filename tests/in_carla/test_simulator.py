import math

import numpy as np
import pytest
from carla_standin import StandIn

import carla_ast
from carla_ast import Control
from carla_ast.episodes import Ending
from carla_ast.simulation.setup import Setup
from carla_ast.state import EGO, HEADING, VY, D, X, Y

from .support import AS_STARTED, QUICK, next_user_finds, only_on_the_stand_in, opened, pedestrian, play_once, scene

FAR_AWAY = pedestrian(100, 1)


def test_a_vehicle_cuts_in_past_a_parked_one_and_is_struck(server):
    legs = [{"duration": 9, "along": 6, "across": 3.75}]
    other = {"kind": "vehicle", "start": {"x": 30, "y": 7.25, "speed": 6}, "manoeuvre": legs}
    parked = {"kind": "obstacle", "x": 40, "y": 0.8, "length": 6, "width": 2}
    with opened(server, scene(other, parked)) as simulator:
        episode, (car, van) = play_once(simulator), simulator.world.scenario.actors
    assert van.blueprint == "vehicle.mercedes.sprinter"
    assert (episode.endings[0], episode.struck[0]) == (Ending.CONTACT, 1)
    assert episode.times[0, -1] == pytest.approx((30 - (4.89 + car.length) / 2) / (10 - 6), abs=0.2)
    assert episode.frames(0)[-1, 1, Y] == pytest.approx(3.75, abs=0.2)
    assert episode.frames(0)[-1, 2, [X, Y]] == pytest.approx([40, 0.8], abs=0.15)
    assert next_user_finds(server) == AS_STARTED


@only_on_the_stand_in
def test_each_tick_takes_one_batch_and_no_other_call(stand_in):
    with opened(stand_in.address, scene(FAR_AWAY, pedestrian(140, 1))) as simulator:
        world = simulator.world
        simulator.initialise(world.start_low[None], np.zeros(1, dtype=int))
        before = stand_in.state()
        for _ in range(5):
            simulator.step(np.ones((1, world.actors, 2)))
        after = stand_in.state()["calls"]
    assert (before["synchronous"], before["step"], before["rendering"]) == (True, 0.05, False)
    made = {name: count - before["calls"].get(name, 0) for name, count in after.items()}
    assert {name: count for name, count in made.items() if count} == {
        "apply_batch": 20,
        "tick_cue": 20,
        "standin_state": 1,
    }


SHARP = (
    "Car.ENGINE_LAG=0.01 Car.BRAKE_LAG=0.01 Car.BRAKING=16 Car.ENGINE_BRAKING=3 "
    "Walker.MAX_ACCELERATION=2000 Walker.FRICTION=20 Body.LATE=1"
)
SLUGGISH = (
    "Car.ENGINE_LAG=0.5 Car.BRAKE_LAG=0.25 Car.STEER_LAG=0.25 Walker.MAX_ACCELERATION=10 Walker.FRICTION=3 Body.LATE=1"
)


class StopAndGo:
    def step(self, obs):
        return Control(-4.0 if 2 < obs.time < 3.5 else 1.0)


@only_on_the_stand_in
@pytest.mark.parametrize("physics", [SHARP, SLUGGISH], ids=["sharp", "sluggish"])
def test_the_controllers_suit_quite_other_physics(physics, tmp_path):
    walk = [{"duration": 3, "along": 1, "across": 2}, {"duration": 9, "along": -2, "across": 0}]
    lane_change = [{"duration": 9, "along": 22, "across": 7.25}]
    car = {"kind": "vehicle", "max_lateral_acceleration": 3, "start": {"x": 30, "speed": 22}, "manoeuvre": lane_change}
    given = scene(pedestrian(200, 1, manoeuvre=walk), car, speed=12, step=0.1, duration=7)
    with StandIn("--physics", *physics.split()) as other:
        fitted = carla_ast.calibrate(given, port=other.port, out=tmp_path / "fitted.yaml", quiet=True)
        with opened(other.address, fitted, StopAndGo) as simulator:
            in_carla = play_once(simulator).frames(0)
    in_twin = play_once(Setup(simulator.world, StopAndGo).open()).frames(0)
    assert in_carla[..., [X, Y]] == pytest.approx(in_twin[..., [X, Y]], abs=0.3)
    assert in_carla[-10:, 2, VY] == pytest.approx(0, abs=0.05)  # it has stopped swaying


@only_on_the_stand_in
def test_a_town_is_loaded_by_name_and_the_car_follows_its_turn(stand_in):
    turn = carla_ast.load_scenario("turn")
    in_town = turn.model_copy(update={"place": turn.place.model_copy(update={"town": "crossroads"})})
    with pytest.raises(carla_ast.SimulatorError, match=r"no map 'crossroads'\. It has: Town10HD_Opt"):
        opened(stand_in.address, in_town).__enter__()
    with StandIn("--town", turn.place.map) as with_town, opened(with_town.address, in_town) as simulator:
        ego = play_once(simulator).frames(0)[:, EGO]
        assert with_town.state()["map"] == "crossroads"
    assert ego[:, D] == pytest.approx(simulator.world.road.route_d, abs=0.3)
    assert math.remainder(ego[-1, HEADING] - ego[0, HEADING], math.tau) == pytest.approx(-math.pi / 2, abs=0.3)


def test_a_walker_steps_onto_a_maps_pavement(server):
    turn = carla_ast.load_scenario("turn")
    off_the_road = pedestrian(40, 3, manoeuvre=[{"duration": 9, "along": 0, "across": -1}])
    ego = {"start": {"x": 10}}
    with opened(server, scene(off_the_road, place=turn.place, ego=ego, duration=2.6)) as simulator:
        assert play_once(simulator).frames(0)[-1, 1, D] == pytest.approx(0.9, abs=0.1)  # the kerb is at 2


def test_a_policy_is_trained_further_in_carla_within_the_budget(server, searched, tmp_path):
    arguments = {"simulator": "carla", "simulator_args": {"server": server}, "policy": searched.folder}
    run = carla_ast.run("crosswalk", "late", steps=200, method_args=QUICK, out=tmp_path, quiet=True, **arguments)
    assert 100 < run.summary.planner_steps <= 200
    assert run.policy
    assert not run.summary.partial
    assert carla_ast.load_run(tmp_path).world.scenario.ego.length == pytest.approx(4.89, abs=0.02)
    assert next_user_finds(server) == AS_STARTED
