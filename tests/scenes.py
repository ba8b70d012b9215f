"""Small scenes for tests: a scenario from a few fields, played with fixed commands."""

import numpy as np

from carla_ast import Control
from carla_ast.adversary.replay import Replay
from carla_ast.judging.rulebook import rulebook_of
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


def street(speed, *actors, **fields):
    """In steps of 0.1 s, to the full duration. The ego's sides are at y = 2.825 and 4.675, and the kerb at 2."""
    return scenario(speed, *(actors or [pedestrian(500, -50)]), **{"step": 0.1, "passed_by": None} | fields)


def play_scene(scene, drive=((0.0, None),), walk=((0.0, 0.0),), road=None, sut=None):
    """The World and one episode, in which each adversary takes the commands `walk` and then keeps to the last."""
    world = World(scene, road)
    simulator = (Setup(world, sut) if sut else Setup(world, Scripted, {"commands": drive})).open()
    commands = np.repeat(np.array(walk, dtype=float)[None, :, None], world.actors, axis=2)
    episodes = play(simulator, Trials(Replay(), world.start_low[None], np.zeros(1, dtype=np.int64), commands))
    simulator.close()
    return world, episodes


def judged(scene, **how):
    """The Entry of one episode of `play_scene`, with its violations."""
    world, episodes = play_scene(scene, **how)
    trials = Trials(Replay(), episodes.starts, episodes.seeds, episodes.commands)
    return rulebook_of(world).judge(trials, episodes).entry(0)


def broken(scene, **how):
    """The names of the rules that the episode breaks, the most harmful first."""
    return [violation.rule for violation in judged(scene, **how).violations]


def phases(*parts):
    """Commands for `drive` in a `street`, from (seconds, acceleration) pairs. After the last it holds its speed."""
    return [(rate, None) for seconds, rate in parts for _ in range(round(seconds / 0.1))] + [(0.0, None)]


def careful_profile(speed, coasting=0.4, reaction_time=1.15, brake=0.774 * 9.81):
    """Times, distances and speeds of the careful driver down to 0.5 m/s, by stepping its deceleration."""
    tick = 1e-4
    times = np.arange(tick / 2, 12, tick)
    ramp = np.minimum(coasting + brake / 0.6 * (times - reaction_time), brake)
    speeds = speed - tick * np.cumsum(np.where(times > reaction_time, ramp, coasting * (times > 0.4)))
    moving = speeds >= 0.5
    return times[moving], tick * np.cumsum(speeds[moving]), speeds[moving]


def careful_stop(speed, **figures):
    return careful_profile(speed, **figures)[1][-1]
