import numpy as np
import pytest
from native_drivers import confirm

import carla_ast
from carla_ast.results.summary import Settings
from carla_ast.scenario.world import World
from carla_ast.search.campaign import Campaign
from carla_ast.simulation.setup import Setup
from carla_ast.storage.run_folder import Run


@pytest.mark.parametrize(("sut", "library", "stray"), [("sumo", "libsumo", 1e-6), ("highway_env", "highway_env", 0.7)])
def test_their_failures_happen_in_their_own_simulators_too(tmp_path, sut, library, stray):
    pytest.importorskip(library)
    assert carla_ast.doctor(sut, quiet=True).passed
    # On a road with more grip than any, since highway-env's own car corners without limit.
    scenario = carla_ast.load_scenario("crosswalk")
    scenario = scenario.model_copy(update={"ego": scenario.ego.model_copy(update={"friction": (50.0, 50.0)})})
    settings = Settings(scenario="crosswalk", sut=sut, method="mutation", steps=8000, workers=0)
    with Campaign(Setup(World(scenario), sut), settings) as campaign:
        campaign.conduct()
    entries = {entry.episode: entry for entry in campaign.meter.archive.entries()}
    strays, hits = confirm(Run(tmp_path, campaign.summary(False), campaign.meter.world, entries, None))
    assert len(hits) >= 3
    assert hits.mean() > 0.7
    assert np.median(strays) < stray
