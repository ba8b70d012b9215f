"""How much of a run's budget is spent, and how long the rest will take."""

import math
from collections import deque

from carla_ast.search.meter import Meter


class Forecast:
    """By the later half of the steps that it has seen: the first may compile, and a resumed run may change pace."""

    def __init__(self, meter: Meter) -> None:
        self._meter = meter
        # The meter's own limits shrink while a stage of the search holds some back for the next.
        self.step_limit, self._second_limit = meter.step_limit, meter.second_limit
        self._first_steps = meter.tally.planner_steps
        self._marks = deque([(self._first_steps, meter.seconds)])

    def read(self) -> tuple[float, float]:
        """The share that is spent, and the seconds that are left, which are infinite if there is no telling yet."""
        steps, seconds = self._meter.tally.planner_steps, self._meter.seconds
        if math.isinf(self.step_limit):  # a check with --probes sets its limit once those are played
            self.step_limit = self._meter.step_limit
        if steps != self._marks[-1][0]:
            self._marks.append((steps, seconds))
            while self._marks[1][0] <= (self._first_steps + steps) / 2:
                self._marks.popleft()
        (steps_then, then), (_, latest), end = self._marks[0], self._marks[-1], self._second_limit
        if steps > steps_then:
            end = min(end, latest + (latest - then) / (steps - steps_then) * (self.step_limit - steps))
        return min(1.0, max(steps / self.step_limit, seconds / self._second_limit)), max(0.0, end - seconds)


def roughly(seconds: float) -> str:
    """Rounded up, and no finer than an estimate deserves."""
    if seconds <= 50:
        return f"{10 * max(1, math.ceil(seconds / 10))} s"
    hours, minutes = divmod(math.ceil(seconds / 60), 60)
    return f"{hours:,} h {minutes} min" if hours else f"{minutes} min"
