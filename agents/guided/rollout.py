"""Rollouts: episodes against a surrogate, in the twin. They guide the search, and none of them counts."""

from carla_ast.episodes import Episodes
from carla_ast.judging.judge import judge
from carla_ast.judging.rules.collision import collision_fitness
from carla_ast.scenario.world import World
from carla_ast.simulation.trials import Trials, play
from carla_ast.simulation.twin import Twin
from carla_ast.state import Array

from .surrogate import Surrogate, Tree


class Rollouts:
    """For one thread at a time."""

    def __init__(self, world: World) -> None:
        self._world, self._surrogate = world, Surrogate(world)
        self._twin = Twin(world, self._surrogate)
        self.capacity = self._twin.capacity

    def begin(self, trials: Trials) -> Episodes:
        """Their first frames."""
        self._twin.initialise(trials.starts, trials.seeds)
        return self._twin.episodes

    def play(self, trials: Trials, model: Tree | Array) -> Episodes:
        """At most `capacity` trials."""
        self._surrogate.model = model
        return play(self._twin, trials)

    def score(self, trials: Trials, model: Tree | Array) -> tuple[Episodes, Array, Array]:
        """The episodes, and the kind and the fitness of each as a collision."""
        episodes = self.play(trials, model)
        return episodes, *collision_fitness(self._world, episodes, judge(self._world, episodes))[:2]
