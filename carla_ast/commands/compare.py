"""Compare stored runs of several planners or versions."""

from collections.abc import Callable, Sequence
from pathlib import Path

from rich.padding import Padding
from rich.table import Table

from carla_ast.errors import InputError
from carla_ast.regression.comparison import CONFIDENCE, MEASURES, Comparison, Contender
from carla_ast.reporting.comparison_page import write_comparison
from carla_ast.reporting.terminal import plain_console
from carla_ast.storage.run_folder import SUMMARY_NAME, Run, load_run
from carla_ast.support.atomic import make_folder_for

_CONDITIONS: dict[str, Callable[[Run], object]] = {
    "scenario": lambda run: run.world.scenario,
    "method": lambda run: (run.summary.settings.method, run.summary.settings.method_args),
    "budget": lambda run: (run.summary.settings.steps, run.summary.settings.minutes),
    "simulator": lambda run: run.summary.settings.simulator,
}


def compare(*folders: str | Path | Run, out: str | Path | None = None, quiet: bool = False) -> Comparison:
    """Put runs side by side. Runs that differ only in their seed are pooled; a folder of runs is kept apart."""
    if out and Path(out).suffix.lower() not in (".html", ".htm"):  # nor is a file of another sort ever replaced
        raise InputError(f"--out is a web page, so its name must end in .html, and {out} does not.")
    groups: list[tuple[Path | None, list[Run]]] = []
    for folder in folders:
        parent, runs = _open(folder)
        for run in runs:
            pool = next((pool for home, pool in groups if home == parent and _belongs(run, pool)), None)
            if pool is None:
                groups.append((parent, [run]))
            else:
                pool.append(run)
    runs = [run for _, pool in groups for run in pool]
    if len(runs) < 2:
        raise InputError("Give at least two runs to compare, or a folder that holds them.")
    comparison = Comparison([Contender(_label(home, pool, groups), pool) for home, pool in groups], _caveats(runs))
    if out:
        page = Path(out).expanduser()
        make_folder_for(page)
        write_comparison(comparison, page)
    if not quiet:
        _print(comparison)
    return comparison


def _open(folder: str | Path | Run) -> tuple[Path | None, list[Run]]:
    if not isinstance(folder, Run):
        path = Path(folder).expanduser()
        inner = sorted(path.glob(f"[!.]*/{SUMMARY_NAME}"))
        if inner and not (path / SUMMARY_NAME).exists():
            return path, [load_run(summary.parent) for summary in inner]
    return None, [load_run(folder)]


def _belongs(run: Run, pool: Sequence[Run]) -> bool:
    """A seed that comes twice marks another version under the same name."""
    alike = all(condition(run) == condition(pool[0]) for condition in (_planner, *_CONDITIONS.values()))
    return alike and run.summary.settings.seed not in {other.summary.settings.seed for other in pool}


def _planner(run: Run) -> str:
    settings = run.summary.settings
    return " ".join([settings.sut, *(f"{key}={value}" for key, value in sorted(settings.sut_args.items()))])


def _label(home: Path | None, pool: list[Run], groups: list[tuple[Path | None, list[Run]]]) -> str:
    name = _planner(pool[0])
    namesakes = [other_home for other_home, other in groups if _planner(other[0]) == name]
    if len(namesakes) == 1:
        return name
    return f"{name} ({home if home and namesakes.count(home) == 1 else pool[0].folder})"


def _caveats(runs: Sequence[Run]) -> list[str]:
    return [
        f"The runs differ in {name}, so a difference may not be the planner's."
        for name, condition in _CONDITIONS.items()
        if any(condition(run) != condition(runs[0]) for run in runs)
    ]


def _print(comparison: Comparison) -> None:
    console, contenders = plain_console(), comparison.contenders
    table = Table(box=None, pad_edge=False)
    for heading in ("", *(one.label for one in contenders)):
        table.add_column(heading, overflow="fold")
    table.add_row("Outcome", *(one.outcome for one in contenders), style="bold")
    for rule in comparison.rules:
        table.add_row(rule, *(one.standing(rule) for one in contenders))
    table.add_row()
    table.add_row("Seeds", *(str(len(one.runs)) for one in contenders))
    measures = [one.measures for one in contenders]
    for name in MEASURES:
        table.add_row(name, *(str(each[name] or "-") for each in measures))
    console.print(table)
    console.print(f"\nMeans over seeds, with {CONFIDENCE:.0%} intervals. They describe the search, and rank nothing.")
    for one in contenders:
        verdict = "the baseline" if one is contenders[0] else comparison.verdict_on(one)
        console.print(f"\n{one.label}: {verdict}", style="bold")
        for line in [*(f"{finding.rule}: {finding.sentence}" for finding in one.findings), *one.doubts]:
            console.print(Padding.indent(line, 2))
    for caveat in comparison.caveats:
        console.print(caveat, style="yellow")
