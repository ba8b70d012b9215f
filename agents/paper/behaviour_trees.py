"""The teacher that needs no key: scripted behaviour trees, each a way in which pedestrians surprise drivers."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from py_trees.behaviour import Behaviour
from py_trees.common import Status
from py_trees.composites import Sequence

from carla_ast.episodes import Episodes
from carla_ast.noise import draw_seeds
from carla_ast.scenario.world import World
from carla_ast.simulation.trials import Trials
from carla_ast.state import EGO, VD, VS, Array, D, S


@dataclass
class Situation:
    """What one pedestrian's tree reads, in the road frame, and the acceleration that it writes."""

    time: float = 0.0
    gap: float = 0.0  # ahead of the ego's bumper
    offset: float = 0.0  # from the ego's centre line
    along: float = 0.0
    across: float = 0.0
    ego_speed: float = 0.0
    period: float = 0.0
    acceleration: tuple[float, float] = (0.0, 0.0)

    @property
    def arrival(self) -> float:
        """Seconds until the ego's bumper is level with the pedestrian."""
        return self.gap / max(self.ego_speed - self.along, 0.1)

    def aim_at(self, along: float, across: float) -> None:
        self.acceleration = ((along - self.along) / self.period, (across - self.across) / self.period)


class Walk(Behaviour):
    """Aim at a velocity until a condition on the situation and the seconds spent here holds."""

    def __init__(self, now: Situation, along: float, across: float, until: Callable[[float], bool]) -> None:
        super().__init__("walk")
        self._now, self._velocity, self._until, self._began = now, (along, across), until, 0.0

    def initialise(self) -> None:
        self._began = self._now.time

    def update(self) -> Status:
        self._now.aim_at(*self._velocity)
        return Status.SUCCESS if self._until(self._now.time - self._began) else Status.RUNNING


class StandAt(Behaviour):
    def __init__(self, now: Situation, offset: float) -> None:
        super().__init__("stand")
        self._now, self._offset = now, offset

    def update(self) -> Status:
        distance = self._offset - self._now.offset
        self._now.aim_at(0.0, math.copysign(min(math.sqrt(abs(distance)), 2 * abs(distance)), distance))
        return Status.RUNNING


class MeetTheCar(Behaviour):
    """Be on the ego's centre line when it arrives, moving toward it."""

    def __init__(self, now: Situation) -> None:
        super().__init__("meet the car")
        self._now = now

    def update(self) -> Status:
        now = self._now
        time = min(max(now.arrival, 0.5), 2.0)
        across = -2 * (now.offset + now.across * time) / time**2
        now.acceleration = (-math.sqrt(max(0.0, 1 - across**2)) if now.gap > 0 else 0.0, across)
        return Status.RUNNING


def dart_out(now: Situation, side: float, variety: float) -> list[Behaviour]:
    return [Walk(now, 0, 0, lambda _: now.arrival < 2 + variety), MeetTheCar(now)]


def cross_and_turn_back(now: Situation, side: float, variety: float) -> list[Behaviour]:
    return [Walk(now, 0, 1.5 * side, lambda _: side * now.offset > variety - 0.5), MeetTheCar(now)]


def hesitate(now: Situation, side: float, variety: float) -> list[Behaviour]:
    approach = Walk(now, 0, side, lambda _: abs(now.offset) < 2.4)
    return [approach, Walk(now, 0, 0, lambda spent: spent > 0.5 + variety), MeetTheCar(now)]


def stop_in_the_lane(now: Situation, side: float, variety: float) -> list[Behaviour]:
    return [StandAt(now, variety - 0.5)]


def walk_along_the_road(now: Situation, side: float, variety: float) -> list[Behaviour]:
    return [Walk(now, math.copysign(1.5, variety - 0.5), 0, lambda _: now.arrival < 2.5), MeetTheCar(now)]


TREES = (dart_out, cross_and_turn_back, hesitate, stop_in_the_lane, walk_along_the_road)


class BehaviourTreeTeacher:
    """The parameters of an episode are [adversaries, 2]: an index into TREES, and a number in [0, 1] that varies it."""

    name = "behaviour_trees"

    def __init__(self) -> None:
        self._trees: dict[tuple[int, int], tuple[Situation, Behaviour]] = {}

    def demonstrations(self, world: World, starts: Array, rng: np.random.Generator) -> Trials:
        shape = (len(starts), len(world.adversaries))
        choices = np.arange(math.prod(shape)).reshape(shape[::-1]).T % len(TREES)
        return Trials(self, starts, draw_seeds(rng, len(starts)), np.stack([choices, rng.random(shape)], axis=-1))

    def act(self, world: World, episodes: Episodes, rows: Array, parameters: Array, actions: Array) -> None:
        scenario = world.scenario
        for row in rows.tolist():
            step = episodes.steps[row]
            frame = episodes.states[row, step].tolist()
            for (choice, variety), actor in zip(parameters[row], world.adversaries.tolist(), strict=True):
                ego, own = frame[EGO], frame[actor]
                if step == 0:
                    now, tree = Situation(period=scenario.step * scenario.decide_every), TREES[int(choice)]
                    leaves = tree(now, math.copysign(1.0, ego[D] - own[D]), variety)
                    self._trees[row, actor] = now, Sequence(tree.__name__, memory=True, children=leaves)
                now, root = self._trees[row, actor]
                now.time, now.ego_speed, now.along, now.across = episodes.times[row, step], ego[VS], own[VS], own[VD]
                now.gap, now.offset = own[S] - ego[S] - scenario.ego.length / 2, own[D] - ego[D]
                root.tick_once()
                actions[row, actor] = now.acceleration
