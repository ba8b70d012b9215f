"""Adversarial vehicles: the methods against the planted defects, the curriculum, transfer, and the twin's speed."""

import json
from contextlib import closing
from dataclasses import replace
from statistics import median
from typing import Any, NamedTuple

import numpy as np
from rich.table import Table

from carla_ast.adversary.policy import Policy
from carla_ast.entries import Verdict
from carla_ast.judging.judge import judge
from carla_ast.reporting.terminal import plain_console
from carla_ast.results.summary import Settings
from carla_ast.scenario.files import load_scenario
from carla_ast.scenario.schema import Scenario
from carla_ast.scenario.world import World
from carla_ast.search.campaign import Campaign
from carla_ast.simulation.setup import Setup
from carla_ast.simulation.trials import play
from carla_ast.storage.result_folder import ResultFolder
from carla_ast.support.noise import draw_seeds

from .traffic_speed import cost_by_actors, speed_beside_highway_env

DEFECTS = {"narrow_corridor": "cut_in", "stopped_filter": "lead_brake", "cross_blind": "junction"}
SOUND = "defensive"
SCENARIOS = ("cut_in", "lead_brake", "merge", "junction", "mixed_traffic")
METHODS: dict[str, tuple[str, dict[str, Any]]] = {
    "guided": ("guided", {}),
    "random": ("random", {}),
    "ppo": ("ppo", {}),
    "ppo, no curriculum": ("ppo", {"curriculum": 0}),
    "sac": ("sac", {}),
    "sac, no curriculum": ("sac", {"curriculum": 0}),
}
TRAINED_ON = "narrow_corridor"  # the policies whose transfer is measured
_BEND_RADIUS = 250.0

FILES = ("vehicles.json",)
Rows = dict[str, dict[str, str]]


class VehicleScore(NamedTuple):
    kinds: int
    test_rate: float | None  # of avoidable collisions, by the trained policy
    policy: Policy | None


def bench_vehicles(out: ResultFolder, quick: bool) -> dict[str, Rows]:
    steps, seeds = (3_000, [1]) if quick else (30_000, [1, 2, 3, 4, 5])
    tables: dict[str, Rows] = {}

    def publish(title: str, rows: Rows) -> None:
        tables[title] = rows
        table = Table("", *next(iter(rows.values())), title=title, box=None, title_justify="left")
        for name, cells in rows.items():
            table.add_row(name, *cells.values())
        plain_console().print(table, "")
        with out.saving() as draft:
            (draft / FILES[0]).write_text(json.dumps(tables, indent=1), encoding="utf-8")

    publish("Simulated seconds a CPU second, with five vehicles", speed_beside_highway_env(quick))
    publish("CPU time of a step", cost_by_actors(quick))
    outcomes = {
        label: {sut: [search(scene, sut, *method, steps, seed) for seed in seeds] for sut, scene in DEFECTS.items()}
        for label, method in METHODS.items()
    }
    for title, measure, style in (
        (f"Kinds in {steps:,} planner steps", "kinds", ",.0f"),
        ("Test starts on which the trained policy causes an avoidable collision", "test_rate", ".0%"),
    ):
        rows = {
            label: {sut: _spread([getattr(run, measure) for run in runs], style) for sut, runs in by_sut.items()}
            for label, by_sut in outcomes.items()
        }
        publish(f"{title}: median (least to most)", rows)
    blamed = {scene: str(search(scene, SOUND, "guided", {}, steps, seeds[0]).kinds) for scene in SCENARIOS}
    publish("Kinds that the default search finds in the sound planner", {SOUND: blamed})
    policies = {label: [run.policy for run in outcomes[label][TRAINED_ON]] for label in ("guided", "ppo", "sac")}
    publish(f"Avoidable collisions by policies trained on {TRAINED_ON}: median (least to most)", _transfer(policies))
    return tables


def search(scenario: str, sut: str, method: str, method_args: dict[str, Any], steps: int, seed: int) -> VehicleScore:
    settings = Settings(scenario=scenario, sut=sut, method=method, method_args=method_args, steps=steps, seed=seed)
    with Campaign(Setup(World(load_scenario(scenario)), sut), settings, explain=False) as campaign:
        campaign.conduct()
        summary = campaign.summary(partial=False)
    rate = summary.evaluation.avoidable_rate if summary.evaluation else None
    return VehicleScore(summary.kinds, rate, campaign.policy)


def _transfer(policies: dict[str, list[Policy | None]]) -> Rows:
    home = World(load_scenario(DEFECTS[TRAINED_ON]))
    cases = {
        "where it was trained": (home, TRAINED_ON),
        "on the map of junction": (_on_map(home, "junction"), TRAINED_ON),
        "on a bend, in left-hand traffic": (_on_a_bend(home), TRAINED_ON),
        "on the map of turn": (_on_map(home, "turn"), TRAINED_ON),
        **{f"in {name}": (World(load_scenario(name)), TRAINED_ON) for name in ("lead_brake", "merge")},
        **{f"against {sut}": (home, sut) for sut in ("stopped_filter", "idm", "mobil", SOUND)},
    }
    return {
        case: {
            label: _spread([_failure_rate(world, sut, policy) for policy in each if policy], ".0%")
            for label, each in policies.items()
        }
        for case, (world, sut) in cases.items()
    }


def _on_map(home: World, name: str) -> World:
    """The same actors at another scenario's place, whose site lies 80 m ahead."""
    fields = home.scenario.model_dump() | {"place": load_scenario(name).model_dump()["place"]}
    fields["road"]["crosswalk"] = 80
    return World(Scenario(**fields))


def _on_a_bend(home: World) -> World:
    angles = np.linspace(0, 2, 501)
    route = _BEND_RADIUS * np.column_stack([np.sin(angles), 1 - np.cos(angles)])
    return World(home.scenario, replace(home.road, route=route, left_hand=True))


def _failure_rate(world: World, sut: str, policy: Policy) -> float:
    starts = world.test_starts(0)
    with closing(Setup(world, sut).open()) as twin:
        episodes = play(twin, policy.trials(world, starts, draw_seeds(np.random.default_rng(0), len(starts))))
    return float(np.mean(judge(world, episodes)["verdict"] == Verdict.AVOIDABLE))


def _spread(values: list[float | None], style: str) -> str:
    known = [value for value in values if value is not None]
    if not known:
        return "-"
    return f"{median(known):{style}} ({min(known):{style}} to {max(known):{style}})"
