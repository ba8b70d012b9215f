"""Long episodes, for what takes time to show: a planner that creeps on, or that never drives off again."""

import numpy as np

from carla_ast.adversary.follow_up import follow_up_trials
from carla_ast.episodes import Ending, Episodes
from carla_ast.judging.rulebook import Results
from carla_ast.search.meter import Meter
from carla_ast.state import EGO, VS

_SHARE = 0.06  # of the planner steps
_FIRST_WAITS = (0.0, 8.0)  # s in the lane; later ones are drawn up to the last of these


class FollowUps:
    def __init__(self, meter: Meter, rng: np.random.Generator) -> None:
        self._meter, self._rng = meter, rng
        self._played = self._spent = 0
        self._began_at = meter.tally.planner_steps

    def play(self, latest: Episodes) -> list[Results]:
        """Go on from those of the latest real episodes in which the ego had slowed most, as far as the share allows."""
        meter, played = self._meter, []
        speeds = latest.latest()[:, EGO, VS]
        slowed = speeds < 0.5 * meter.world.road.speed_limit
        rows = np.flatnonzero(slowed & np.isin(latest.endings, (Ending.TIME_UP, Ending.ABANDONED)))
        for row in rows[np.argsort(speeds[rows] + self._rng.uniform(0, 3, len(rows)))].tolist():
            is_first = self._played < len(_FIRST_WAITS)
            owed = _SHARE * (meter.tally.planner_steps - self._began_at) - self._spent
            if owed <= 0 and not (is_first and meter.steps_left > 20 * meter.world.horizon):
                break
            wait = _FIRST_WAITS[self._played] if is_first else max(0.0, self._rng.uniform(-0.5, 1) * _FIRST_WAITS[-1])
            trials = follow_up_trials(meter.world, latest.single(row), np.array([wait]), self._rng)
            played.append(meter.run(trials))
            self._played, self._spent = self._played + 1, self._spent + int(played[-1].episodes.calls.sum())
        return played
