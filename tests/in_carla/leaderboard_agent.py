"""A Leaderboard agent with every kind of sensor, which holds 5 m/s by its speedometer."""

import carla
from leaderboard.autoagents.autonomous_agent import AutonomousAgent


def get_entry_point():
    return "EverySensor"


class EverySensor(AutonomousAgent):
    def sensors(self):
        roof = {"x": 0.7, "y": 0, "z": 1.6, "roll": 0, "pitch": 0, "yaw": 0}
        return [
            {"type": "sensor.camera.rgb", "id": "camera", "width": 80, "height": 60, "fov": 100, **roof},
            {"type": "sensor.lidar.ray_cast", "id": "lidar", **roof},
            {"type": "sensor.other.radar", "id": "radar", "horizontal_fov": 30, "vertical_fov": 30, **roof},
            {"type": "sensor.other.gnss", "id": "gnss", **roof},
            {"type": "sensor.other.imu", "id": "imu", **roof},
            {"type": "sensor.speedometer", "id": "speed"},
            {"type": "sensor.opendrive_map", "id": "map", "reading_frequency": 1},
        ]

    def run_step(self, input_data, timestamp):
        assert len(input_data) == 7
        assert input_data["camera"][1].shape == (60, 80, 4)
        assert self._global_plan_world_coord[-1][0].location.x > 100
        too_fast = input_data["speed"][1]["speed"] > 5
        return carla.VehicleControl(throttle=0.4 * (not too_fast), brake=0.4 * too_fast)
