"""No search: the manoeuvres that the scenario itself gives its actors."""

from typing import ClassVar

import numpy as np

from carla_ast.adversary.manoeuvres import Manoeuvres
from carla_ast.search.method import Job, Method
from carla_ast.simulation.trials import Trials

_BATCH = 256


class Written(Method):
    """From random starts until the budget is spent; a scenario with a single start is played once."""

    explains: ClassVar[bool] = False  # any other episode would not be the test that was written

    def search(self, job: Job) -> None:
        world = job.world
        fixed = np.array_equal(world.start_low, world.start_high)
        count = 1 if fixed else _BATCH
        legs = np.repeat(world.stage.scripts[None], count, axis=0)
        while not job.meter.exhausted:
            seeds = job.rng.integers(2**31, size=count)
            job.meter.run(Trials(Manoeuvres(), world.draw_starts(job.rng, count), seeds, legs))
            if fixed:
                job.meter.tally.exhaustive = True
                break
