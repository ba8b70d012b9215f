"""Write a run's report."""

from datetime import datetime
from pathlib import Path

from carla_ast.reporting.run_page import write_report
from carla_ast.reporting.terminal import plain_console
from carla_ast.reporting.wording import command
from carla_ast.results.summary import Summary
from carla_ast.storage.result_folder import ResultFolder
from carla_ast.storage.run_folder import SUMMARY_NAME, Run, load_run, load_summary
from carla_ast.storage.run_writer import REPORT_NAME, RUN, is_being_written
from carla_ast.storage.validation_file import load_validation


def report(run: str | Path | Run) -> Path:
    """Write report.html into the run's folder, and return its path. The one file works offline."""
    run = load_run(run)
    path, successor = run.folder / REPORT_NAME, ResultFolder(run.folder, RUN).successor
    superseded = (successor / SUMMARY_NAME).exists()  # so whoever holds the lock is at work on that one
    going = not (_has_ended(run.summary) or superseded) and is_being_written(run.folder)
    write_report(run, load_validation(run.folder), path, going_at=datetime.now() if going else None)
    if not _has_ended(run.summary) and _has_ended(load_summary(run.folder)):
        return report(run.folder)  # it ended meanwhile, and this page may have replaced its last
    if superseded:
        if is_being_written(successor):
            note = f"A newer run is still going in {successor}. For its report: {command('report', successor)}"
        else:
            note = f"A newer run, which has not finished, is in {successor}. `run --resume` goes on with it."
        plain_console(stderr=True).print(note, soft_wrap=True)
    return path


def _has_ended(summary: Summary) -> bool:
    """A run that was killed has had no chance to say so."""
    return not summary.partial or summary.stopped_by is not None
