"""What can be spawned, with the boxes of CARLA's own models."""

from importlib.metadata import version

OLD_PROTOCOL = version("carla") == "0.9.15"
BOOL, INT, FLOAT, STRING, COLOUR = range(5) if OLD_PROTOCOL else range(1, 6)

# Length, width and height in metres.
VEHICLES = {
    "vehicle.lincoln.mkz_2020": (4.892, 1.837, 1.490),
    "vehicle.lincoln.mkz_2017": (4.902, 2.128, 1.511),
    "vehicle.tesla.model3": (4.792, 2.163, 1.488),
    "vehicle.audi.a2": (3.705, 1.789, 1.549),
    "vehicle.audi.tt": (4.181, 1.994, 1.385),
    "vehicle.toyota.prius": (4.514, 2.007, 1.525),
    "vehicle.mercedes.coupe_2020": (4.674, 1.812, 1.442),
    "vehicle.nissan.patrol_2021": (5.566, 2.150, 2.045),
    "vehicle.mercedes.sprinter": (5.915, 1.988, 2.561),
    "vehicle.mitsubishi.fusorosa": (10.273, 3.944, 4.253),
}
WALKERS = {
    "walker.pedestrian.0001": (0.375, 0.375, 1.86),
    "walker.pedestrian.0002": (0.375, 0.375, 1.86),
    "walker.pedestrian.0011": (0.5, 0.5, 1.1),
}


def _floats(names, default):
    return dict.fromkeys(names.split(), (FLOAT, default))


SENSORS = {
    "static.trigger.friction": _floats("friction extent_x extent_y extent_z", "1"),
    "sensor.other.collision": {},
    "sensor.camera.rgb": {"image_size_x": (INT, "800"), "image_size_y": (INT, "600"), "fov": (FLOAT, "90")}
    | _floats("lens_circle_multiplier lens_circle_falloff chromatic_aberration_intensity", "0")
    | _floats("chromatic_aberration_offset", "0"),
    "sensor.other.gnss": _floats(
        "noise_alt_stddev noise_lat_stddev noise_lon_stddev noise_alt_bias noise_lat_bias noise_lon_bias", "0"
    ),
    "sensor.other.imu": _floats(
        " ".join(f"noise_{part}_stddev_{axis}" for part in ("accel", "gyro") for axis in "xyz"), "0"
    ),
    "sensor.other.radar": {"points_per_second": (INT, "1500")} | _floats("horizontal_fov vertical_fov range", "30"),
    "sensor.lidar.ray_cast": {"channels": (INT, "32"), "points_per_second": (INT, "56000")}
    | _floats("range rotation_frequency upper_fov lower_fov atmosphere_attenuation_rate", "10")
    | _floats("dropoff_general_rate dropoff_intensity_limit dropoff_zero_intensity", "0.4"),
}
VEHICLE_ATTRIBUTES = {
    "color": (COLOUR, "0,0,0"),
    "number_of_wheels": (INT, "4"),
    "generation": (INT, "2"),
    "base_type": (STRING, "car"),
    "special_type": (STRING, ""),
    "has_lights": (BOOL, "true"),
    "sticky_control": (BOOL, "true"),
}
WALKER_ATTRIBUTES = {"is_invincible": (BOOL, "true"), "speed": (FLOAT, "1.4"), "generation": (INT, "1")}


def definitions():
    catalogue = dict.fromkeys(VEHICLES, VEHICLE_ATTRIBUTES) | dict.fromkeys(WALKERS, WALKER_ATTRIBUTES) | SENSORS
    return [
        [
            uid,
            name,
            name.replace(".", ","),
            [
                [key, kind, value, [value], True, False]
                for key, (kind, value) in (attributes | {"role_name": (STRING, "default")}).items()
            ],
        ]
        for uid, (name, attributes) in enumerate(catalogue.items(), start=1)
    ]
