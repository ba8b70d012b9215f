"""Sensors: well-formed messages with little in them. The camera sees only sky and ground."""

import math
import struct

from msgpack import packb

from .blueprints import OLD_PROTOCOL
from .bodies import GRAVITY, Body

COLLISION, GNSS, IMU, RADAR, LIDAR, CAMERA = 0, 4, 5, 9, 11, 13
WORLD_STATE = 16 if OLD_PROTOCOL else 17
SLOWEST_NOTICED_CONTACT = 1.0
METRES_PER_DEGREE = 111_319.5
SKY, ASPHALT = bytes([235, 206, 135, 255]), bytes([80, 80, 80, 255])


class Sensor(Body):
    def pose(self):
        if self.parent is None:
            return super().pose()
        x, y, z, _, yaw, _ = self.parent.pose()
        cos, sin = math.cos(math.radians(yaw)), math.sin(math.radians(yaw))
        location = x + self.x * cos - self.y * sin, y + self.x * sin + self.y * cos, z + self.z
        return *location, self.pitch, yaw + self.yaw, self.roll

    def readings(self, contacts, rendering):
        """This tick's messages, each a type number and a payload."""
        x, y, z, _, yaw, _ = self.pose()
        match self.name.split(".", 1)[1]:
            case "other.collision":
                for *pair, closing in contacts:
                    if self.parent in pair and closing > SLOWEST_NOTICED_CONTACT:
                        other = pair[pair[0] is self.parent]
                        yield COLLISION, packb([self.parent.record(), other.record(), [70.0 * closing, 0.0, 0.0]])
            case "camera.rgb" if rendering:
                width, height = int(self.attributes["image_size_x"]), int(self.attributes["image_size_y"])
                pixels = SKY * (width * (height // 3)) + ASPHALT * (width * (height - height // 3))
                yield CAMERA, struct.pack("<IIf", width, height, float(self.attributes["fov"])) + pixels
            case "other.gnss":
                yield GNSS, packb([-y / METRES_PER_DEGREE, x / METRES_PER_DEGREE, z])
            case "other.imu":
                yield IMU, packb([[0.0, 0.0, GRAVITY], [0.0, 0.0, 0.0], math.radians(yaw + 90) % math.tau])
            case "other.radar":
                yield RADAR, struct.pack("<4f", 0.0, 0.0, 0.0, 50.0)
            case "lidar.ray_cast":
                yield LIDAR, struct.pack("<fII4f", 0.0, 1, 1, 10.0, 0.0, -z, 1.0)
