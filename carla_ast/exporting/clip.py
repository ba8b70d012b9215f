"""An episode as a player needs it: who takes part, and where each one is when."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from carla_ast.episodes import Episodes
from carla_ast.scenario.road_frame import route_point
from carla_ast.scenario.schema import Car, Obstacle, Pedestrian
from carla_ast.scenario.world import World
from carla_ast.state import HEADING, VX, VY, Array, S, X, Y

Body = Car | Pedestrian | Obstacle
Facts = dict[str, str | int | float]

# After the last recorded frame everyone keeps their velocity, as the judge assumes. So bodies that only touched do
# collide, and a planner that arrives later still has someone to meet.
TAIL_SECONDS = 3.0
SHORTEST_LEG = 1e-3  # s
CAR_HEIGHT = 1.5


@dataclass(frozen=True)
class Track:
    name: str
    body: Body
    speed: float  # at the start
    poses: Array  # a row for each of the clip's times: the centre's x and y, the ground's z, the unwrapped heading

    @property
    def is_pedestrian(self) -> bool:
        return isinstance(self.body, Pedestrian)

    @property
    def size(self) -> tuple[float, float, float]:
        """Length, width and height. A pedestrian's box is the square round its disc."""
        if isinstance(self.body, Pedestrian):
            return 2 * self.body.radius, 2 * self.body.radius, self.body.height
        return self.body.length, self.body.width, CAR_HEIGHT

    @property
    def moves(self) -> bool:
        return bool(np.ptp(self.poses, axis=0).max() > 1e-6)


@dataclass(frozen=True)
class Route:
    poses: Array  # rows like a track's, a metre apart
    s: Array
    in_junction: Array


@dataclass(frozen=True)
class Clip:
    title: str
    facts: Facts
    times: Array
    ego: Track
    others: list[Track]
    route: Route
    start_s: float  # the ego's

    @property
    def duration(self) -> float:
        return float(self.times[-1])


def route_of(world: World) -> Route:
    road = world.road
    length = np.linalg.norm(np.diff(road.route, axis=0), axis=1).sum()
    s = road.first_s + np.arange(0.5, length - 0.5)
    x, y, _, _, heading = np.array([route_point(world.stage.route, along) for along in s]).T
    in_junction = np.interp(s, road.mapped.s, road.mapped.in_junction) > 0 if road.mapped else np.zeros(len(s), bool)
    return Route(np.column_stack([x, y, road.height_at(s), heading]), s, in_junction)


def clip_of(world: World, route: Route, record: Episodes, title: str, facts: Facts) -> Clip:
    frames, times = record.frames(0), record.times[0, : record.steps[0] + 1]
    kept = np.append(np.diff(times) >= SHORTEST_LEG, True)
    tail = frames[-1].copy()
    tail[:, [X, Y]] += TAIL_SECONDS * tail[:, [VX, VY]]
    frames, times = np.concatenate([frames[kept], tail[None]]), np.append(times[kept], times[-1] + TAIL_SECONDS)
    times[0] = 0.0
    heights, headings = world.road.height_at(frames[..., S]), np.unwrap(frames[..., HEADING], axis=0)
    poses = np.stack([frames[..., X], frames[..., Y], heights, headings], axis=-1)
    speeds = np.hypot(frames[0, :, VX], frames[0, :, VY]).tolist()
    bodies: list[Body] = [world.scenario.ego, *world.scenario.actors]
    ego, *others = map(Track, actor_names(world), bodies, speeds, poses.swapaxes(0, 1))
    return Clip(title, facts, times, ego, others, route, float(frames[0, 0, S]))


def actor_names(world: World) -> list[str]:
    """The ego is `hero`, the role name under which CARLA's tools look for it."""
    names, counts = ["hero"], Counter[str]()
    for actor in world.scenario.actors:
        counts[actor.kind] += 1
        names.append(f"{actor.kind}_{counts[actor.kind]}")
    return names
