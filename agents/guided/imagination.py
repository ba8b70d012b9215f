"""Episodes against a stand-in, in the twin. They guide the search, and none of them counts."""

from typing import NamedTuple

from carla_ast.episodes import Episodes
from carla_ast.judging.judge import judge
from carla_ast.scenario.world import World
from carla_ast.simulation.trials import Trials, play
from carla_ast.simulation.twin import Twin
from carla_ast.state import Array

from .prospects import Prospects, prospects
from .stand_in import StandIn, Tree


class Imagined(NamedTuple):
    episodes: Episodes
    kinds: Array
    scores: Array  # as `promise` gives them
    prospects: Prospects


class Imagination:
    """For one thread at a time."""

    def __init__(self, world: World) -> None:
        self._world, self._stand_in = world, StandIn(world)
        self._twin = Twin(world, self._stand_in)
        self.capacity = self._twin.capacity

    def begin(self, trials: Trials) -> Episodes:
        """Their first frames."""
        self._twin.initialise(trials.starts, trials.seeds)
        return self._twin.episodes

    def play(self, trials: Trials, model: Tree | Array) -> Imagined:
        """At most `capacity` trials."""
        self._stand_in.model = model
        episodes = play(self._twin, trials)
        ahead = prospects(self._world, episodes, judge(self._world, episodes))
        return Imagined(episodes, ahead.kinds[: episodes.size], ahead.scores[: episodes.size], ahead)
