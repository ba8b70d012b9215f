"""Our RSS distances against those of Intel's library."""

import itertools

import pytest

from carla_ast.metrics.rss import RssParameters, safe_distance_across, safe_distance_along


@pytest.fixture(scope="module")
def intel():
    """`intel(function, response_time, first, second)`: a distance by ad-rss; a body is its (along, across) speed."""
    ad_rss = pytest.importorskip("ad_rss")

    def body(response_time, along, across):
        state = ad_rss.rss.core.RelativeObjectState()
        state.object_type = ad_rss.rss.world.ObjectType.OtherVehicle
        dynamics, velocity = state.dynamics, state.structured_object_state.velocity
        dynamics.response_time, dynamics.lateral_fluctuation_margin = response_time, 0.1
        lon, lat = dynamics.alpha_lon, dynamics.alpha_lat
        lon.accel_max, lon.brake_max, lon.brake_min, lon.brake_min_correct = 3.5, -8, -4, -3
        lat.accel_max, lat.brake_min = 0.2, -0.8
        velocity.speed_lon_min = velocity.speed_lon_max = along
        velocity.speed_lat_min = velocity.speed_lat_max = across
        # Unused on a road, but ad-rss answers nothing until they are valid.
        settings, free = dynamics.unstructured_settings, state.unstructured_object_state
        settings.pedestrian_turning_radius = settings.drive_away_max_angle = settings.vehicle_min_radius = 2
        settings.vehicle_yaw_rate_change = settings.vehicle_trajectory_calculation_step = 0.2
        road = state.structured_object_state
        road.distance_to_enter_intersection = road.distance_to_leave_intersection = 1000
        free.yaw = free.yaw_rate = free.steering_angle = free.center_point.x = free.center_point.y = 0
        free.dimension.length = free.dimension.width = 1
        free.speed_range.minimum = free.speed_range.maximum = along
        return state

    def distance(function, response_time, first, second):
        result = ad_rss.physics.Distance(0)
        calculate = getattr(ad_rss.rss.structured, f"calculateSafe{function}")
        assert calculate(body(response_time, *first), body(response_time, *second), result)
        return result.mDistance

    return distance


def as_intel(response_time):
    return RssParameters(response_time, 3.5, 4.0, 8.0, 3.0, 0.2, 0.8, buffer_along=0.0, buffer_across=0.1)


@pytest.mark.parametrize("response_time", [0.2, 1.0, 2.0])
def test_rss_along_agrees_with_intel(intel, response_time):
    rss = as_intel(response_time)
    for own, other in itertools.product([0.0, 0.7, 5.0, 13.9, 30.0], [0.5, 3.0, 12.0, 35.0]):
        following = intel("LongitudinalDistanceSameDirection", response_time, (other, 0), (own, 0))
        oncoming = intel("LongitudinalDistanceOppositeDirection", response_time, (own, 0), (other, 0))
        assert safe_distance_along(own, other, rss) == pytest.approx(following, abs=1e-3)
        assert safe_distance_along(own, -other, rss) == pytest.approx(oncoming, abs=1e-3)


@pytest.mark.parametrize("response_time", [0.2, 1.0, 2.0])
def test_rss_across_agrees_with_intel(intel, response_time):
    for left, right in itertools.product([-2.0, -0.5, -0.1, 0.0, 0.3, 1.0, 3.0], repeat=2):
        # Intel's margin shrinks for bodies that part. Ours stands for their widths, so it stays.
        expected = max(intel("LateralDistance", response_time, (5, left), (5, -right)), 0.1)
        assert safe_distance_across(left, right, as_intel(response_time)) == pytest.approx(expected, abs=1e-3)
