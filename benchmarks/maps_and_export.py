"""The figures in docs/export.md and docs/scenarios.md. From the checkout:

PYTHONPATH=tests python benchmarks/maps_and_export.py speed|kerbs|manners|transfer|esmini [MAP.xodr ...]
"""

import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from outside_tools import path_errors, play_in_esmini
from site_check import check_sites

import carla_ast
from carla_ast.scenario.files import shipped_scenarios
from carla_ast.scenario.schema import Place, Scenario
from carla_ast.storage.result_folder import ResultFolder
from carla_ast.storage.run_folder import Run
from carla_ast.storage.run_writer import RUN, RunWriter

FAILURES_PLAYED = 20  # of each run
SITES_DRIVEN = 4  # of each map


def search(scenario: Scenario | str, sut: str, folder: Path, **settings: object) -> Run:
    return carla_ast.run(scenario, sut, out=folder / "run", overwrite=True, quiet=True, **settings)


def places(maps: list[Path]) -> Iterator[tuple[str, Scenario]]:
    """`crosswalk` at each map's sharpest bend to the right, and to the left."""
    crosswalk = carla_ast.load_scenario("crosswalk")
    for path in maps:
        found = sorted(carla_ast.sites(path, quiet=True), key=lambda site: round(site.course.turn(-20, 5), 2))
        for site in (found[0], found[-1]):
            place = Place(map=str(path), site=site.name)
            yield f"{path.stem} {site.name} {site.manoeuvre}", crosswalk.model_copy(update={"place": place})


def timed(label: str, *arguments: object) -> None:
    def cpu() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    cpu_before, began = cpu(), time.perf_counter()
    subprocess.run([sys.executable, "-m", "carla_ast", *map(str, arguments)], check=True, capture_output=True)
    print(f"{label}: {time.perf_counter() - began:.1f} s, {cpu() - cpu_before:.1f} s of CPU")


def speed(maps: list[Path], folder: Path) -> None:
    """Whole commands, start-up included. One run's failures are repeated to make up the number."""
    run = search("crosswalk", "late", folder)
    for count in (1000, 10_000):
        entries = [replace(run.failures[number % len(run.failures)], episode=number) for number in range(count)]
        with ResultFolder(folder / "many", RUN) as many:
            RunWriter(many, run.world).save(run.summary.model_copy(update={"findings": []}), entries)
        for player in ("esmini", "scenario-runner"):
            options = ("--all", "--replay-ego", "--player", player, "--out", folder / f"{player}{count}")
            timed(f"export {count} for {player}", "export", folder / "many", *options)
    for path in maps:
        timed(f"sites {path.name}", "sites", path, "--picture", folder / "sites.png")


def kerbs(maps: list[Path], folder: Path) -> None:
    """Every site of each map, by the check that shares no code with the site finder."""
    for path in maps:
        faults = check_sites(path)
        failing = {name: fault for name, fault in faults.items() if fault}
        print(f"{path.stem}: {len(faults)} sites, of which {len(failing)} fail", failing or "", flush=True)


def manners(maps: list[Path], folder: Path) -> None:
    """What `sound` is blamed for at a sample of sites, which should be nothing."""
    crosswalk = carla_ast.load_scenario("crosswalk")
    for path in maps:
        found = carla_ast.sites(path, quiet=True)
        for site in found[:: -(-len(found) // SITES_DRIVEN)]:
            scenario = crosswalk.model_copy(update={"place": Place(map=str(path), site=site.name)})
            findings = search(scenario, "sound", folder, method="random", steps=2000).summary.findings
            print(f"{path.stem} {site.name}:", [finding.sentence for finding in findings] or "nothing", flush=True)


def transfer(maps: list[Path], folder: Path) -> None:
    """The share of test starts from which a policy trained on the straight road causes an avoidable failure."""
    for sut in ("idm", "late"):
        trained = search("crosswalk", sut, folder / "trained").folder
        for label, scenario in [("where it was trained", carla_ast.load_scenario("crosswalk")), *places(maps)]:
            carried = search(scenario, sut, folder, method="policy", policy=trained, steps=40_000).summary.evaluation
            assert carried
            print(f"{sut}, {label}: {carried.avoidable_rate:.0%} avoidable, {carried.kinds} kinds")


def esmini(maps: list[Path], folder: Path) -> None:
    worst, lateness = [], []
    for label, scenario in [*((name, carla_ast.load_scenario(name)) for name in shipped_scenarios()), *places(maps)]:
        run = search(scenario, "late", folder, method="mutation")
        entries = run.collisions[:: max(1, len(run.collisions) // FAILURES_PLAYED)][:FAILURES_PLAYED]
        options = {"episodes": [entry.episode for entry in entries], "replay_ego": True, "overwrite": True}
        for entry, file in zip(
            entries, carla_ast.export(run, out=folder / "export", quiet=True, **options), strict=True
        ):
            times, poses, contact = play_in_esmini(file, folder, 0.02)
            errors = path_errors(entry.record, times, poses)
            worst.append((errors[0], max(errors[1:])))
            lateness.append(((contact or np.inf) - entry.record.times[0, -1]) / run.world.scenario.step)
            if abs(lateness[-1]) > 1:
                print(f"{label}, episode {entry.episode}: contact {lateness[-1]:+.1f} steps off")
    ego, others = np.max(worst, axis=0)
    print(f"{len(worst)} failures. Farthest from the recorded path: ego {ego:.4f} m, others {others:.4f} m")
    print(
        f"Contact within one step in {np.sum(np.abs(lateness) <= 1)}; from {min(lateness):+.2f} to {max(lateness):+.2f}"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        part = {part.__name__: part for part in (speed, kerbs, manners, transfer, esmini)}[sys.argv[1]]
        part([Path(name).resolve() for name in sys.argv[2:]], Path(scratch))
