"""Keep the newest example of each kind and perturb a random one, as MAP-Elites does (Mouret and Clune, 2015)."""

import numpy as np
from pydantic import Field

from carla_ast.adversary.manoeuvre_space import ManoeuvreSpace
from carla_ast.entries import COLLISION, NO_KIND
from carla_ast.search.method import Job, Method

_SIGMAS = (0.02, 0.05, 0.15)


class ArchiveMutation(Method):
    batch: int = Field(16, ge=1, le=4096)
    fresh: float = Field(0.1, ge=0, le=1)  # the share of draws that ignore the archive

    def search(self, job: Job) -> None:
        space, rng = ManoeuvreSpace(job.world), job.rng
        archive = {kind: space.imitate(entry) for kind, entry in job.meter.archive.best[COLLISION].items()}
        while not job.meter.exhausted:
            genes, parents = space.draw(rng, self.batch), list(archive.values())
            for child in np.flatnonzero(rng.random(self.batch) >= self.fresh) if parents else ():
                genes[child] = parents[rng.integers(len(parents))]
                genes[child, 1:] += rng.normal(0.0, rng.choice(_SIGMAS), space.size - 1)
            genes = genes.clip(0.0, 1.0)
            for point, kind in zip(genes, job.meter.run(space.trials(genes)).judgements["kind"].tolist(), strict=False):
                if kind != NO_KIND:
                    archive[kind] = point
