"""The road around the ego's route, as a planner is given it in `scene.map`."""

from dataclasses import dataclass

Points = tuple[tuple[float, float], ...]  # x, y in the world frame


@dataclass(frozen=True, slots=True)
class MapLane:
    """Its three lines run in the direction of travel, and have the same number of points, about a metre apart."""

    id: int  # its index in `RoadMap.lanes`
    centre: Points
    left_edge: Points
    right_edge: Points
    speed_limit: float  # the lowest along it
    in_junction: bool
    section: int  # shared by the lanes that lie side by side and run the same way
    predecessors: tuple[int, ...]
    successors: tuple[int, ...]
    left: int | None  # the lane beside it, which runs the other way if its section is another
    right: int | None


@dataclass(frozen=True, slots=True)
class RoadMap:
    lanes: tuple[MapLane, ...]
    route: tuple[int, ...]  # the lanes that the ego is to follow, in order
    kerbs: tuple[Points, ...]  # lines along the edges of the carriageway
    pavements: tuple[Points, ...]  # outlines
    crosswalks: tuple[Points, ...]  # outlines
