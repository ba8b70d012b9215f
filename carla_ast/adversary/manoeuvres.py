"""Adversaries that follow timed legs, whatever the ego does."""

from carla_ast.episodes import Episodes
from carla_ast.scenario.steering import follow_legs
from carla_ast.scenario.world import World
from carla_ast.state import Array, Stage
from carla_ast.support.compiled import kernel


class Manoeuvres:
    """The parameters of an episode are [actors, legs, 3], as `follow_legs` reads them."""

    name = "manoeuvre"

    def act(self, world: World, episodes: Episodes, rows: Array, parameters: Array, actions: Array) -> None:
        _follow(world.stage, episodes, rows, parameters, actions)


@kernel
def _follow(stage: Stage, episodes: Episodes, rows: Array, legs: Array, actions: Array) -> None:
    for row in rows:
        step = episodes.steps[row]
        for actor in range(1, len(stage.bodies)):
            if stage.bodies[actor].adversary:
                state, time = episodes.states[row, step, actor], episodes.times[row, step]
                command = follow_legs(stage, state, stage.bodies[actor], legs[row, actor], time)
                actions[row, actor, 0], actions[row, actor, 1] = command
