"""A trained pedestrian in your own CARLA script: python examples/carla_plugin.py RUN_FOLDER HOST PORT"""

import sys

import carla

from carla_ast import CarlaAdversary


def face_the_adversary(world: carla.World, ego: carla.Vehicle, run_folder: str) -> str:
    with CarlaAdversary(world, ego, run_folder, ahead=70) as adversary:
        for _ in range(1000):
            ego.apply_control(carla.VehicleControl(throttle=0.6))  # your own stack drives here
            adversary.tick()
            world.tick()
            if adversary.done:
                break
        return adversary.verdict


# The rest is what any synchronous CARLA script has.
if __name__ == "__main__":
    run_folder, host, port = sys.argv[1:]
    client = carla.Client(host, int(port))
    world = client.get_world()
    found_settings = world.get_settings()
    car = world.get_blueprint_library().find("vehicle.lincoln.mkz_2020")
    ego = world.spawn_actor(car, world.get_map().get_spawn_points()[0])
    try:
        world.apply_settings(carla.WorldSettings(synchronous_mode=True, fixed_delta_seconds=0.05))
        world.tick()
        print("verdict:", face_the_adversary(world, ego, run_folder))
    finally:
        ego.destroy()
        world.apply_settings(found_settings)
