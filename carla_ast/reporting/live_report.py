"""The report of a run that is still going, which that run renews now and then."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

from carla_ast.errors import InputError
from carla_ast.reporting.run_page import write_report
from carla_ast.results.summary import Summary
from carla_ast.search.meter import Meter
from carla_ast.storage.result_folder import ResultFolder
from carla_ast.storage.run_folder import Run
from carla_ast.storage.run_writer import REPORT_NAME
from carla_ast.support.pacing import Pacer

_LEAST_PAUSE = 30.0  # s; a run that ends sooner writes only its last page
_TIME_SHARE = 0.02


class LiveReport:
    def __init__(self, folder: ResultFolder, meter: Meter) -> None:
        self.path: Path | None = None  # once there is a page
        self._folder, self._meter = folder, meter
        self._pacer = Pacer(_LEAST_PAUSE, _TIME_SHARE)

    def renew_when_due(self, summary: Summary) -> None:
        """`summary` has just been saved, so the page's commands find the episodes that it shows."""
        if not self._pacer.due:
            return
        entries = {entry.episode: entry for entry in self._meter.archive.entries()}
        run = Run(self._folder.working.path, summary, self._meter.world, entries, None)
        # No room for the page is no reason to end a run whose saves, which are smaller, still succeed.
        with self._pacer.doing(), suppress(InputError):
            with self._folder.saving() as draft:
                write_report(run, None, draft / REPORT_NAME, going_at=datetime.now())
            self.path = run.folder / REPORT_NAME
