"""The searches of the benchmark, and what is measured of each."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel

from carla_ast.results.summary import Settings
from carla_ast.scenario.files import load_scenario
from carla_ast.scenario.world import World
from carla_ast.search.campaign import Campaign
from carla_ast.simulation.setup import Setup
from carla_ast.state import Array
from carla_ast.support.plugins import load_plugin
from carla_ast.sut.contract import Observations

from ..resumable import score_all

OURS = "guided"
SLOW_STEP = 1e-3  # s


class DefectSearch(NamedTuple):
    sut: str
    method: str
    seed: int
    steps: int | None = None
    seconds: int | None = None  # instead of steps, against a planner slowed to SLOW_STEP


class DefectScore(BaseModel):
    kinds: int
    discoveries: list[int]
    seconds: float
    cpu_seconds: float
    test_rate: float | None  # of avoidable failures, by the trained policy
    first_finding: str | None


def run_cases(cases: Sequence[DefectSearch], folder: Path, processes: int) -> dict[DefectSearch, DefectScore]:
    paths = {
        case: folder / f"{'-'.join(str(part) for part in case if part is not None)}-{_unit(case)}.json"
        for case in cases
    }
    return score_all(_search, DefectScore, paths, processes)


def _unit(case: DefectSearch) -> str:
    return "seconds" if case.seconds else "steps"


def _search(case: DefectSearch) -> DefectScore:
    minutes = case.seconds and case.seconds / 60
    settings = Settings(
        scenario="crosswalk", sut=case.sut, method=case.method, seed=case.seed, steps=case.steps, minutes=minutes
    )
    setup = Setup(World(load_scenario(settings.scenario)), _slowed(case.sut) if case.seconds else case.sut)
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
        first_finding=summary.findings[0].sentence if summary.findings else None,
    )


def _slowed(sut: str) -> type:
    planner: Any = load_plugin("planner", sut)

    class Slowed(planner):
        def step_batch(self, seen: Observations) -> Array:
            time.sleep(SLOW_STEP * len(seen.slots))
            return super().step_batch(seen)

    return Slowed
