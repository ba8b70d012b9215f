import numpy as np
import pytest
from native_drivers import confirm

import carla_ast


@pytest.mark.parametrize(("sut", "library", "stray"), [("sumo", "libsumo", 1e-6), ("highway_env", "highway_env", 0.7)])
def test_their_failures_happen_in_their_own_simulators_too(tmp_path, sut, library, stray):
    pytest.importorskip(library)
    assert carla_ast.doctor(sut, quiet=True).passed
    # With one lane each way, since highway-env changes lane more sharply than the twin's tyres allow.
    scenario = carla_ast.load_scenario("crosswalk")
    scenario = scenario.model_copy(update={"road": scenario.road.model_copy(update={"lanes": 2})})
    run = carla_ast.run(scenario, sut, method="mutation", steps=15_000, workers=0, out=tmp_path, quiet=True)
    strays, hits = confirm(run)
    assert len(hits) >= 3
    assert hits.mean() > 0.7
    assert np.median(strays) < stray
