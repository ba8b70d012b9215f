"""Our map as nuPlan's `AbstractMap`."""

from __future__ import annotations

import math
from collections import defaultdict

import numpy as np
import shapely
from line_protocol import Message
from numpy.typing import NDArray
from nuplan.common.actor_state.state_representation import Point2D, StateSE2
from nuplan.common.maps.abstract_map import AbstractMap, MapObject
from nuplan.common.maps.maps_datatypes import RasterLayer, RasterMap, SemanticMapLayer
from nuplan_map_objects import Area, Lane, LaneConnector, Network, object_id, polygon_of
from nuplan_route import lanes_and_route

_NO_RASTERS = "This map has no raster layers."


class _Layer:
    def __init__(self, objects: list[MapObject]) -> None:
        self.objects, self.by_id = objects, {each.id: each for each in objects}
        self.tree = shapely.STRtree([each.polygon for each in objects])

    def find(self, shape: shapely.Geometry, predicate: str) -> list[MapObject]:
        return [self.objects[index] for index in sorted(self.tree.query(shape, predicate))]

    def distances(self, point: Point2D) -> NDArray[np.float64]:
        return shapely.distance(self.tree.geometries, shapely.Point(point.x, point.y))


class SceneMap(AbstractMap):
    def __init__(self, road_map: Message) -> None:
        records, route = lanes_and_route(road_map)
        network = Network(records)
        self._route = [network.lanes[index] for index in route]
        lanes = [lane for lane in network.lanes if isinstance(lane, Lane)]
        connectors = [lane for lane in network.lanes if isinstance(lane, LaneConnector)]
        objects = {
            SemanticMapLayer.LANE: lanes,
            SemanticMapLayer.LANE_CONNECTOR: connectors,
            SemanticMapLayer.ROADBLOCK: list(dict.fromkeys(lane.parent for lane in lanes)),
            SemanticMapLayer.ROADBLOCK_CONNECTOR: list(dict.fromkeys(lane.parent for lane in connectors)),
            SemanticMapLayer.INTERSECTION: network.intersections,
            SemanticMapLayer.DRIVABLE_AREA: [*network.roadblocks.values(), *network.intersections],
            SemanticMapLayer.CROSSWALK: _areas(road_map, "crosswalks"),
            SemanticMapLayer.WALKWAYS: _areas(road_map, "pavements"),
        }
        self._layers = {layer: _Layer(objects.get(layer, [])) for layer in SemanticMapLayer}

    def route_from(self, pose: StateSE2) -> list[str]:
        """The ids of the route's roadblocks from the one at `pose` on, and at least two."""

        def misfit(lane: Lane | LaneConnector) -> float:  # the heading decides where the route crosses itself
            nearest = lane.baseline_path.get_nearest_pose_from_position(pose)
            return nearest.distance_to(pose) + abs(math.remainder(nearest.heading - pose.heading, math.tau))

        ids = list(dict.fromkeys(lane.get_roadblock_id() for lane in self._route))
        return ids[min(ids.index(min(self._route, key=misfit).get_roadblock_id()), len(ids) - 2) :]

    def goal(self) -> StateSE2:
        return StateSE2(*self._route[-1].baseline_path.discrete_path[-1])

    @property
    def map_name(self) -> str:
        return "carla-ast"

    def initialize_all_layers(self) -> None:
        """They are built with the map."""

    def get_available_map_objects(self) -> list[SemanticMapLayer]:
        return list(self._layers)

    def get_map_object(self, object_id: str, layer: SemanticMapLayer) -> MapObject | None:
        return self._layers[layer].by_id.get(str(object_id))

    def get_all_map_objects(self, point: Point2D, layer: SemanticMapLayer) -> list[MapObject]:
        return self._layers[layer].find(shapely.Point(point.x, point.y), "within")

    def get_one_map_object(self, point: Point2D, layer: SemanticMapLayer) -> MapObject | None:
        found = self.get_all_map_objects(point, layer)
        if len(found) > 1:  # the interface names this error
            raise AssertionError(f"Expected one object of {layer.name}, and found {len(found)}.")
        return found[0] if found else None

    def is_in_layer(self, point: Point2D, layer: SemanticMapLayer) -> bool:
        return bool(self.get_all_map_objects(point, layer))

    def get_proximal_map_objects(
        self, point: Point2D, radius: float, layers: list[SemanticMapLayer]
    ) -> dict[SemanticMapLayer, list[MapObject]]:
        square = shapely.box(point.x - radius, point.y - radius, point.x + radius, point.y + radius)  # as in nuPlan
        return defaultdict(list, {layer: self._layers[layer].find(square, "intersects") for layer in layers})

    def get_distance_to_nearest_map_object(
        self, point: Point2D, layer: SemanticMapLayer
    ) -> tuple[str | None, float | None]:
        if not (objects := self._layers[layer].objects):
            return None, None
        distances = self._layers[layer].distances(point)
        return objects[distances.argmin()].id, float(distances.min())

    def get_distances_matrix_to_nearest_map_object(
        self, points: list[Point2D], layer: SemanticMapLayer
    ) -> NDArray[np.float64] | None:
        if not self._layers[layer].objects:
            return None
        return np.array([self._layers[layer].distances(point).min() for point in points])

    def get_available_raster_layers(self) -> list[SemanticMapLayer]:
        return []

    def get_raster_map_layer(self, layer: SemanticMapLayer) -> RasterLayer:
        raise ValueError(_NO_RASTERS)

    def get_raster_map(self, layers: list[SemanticMapLayer]) -> RasterMap:
        return RasterMap({layer: self.get_raster_map_layer(layer) for layer in layers})

    def get_distance_to_nearest_raster_layer(self, point: Point2D, layer: SemanticMapLayer) -> float:
        raise ValueError(_NO_RASTERS)

    # These two are private to the devkit's own map, but tuplan_garage's route search calls them.

    def _get_roadblock(self, roadblock_id: str) -> MapObject | None:
        return self.get_map_object(roadblock_id, SemanticMapLayer.ROADBLOCK)

    def _get_roadblock_connector(self, roadblock_id: str) -> MapObject | None:
        return self.get_map_object(roadblock_id, SemanticMapLayer.ROADBLOCK_CONNECTOR)


def _areas(road_map: Message, sort: str) -> list[Area]:
    return [Area(object_id(sort, index), polygon_of(outline)) for index, outline in enumerate(road_map[sort])]
