"""Between a Stable-Baselines3 actor and our own policy, which is saved as numbers and runs without torch."""

from contextlib import closing

import numpy as np
import torch
from stable_baselines3 import PPO, SAC

from carla_ast.adversary.network import Layer, Network
from carla_ast.adversary.observation import OBSERVATIONS, actions_taken, decisions, observe
from carla_ast.adversary.policy import Policy
from carla_ast.scenario.world import World
from carla_ast.simulation.setup import Setup
from carla_ast.simulation.trials import play
from carla_ast.state import Array
from carla_ast.support.noise import draw_seeds

from ..learner import Learner

# PPO clips its action and SAC squashes it by tanh. Straight pieces between these points follow tanh within 0.002.
_CLIP = np.array([-1.0, 1.0])
_TANH = np.sinh(np.linspace(-2.1, 2.1, 48))
_SHOWN_EPISODES, _CLONING_UPDATES = 200, 1000


def policy_of(model: PPO | SAC) -> Policy:
    """What the model does when it is not exploring."""
    *hidden, last = _layers(model)
    bounded = _bend(last, _TANH, np.tanh(_TANH)) if isinstance(model, SAC) else _bend(last, _CLIP, _CLIP)
    return Policy(Network([*hidden, *bounded]))


def clone_into(model: PPO | SAC, policy: Policy, world: World, rng: np.random.Generator) -> None:
    """Teach the actor what a policy of any shape does against IDM, which costs no planner steps."""
    with closing(Setup(world, "idm").open()) as twin:
        count = min(_SHOWN_EPISODES, twin.capacity)
        episodes = play(twin, policy.trials(world, world.draw_starts(rng, count), draw_seeds(rng, count)))
    taken = decisions(world, episodes)
    actions = actions_taken(world, episodes, *taken).reshape(-1, 2)
    targets = np.arctanh(actions.clip(-0.99, 0.99)) if isinstance(model, SAC) else actions
    learner = Learner(_layers(model), rng)
    learner.fit(observe(world, episodes, *taken).reshape(-1, OBSERVATIONS), targets, _CLONING_UPDATES, 128, 3e-3)
    fitted = [torch.from_numpy(array) for layer in learner.network().layers for array in layer]
    _actor(model).load_state_dict(dict(zip(_actor(model).state_dict(), fitted, strict=True)))


def _layers(model: PPO | SAC) -> list[Layer]:
    arrays = [tensor.cpu().numpy() for tensor in _actor(model).state_dict().values()]
    return list(zip(arrays[::2], arrays[1::2], strict=True))


def _actor(model: PPO | SAC) -> torch.nn.Sequential:
    """The layers from observations to the mean action, before it is bounded."""
    if isinstance(model, SAC):
        return torch.nn.Sequential(*model.actor.latent_pi, model.actor.mu)
    return torch.nn.Sequential(*model.policy.mlp_extractor.policy_net, model.policy.action_net)


def _bend(layer: Layer, knots: Array, values: Array) -> list[Layer]:
    """Two layers that pass each output of `layer` through the broken line (knots, values), level beyond its ends."""
    weight, bias = layer
    kinks = np.diff(np.diff(values) / np.diff(knots), prepend=0.0, append=0.0)
    hinges = weight.repeat(len(knots), axis=0), (bias[:, None] - knots).ravel()
    return [hinges, (np.kron(np.eye(len(bias)), kinks), np.full(len(bias), values[0]))]
