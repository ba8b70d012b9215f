"""From a Stable-Baselines3 actor to our own policy, which is saved as numbers and runs without torch."""

import numpy as np
from stable_baselines3 import PPO, SAC
from torch import nn

from carla_ast.adversary.network import Layer, Network
from carla_ast.adversary.policy import Policy
from carla_ast.state import Array

# PPO clips its action and SAC squashes it by tanh. Straight pieces between these points follow tanh within 0.002.
_CLIP = np.array([-1.0, 1.0])
_TANH = np.sinh(np.linspace(-2.1, 2.1, 48))


def policy_of(model: PPO | SAC) -> Policy:
    """What the model does when it is not exploring."""
    linear = [layer for layer in actor_of(model) if isinstance(layer, nn.Linear)]
    *hidden, last = [(layer.weight.detach().cpu().numpy(), layer.bias.detach().cpu().numpy()) for layer in linear]
    bounded = _bend(last, _TANH, np.tanh(_TANH)) if isinstance(model, SAC) else _bend(last, _CLIP, _CLIP)
    return Policy(Network([*hidden, *bounded]))


def actor_of(model: PPO | SAC) -> nn.Sequential:
    """The layers from senses to the mean action, before it is bounded."""
    if isinstance(model, SAC):
        return nn.Sequential(*model.actor.latent_pi, model.actor.mu)
    return nn.Sequential(*model.policy.mlp_extractor.policy_net, model.policy.action_net)


def _bend(layer: Layer, knots: Array, values: Array) -> list[Layer]:
    """Two layers that pass each output of `layer` through the broken line (knots, values), level beyond its ends."""
    weight, bias = layer
    kinks = np.diff(np.diff(values) / np.diff(knots), prepend=0.0, append=0.0)
    hinges = weight.repeat(len(knots), axis=0), (bias[:, None] - knots).ravel()
    return [hinges, (np.kron(np.eye(len(bias)), kinks), np.full(len(bias), values[0]))]
