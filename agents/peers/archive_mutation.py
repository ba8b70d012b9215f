"""Keep the newest example of each kind and perturb a random one, as MAP-Elites does (Mouret and Clune, 2015)."""

import numpy as np
from pydantic import Field

from carla_ast.entries import COLLISION
from carla_ast.search.method import Job, Method

from .screening import Screen

_SIGMAS = (0.02, 0.05, 0.15)


class ArchiveMutation(Method):
    batch: int = Field(16, ge=1, le=4096)
    fresh: float = Field(0.1, ge=0, le=1)  # the share of draws that ignore the archive

    def search(self, job: Job) -> None:
        screen, rng = Screen(job), job.rng
        space, stored = screen.space, job.meter.archive.best[COLLISION]
        archive = {kind: (space.imitate(entry), int(entry.record.steps[0])) for kind, entry in stored.items()}
        while not job.meter.exhausted:
            genes, parents = space.draw(rng, self.batch), list(archive.values())
            parent_steps = np.zeros(self.batch, dtype=int)
            for child in np.flatnonzero(rng.random(self.batch) >= self.fresh) if parents else ():
                genes[child], parent_steps[child] = parents[rng.integers(len(parents))]
                genes[child, 1:] += rng.normal(0.0, rng.choice(_SIGMAS), space.size - 1)
            genes = genes.clip(0.0, 1.0)
            kinds, scores, steps = screen.play(genes, parent_steps)
            archive |= {int(kinds[row]): (genes[row], int(steps[row])) for row in np.flatnonzero(scores > 0)}
