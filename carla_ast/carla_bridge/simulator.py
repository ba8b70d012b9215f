"""CARLA behind the simulator interface."""

import contextlib
import math
import threading
from typing import Any

from carla_ast.episodes import Ending
from carla_ast.errors import InputError, PlannerError, SimulatorError
from carla_ast.scenario.road_frame import route_point
from carla_ast.scenario.schema import Scenario
from carla_ast.scenario.world import World
from carla_ast.state import ACCELERATION, EGO, HEADING, Array
from carla_ast.support.strict import Strict, validated
from carla_ast.sut.driver import Driver
from carla_ast.sut.specs import PlannerSpec

from .blueprints import boxes_of, parts_of, with_fields
from .link import DEFAULT_SERVER, DEFAULT_TIMEOUT, Link, parse_servers
from .motion import TICK, Motion, turn
from .native import NativeDriver, lives_in_carla
from .plan import Agent, Build, Tick
from .reference import POSITION, TrackingSimulator, motions_in
from .road import road_of

# Servers started from one installation write a generated road to the same file.
_ONE_LOAD_AT_A_TIME = threading.Lock()


class Options(Strict):
    server: str | list[str] = DEFAULT_SERVER
    timeout: float = DEFAULT_TIMEOUT
    reload: bool = False  # the world, before each episode
    camera: bool = False  # turns rendering on, for `film`


class CarlaSimulator(TrackingSimulator):
    """Episodes on one server."""

    start_cost = 20.0  # its actors are spawned, settled and brought up to speed

    @classmethod
    def fit(cls, scenario: Scenario, sut: PlannerSpec, **options: Any) -> Scenario:
        """The scenario with CARLA's own boxes and, for a planner that lives there, with a step for each tick."""
        chosen = validated(Options, options, "--simulator-arg")
        with contextlib.closing(Link(parse_servers(chosen.server)[0], chosen.timeout)) as link:
            boxes = boxes_of(scenario, link.call("boxes", parts_of(scenario)))
        if not lives_in_carla(sut):
            return with_fields(scenario, boxes)
        period = scenario.step * scenario.decide_every
        return with_fields(scenario, boxes, step=scenario.step / _ticks_in(scenario.step), decision_period=period)

    def __init__(self, world: World, driver: Driver, **options: Any) -> None:
        super().__init__(world, driver, _ticks_in(world.scenario.step))
        chosen = validated(Options, options, "--simulator-arg")
        self.reload = chosen.reload
        self.film = False  # keep a picture of each tick of the next episodes in `pictures`
        self.pictures: list[bytes] = []
        self.called_off = False  # another thread may set this, to end the episode in flight
        agent = None
        if isinstance(driver, NativeDriver):
            if self.ticks > 1:
                raise InputError(f"A planner that lives in CARLA is called at each tick: set the step to {TICK} s.")
            agent = driver.agent
        self.link = Link(parse_servers(chosen.server)[0], chosen.timeout)
        try:
            set_stage(self.link, world, self.tick, chosen.camera or bool(agent and agent.needs_rendering), agent)
        except BaseException:
            self.link.close()
            raise

    def close(self) -> None:
        try:
            self.link.close()
        finally:
            super().close()

    def _spawn(self, rows: Array) -> None:
        if self.episodes.size != 1:
            raise InputError(f"A CARLA server plays one episode at a time, not {self.episodes.size}.")
        frame, self.called_off = self.episodes.states[0, 0], False
        seed, speed_limit = int(self.episodes.seeds[0]) % 2**31, self.world.road.speed_limit
        first: Tick = self.link.call("begin", motions_in(frame), speed_limit, seed, self.reload, self.film)
        self.pictures = [first.picture] if first.picture else []
        self._record_start(first.motions)

    def _advance(self, rows: Array) -> None:
        if self.called_off:
            raise SimulatorError(f"CARLA at {self.link.address}: the episode was called off.")
        try:
            ticks: list[Tick] = self.link.call("advance", *self._aim(rows), self.ticks)
        except PlannerError as error:
            self.driver.faults[0], self.episodes.endings[0] = str(error), Ending.PLANNER_FAULT
            return
        self.pictures += [tick.picture for tick in ticks if tick.picture]
        self._struck = ticks[-1].struck
        self._record_step([tick.motions for tick in ticks])
        if isinstance(self.driver, NativeDriver):
            self._record_command_from_effect()

    def _record_command_from_effect(self) -> None:
        step = self.episodes.steps[0]
        before, after = self.episodes.states[0, step : step + 2, EGO]
        curvature = turn(before[HEADING], after[HEADING]) / max(math.dist(before[POSITION], after[POSITION]), 0.01)
        steering = math.atan(self.world.scenario.ego.wheelbase * curvature)
        self.episodes.commands[0, step, EGO] = after[ACCELERATION], steering

    def _close(self, rows: Array) -> Array:
        if self.episodes.endings[0] == Ending.PLANNER_FAULT:
            return rows[:0]
        running = super()._close(rows)
        if self._struck and self.episodes.endings[0] != Ending.CONTACT:  # the sensor felt what the boxes did not show
            self.episodes.endings[0], self.episodes.struck[0] = Ending.CONTACT, self._struck
            return rows[:0]
        return running


def set_stage(
    link: Link, world: World, tick: float, rendering: bool = False, agent: Agent | None = None
) -> list[Build]:
    """Load the world's road, and measure each of its actors where the ego starts."""
    with _ONE_LOAD_AT_A_TIME:
        link.call("load", road_of(world), tick, rendering, agent)
    x, y, _, _, heading = route_point(world.stage.route, world.start_high[EGO, 0])
    return link.call("measure", parts_of(world.scenario), Motion(x, y, heading, 0.0, 0.0))


def _ticks_in(step: float) -> int:
    return math.ceil(step / TICK - 1e-9)
