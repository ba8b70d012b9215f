"""Uniformly random starts and manoeuvres."""

from carla_ast.adversary.manoeuvre_space import ManoeuvreSpace
from carla_ast.search.method import Job, Method

_BATCH = 256


class RandomSearch(Method):
    def search(self, job: Job) -> None:
        space = ManoeuvreSpace(job.world)
        while not job.meter.exhausted:
            job.meter.run(space.trials(space.draw(job.rng, _BATCH)))
