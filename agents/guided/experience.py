"""What the search keeps of the real episodes, beside the investigation's causes and surrogate."""

import numpy as np

from carla_ast.adversary.manoeuvre_space import ManoeuvreSpace
from carla_ast.causes.vocabulary import bins_of
from carla_ast.episodes import Episodes
from carla_ast.features.frames import Frames, describe
from carla_ast.judging.kinds import KINDS
from carla_ast.judging.rule import WORST, Symptom
from carla_ast.search.investigation import Investigation
from carla_ast.state import Array
from carla_ast.surrogate.rollouts import ego_commands
from carla_ast.surrogate.tree import Tree

from .coverage import Coverage
from .elites import Elites
from .niches import Offers, niche_offers

_LAPSE_BINS = {"ego_speed": 3.0, "offset": 1.0, "along": 0.8, "across": 0.8}


class Experience:
    def __init__(self, space: ManoeuvreSpace, investigation: Investigation) -> None:
        self.space, self.investigation = space, investigation
        self.elites = Elites(space.size)  # by fitness
        self.ego_commands = np.zeros((KINDS, space.world.horizon + 1, 2), np.float32)  # in each elite's episode
        self.lapses = Elites(space.size)  # by how long the planner failed to brake for no known cause
        self.found = np.zeros(KINDS, dtype=bool)
        self.attempts = np.zeros(KINDS)  # episodes aimed at each kind
        self.coverages = {calm: Coverage(calm) for calm in (False, True)}

    @property
    def trees(self) -> list[Tree]:
        """The newest last."""
        return self.investigation.model.trees

    def learn(self, episodes: Episodes, judgements: Array, genes: Array | None = None) -> None:
        """From real episodes, and the manoeuvres that made them, if any did."""
        world = self.space.world
        frames = describe(world, episodes)
        self.cover(frames)
        offers = niche_offers(world, episodes, judgements)
        self.found[offers.kinds[offers.scores > 0]] = True
        if genes is not None:
            rows, kinds, _ = self.elites.offer(genes, episodes.steps, offers)
            self.ego_commands[kinds] = ego_commands(episodes, rows, world.horizon + 1)
            self._note_lapses(episodes, frames, genes)

    def cover(self, frames: Frames) -> None:
        for coverage in self.coverages.values():
            coverage.add(frames.features)

    def set_aside(self, frames: Frames) -> Array:
        """bool: the frames in which a known cause keeps the planner from braking, and so hides any other."""
        hazards, hidden = np.flatnonzero(frames.features["hazard"]), np.zeros(len(frames.rows), bool)
        bins = bins_of(frames.take(hazards).features)
        for cause in self.investigation.causes:
            if cause.symptom == Symptom.NO_BRAKING and cause.experiments:
                hidden[hazards[cause.holds(bins)]] = True
        return hidden

    def _note_lapses(self, episodes: Episodes, frames: Frames, genes: Array) -> None:
        lapsed = frames.marked("lapses", Symptom.NO_BRAKING) | frames.marked("lapses", Symptom.WEAK_BRAKING)
        missed = frames.take(lapsed & ~self.set_aside(frames))
        bins = np.column_stack([missed.features[name] // width for name, width in _LAPSE_BINS.items()]).astype(np.int64)
        cells, scores = np.zeros(episodes.size, np.int64), np.full(episodes.size, WORST)
        rows, first, counts = np.unique(missed.rows, return_index=True, return_counts=True)
        cells[rows], scores[rows] = bins[first] @ 8 ** np.arange(len(_LAPSE_BINS)) % KINDS, counts
        self.lapses.offer(genes, episodes.steps, Offers(np.arange(episodes.size), cells, scores))
