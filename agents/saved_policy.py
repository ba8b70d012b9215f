"""A saved policy as it is, against this planner."""

from typing import ClassVar

from carla_ast.adversary.policy import Policy
from carla_ast.entries import NO_KIND
from carla_ast.errors import InputError
from carla_ast.search.method import Job, Method
from carla_ast.simulation.trials import Trials
from carla_ast.support.noise import draw_seeds

_BATCH = 256


class SavedPolicy(Method):
    learns: ClassVar[bool] = True

    def prepare(self, job: Job) -> None:
        if job.policy is None:
            raise InputError("--method policy needs --policy: a policy.safetensors, or the run that holds it.")

    def search(self, job: Job) -> Policy:
        policy = job.policy
        assert policy
        while not job.meter.exhausted:
            job.meter.run(varied_trials(job, policy, _BATCH))
        return policy


def varied_trials(job: Job, policy: Policy, count: int) -> Trials:
    """From random starts. A policy that can aim picks its kind in half of them, and is given any that it knows in the
    rest."""
    kinds = job.rng.choice(policy.aims.kinds if policy.aims else [NO_KIND], count)
    kinds[::2] = NO_KIND
    return policy.trials(job.world, job.world.draw_starts(job.rng, count), draw_seeds(job.rng, count), kinds)
