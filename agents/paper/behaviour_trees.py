"""Plans played as behaviour trees, which react to the ego."""

import math
from dataclasses import dataclass

from py_trees.behaviour import Behaviour
from py_trees.common import Status
from py_trees.composites import Sequence

from carla_ast.episodes import Episodes
from carla_ast.scenario.world import World
from carla_ast.state import EGO, VD, VS, Array, D, S

from .plans import ACTIONS


@dataclass
class Situation:
    """What one pedestrian's tree reads, in the road frame, and the acceleration that it writes."""

    period: float
    limit: float  # of its acceleration
    time: float = 0.0
    gap: float = 0.0  # ahead of the ego's bumper
    y: float = 0.0
    vx: float = 0.0
    vy: float = 0.0
    ego_y: float = 0.0
    ego_speed: float = 0.0
    acceleration: tuple[float, float] = (0.0, 0.0)

    @property
    def arrival(self) -> float:
        """Seconds until the ego's bumper is level with the pedestrian."""
        return self.gap / max(self.ego_speed - self.vx, 0.1)

    def walk(self, vx: float, vy: float) -> None:
        self.acceleration = ((vx - self.vx) / self.period, (vy - self.vy) / self.period)

    def stand_at(self, y: float) -> None:
        distance = abs(y - self.y)
        self.walk(0.0, math.copysign(min(math.sqrt(self.limit * distance), 2 * distance), y - self.y))

    def meet_car(self) -> None:
        """Be on the ego's centre line when it arrives, and move toward it with the effort that is left."""
        time = min(max(self.arrival, 0.5), 2.0)
        across = 2 * (self.ego_y - self.y - self.vy * time) / time**2
        self.acceleration = (-math.sqrt(max(0.0, self.limit**2 - across**2)) if self.gap > 0 else 0.0, across)


class LegBehaviour(Behaviour):
    """One row of an encoded plan."""

    def __init__(self, now: Situation, row: list[float]) -> None:
        super().__init__(ACTIONS[int(row[0])])
        self._now = now
        _, self._vx, self._vy, self._y, self._seconds, self._car_within, self._until_y = row

    def initialise(self) -> None:
        self._began, self._first_y = self._now.time, self._now.y

    def update(self) -> Status:
        now = self._now
        if self.name == "walk":
            now.walk(self._vx, self._vy)
        elif self.name == "stand_at":
            now.stand_at(self._y)
        else:
            now.meet_car()
        # A walk that begins beyond its goal is over at once. An absent condition is NaN, and so never holds.
        way = self._vy or self._until_y - self._first_y
        arrived = (now.y - self._until_y) * way >= 0
        over = arrived or now.time - self._began >= self._seconds - 1e-9 or now.arrival <= self._car_within
        return Status.SUCCESS if over else Status.RUNNING


class BehaviourTrees:
    """The parameters of an episode are an encoded plan. After its last leg a pedestrian stops."""

    def __init__(self, name: str) -> None:
        self.name = name  # of whoever wrote the plans
        self._trees: dict[tuple[int, int], tuple[Situation, Behaviour]] = {}

    def __reduce__(self) -> tuple[type, tuple[str]]:
        """A worker grows trees of its own."""
        return BehaviourTrees, (self.name,)

    def act(self, world: World, episodes: Episodes, rows: Array, parameters: Array, actions: Array) -> None:
        for row in rows.tolist():
            step = episodes.steps[row]
            frame = episodes.states[row, step].tolist()
            for plan, actor in zip(parameters[row], world.adversaries.tolist(), strict=True):
                if step == 0:
                    self._trees[row, actor] = _grow(world, actor, plan)
                now, root = self._trees[row, actor]
                ego, own = frame[EGO], frame[actor]
                now.time, now.gap = episodes.times[row, step], own[S] - ego[S] - world.scenario.ego.length / 2
                now.y, now.vx, now.vy, now.ego_y, now.ego_speed = own[D], own[VS], own[VD], ego[D], ego[VS]
                if root.status != Status.SUCCESS:
                    root.tick_once()
                if root.status == Status.SUCCESS:
                    now.walk(0.0, 0.0)
                actions[row, actor] = now.acceleration


def _grow(world: World, actor: int, plan: Array) -> tuple[Situation, Behaviour]:
    now = Situation(world.scenario.step * world.scenario.decide_every, float(world.bodies["max_acceleration"][actor]))
    legs = [LegBehaviour(now, row) for row in plan.tolist() if not math.isnan(row[0])]
    return now, Sequence("plan", memory=True, children=legs)
