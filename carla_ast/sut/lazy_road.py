"""What few planners need of the road, and takes seconds to import and to make: it is made when first asked for."""

import pickle
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from carla_ast.maps.road_map import RoadMap
    from carla_ast.scenario.world import World


class LazyRoad:
    _pickled_world: bytes

    def __init__(self, world: "World") -> None:
        self.world = world

    def __getstate__(self) -> dict[str, bytes]:
        return {"_pickled_world": pickle.dumps(self.world)}

    @cached_property
    def world(self) -> "World":
        return pickle.loads(self._pickled_world)

    @cached_property
    def map(self) -> "RoadMap":
        from carla_ast.scenario.surroundings import road_map

        return road_map(self.world.road)

    @cached_property
    def opendrive(self) -> str:
        from carla_ast.scenario.opendrive import opendrive_file

        return str(opendrive_file(self.world))
