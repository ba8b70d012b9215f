"""The page of a comparison."""

import os
from pathlib import Path
from urllib.parse import quote

from carla_ast.regression.comparison import CONFIDENCE, Comparison
from carla_ast.reporting import charts
from carla_ast.reporting.page import write_page
from carla_ast.storage.run_folder import Run
from carla_ast.storage.run_writer import REPORT_NAME


def write_comparison(comparison: Comparison, path: Path) -> None:
    contenders = comparison.contenders
    figures = {
        "discovery": charts.discovery_chart({one.label: [run.summary for run in one.runs] for one in contenders})
    }

    def link(run: Run) -> str | None:
        report = run.folder / REPORT_NAME
        return quote(Path(os.path.relpath(report, path.parent)).as_posix()) if report.exists() else None

    write_page(
        path,
        "comparison.html",
        {"charts": figures},
        contenders=contenders,
        caveats=comparison.caveats,
        measures=[one.measures for one in contenders],
        comparison=comparison,
        confidence=f"{CONFIDENCE:.0%}",
        link=link,
    )
