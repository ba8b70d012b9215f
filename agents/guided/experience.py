"""All that the search has learned from the real planner's answers."""

import numpy as np

from carla_ast.episodes import Episodes
from carla_ast.features.table import as_matrix, column
from carla_ast.findings.reactions import due_frames
from carla_ast.judging.kinds import KINDS
from carla_ast.judging.rule import WORST
from carla_ast.state import EGO, Array

from ..manoeuvre_space import ManoeuvreSpace
from .coverage import Coverage
from .elites import Elites
from .inputs import FEATURE_SETS, INPUTS, describe_all
from .niches import Offers, niche_offers
from .surrogate import Tree

_STEPS_KEPT = 8000
_TREES_KEPT = len(FEATURE_SETS)
_LEAST_ERROR, _MOST_ERROR = 0.03, 2.0  # m/s², as a step's claim to be kept
_LAPSE_BINS = {"ego_speed": 3.0, "offset": 1.0, "along": 0.8, "across": 0.8}


class Experience:
    def __init__(self, space: ManoeuvreSpace, rng: np.random.Generator) -> None:
        self.space, self._rng = space, rng
        self.elites = Elites(space.size)  # by fitness
        self.ego_commands = np.zeros((KINDS, space.world.horizon + 1, 2), np.float32)  # in each elite's episode
        self.lapses = Elites(space.size)  # by how long the planner failed to brake, whether or not it then hit
        self.found = np.zeros(KINDS, dtype=bool)
        self.attempts = np.zeros(KINDS)  # episodes aimed at each kind
        self.coverages = {calm: Coverage(calm) for calm in (False, True)}
        self.trees: list[Tree] = []  # the newest last
        self._fits = 0
        self._features, self._answers = np.zeros((0, INPUTS), np.float32), np.zeros((0, 2), np.float32)
        self._claims = np.zeros(0)

    def learn(self, episodes: Episodes, judgements: Array, genes: Array | None = None) -> None:
        """From real episodes, and the manoeuvres that made them, if any did."""
        world = self.space.world
        features, answers = describe_all(world, episodes)
        for coverage in self.coverages.values():
            coverage.add(features)
        self._remember(np.ascontiguousarray(as_matrix(features)[:, :INPUTS]), answers)
        offers = niche_offers(world, episodes, judgements)
        self.found[offers.kinds[offers.scores > 0]] = True
        if genes is not None:
            rows, kinds, _ = self.elites.offer(genes, episodes.steps, offers)
            held_on = np.minimum(np.arange(world.horizon + 1), episodes.steps[rows, None] - 1)
            self.ego_commands[kinds] = episodes.commands[rows[:, None], held_on, EGO]
            self._note_lapses(episodes, genes)

    def refit(self) -> None:
        """Replace the oldest tree, with one on each of FEATURE_SETS in turn."""
        usable = FEATURE_SETS[self._fits % len(FEATURE_SETS)]
        self.trees = [*self.trees, self.fit_tree(usable, self._rng)][-_TREES_KEPT:]
        self._fits += 1

    def fit_tree(self, usable: int, rng: np.random.Generator) -> Tree:
        return Tree.fit(self._features, self._answers, usable, rng)

    def _remember(self, features: Array, answers: Array) -> None:
        """A bounded sample that favours the steps which surprised the trees, so that fitting never gets slower."""
        errors = [np.abs(tree.predict(features) - answers)[:, 0] for tree in self.trees] or [np.ones(len(features))]
        claims = np.mean(errors, axis=0).clip(_LEAST_ERROR, _MOST_ERROR) / self._rng.random(len(features))
        self._claims = np.concatenate([self._claims, claims])
        kept = np.argsort(-self._claims, kind="stable")[:_STEPS_KEPT]
        self._claims = self._claims[kept]
        self._features = np.concatenate([self._features, features])[kept]
        self._answers = np.concatenate([self._answers, answers])[kept]

    def _note_lapses(self, episodes: Episodes, genes: Array) -> None:
        due = due_frames(self.space.world, episodes)
        missed = due.take(~due.heeded)
        columns = [column(name) for name in _LAPSE_BINS]
        bins = np.floor(missed.circumstances[:, columns] / list(_LAPSE_BINS.values())).astype(np.int64)
        cells, scores = np.zeros(episodes.size, np.int64), np.full(episodes.size, WORST)
        rows, first, counts = np.unique(missed.rows, return_index=True, return_counts=True)
        cells[rows], scores[rows] = bins[first] @ 8 ** np.arange(len(columns)) % KINDS, counts
        self.lapses.offer(genes, episodes.steps, Offers(np.arange(episodes.size), cells, scores))
