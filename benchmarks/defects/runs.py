"""The searches of the benchmark, and what is measured of each."""

import time
from typing import NamedTuple

from pydantic import BaseModel

from carla_ast.results.summary import Settings
from carla_ast.scenario.files import load_scenario
from carla_ast.scenario.world import World
from carla_ast.search.campaign import Campaign
from carla_ast.simulation.setup import Setup

OURS = "guided"


class DefectSearch(NamedTuple):
    sut: str
    method: str
    seed: int
    steps: int


class DefectScore(BaseModel):
    kinds: int
    discoveries: list[int]
    seconds: float
    cpu_seconds: float
    test_rate: float | None  # of avoidable failures, by the trained policy
    findings: list[str]


def score_search(case: DefectSearch) -> DefectScore:
    settings = Settings(scenario="crosswalk", sut=case.sut, method=case.method, seed=case.seed, steps=case.steps)
    setup = Setup(World(load_scenario(settings.scenario)), case.sut)
    # Only our search pays for experiments and examples; the peers spend every step on searching.
    with Campaign(setup, settings, explain=case.method == OURS) as campaign:
        began = time.process_time()
        campaign.conduct()
        cpu_seconds, summary = time.process_time() - began, campaign.summary(partial=False)
    return DefectScore(
        kinds=summary.kinds,
        discoveries=summary.discoveries,
        seconds=summary.seconds,
        cpu_seconds=cpu_seconds,
        test_rate=summary.evaluation.avoidable_rate if summary.evaluation else None,
        findings=[finding.sentence for finding in summary.findings],
    )
