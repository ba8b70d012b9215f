"""How many of the twin's findings happen in CARLA too, with and without calibration, and what a tick costs us.

Without --server it runs against the stand-in from tests/.
"""

import argparse
import contextlib
import dataclasses
import os
import sys
import tempfile
from pathlib import Path

import numpy as np

import carla_ast
from carla_ast.adversary.manoeuvres import Manoeuvres
from carla_ast.scenario.world import World
from carla_ast.simulation.setup import Setup
from carla_ast.simulation.trials import Trials, play
from carla_ast.storage.run_folder import Run
from carla_ast.storage.validation_file import Check

PLANNERS = ["idm", "near_side_only", "static_filter", "fast_filter", "late", "parallel"]
TIMED_EPISODES = 100
SAMPLE = 20  # stored failures of each run, beside its findings' examples


def share(checks: list[Check]) -> str:
    return f"{sum(check.reproduced for check in checks)} of {len(checks)}"


def row(name: str, checks: list[tuple[bool, Check]]) -> str:
    """`checks` says of each whether it is a finding's example."""
    replays = [check for _, check in checks if check.mode == "replay"]
    findings = [check for is_example, check in checks if is_example and check.mode == "replay"]
    closed_loop = [check for _, check in checks if check.mode == "policy" and check.twin_verdict == "avoidable"]
    worst = max((attempt.adversary_error or 0.0 for check in replays for attempt in check.attempts), default=0.0)
    return f"| {name} | {share(findings)} | {share(replays)} | {share(closed_loop)} | {worst:.3f} m |"


def sampled(run: Run) -> Run:
    numbers = np.random.default_rng(0).permutation([entry.episode for entry in run.collisions])[:SAMPLE]
    kept = {*numbers.tolist(), *(finding.example for finding in run.summary.findings)}
    for finding in run.summary.findings:
        finding.episodes = sorted(kept.intersection(finding.episodes))
    return dataclasses.replace(run, entries={number: run.entries[number] for number in kept})


def transfer(scenario: str | Path, server: str, options: argparse.Namespace, folder: Path) -> None:
    print("| Planner | Findings | Sampled failures | The policy's failures | Walker's worst RMS error |")
    everything = []
    for sut in options.planners:
        checks = []
        for seed in options.seeds:
            run = carla_ast.run(scenario, sut, steps=options.steps, seed=seed, out=folder, overwrite=True, quiet=True)
            examples = {finding.example for finding in run.summary.findings}
            result = carla_ast.validate(sampled(run), servers=[server], repeats=1, all_failures=True, quiet=True)
            checks += [(check.episode in examples, check) for check in result.checks]
        print(row(sut, checks), flush=True)
        everything += checks
    print(row("all", everything))


def cost_of_a_tick(scenario: Path, server: str) -> float:
    """CPU seconds of our process and the client's, with CARLA's library and all setting up charged to the ticks."""
    world = World(carla_ast.load_scenario(scenario))
    starts = world.draw_starts(np.random.default_rng(0), TIMED_EPISODES)
    legs = np.zeros((TIMED_EPISODES, world.actors, 1, 3))
    trials = Trials(Manoeuvres(), starts, np.arange(TIMED_EPISODES), legs)
    for episodes in (1, TIMED_EPISODES):  # the first loads the kernels
        began = sum(os.times()[:4])
        with contextlib.closing(Setup(world, "idm", {}, "carla", {"server": server}).open()) as simulator:
            steps = sum(play(simulator, trial).steps[0] for trial in trials[:episodes].in_chunks(1))
    return (sum(os.times()[:4]) - began) / (steps * world.scenario.step / 0.05)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", metavar="HOST:PORT")
    parser.add_argument("--planners", nargs="*", default=PLANNERS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    parser.add_argument("--steps", type=int, default=30_000)
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        folder, server = Path(stack.enter_context(tempfile.TemporaryDirectory())), options.server
        if server is None:
            sys.path.append(str(Path(__file__).parents[1] / "tests"))
            from carla_standin import StandIn

            server = stack.enter_context(StandIn()).address
        host, port = server.split(":")
        calibrated = folder / "calibrated.yaml"
        carla_ast.calibrate("crosswalk", host, int(port), out=calibrated, quiet=True)
        print(f"A tick costs at most {1000 * cost_of_a_tick(calibrated, server):.2f} ms of CPU")
        for title, scenario in (("Calibrated", calibrated), ("Not calibrated", "crosswalk")):
            print(f"\n{title}")
            transfer(scenario, server, options, folder / "run")


if __name__ == "__main__":
    main()
