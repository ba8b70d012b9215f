"""A trained adversary inside a user's own CARLA script, which keeps its world, its ego and its ticks."""

import dataclasses
import math
from pathlib import Path

import carla
import numpy as np

from carla_ast.carla_bridge import frames
from carla_ast.carla_bridge.actors import Actor, drops_for, prepared_blueprint
from carla_ast.carla_bridge.blueprints import parts_of, with_fields
from carla_ast.carla_bridge.ground import Ground
from carla_ast.carla_bridge.motion import Motion, between, turn
from carla_ast.carla_bridge.plan import Part
from carla_ast.carla_bridge.reference import MOTION, TrackingSimulator, motions_in
from carla_ast.carla_bridge.walking import WalkerTracker
from carla_ast.entries import Verdict
from carla_ast.episodes import Episodes
from carla_ast.errors import InputError, SimulatorError
from carla_ast.judging.judge import judge
from carla_ast.scenario.road_frame import locate
from carla_ast.scenario.schema import Vehicle
from carla_ast.scenario.world import World
from carla_ast.state import COLUMNS, EGO, Array, S
from carla_ast.storage.run_folder import Run, load_run
from carla_ast.support.noise import draw_seeds
from carla_ast.sut.batched import BatchedDriver
from carla_ast.sut.contract import Observations

_ROUTE_BEYOND = 30.0  # m past the pedestrians


class CarlaAdversary:
    """Spawns the pedestrians of `run` beside the ego's lane, `ahead` metres on. Call `tick` before each `world.tick`.

    They wait until the ego is as near as when they were trained. The world must be synchronous, with a fixed step.
    """

    def __init__(
        self,
        world: carla.World,
        ego: carla.Vehicle,
        run: str | Path | Run,
        *,
        ahead: float = 70.0,
        seed: int = 0,
        left_hand: bool = False,
    ) -> None:
        run, settings = load_run(run), world.get_settings()
        if run.policy is None:
            raise InputError(f"The run in {run.folder} has no trained policy.")
        if any(isinstance(actor, Vehicle) for actor in run.world.scenario.actors):
            raise InputError(f"The plug-in drives pedestrians only, and the run in {run.folder} has other vehicles.")
        if not (settings.synchronous_mode and settings.fixed_delta_seconds):
            raise InputError("The adversary needs synchronous mode and a fixed_delta_seconds in the world's settings.")
        if not world.get_snapshot().has_actor(ego.id):
            raise InputError("Tick the world once after spawning the ego: until then CARLA says that it is at 0, 0.")
        self._world, self._actors = world, [Actor(ego)]
        rng = np.random.default_rng(seed)
        starts = run.world.draw_starts(rng, 1)
        starts[0, run.world.adversaries, 2:] = 0.0  # they are standing and waiting
        first_s = starts[0, run.world.adversaries, 0].min() - ahead
        self._simulator = _Guest(*self._laid_out(run.world, first_s, ahead, left_hand, settings.fixed_delta_seconds))
        self._trials = run.policy.trials(self._simulator.world, starts, draw_seeds(rng, 1))
        self._aims = np.array(self._trials.parameters, dtype=float)  # the policy notes its choice here
        self._simulator.initialise(self._trials.starts, self._trials.seeds)
        self._ego_state = np.zeros(COLUMNS)
        self._ego_state[S] = first_s
        self._trackers = [WalkerTracker() for _ in range(run.world.actors)]
        self._ticks: list[list[Motion]] | None = None  # of the current step; None until the episode begins
        try:
            for part, place in zip(
                parts_of(run.world.scenario)[1:], motions_in(self.episode.states[0, 0, 1:]), strict=True
            ):
                self._spawn(part, place)
        except BaseException:
            self.close()
            raise

    @property
    def done(self) -> bool:
        """Whether the episode has ended: in contact, with the ego past, or with the scenario's time up."""
        return bool(self._simulator.is_terminal()[0])

    @property
    def verdict(self) -> str:
        """The judge's: none, avoidable, unavoidable, side or stopped."""
        return Verdict(judge(self._simulator.world, self.episode)["verdict"][0]).label

    @property
    def episode(self) -> Episodes:
        return self._simulator.episodes

    def tick(self) -> None:
        snapshot, simulator = self._world.get_snapshot(), self._simulator
        if self.done or not all(snapshot.has_actor(actor.id) for actor in self._actors):
            return
        motions = [actor.read(snapshot) for actor in self._actors]
        if self._ticks is None:
            self._ego_state[MOTION] = motions[EGO]
            locate(simulator.world.stage, self._ego_state, self._ego_state[S])
            landing = any(snapshot.find(actor.id).get_velocity().z < -0.1 for actor in self._actors if not actor.is_car)
            if landing or self._ego_state[S] < self._trials.starts[0, EGO, 0]:
                return
            simulator.episodes.states[0, 0, EGO] = self._ego_state
            simulator.begin(motions)
            self._decide()
        else:
            self._ticks.append(motions)
            if len(self._ticks) == simulator.ticks:
                simulator.finish_step(self._ticks)
                self._decide()
        self._walk(motions)

    def _decide(self) -> None:
        simulator, self._ticks = self._simulator, []
        if not self.done:
            actions = np.zeros((1, simulator.world.actors, 2))
            self._trials.adversary.act(simulator.world, simulator.episodes, simulator.running, self._aims, actions)
            simulator.step(actions)

    def _walk(self, motions: list[Motion]) -> None:
        simulator, done = self._simulator, len(self._ticks or ())
        for actor, tracker, actual, start, end in zip(
            self._actors, self._trackers, motions, *simulator.aim, strict=True
        ):
            if not actor.is_car:
                step = simulator.world.scenario.step
                now, then = (between(start, end, ticks / simulator.ticks, step) for ticks in (done, done + 1))
                velocity = (0.0, 0.0) if self.done else tracker.velocity(actual, now, then, simulator.tick)
                actor.carla.apply_control(frames.to_walker_control(*velocity))

    def _laid_out(
        self, trained: World, first_s: float, ahead: float, left_hand: bool, tick: float
    ) -> tuple[World, int]:
        """The scenario along the ego's lane, straight on at junctions, and the ticks in each of its steps."""
        ego, road_map = self._actors[EGO], self._world.get_map()
        lanes = [road_map.get_waypoint(ego.carla.get_location())]
        while len(lanes) < ahead + _ROUTE_BEYOND and (choices := lanes[-1].next(1.0)):
            lanes.append(min(choices, key=_bend))
        if not 0 < ahead < len(lanes):
            raise InputError(f"The ego's lane ends after {len(lanes) - 1} m: `ahead` must be within it, not {ahead}.")
        route = np.array([frames.from_transform(lane.transform, carla.Vector3D())[:2] for lane in lanes])
        self._ground = Ground(
            road_map, [(x, y, lane.transform.location.z) for (x, y), lane in zip(route, lanes, strict=True)]
        )
        road = dataclasses.replace(
            trained.road, route=route, first_s=first_s, left_hand=left_hand, walkable=None, mapped=None
        )
        scenario = trained.scenario
        ticks = max(1, round(scenario.step * scenario.decide_every / tick))
        box = [{"length": ego.length, "width": ego.width}, *({} for _ in scenario.actors)]
        return World(with_fields(scenario, box, step=ticks * tick, decision_period=None), road), ticks

    def _spawn(self, part: Part, place: Motion) -> None:
        blueprint = prepared_blueprint(self._world.get_blueprint_library(), part.blueprint, "adversary")
        ground = self._ground.height(place.x, place.y)
        for drop in drops_for(part):
            if actor := self._world.try_spawn_actor(blueprint, frames.to_transform(place, ground + drop)):
                self._actors.append(Actor(actor))
                if part.parked:
                    actor.apply_control(carla.VehicleControl(hand_brake=True))
                return
        raise SimulatorError(f"Something is in the way of {part.name}. Try another `ahead` or `seed`.")

    def close(self) -> None:
        """Remove what was spawned."""
        while len(self._actors) > 1:
            self._actors.pop().carla.destroy()

    def __enter__(self) -> "CarlaAdversary":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _bend(lane: carla.Waypoint) -> float:
    further = (lane.next(10.0) or [lane])[0]
    return abs(turn(math.radians(lane.transform.rotation.yaw), math.radians(further.transform.rotation.yaw)))


class _NotOurs:
    """Stands for the user's planner, which we neither call nor command."""

    def step_batch(self, seen: Observations) -> Array:
        return np.zeros((1, 2))


class _Guest(TrackingSimulator):
    """Someone else ticks, so `step` only sets `aim`, and `finish_step` closes the step once its ticks have passed."""

    def __init__(self, world: World, ticks: int) -> None:
        super().__init__(world, BatchedDriver(world, _NotOurs()), ticks)

    def begin(self, motions: list[Motion]) -> None:
        self._record_start(motions)

    def finish_step(self, ticks: list[list[Motion]]) -> None:
        self._record_step(ticks)
        self.running = super()._close(self.running)

    def _spawn(self, rows: Array) -> None:
        pass

    def _advance(self, rows: Array) -> None:
        self.aim = self._aim(rows)

    def _close(self, rows: Array) -> Array:
        return rows
