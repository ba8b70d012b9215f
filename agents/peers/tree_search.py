"""Classic adaptive stress testing (Lee et al., 2015): Monte Carlo tree search with progressive widening."""

import math
from dataclasses import dataclass, field

import numpy as np
from pydantic import Field

from carla_ast.adversary.manoeuvre_space import LEGS
from carla_ast.entries import COLLISION
from carla_ast.search.method import Job, Method
from carla_ast.state import Array

from .screening import Screen

_BATCH = 16
_MISS_WORTH, _REPEAT_WORTH = 0.3, 0.5  # against 1 for a new kind


@dataclass
class Node:
    choice: Array  # the genes of its level: the start, or one leg of every adversary
    visits: int = 0
    total: float = 0.0
    children: list["Node"] = field(default_factory=list)


class TreeSearch(Method):
    exploration: float = Field(0.1, ge=0)  # c, of the upper confidence bound
    widening: float = Field(8.0, gt=0)  # a node has at most k n^alpha children: k
    alpha: float = Field(0.5, gt=0, le=1)

    def search(self, job: Job) -> None:
        screen = Screen(job)
        space, root, found = screen.space, Node(np.empty(0)), set(job.meter.archive.best[COLLISION])
        leg_genes = space.leg_genes(np.arange(space.size)[None])[0]
        levels = [np.arange(space.first_leg), *(leg_genes[:, leg].ravel() for leg in range(LEGS))]
        while not job.meter.exhausted:
            genes = space.draw(job.rng, _BATCH)
            paths = [self._descend(root, levels, point) for point in genes]
            kinds, scores, _ = screen.play(genes)
            for path, kind, score in zip(paths, kinds.tolist(), scores.tolist(), strict=False):
                worth = _MISS_WORTH * math.exp(score)
                if score > 0:
                    worth = _REPEAT_WORTH / math.sqrt(path[-1].visits) if kind in found else 1.0
                    found.add(kind)
                for node in path:
                    node.total += worth

    def _descend(self, root: Node, levels: list[Array], point: Array) -> list[Node]:
        """Overwrite the random `point` with the tree's choices; what is left of it is the roll-out."""
        path = [root]
        for level in levels:
            node = path[-1]
            if len(node.children) < self.widening * (node.visits + 1) ** self.alpha:
                node.children.append(Node(point[level]))
                path.append(node.children[-1])
            else:
                bonus = self.exploration * math.sqrt(math.log(node.visits))
                path.append(max(node.children, key=lambda each: each.total / each.visits + bonus / each.visits**0.5))
                point[level] = path[-1].choice
        for node in path:
            node.visits += 1
        return path
