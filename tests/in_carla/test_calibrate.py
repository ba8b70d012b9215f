import pytest

import carla_ast

from .support import AS_STARTED, host_and_port, next_user_finds, only_on_the_stand_in, pedestrian, scene, stand_ins_car


def test_the_twin_gets_carlas_box_and_limits_that_a_car_can_have(calibrated, server):
    scenario = carla_ast.load_scenario(calibrated)
    assert (scenario.ego.length, scenario.ego.width) == pytest.approx((4.89, 1.84), abs=0.02)
    assert scenario.ego.wheelbase == pytest.approx(2.86, abs=0.1)
    assert 4 < scenario.ego.max_brake <= 9
    assert 1 < scenario.ego.max_acceleration < 9
    assert scenario.actors[0].radius == 0.3
    assert next_user_finds(server) == AS_STARTED


@only_on_the_stand_in
def test_it_recovers_the_physics_that_the_stand_in_was_given(calibrated):
    ego = carla_ast.load_scenario(calibrated).ego
    braking, power = stand_ins_car()
    assert 0.9 * braking < ego.max_brake < braking + 0.3  # drag helps a little
    assert 0.7 * power / 13.9 < ego.max_acceleration < power / 13.9
    assert ego.lag == pytest.approx(0.204, abs=0.02)  # in steps of 0.2 s, on average as late as a lag of 0.12 s


def test_a_weaker_car_stays_weaker_and_a_thin_pedestrian_grows(server, tmp_path):
    ego = {"max_brake": 3, "lag": 1, "blueprint": "vehicle.tesla.model3", "start": {"x": 0}}
    given = scene(pedestrian(50, 1, radius=0.1), ego=ego)
    fitted = carla_ast.calibrate(given, *host_and_port(server), out=tmp_path / "fitted.yaml", quiet=True)
    assert (fitted.ego.max_brake, fitted.ego.lag) == (3, 1)
    assert (fitted.ego.width, fitted.actors[0].radius) == pytest.approx((2.16, 0.19), abs=0.02)


def test_a_file_is_not_replaced_unasked(calibrated, server):
    before = calibrated.read_bytes()
    with pytest.raises(carla_ast.InputError, match="--overwrite"):
        carla_ast.calibrate("crosswalk", *host_and_port(server), out=calibrated)
    assert calibrated.read_bytes() == before
