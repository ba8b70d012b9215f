"""A run's report."""

from datetime import datetime
from pathlib import Path

from carla_ast.judging.contact_words import ACQUITTALS
from carla_ast.reporting import charts, wording
from carla_ast.reporting.carla_results import badge
from carla_ast.reporting.episode_lists import episode_lists
from carla_ast.reporting.kind_maps import kind_maps
from carla_ast.reporting.page import write_page
from carla_ast.reporting.paths import MOST_PATHS
from carla_ast.reporting.player_data import player_data
from carla_ast.results.summary import CHECK
from carla_ast.storage.run_folder import Run
from carla_ast.storage.validation_file import Validation


def write_report(run: Run, validation: Validation | None, path: Path, going_at: datetime | None = None) -> None:
    """`going_at` is the time, if the run is still going."""
    summary, lists = run.summary, episode_lists(run)
    checks = validation.checks if validation else []
    maps = {f"kinds-{index}": chart for index, chart in enumerate(kind_maps(run))}
    curves = {f"training-{index}": name for index, (name, values) in enumerate(summary.curves.items()) if values}
    figures = maps | {key: charts.training_chart(summary.curves[name]) for key, name in curves.items()}
    if run.collisions:
        figures |= {"discovery": charts.discovery_chart({"kinds": [summary]}), "paths": charts.paths_chart(run)}
    write_page(
        path,
        "run.html",
        {"charts": figures, "player": player_data(run, lists, checks) if lists else None},
        summary=summary,
        settings=summary.settings,
        description=run.world.scenario.description,
        lists=lists,
        validation=validation,
        going_at=going_at and f"{going_at.astimezone():%H:%M:%S %Z on %Y-%m-%d}",
        badges={finding.number: badge(checks, finding.number) for finding in summary.findings},
        collisions=len(run.collisions),
        most_paths=MOST_PATHS,
        maps=list(maps),
        curves=curves,
        resume=None if summary.settings.method == CHECK else wording.command("run --resume --out", run.folder),
        acquittals=ACQUITTALS,
        wording=wording,
    )
