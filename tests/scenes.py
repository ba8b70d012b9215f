"""Small scenes for tests: a scenario from a few fields, played with fixed commands."""

import numpy as np

from carla_ast import Control
from carla_ast.adversary.replay import Replay
from carla_ast.scenario.schema import Scenario
from carla_ast.scenario.world import World
from carla_ast.simulation.setup import Setup
from carla_ast.simulation.trials import Trials, play

LANE = 3.75  # y of the ego's centre line
BUMPER = 4.7 / 2  # ahead of the ego's centre


class Scripted:
    """Gives its commands one after another, and then keeps to the last."""

    def __init__(self, commands=((0.0, None),)):
        self.commands = list(commands)

    def step(self, obs):
        return Control(*(self.commands.pop(0) if len(self.commands) > 1 else self.commands[0]))


def pedestrian(x, y, vx=0.0, vy=0.0, **fields):
    return {"kind": "pedestrian", "start": {"x": x, "y": y, "vx": vx, "vy": vy}} | fields


def scenario(speed, *actors, ego=None, **fields):
    """The ego's bumper starts at x = 0."""
    ego = {"start": {"x": -BUMPER, "speed": speed}} | (ego or {})
    return Scenario(name="scene", ego=ego, actors=actors, **fields)


def play_scene(scene, drive=((0.0, None),), walk=((0.0, 0.0),), road=None, sut=None):
    """The World and one episode, in which each adversary takes the commands `walk` and then keeps to the last."""
    world = World(scene, road)
    simulator = (Setup(world, sut) if sut else Setup(world, Scripted, {"commands": drive})).open()
    commands = np.repeat(np.array(walk, dtype=float)[None, :, None], world.actors, axis=2)
    episodes = play(simulator, Trials(Replay(), world.start_low[None], np.zeros(1, dtype=np.int64), commands))
    simulator.close()
    return world, episodes
