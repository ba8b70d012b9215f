"""A run's result, in the terminal."""

from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from carla_ast.judging.contact_words import ACQUITTALS
from carla_ast.masking import mask
from carla_ast.reporting.wording import (
    SPREAD,
    behaviour,
    command,
    effort,
    evidence,
    headline,
    impact,
    metrics_title,
    number,
    outlook,
    paper_metrics,
    scene_faults,
)
from carla_ast.results.summary import Evaluation, Summary
from carla_ast.storage.result_folder import ResultFolder
from carla_ast.storage.run_folder import Run
from carla_ast.storage.run_writer import REPORT_NAME
from carla_ast.support.secrets import references_in
from carla_ast.support.text import visible
from carla_ast.support.units import count


class _MaskingConsole(Console):
    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(visible(mask(text)), **options)


def plain_console(stderr: bool = False) -> Console:
    """One that never reads users' text as markup, and passes on no secret or escape code."""
    return _MaskingConsole(stderr=stderr, markup=False, highlight=False, emoji=False)


def print_summary(run: Run, log: Path | None = None) -> None:
    console, summary = plain_console(), run.summary
    console.print(headline(summary), style="bold")
    console.print(effort(summary))
    for doubt in summary.doubts:
        console.print(doubt, style="yellow")
    tables = [_findings(summary), _acquittals(summary), _evaluation(summary.evaluation), _notes(summary)]
    if not run.world.bodies["vulnerable"][run.world.adversaries].all():
        tables.append(_metrics(summary))
    for table in tables:
        if table.row_count:
            console.print()
            console.print(table)
    console.print()
    if summary.planner_faults:
        console.print(f"The planner itself failed in {count(summary.planner_faults, 'episode')}.", style="yellow")
    if summary.scene_faults:
        console.print(scene_faults(summary), style="yellow")
    if summary.reruns:
        console.print(f"Played again, after the planner or a worker was lost: {count(summary.reruns, 'episode')}.")
    if summary.partial:
        console.print("The run is partial: it stopped early. --resume goes on with it.", style="yellow")
    elif summary.outcome != "inconclusive":
        console.print(outlook(summary))
    console.print(f"\nSaved in {run.folder}", soft_wrap=True)
    console.print(f"Report: {(run.folder / REPORT_NAME).resolve().as_uri()}", soft_wrap=True)
    if log and log.exists():
        console.print(f"The planner's output: {log}", soft_wrap=True)
    if unstored := [name for name in references_in(summary.settings) if name not in references_in(run.settings)]:
        console.print(f"Secrets are not stored. To play this run again, set {', '.join(unstored)}.", soft_wrap=True)
    if summary.findings:
        console.print(f"Debug the first finding: {command('replay', run.folder, 1)}", soft_wrap=True)


def print_what_was_kept(folder: ResultFolder) -> None:
    """The results in the folder that a command with --overwrite has not replaced."""
    notes = []
    if folder.set_aside:
        notes.append(f"What an earlier, unfinished attempt had found is kept in {folder.set_aside}.")
    if folder.working is not folder:
        notes.append(
            f"The earlier run in {folder.path} was not replaced, since this one came to no result. "
            f"It is in {folder.working.path}."
        )
    for note in notes:
        plain_console().print(note, style="yellow", soft_wrap=True)


def _table(*columns: str) -> Table:
    return Table(*columns, box=None, pad_edge=False)


def _findings(summary: Summary) -> Table:
    table = _table("", "Rule", "Finding", "Kinds", "Worst impact", "Behaviour")
    table.columns[1].no_wrap = True
    for finding in summary.findings:
        facts = f"{finding.kinds:,}", impact(finding), behaviour(finding)
        table.add_row(str(finding.number), finding.rule, finding.sentence, *facts)
        if told := evidence(finding):
            table.add_row("", "", told, style="dim")
    return table


def _acquittals(summary: Summary) -> Table:
    table = _table("Not avoidable", "Contacts", "Why")
    for verdict, reason in ACQUITTALS.items():
        table.add_row(verdict, f"{summary.verdicts.get(verdict, 0):,}", reason)
    return table if summary.collisions else _table()


def _metrics(summary: Summary) -> Table:
    table = _table(metrics_title(summary), *SPREAD)
    if metrics := summary.metrics:
        for title, spread in metrics.rows():
            table.add_row(title, *(number(value) for _, value in spread))
        table.add_row("Near misses", number(metrics.near_misses))
    return table


def _evaluation(result: Evaluation | None) -> Table:
    if result is None:
        return _table()
    names, values, _ = zip(*paper_metrics(result), strict=True)
    table = _table("Test starts", *names)
    table.add_row(str(result.episodes), *values)
    return table


def _notes(summary: Summary) -> Table:
    table = Table.grid(padding=(0, 2))
    for label, value in summary.notes.items():
        table.add_row(label, value if isinstance(value, str) else f"{value:,.6g}")
    return table
