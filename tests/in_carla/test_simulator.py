import math

import carla
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import carla_ast
from carla_ast.episodes import Ending
from carla_ast.judging.judge import Verdict, judge
from carla_ast.simulation.carla import frames
from carla_ast.simulation.carla.motion import Motion
from carla_ast.state import EGO, HEADING, VX, VY, X, Y

from .support import AS_STARTED, next_user_finds, only_on_the_stand_in, opened, pedestrian, play_once, scene

FAR_AWAY = pedestrian(100, 1)


def test_our_left_is_carlas_negative_y_and_negative_yaw():
    place = frames.to_transform(Motion(*np.float32([10, 2, math.pi / 2, 0, 0])), z=0.5, box_ahead=0.25)
    assert (place.location.x, place.location.y, place.rotation.yaw) == pytest.approx((10, -1.75, -90), abs=1e-5)
    assert frames.to_vehicle_control(0, 0, steer_left=0.5).steer == -0.5
    control = frames.to_walker_control(3.0, 4.0)
    assert (control.direction.x, control.direction.y, control.speed) == pytest.approx((0.6, -0.8, 5.0))


@given(st.builds(Motion, *[st.floats(-500, 500)] * 2, st.floats(-3, 3), *[st.floats(-30, 30)] * 2), st.floats(-1, 1))
def test_a_motion_survives_the_trip_to_carlas_frame(motion, box_ahead):
    there = frames.to_transform(motion, 0.0, box_ahead), carla.Vector3D(motion.vx, -motion.vy, 0)
    assert frames.from_transform(*there, box_ahead) == pytest.approx(motion, abs=1e-3)


@pytest.mark.parametrize(("speed", "acceleration"), [(10, 0), (0, 1.5), (12, -3)])
def test_the_car_starts_at_speed_and_does_what_the_planner_asks(server, speed, acceleration):
    with opened(server, scene(FAR_AWAY, speed=speed, duration=3), acceleration=acceleration) as simulator:
        ego = play_once(simulator).frames(0)[:, EGO]
    assert ego[0, [X, Y, VX]] == pytest.approx([0, 3.75, speed], abs=0.2)
    assert ego[-1, [X, Y, VX]] == pytest.approx(
        [3 * speed + 4.5 * acceleration, 3.75, speed + 3 * acceleration], abs=0.3
    )


def test_steering_left_turns_the_car_on_the_bicycles_circle(server):
    with opened(server, scene(FAR_AWAY, speed=5, duration=3), steering=0.1) as simulator:
        end = play_once(simulator).frames(0)[-1, EGO]
    assert end[HEADING] == pytest.approx(15 / 28.4, abs=0.04)  # 15 m on a radius of 2.85 / tan(0.1)
    assert end[Y] == pytest.approx(3.75 + 4.6, abs=0.4)


def test_a_walker_crosses_the_kerb_both_ways_on_its_path(server):
    legs = [{"duration": 3, "along": 0, "across": 1}, {"duration": 9, "along": 0, "across": -1}]
    with opened(server, scene(pedestrian(150, 1, manoeuvre=legs), duration=7)) as simulator:
        walker = play_once(simulator).frames(0)[:, 1]
    assert walker[[5, 15, 20, 25, 35], Y] == pytest.approx([1.5, 3.5, 4.0, 3.5, 1.5], abs=0.1)
    assert walker[:, X] == pytest.approx(150, abs=0.1)


@pytest.mark.parametrize(("speed", "x"), [(12.0, 40.0), (12.0, 40.3), (0.8, 6.0)])
def test_contact_is_found_at_any_speed_and_before_the_walker_is_thrown(server, speed, x):
    with opened(server, scene(pedestrian(x, 3.75), speed=speed)) as simulator:
        episode, world = play_once(simulator), simulator.world
    assert world.scenario.ego.length == pytest.approx(4.89, abs=0.02)
    assert (episode.endings[0], episode.struck[0]) == (Ending.CONTACT, 1)
    ego, walker = episode.frames(0)[-1]
    assert ego[X] == pytest.approx(x - 4.89 / 2 - 0.3, abs=0.05)
    assert ego[VX] == pytest.approx(speed, abs=0.3)
    assert walker[[X, VX, VY]] == pytest.approx([x, 0, 0], abs=0.05)
    assert judge(world, episode)["verdict"][0] == Verdict.AVOIDABLE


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


def test_a_policy_is_trained_further_in_carla_within_the_budget(server, searched, tmp_path):
    arguments = {"simulator": "carla", "simulator_args": {"server": server}, "policy": searched.folder}
    run = carla_ast.run("crosswalk", "late", steps=300, out=tmp_path, quiet=True, **arguments)
    assert 150 < run.summary.planner_steps <= 300
    assert run.policy
    assert not run.summary.partial
    assert carla_ast.load_run(tmp_path).world.scenario.ego.length == pytest.approx(4.89, abs=0.02)
    assert next_user_finds(server) == AS_STARTED
