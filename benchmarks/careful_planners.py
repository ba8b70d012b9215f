"""The table in docs/judge.md: the default search against each careful planner, on every shipped scenario.

From the checkout: PYTHONPATH=tests python benchmarks/careful_planners.py [SCENARIO ...] [--keep DIR]
"""

import argparse
import contextlib
import importlib
import sys
import tempfile
from pathlib import Path

import carla_ast
from carla_ast.commands.run import DEFAULT_STEPS
from carla_ast.results.summary import Summary
from carla_ast.scenario.files import shipped_scenarios

PLANNERS = ("Envelope", "VirtualLeaders", "Sampler")
STEPS = {"crosswalk": 300_000}


def summary_of(scenario: str, planner: type, folder: Path) -> Summary:
    """Of the finished run in the folder, which is made first if it is not there."""
    if (folder / "summary.json").exists() and not (summary := carla_ast.load_run(folder).summary).partial:
        return summary
    steps = STEPS.get(scenario, DEFAULT_STEPS)
    return carla_ast.run(scenario, planner, steps=steps, workers=0, out=folder, overwrite=True, quiet=True).summary


def cell(summary: Summary) -> str:
    broken = "".join(f", {rule}" for rule in dict.fromkeys(finding.rule for finding in summary.findings))
    return f"{summary.outcome}{broken}: {len(summary.findings)} / {summary.collisions:,} / {summary.episodes:,}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", default=list(shipped_scenarios()))
    parser.add_argument("--keep", metavar="DIR", help="keep the runs in this folder, and go on from those in it")
    options = parser.parse_args()
    # This script's own folder comes first on the path, where it would hide the module of the same name in tests/.
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != Path(__file__).resolve().parent]
    planners = importlib.import_module("careful_planners")
    print("Each cell is the outcome, then findings / contacts / episodes.\n")
    print("| Scenario |", " | ".join(f"`{name}`" for name in PLANNERS), "|")
    print("|---" * (1 + len(PLANNERS)) + "|")
    with contextlib.ExitStack() as stack:
        folder = Path(options.keep or stack.enter_context(tempfile.TemporaryDirectory()))
        for scenario in options.scenarios:
            runs = (summary_of(scenario, getattr(planners, name), folder / scenario / name) for name in PLANNERS)
            print(f"| `{scenario}` |", " | ".join(map(cell, runs)), "|", flush=True)


if __name__ == "__main__":
    main()
