"""Between the episode record and bodies that CARLA moves, tick by tick.

A step's commands are first played with the twin's physics, which gives a reference motion. CARLA's cars and walkers
track it in closed loop, and only what they really did goes into the record, to the planner and to the adversary.
"""

import math

import numpy as np

from carla_ast.actors.geometry import NO_CONTACT, sweep
from carla_ast.scenario.road_frame import locate
from carla_ast.scenario.world import World
from carla_ast.simulation.simulator import Simulator
from carla_ast.simulation.twin import move_bodies
from carla_ast.state import ACCELERATION, EGO, HEADING, POINT_MASS, VX, VY, Array, S, X, Y
from carla_ast.sut.driver import Driver

from .motion import Motion

MOTION, POSITION, VELOCITY = slice(X, VY + 1), slice(X, Y + 1), slice(VX, VY + 1)
# How far the ego's reference may get from it, so that a car which could not keep up has no debt to work off afterwards.
LEASH = np.array([0.15, 0.15, 0.1, 0.3, 0.3])
_STILL = 0.05  # m/s


class TrackingSimulator(Simulator):
    """One episode at a time, in steps of `ticks` ticks."""

    def __init__(self, world: World, driver: Driver, ticks: int) -> None:
        super().__init__(world, driver)
        self.capacity = 1
        self.ticks, self.tick = ticks, world.scenario.step / ticks
        self._walkers = world.bodies["dynamics"] == POINT_MASS

    def _record_start(self, motions: list[Motion]) -> None:
        """The reference keeps the start that was asked for, and the record gets the one that came of it."""
        self._reference = self.episodes._replace(states=self.episodes.states.copy())
        frame = self.episodes.states[0, 0]
        frame[:, MOTION] = self._with_headings(np.array(motions), frame)
        for state in frame:
            locate(self.world.stage, state, state[S])
        self._tick_before = self._last_reported = frame[:, MOTION].copy()

    def _aim(self, rows: Array) -> tuple[list[Motion], list[Motion]]:
        """Where each actor should be now, and at the end of the step."""
        step = self.episodes.steps[0]
        actual, (now, then) = self.episodes.states[0, step], self._reference.states[0, step : step + 2]
        lead = now[EGO, MOTION] - actual[EGO, MOTION]
        lead[HEADING] = math.remainder(lead[HEADING], math.tau)
        now[EGO, MOTION] = actual[EGO, MOTION] + np.clip(lead, -LEASH, LEASH)
        now[:, S] = actual[:, S]
        move_bodies(self.world.stage, self._reference, rows)
        return motions_in(now), motions_in(then)

    def _record_step(self, ticks: list[list[Motion]]) -> None:
        step = self.episodes.steps[0]
        before, after = self.episodes.states[0, step : step + 2]
        reported = np.array([self._last_reported, *ticks])
        self._last_reported, seen = reported[-1], reported[1:].copy()
        # A walker reports its mean velocity over the tick, which is half a tick old.
        seen[:, self._walkers, VELOCITY] += np.diff(reported[:, self._walkers, VELOCITY], axis=0) / 2
        track = np.array([self._tick_before, before[:, MOTION], *seen])
        self._tick_before = track[-2]
        after[:, MOTION] = self._with_headings(self._end_of_step(track), before)
        gained = np.hypot(after[:, VX], after[:, VY]) - np.hypot(before[:, VX], before[:, VY])
        after[:, ACCELERATION] = np.where(self._walkers, 0.0, gained / self.world.scenario.step)

    def _end_of_step(self, track: Array) -> Array:
        """The last of `track`, which holds the tick before the step, its start, and each of its ticks.

        But CARLA's physics throw bodies about in the tick in which they touch. So that tick is predicted from the two
        before it, and the step is drawn through the prediction. The record is then rewound to the contact, as ever.
        """
        start, latest = track[1], track[1:-1]
        predicted = 2 * latest - track[:-2]
        mean_velocity = (latest[..., VELOCITY] + predicted[..., VELOCITY]) / 2
        predicted[..., POSITION] = latest[..., POSITION] + self.tick * mean_velocity
        for index, guess in enumerate(predicted):
            if self._touch(latest[index], guess):
                change = guess - start
                change[:, HEADING] = (change[:, HEADING] + math.pi) % math.tau - math.pi
                end = start + change * self.ticks / (index + 1)
                if self._touch(start, end):
                    return end
        return track[-1].copy()

    def _touch(self, before: Array, after: Array) -> bool:
        bodies = self.world.bodies
        return any(sweep(before, after, bodies, EGO, actor) < NO_CONTACT for actor in range(1, len(bodies)))

    def _with_headings(self, motions: Array, earlier: Array) -> Array:
        """A pedestrian heads where it moves, as in the twin, while CARLA's model turns after it."""
        moving = np.hypot(motions[:, VX], motions[:, VY]) > _STILL
        course = np.where(moving, np.arctan2(motions[:, VY], motions[:, VX]), earlier[:, HEADING])
        motions[:, HEADING] = np.where(self._walkers, course, motions[:, HEADING])
        return motions


def motions_in(frame: Array) -> list[Motion]:
    return [Motion(*state) for state in frame[:, MOTION].tolist()]
