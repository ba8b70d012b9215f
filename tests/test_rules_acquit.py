"""The careful planners get no finding. `benchmarks/careful_planners.py` searches every scenario, and for longer."""

import numpy as np
import pytest
from careful_planners import Envelope, Sampler, VirtualLeaders
from scenes import judged, pedestrian, street

import carla_ast
from carla_ast.results.summary import Settings
from carla_ast.scenario.world import World
from carla_ast.search.campaign import Campaign
from carla_ast.simulation.setup import Setup
from carla_ast.state import EGO, VS, S

pytestmark = pytest.mark.parametrize("planner", [Envelope, VirtualLeaders, Sampler])


@pytest.mark.parametrize("name", ["crosswalk", "along_road", "hidden_child", "turn", "cut_in", "junction"])
def test_a_short_search_finds_nothing(planner, name):
    settings = Settings(scenario=name, sut=planner.__name__, method="mutation", steps=6000, workers=0)
    with Campaign(Setup(World(carla_ast.load_scenario(name)), planner), settings) as campaign:
        campaign.conduct()
        summary = campaign.summary(partial=False)
    assert (summary.findings, summary.outcome) == ([], "clear")


def test_it_takes_an_empty_road_at_about_the_limit(planner):
    speeds = judged(street(5), sut=planner).record.frames(0)[:, EGO, VS]
    assert 12.5 < speeds[-1] <= 13.9 + 0.1


def test_it_lets_someone_cross_and_drives_on(planner):
    entry = judged(street(10, pedestrian(40, 1, vy=1.2), road={"crosswalk": 40}, duration=15), sut=planner)
    ego = entry.record.frames(0)[:, EGO]
    assert (entry.violations, entry.record.struck[0]) == ((), 0)
    assert np.interp(4, entry.record.times[0], ego[:, S]) + 2.35 < 38  # they leave its lane after 4 s
    assert ego[-1, S] > 60
