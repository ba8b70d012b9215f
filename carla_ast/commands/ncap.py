"""Euro NCAP's pedestrian tests at every speed of the protocol."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from rich.table import Table

from carla_ast.entries import Verdict
from carla_ast.errors import PlannerError
from carla_ast.reporting.terminal import plain_console
from carla_ast.results.summary import Settings
from carla_ast.scenario.files import load_scenario, shipped_scenarios
from carla_ast.scenario.protocols import fixed_test
from carla_ast.scenario.world import World
from carla_ast.search.campaign import Campaign
from carla_ast.simulation.setup import Setup
from carla_ast.support.units import KMH
from carla_ast.sut.hosted import IdleHosts
from carla_ast.sut.specs import PlannerSpec, describe_planner


@dataclass(frozen=True)
class NcapResult:
    test: str
    speed_kph: float
    verdict: str  # "none" without a collision
    impact_kph: float | None


def ncap(sut: PlannerSpec, *, sut_args: Mapping[str, Any] | None = None, quiet: bool = False) -> list[NcapResult]:
    """Play each fixed test once in the twin."""
    outcomes = []
    with closing(IdleHosts()) as hosts:
        for scenario in map(load_scenario, shipped_scenarios().values()):
            for speed in scenario.protocol.speeds_kph if scenario.protocol else ():
                setup = Setup(World(fixed_test(scenario, speed)), sut, sut_args or {}, idle_hosts=hosts)
                outcomes.append(NcapResult(scenario.name, speed, *_play(setup)))
    if not quiet:
        _print(outcomes)
    return outcomes


def _play(setup: Setup) -> tuple[str, float | None]:
    test = setup.world.scenario
    settings = Settings(scenario=test.name, sut=describe_planner(setup.sut), method="written")
    with Campaign(setup, settings, shrink=False) as campaign:
        campaign.conduct()
    for entry in campaign.meter.archive.entries():
        if entry.fault:
            raise PlannerError(f"The planner failed in {test.name}:\n{entry.fault}")
        if entry.verdict != Verdict.NONE:
            return entry.verdict.label, float(entry.judgement["impact_speed"]) / KMH
    return Verdict.NONE.label, None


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
