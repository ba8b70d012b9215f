"""Euro NCAP's pedestrian tests at every speed of the protocol."""

from collections.abc import Generator, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
from rich.table import Table

from carla_ast.adversary.manoeuvres import Manoeuvres
from carla_ast.entries import Verdict
from carla_ast.errors import PlannerError
from carla_ast.judging.rulebook import rulebook_of
from carla_ast.reporting.terminal import plain_console
from carla_ast.scenario.files import load_scenario, shipped_scenarios
from carla_ast.scenario.protocols import fixed_test
from carla_ast.scenario.world import World
from carla_ast.simulation.setup import resolved_planner
from carla_ast.simulation.trials import Trials, play
from carla_ast.simulation.twin import Twin
from carla_ast.support.units import KMH
from carla_ast.sut.driver import Driver
from carla_ast.sut.hosted import HostedDriver
from carla_ast.sut.loading import open_driver, step_timeout
from carla_ast.sut.process import START_PATIENCE
from carla_ast.sut.specs import PlannerSpec
from carla_ast.sut.watchdog import watching


@dataclass(frozen=True)
class NcapResult:
    test: str
    speed_kph: float
    verdict: str  # "none" without a collision
    impact_kph: float | None


def ncap(sut: PlannerSpec, *, sut_args: Mapping[str, Any] | None = None, quiet: bool = False) -> list[NcapResult]:
    """Play each fixed test once in the twin."""
    sut, arguments = resolved_planner(sut, sut_args or {})
    scenarios = map(load_scenario, shipped_scenarios().values())
    tests = [(one, speed) for one in scenarios if one.protocol for speed in one.protocol.speeds_kph]
    timeout = None if isinstance(sut, str) else START_PATIENCE * step_timeout(arguments)
    with closing(_drivers(sut, arguments, (World(fixed_test(*test)) for test in tests))) as drivers, watching(timeout):
        outcomes = [NcapResult(scenario.name, speed, *_play(next(drivers))) for scenario, speed in tests]
    if not quiet:
        _print(outcomes)
    return outcomes


def _drivers(sut: PlannerSpec, arguments: Mapping[str, Any], worlds: Iterator[World]) -> Generator[Driver, None, None]:
    """One for each world in turn. A Python planner's process serves them all."""
    for world in worlds:
        with closing(open_driver(sut, arguments, world, isolated=isinstance(sut, str))) as driver:
            yield driver
            if isinstance(driver, HostedDriver):
                for later in worlds:
                    driver.move_to(later)
                    yield driver


def _play(driver: Driver) -> tuple[str, float | None]:
    world = driver.world
    seeds = np.random.default_rng([0, 0]).integers(2**31, size=1)  # as `run --method written` draws it
    trials = Trials(Manoeuvres(), world.start_low[None], seeds, world.stage.scripts[None])
    entry = rulebook_of(world).judge(trials, play(Twin(world, driver), trials), faults=driver.faults).entry(0)
    if entry.fault:
        raise PlannerError(f"The planner failed in {world.scenario.name}:\n{entry.fault}")
    return entry.verdict.label, None if entry.verdict == Verdict.NONE else float(entry.judgement["impact_speed"]) / KMH


def _print(outcomes: list[NcapResult]) -> None:
    cells = {
        (each.test, each.speed_kph): "-"
        if each.impact_kph is None
        else f"{each.impact_kph:.0f}{'*' * (each.verdict == Verdict.AVOIDABLE.label)}"
        for each in outcomes
    }
    tests = list(dict.fromkeys(each.test for each in outcomes))
    table = Table("km/h", *(test.removeprefix("ncap_") for test in tests), box=None)
    for speed in sorted({each.speed_kph for each in outcomes}):
        table.add_row(f"{speed:g}", *(cells.get((test, speed), "") for test in tests))
    console, hits = plain_console(), [each for each in outcomes if each.impact_kph is not None]
    console.print(table)
    console.print(f"{len(hits)} collisions in {len(outcomes)} tests. A figure is the speed at impact, in km/h;")
    console.print("* marks one that a careful driver would have avoided, and - no collision.")
    if hits:
        again = f"--scenario {hits[0].test}@{hits[0].speed_kph:g} --method written --sut SPEC --out DIR"
        console.print(f"To store one, for a report or an export:\n  carla-ast run {again}", soft_wrap=True)
