"""For each rule a planted defect, and the planner steps until the default search has broken the rule."""

import json
import statistics

import numpy as np
from rich.progress import track
from rich.table import Table

from carla_ast.judging.rulebook import Results
from carla_ast.reporting.terminal import plain_console
from carla_ast.results.summary import Settings
from carla_ast.scenario.files import load_scenario
from carla_ast.scenario.world import World
from carla_ast.search.recorder import Recorder
from carla_ast.simulation.setup import Setup
from carla_ast.storage.result_folder import ResultFolder
from carla_ast.support.plugins import load_plugin

FILES = ("rules.json",)
PLANTED = {  # by rule: the planner, and the scenario
    "collision": ("late", "crosswalk"),
    "blind_speed": ("fast_past_parked", "ncap_cpnco_50"),
    "no_yield": ("takes_priority", "group"),
    "off_road": ("shies", "crosswalk"),
    "close_pass": ("squeezes", "crosswalk"),
    "speeding": ("hurries", "crosswalk"),
    "needless_braking": ("phantom", "crosswalk"),
    "stuck": ("gives_up", "crosswalk"),
}
SEARCHED = 20_000  # a default run searches for longer than this before it trains its policy


def bench_rules(out: ResultFolder, quick: bool) -> dict[str, list[int | None]]:
    """By rule, the steps on each seed; None where it was not broken."""
    seeds, console = range(1, 2 if quick else 11), plain_console()
    steps = {
        rule: [steps_to_break(rule, seed) for seed in seeds]
        for rule in track(PLANTED, "searching", console=plain_console(stderr=True))
    }
    table = Table("Rule", "Planner", "Seeds that found it", "Median steps", "Most", box=None, pad_edge=False)
    for rule, each in steps.items():
        found = [one for one in each if one is not None]
        figures = [f"{statistics.median(found):,.0f}", f"{max(found):,}"] if found else []
        table.add_row(rule, PLANTED[rule][0], f"{len(found)} of {len(each)}", *figures)
    with out.saving() as draft:
        (draft / FILES[0]).write_text(json.dumps(steps, indent=1), encoding="utf-8")
    console.print(table, f"\nSaved in {out.path}")
    return steps


def steps_to_break(rule: str, seed: int) -> int | None:
    sut, scenario = PLANTED[rule]
    setup = Setup(World(load_scenario(scenario)), sut)
    with Recorder(setup, Settings(scenario=scenario, sut=sut, method="guided", steps=SEARCHED, seed=seed)) as recorder:
        meter = recorder.meter

        def stop_once_broken(results: Results) -> None:
            meter.halted = meter.halted or bool(results.breaks(rule).any())

        meter.observers.append(stop_once_broken)
        load_plugin("method", "guided")().explore(recorder.new_job(np.random.default_rng([seed, 0])))
    return meter.tally.planner_steps if meter.halted else None
