"""Covariance Matrix Adaptation MAP-Annealing (Fontaine and Nikolaidis, 2023), from pyribs, over the grid of kinds."""

import numpy as np
from pydantic import Field
from ribs.archives import GridArchive
from ribs.emitters import EvolutionStrategyEmitter
from ribs.schedulers import Scheduler

from carla_ast.judging.kinds import KINDS
from carla_ast.search.method import Job, Method

from .screening import Screen


class CmaMae(Method):
    emitters: int = Field(1, ge=1, le=100)
    batch: int = Field(24, ge=4, le=1024)
    sigma: float = Field(0.1, gt=0)
    learning_rate: float = Field(0.5, ge=0, le=1)

    def search(self, job: Job) -> None:
        screen, rng = Screen(job), job.rng
        space = screen.space
        # CMA-MAE only asks which cell a solution is in, so the kinds can lie along one axis.
        archive = GridArchive(
            solution_dim=space.size,
            dims=[KINDS],
            ranges=[(0, KINDS)],
            learning_rate=self.learning_rate,
            threshold_min=0.0,
            seed=int(rng.integers(2**31)),
        )
        emitters = [
            EvolutionStrategyEmitter(
                archive,
                x0=point,
                sigma0=self.sigma,
                ranker="imp",
                selection_rule="mu",
                restart_rule="basic",
                batch_size=self.batch,
                seed=int(rng.integers(2**31)),
            )
            for point in space.draw(rng, self.emitters)
        ]
        scheduler = Scheduler(archive, emitters)
        while not job.meter.exhausted:
            # Folded into the cube, where clipping would leave CMA flat ground to drift over.
            genes = np.abs((scheduler.ask() + 1) % 2 - 1)
            kinds, scores, _ = screen.play(genes)
            if len(scores) < len(genes):
                return
            scheduler.tell(np.exp(np.minimum(scores, 1.0)), kinds[:, None] + 0.5)
