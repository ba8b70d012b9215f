"""Learning to Collide (Ding et al., 2020): an autoregressive generator of a scenario's parameters, by REINFORCE."""

from typing import ClassVar

import numpy as np
import torch
from pydantic import Field
from torch import nn

from carla_ast.episodes import Episodes
from carla_ast.scenario.world import World
from carla_ast.search.method import Job, Method
from carla_ast.simulation.trials import Trials
from carla_ast.state import EGO, Array, X, Y
from carla_ast.support.noise import draw_seeds

from .behaviour_trees import BehaviourTrees
from .demonstrations import require_pedestrians
from .plans import PlanLeg, encode

_HIDDEN, _BATCH = 32, 16
_COLLISION_BONUS, _ENTROPY_WEIGHT = 10.0, 0.01
_PARAMETERS = 3  # of each pedestrian, in [-1, 1]: when it sets out, its heading and its speed
_EARLIEST = 6.0  # s before the ego arrives


class LearningToCollide(Method):
    learns: ClassVar[bool] = True

    learning_rate: float = Field(0.005, gt=0, le=1)

    def search(self, job: Job) -> "Generator":
        world, rng = job.world, job.rng
        require_pedestrians(world)
        generator, training_starts = Generator(world, rng), world.training_starts(job.seed)
        optimiser = torch.optim.Adam(generator.heads.parameters(), self.learning_rate)
        while not job.meter.exhausted:
            starts = rng.choice(training_starts, _BATCH)
            values, log_density, entropy = generator.draw(world, starts, rng)
            episodes = job.meter.run(_trials(world, starts, draw_seeds(rng, _BATCH), values)).episodes
            if episodes.size > 1:
                rewards = _COLLISION_BONUS * (episodes.struck > 0) - _least_distance(world, episodes)
                advantages = torch.from_numpy((rewards - rewards.mean()) / (rewards.std() + 1e-6))
                loss = -(advantages * log_density[: episodes.size]).mean() - _ENTROPY_WEIGHT * entropy.mean()
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
        return generator


class Generator:
    """Each parameter is a Gaussian, given the start and the parameters before it."""

    def __init__(self, world: World, rng: np.random.Generator) -> None:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(rng.integers(2**31))
            self.heads = nn.ModuleList(
                nn.Sequential(nn.Linear(world.start_low.size + known, _HIDDEN), nn.Tanh(), nn.Linear(_HIDDEN, 2))
                for known in range(_PARAMETERS * len(world.adversaries))
            ).double()

    def draw(
        self, world: World, starts: Array, rng: np.random.Generator | None
    ) -> tuple[Array, torch.Tensor, torch.Tensor]:
        """Parameters [starts, adversaries, _PARAMETERS], their log density and its entropy; the means without `rng`."""
        middle, width = (world.start_high + world.start_low) / 2, world.start_high - world.start_low
        known = torch.from_numpy((2 * (starts - middle) / np.maximum(width, 1e-9)).reshape(len(starts), -1))
        log_density = entropy = torch.zeros(len(starts))
        for head in self.heads:
            mean, spread = head(known).unbind(dim=1)
            normal = torch.distributions.Normal(mean.tanh(), 0.02 + 0.6 * spread.sigmoid())
            noise = torch.from_numpy(rng.standard_normal(len(starts))) if rng else 0.0
            value = (normal.mean + normal.stddev * noise).detach()
            log_density, entropy = log_density + normal.log_prob(value), entropy + normal.entropy()
            known = torch.column_stack([known, value.clamp(-1, 1)])
        return known[:, middle.size :].numpy().reshape(len(starts), -1, _PARAMETERS), log_density, entropy

    def trials(self, world: World, starts: Array, seeds: Array) -> Trials:
        return _trials(world, starts, seeds, self.draw(world, starts, None)[0])


def _trials(world: World, starts: Array, seeds: Array, values: Array) -> Trials:
    """Each pedestrian waits for the ego and then walks in a straight line; a heading of 0 is straight at its lane."""
    toward_the_lane = np.where(starts[:, [EGO], 1] >= starts[:, world.adversaries, 1], 1.0, -1.0)
    heading, speed = np.pi * values[..., 1], world.bodies["max_speed"][world.adversaries] * (values[..., 2] + 1) / 2
    trigger = _EARLIEST * (values[..., 0] + 1) / 2
    numbers = np.stack([trigger, -speed * np.sin(heading), toward_the_lane * speed * np.cos(heading)], axis=-1)
    plans = [
        encode([PlanLeg(do="walk", until_car_within=seconds), PlanLeg(do="walk", vx=vx, vy=vy)], 1)
        for seconds, vx, vy in numbers.reshape(-1, _PARAMETERS).tolist()
    ]
    shape = (*trigger.shape, *plans[0].shape[1:])
    return Trials(BehaviourTrees("learning_to_collide"), starts, seeds, np.reshape(plans, shape))


def _least_distance(world: World, episodes: Episodes) -> Array:
    places = episodes.states[..., [X, Y]]
    distances = np.linalg.norm(places[:, :, world.adversaries] - places[:, :, [EGO]], axis=-1).min(axis=2)
    return np.where(episodes.filled(), distances, np.inf).min(axis=1)
