import math

import numpy as np
import pytest
from planners import play_with

from carla_ast import Control
from carla_ast.adversary.manoeuvres import Manoeuvres
from carla_ast.scenario.sensors import Perception
from carla_ast.scenario.world import World
from carla_ast.simulation.trials import Trials


def sightings(crosswalk, seeds=(0,), **faults):
    """[episodes, steps, (x, y, vx, vy, d)], NaN if unseen. The ego is at x = 10 t, the walker at (50 + t, 0.75)."""
    world, seen = World(crosswalk.scenario.model_copy(update={"perception": Perception(**faults)})), {}

    class Witness:
        def reset(self, scene):
            self.notes = seen[scene.seed] = []

        def step(self, obs):
            assert obs.ego.x == pytest.approx(10 * obs.time)
            self.notes.append(next(([a.x, a.y, a.vx, a.vy, a.d] for a in obs.actors), [math.nan] * 5))
            return Control()

    starts = np.tile([[0, 3.75, 10, 0], [50, 0.75, 1, 0]], (len(seeds), 1, 1))
    trials = Trials(Manoeuvres(), starts, np.array(seeds), np.full((len(seeds), 2, 1, 3), np.nan))
    assert not play_with(world, Witness, trials, workers=0).faults
    return np.array([seen[seed][:20] for seed in seeds])


def test_delay_shows_the_others_as_they_were(crosswalk):
    assert sightings(crosswalk, delay=0.4)[0, :5, 0] == pytest.approx([50, 50, 50, 50.2, 50.4])


def test_range_and_field_of_view(crosswalk):
    # The walker is 50 - 9 t ahead and 3 to the right: within 40 m from 1.2 s, and over 0.1 rad off from 2.4 s.
    seen = ~np.isnan(sightings(crosswalk, range=40, field_of_view=0.2)[0, :, 0])
    assert np.flatnonzero(seen).tolist() == list(range(6, 12))


def test_noise_has_the_size_asked_for_in_both_frames(crosswalk):
    seen = sightings(crosswalk, range(100), position_noise=0.3, velocity_noise=0.1)
    errors = (seen - sightings(crosswalk)).reshape(-1, 5)
    assert errors.std(axis=0) == pytest.approx([0.3, 0.3, 0.1, 0.1, 0.3], rel=0.06)
    assert np.corrcoef(errors[:, :4].T) == pytest.approx(np.eye(4), abs=0.08)
    assert seen[..., 4] == pytest.approx(seen[..., 1] - 3.75)


@pytest.mark.parametrize(("duration", "changes"), [(0, 2 * 0.3 * 0.7), (1.0, 2 * 0.3 * 0.7 / 5)])
def test_dropout_has_its_share_and_its_spells(crosswalk, duration, changes):
    missed = np.isnan(sightings(crosswalk, range(300), dropout=0.3, dropout_duration=duration)[..., 0])
    assert missed.mean() == pytest.approx(0.3, abs=0.04)
    assert np.diff(missed).mean() == pytest.approx(changes, rel=0.15)


def test_an_episode_sees_the_same_in_any_batch(crosswalk):
    faults = {"position_noise": 0.2, "dropout": 0.2}
    together = sightings(crosswalk, [5, 6, 7], **faults)
    assert np.array_equal(sightings(crosswalk, [7], **faults)[0], together[2], equal_nan=True)
    assert not np.array_equal(together[1], together[2], equal_nan=True)
