"""Every start and manoeuvre of a scenario, as points in a unit cube."""

import numpy as np

from carla_ast.adversary.manoeuvres import Manoeuvres
from carla_ast.entries import Entry
from carla_ast.scenario.steering import ACROSS, ALONG, DURATION
from carla_ast.scenario.world import World
from carla_ast.simulation.trials import Trials
from carla_ast.state import EGO, POINT_MASS, VD, VS, Array, D

LEGS = 4
LEG_GENES = 4  # duration, along, across, and whether to stop instead
_STOP, _STOP_BELOW = 3, 0.15
_LONGEST_LEG = 0.4  # of the episode
_SEEDS = 2**31


class ManoeuvreSpace:
    """A point's genes are the episode's seed, the start values that the scenario leaves open, and each adversary's
    legs. The seed is a gene so that a variation on an episode meets the same noise."""

    def __init__(self, world: World) -> None:
        self.world = world
        self._open = world.start_high > world.start_low
        self.first_leg = 1 + int(self._open.sum())
        self.size = self.first_leg + len(world.adversaries) * LEGS * LEG_GENES
        self.ego_genes = 1 + np.arange(self._open[EGO].sum())
        self._walks = world.bodies["dynamics"][world.adversaries] == POINT_MASS
        spans = np.array([self._leg_spans(actor) for actor in world.adversaries.tolist()])
        self._leg_low, self._leg_range = spans[:, None, :, 0], np.ptp(spans, axis=-1)[:, None]

    def draw(self, rng: np.random.Generator, count: int) -> Array:
        return rng.random((count, self.size))

    def trials(self, genes: Array, horizons: Array | None = None) -> Trials:
        world, count = self.world, len(genes)
        starts = np.repeat(world.start_low[None], count, axis=0)
        starts[:, self._open] += genes[:, 1 : self.first_leg] * (world.start_high - world.start_low)[self._open]
        leg_genes = self.leg_genes(genes)
        own = self._leg_low + leg_genes[..., :_STOP] * self._leg_range
        goes = leg_genes[..., _STOP] >= _STOP_BELOW
        own[..., ALONG] *= goes
        own[..., ACROSS] *= goes | ~self._walks[:, None]
        legs = np.zeros((count, world.actors, LEGS, 3))
        legs[:, world.adversaries] = own
        return Trials(Manoeuvres(), starts, (genes[:, 0] * _SEEDS).astype(np.int64), legs, horizons)

    def leg_genes(self, genes: Array) -> Array:
        """[points, adversaries, LEGS, LEG_GENES]."""
        return genes[:, self.first_leg :].reshape(len(genes), len(self._walks), LEGS, LEG_GENES)

    def encode(self, start: Array, seed: int, legs: Array) -> Array:
        """The point nearest to a start [actors, 4] and legs [actors, any number, 3]. Absent legs repeat the last."""
        world = self.world
        leg_genes = np.full((len(world.adversaries), LEGS, LEG_GENES), 0.5)
        for index, actor in enumerate(world.adversaries):
            given = legs[actor][~np.isnan(legs[actor, :, DURATION])]
            if len(given):
                own = given[np.minimum(np.arange(LEGS), len(given) - 1)]
                leg_genes[index, :, :_STOP] = (own - self._leg_low[index]) / self._leg_range[index]
                stands = (own[:, ALONG] == 0) & ((own[:, ACROSS] == 0) | ~self._walks[index])
                leg_genes[index, stands, _STOP] = 0.0
        start_genes = (start - world.start_low)[self._open] / (world.start_high - world.start_low)[self._open]
        return np.concatenate([[(seed + 0.5) / _SEEDS], start_genes, leg_genes.ravel()]).clip(0.0, 1.0)

    def imitate(self, entry: Entry) -> Array:
        """The point that made a stored episode, or one that moves much like it."""
        record, legs = entry.record, entry.parameters
        if entry.adversary != Manoeuvres.name:
            marks = np.linspace(0, record.steps[0], LEGS + 1).round().astype(int)
            reached = record.states[0, marks[1:]].swapaxes(0, 1)
            across = np.where((self.world.bodies["dynamics"] == POINT_MASS)[:, None], reached[..., VD], reached[..., D])
            durations = np.broadcast_to(np.diff(record.times[0, marks]), across.shape)
            legs = np.stack([durations, reached[..., VS], across], axis=-1)
        return self.encode(record.starts[0], int(record.seeds[0]), legs)

    def _leg_spans(self, actor: int) -> list[tuple[float, float]]:
        world, body = self.world, self.world.bodies[actor]
        duration, fastest = (0.0, _LONGEST_LEG * world.scenario.duration), body["max_speed"]
        if body["dynamics"] == POINT_MASS:
            return [duration, (-fastest, fastest), (-fastest, fastest)]
        edges = [*world.road.lane_edges(), world.start_low[actor, 1], world.start_high[actor, 1]]
        low, high = max(min(edges), body["min_d"]), min(max(edges), body["max_d"])
        fastest = min(fastest, 1.5 * max(world.road.speed_limit, world.start_high[actor, 2]))
        return [duration, (0.0, fastest), (low, max(high, low + 1e-6))]
