"""Write a run's report."""

from pathlib import Path

from carla_ast.reporting.run_page import write_report
from carla_ast.storage.run_folder import Run, load_run
from carla_ast.storage.run_writer import REPORT_NAME
from carla_ast.storage.validation_file import load_validation


def report(run: str | Path | Run) -> Path:
    """Write report.html into the run's folder, and return its path. The one file works offline."""
    run = load_run(run)
    path = run.folder / REPORT_NAME
    write_report(run, load_validation(run.folder), path)
    return path
