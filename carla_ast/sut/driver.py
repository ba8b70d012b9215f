"""The simulator's side of any planner: perception in, checked commands out, every call counted."""

import math
from numbers import Real

import numpy as np

from carla_ast.episodes import Ending, Episodes
from carla_ast.errors import InputError
from carla_ast.scenario.steering import steer_to_line
from carla_ast.scenario.world import World
from carla_ast.state import EGO, Array, Stage
from carla_ast.support.compiled import kernel
from carla_ast.support.quantities import SECONDS
from carla_ast.support.units import count
from carla_ast.sut.contract import Observations
from carla_ast.sut.decider import NO_CONTROLS, Decider, Plan, Reply
from carla_ast.sut.perception import perceive
from carla_ast.sut.tracking import is_trackable, track

_ROUNDING = 1e-9
_PERIOD = SECONDS.up_to(30)


class Driver(Decider):
    """Drives the ego in every episode in flight."""

    capacity = 32  # episodes in flight; few, so that a slow planner's results are saved often

    def __init__(self, world: World) -> None:
        super().__init__()
        self.world = world
        self.plan_log: list[tuple[Array, Plan]] | None = None  # if set, it gets each plan with the ego's state then
        self._standing: dict[int, tuple[int, Array | Plan]] = {}  # by slot: the latest answer's step, and that answer

    def reset(self, episodes: Episodes, rows: Array) -> None:
        if episodes.size > (most := self.traits.episodes_at_once or episodes.size):
            raise InputError(f"The planner holds {count(most, 'episode')} at once, so it cannot play {episodes.size}.")
        if self.faults:
            self.faults = {
                slot: text for slot, text in self.faults.items() if slot not in rows and slot < episodes.size
            }
        self._reset(rows, episodes.seeds[rows])
        self._check_period()
        self._survivors(episodes, rows)

    def drive(self, episodes: Episodes, rows: Array) -> Array:
        """Record the ego's command for the newest frame of each row. Returns the rows where the planner gave one."""
        due = rows if self.period is None else self._due(episodes, rows)
        controls = NO_CONTROLS
        if len(due):
            controls = self._decide(perceive(self.world, episodes, due))
        if self.plans or self.period is not None:
            self._remember(episodes, due, controls)
            controls = self._carry_out(episodes, rows)
        _record(self.world.stage, episodes, rows, controls)
        return self._survivors(episodes, rows)

    def interrupt(self) -> None:
        """From another thread: give up the episodes in flight, if the planner can be stopped."""

    def _accept(self, reply: Reply) -> Array:
        self.plans, self.period = reply.plans, reply.period
        self.faults |= reply.faults
        return reply.controls

    def _check_period(self) -> None:
        period, step = self.period, self.world.scenario.step
        if period is None:
            return
        if isinstance(period, bool) or not isinstance(period, Real) or not 0 < float(period) < math.inf:
            raise InputError(f"The planner's planning_period must be seconds above 0, not {period!r:.80}.")
        if doubt := _PERIOD.doubt_about(float(period)):
            raise InputError(f"The planner's planning_period is {period}: {doubt}.")
        if period < step - _ROUNDING:
            raise InputError(
                f"The planner's planning_period, {period} s, is shorter than the scenario's step, {step} s. "
                f"Set `step: {period}` in a copy of the scenario."
            )

    def _due(self, episodes: Episodes, rows: Array) -> Array:
        """The rows in which a multiple of the period has come since the frame before."""
        steps, share = episodes.steps[rows], self.world.scenario.step / self.period
        return rows[np.floor(steps * share + _ROUNDING) > np.floor((steps - 1) * share + _ROUNDING)]

    def _remember(self, episodes: Episodes, due: Array, controls: Array) -> None:
        for slot, step, control in zip(due.tolist(), episodes.steps[due].tolist(), controls, strict=True):
            answer = self.plans.pop(slot, control)
            if isinstance(answer, Plan) and not is_trackable(answer.points):
                given = answer.points.tolist()
                self.faults[slot] = f"A trajectory needs two or more finite points whose times rise, not {given!r:.200}"
                answer = control
            elif isinstance(answer, Plan) and self.plan_log is not None:
                self.plan_log.append((episodes.states[slot, step, EGO].copy(), answer))
            self._standing[slot] = step, answer

    def _carry_out(self, episodes: Episodes, rows: Array) -> Array:
        controls, scenario = np.empty((len(rows), 2)), self.world.scenario
        for line, (slot, step) in enumerate(zip(rows.tolist(), episodes.steps[rows].tolist(), strict=True)):
            given, answer = self._standing[slot]
            if isinstance(answer, Plan):
                ego, age = episodes.states[slot, step, EGO], (step - given) * scenario.step
                controls[line] = track(*answer, age, ego, scenario.ego.wheelbase, scenario.step)
            else:
                controls[line] = answer
        return controls

    def _survivors(self, episodes: Episodes, rows: Array) -> Array:
        if not self.faults:
            return rows
        failed = np.isin(rows, list(self.faults))
        episodes.endings[rows[failed]] = Ending.PLANNER_FAULT
        return rows[~failed]


class DirectDriver(Driver):
    """Takes its answers from a Decider in this process."""

    def __init__(self, world: World, decider: Decider) -> None:
        super().__init__(world)
        self._decider, self.traits = decider, decider.traits

    def _reset(self, slots: Array, seeds: Array) -> None:
        self._accept(self._decider.reply_to((slots, seeds)))

    def _decide(self, seen: Observations) -> Array:
        return self._accept(self._decider.reply_to(seen))


@kernel
def _record(stage: Stage, episodes: Episodes, rows: Array, controls: Array) -> None:
    constants = stage.constants[0]
    for line, row in enumerate(rows):
        step, steering = episodes.steps[row], controls[line, 1]
        if math.isnan(steering):
            ego = episodes.states[row, step, EGO]
            steering = constants.side * steer_to_line(stage, ego, stage.bodies[EGO], constants.route_d, constants.step)
        episodes.commands[row, step, EGO, 0] = controls[line, 0]
        episodes.commands[row, step, EGO, 1] = steering
