"""Between our frame (right-handed, radians, centre of the box) and CARLA's (left-handed, degrees, the model's origin).

Numbers pass through `float`, since CARLA's bindings reject numpy's.
"""

import math

import carla

from .motion import Motion


def to_location(x: float, y: float, z: float = 0.0) -> carla.Location:
    return carla.Location(float(x), -float(y), float(z))


def to_vector(x: float, y: float, z: float = 0.0) -> carla.Vector3D:
    return carla.Vector3D(float(x), -float(y), float(z))


def to_transform(
    motion: Motion, z: float, box_ahead: float = 0.0, pitch: float = 0.0, roll: float = 0.0
) -> carla.Transform:
    """`box_ahead` is how far the centre of the box lies ahead of the model's origin."""
    x, y = motion.x - box_ahead * math.cos(motion.heading), motion.y - box_ahead * math.sin(motion.heading)
    return carla.Transform(to_location(x, y, z), carla.Rotation(pitch, -math.degrees(motion.heading), roll))


def from_transform(transform: carla.Transform, velocity: carla.Vector3D, box_ahead: float = 0.0) -> Motion:
    location, heading = transform.location, -math.radians(transform.rotation.yaw)
    x, y = location.x + box_ahead * math.cos(heading), -location.y + box_ahead * math.sin(heading)
    return Motion(x, y, heading, velocity.x, -velocity.y)


def to_vehicle_control(throttle: float, brake: float, steer_left: float) -> carla.VehicleControl:
    return carla.VehicleControl(throttle=float(throttle), steer=-float(steer_left), brake=float(brake))


def to_walker_control(vx: float, vy: float) -> carla.WalkerControl:
    """CARLA scales the speed by the direction's length, so that must be one."""
    course = math.atan2(vy, vx)
    return carla.WalkerControl(to_vector(math.cos(course), math.sin(course)), math.hypot(vx, vy))
