"""Uniformly random starts and manoeuvres."""

from carla_ast.search.method import Job, Method

from .screening import Screen

_BATCH = 256


class RandomSearch(Method):
    def search(self, job: Job) -> None:
        screen = Screen(job)
        while not job.meter.exhausted:
            screen.play(screen.space.draw(job.rng, _BATCH))
