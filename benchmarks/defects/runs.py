"""The searches of the benchmark, side by side, each saved so that the benchmark can resume."""

import multiprocessing
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel
from rich.progress import track

from carla_ast.reporting.terminal import plain_console
from carla_ast.results.summary import Settings
from carla_ast.scenario.files import load_scenario
from carla_ast.scenario.world import World
from carla_ast.search.campaign import Campaign
from carla_ast.simulation.setup import Setup
from carla_ast.state import Array
from carla_ast.support.atomic import replacing
from carla_ast.support.plugins import load_plugin
from carla_ast.sut.contract import Observations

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
    folder.mkdir(exist_ok=True)
    paths = {
        case: folder / f"{'-'.join(str(part) for part in case if part is not None)}-{_unit(case)}.json"
        for case in cases
    }
    waiting = [case for case in cases if not paths[case].exists()]
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"))
    try:
        futures = [pool.submit(_search, case, paths[case]) for case in waiting]
        for future in track(as_completed(futures), "searching", len(futures), console=plain_console(stderr=True)):
            future.result()
    finally:
        pool.shutdown(cancel_futures=True)
    return {case: DefectScore.model_validate_json(path.read_bytes()) for case, path in paths.items()}


def _unit(case: DefectSearch) -> str:
    return "seconds" if case.seconds else "steps"


def _search(case: DefectSearch, path: Path) -> None:
    minutes = case.seconds and case.seconds / 60
    settings = Settings(
        scenario="crosswalk", sut=case.sut, method=case.method, seed=case.seed, steps=case.steps, minutes=minutes
    )
    setup = Setup(World(load_scenario(settings.scenario)), _slowed(case.sut) if case.seconds else case.sut)
    # Only our search pays for shrinking its examples; the peers spend every step on searching.
    with Campaign(setup, settings, explain=case.method == OURS) as campaign:
        began = time.process_time()
        campaign.conduct()
        cpu_seconds, summary = time.process_time() - began, campaign.summary(partial=False)
    outcome = DefectScore(
        kinds=summary.kinds,
        discoveries=summary.discoveries,
        seconds=summary.seconds,
        cpu_seconds=cpu_seconds,
        test_rate=summary.evaluation.avoidable_rate if summary.evaluation else None,
        first_finding=summary.findings[0].sentence if summary.findings else None,
    )
    with replacing(path) as draft:
        draft.write_text(outcome.model_dump_json(), encoding="utf-8")


def _slowed(sut: str) -> type:
    planner: Any = load_plugin("planner", sut)

    class Slowed(planner):
        def step_batch(self, seen: Observations) -> Array:
            time.sleep(SLOW_STEP * len(seen.slots))
            return super().step_batch(seen)

    return Slowed
