"""A check's result, in the terminal."""

from pathlib import Path

from rich.table import Table

from carla_ast.regression.cases import CheckResult, Status
from carla_ast.reporting.terminal import plain_console
from carla_ast.reporting.wording import command, effort
from carla_ast.support.units import count

_HEADLINES = {
    "failures": "Failures: the planner did not pass",
    "inconclusive": "Inconclusive: the planner did not pass, since the check could not tell",
    "clear": "Clear: the planner passed",
}
_OF_FINDINGS = {Status.CHANGED: "rule still broken", Status.GONE: "gone; rule broken otherwise"}


def print_check(result: CheckResult, folder: Path | None) -> None:
    """`folder` holds the check's episodes, if they were kept."""
    console, summary = plain_console(), result.summary
    console.print(_HEADLINES[result.outcome], style="bold")
    console.print(effort(summary))
    if result.outcome == "inconclusive":
        console.print("\n".join(summary.doubts), style="yellow")
    if result.findings:
        table = Table("", "Rule", "The run's finding", "Now", box=None, pad_edge=False)
        table.columns[1].no_wrap = table.columns[3].no_wrap = True
        for finding, status in result.findings:
            table.add_row(str(finding.number), finding.rule, finding.sentence, _OF_FINDINGS.get(status, status.value))
        console.print("", table, sep="")
    if result.cases:
        counts = ", ".join(f"{result.counts[status]:,} {status.value}" for status in Status if result.counts[status])
        console.print(f"\nOf {count(len(result.cases), 'stored failure')}: {counts}.")
    if result.unchecked:
        console.print(f"Not checked, since the run has no finding of theirs: {', '.join(result.unchecked)}.")
    for violation in result.violations:
        console.print(f"\nIt breaks {violation.rule}. {violation.account}")
        if folder:
            finding = next(finding for finding in summary.findings if violation.rule in finding.rules)
            episodes = finding.also_breaks.get(violation.rule)
            which = ("--episode", episodes[0]) if episodes else (finding.number,)
            console.print(f"To see it: {command('replay', folder, *which)}", soft_wrap=True)
    for fault in summary.faults:
        console.print(f"\nIt fails with: {fault.sentence}")
    if not folder and (summary.findings or summary.faults):
        console.print("--out DIR keeps these episodes, for replay and report.")
