import math

import carla
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from carla_ast.carla_bridge import frames
from carla_ast.carla_bridge.motion import Motion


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
