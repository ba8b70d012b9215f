"""What a run or a check shows while it goes: a bar and the findings on a terminal, and elsewhere a line at times."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from rich.console import Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from carla_ast.reporting.terminal import plain_console
from carla_ast.reporting.time_left import Forecast, roughly
from carla_ast.results.summary import Finding
from carla_ast.search.meter import Meter
from carla_ast.support.units import count

_MOST_FINDINGS = 5
_LINE_PAUSE = 60.0  # s between the lines of a log, at least
_LINE_PAUSE_SHARE = 0.1  # of the time so far, so that a day's run writes under a hundred lines


class Progress:
    """The command sets `findings` and `report` as it gets them."""

    def __init__(self, meter: Meter, may_end_early: bool) -> None:
        self.findings: list[Finding] = []
        self.report: Path | None = None
        self._meter, self._forecast = meter, Forecast(meter)
        self._about = "up to" if may_end_early else "about"
        self._began = meter.seconds
        self._next_line = self._began + _LINE_PAUSE

    def panel(self) -> Group:
        """Its texts are plain strings, since those are what the console masks."""
        share, status = self._status()
        bar = Table.grid(padding=(0, 2))
        bar.add_row(ProgressBar(1.0, share, width=14), status)
        findings = Table.grid(padding=(0, 2))
        findings.add_column(justify="right")
        findings.add_column(no_wrap=True)
        for finding in self.findings[:_MOST_FINDINGS]:
            findings.add_row(str(finding.number), finding.rule, finding.sentence)
        if more := len(self.findings[_MOST_FINDINGS:]):
            findings.add_row("", "", f"and {more:,} more")
        # The findings come last, since a low window cuts off the end.
        return Group(bar, *self._where(), self._found(), findings)

    def print_line_when_due(self) -> None:
        if (now := self._meter.seconds) >= self._next_line:
            self._next_line = now + max(_LINE_PAUSE, _LINE_PAUSE_SHARE * (now - self._began))
            plain_console(stderr=True).print(f"{self._status()[1]}.", self._found(), *self._where(), soft_wrap=True)

    def _status(self) -> tuple[float, str]:
        share, left = self._forecast.read()
        limit = f" of {self._forecast.step_limit:,.0f}" if math.isfinite(self._forecast.step_limit) else ""
        elapsed = timedelta(seconds=int(self._meter.seconds))
        text = f"{self._meter.tally.planner_steps:,}{limit} planner steps in {elapsed}"
        return share, f"{text}, {self._about} {roughly(left)} left" if math.isfinite(left) else text

    def _found(self) -> str:
        # A copy, since the panel is drawn in a thread of its own.
        broken = ", ".join(rule for rule, episodes in self._meter.tally.violations.copy().items() if episodes)
        if self.findings:
            return f"{count(len(self.findings), 'finding')} so far ({broken})."
        return f"Broken so far: {broken}." if broken else "No rule was found broken so far."

    def _where(self) -> list[str]:
        return [f"Report so far: {self.report.resolve().as_uri()}"] if self.report else []


@contextmanager
def showing_progress(meter: Meter, quiet: bool, may_end_early: bool = False) -> Iterator[Progress]:
    console, progress = plain_console(stderr=True), Progress(meter, may_end_early)
    if not quiet and (console.is_interactive or console.is_jupyter):
        with Live(console=console, get_renderable=progress.panel, refresh_per_second=2, transient=True):
            yield progress
        return
    if not quiet:
        meter.after_each_chunk.append(progress.print_line_when_due)
    yield progress
