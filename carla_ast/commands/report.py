"""Write a run's report."""

from pathlib import Path

from carla_ast.reporting.run_page import write_report
from carla_ast.reporting.terminal import plain_console
from carla_ast.storage.result_folder import ResultFolder
from carla_ast.storage.run_folder import SUMMARY_NAME, Run, load_run
from carla_ast.storage.run_writer import REPORT_NAME, RUN
from carla_ast.storage.validation_file import load_validation


def report(run: str | Path | Run) -> Path:
    """Write report.html into the run's folder, and return its path. The one file works offline."""
    run = load_run(run)
    path = run.folder / REPORT_NAME
    write_report(run, load_validation(run.folder), path)
    if ((successor := ResultFolder(run.folder, RUN).successor) / SUMMARY_NAME).exists():
        note = f"A newer run, which has not finished, is in {successor}. `run --resume` goes on with it."
        plain_console(stderr=True).print(note, soft_wrap=True)
    return path
