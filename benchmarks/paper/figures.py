"""The paper's four figures, from our runs."""

from pathlib import Path

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from carla_ast.reporting.paths import in_pieces
from carla_ast.scenario.files import load_scenario
from carla_ast.scenario.world import World
from carla_ast.state import D, S

from .measuring import WINDOW, Measurement, Measurements, smoothed
from .tables import PLANNERS, method_rows, three_stages


def draw_figures(results: Measurements, folder: Path) -> None:
    for name, draw in DRAWINGS.items():
        figure = Figure(figsize=(10, 4.5), layout="constrained")
        draw(figure, results)
        figure.savefig(folder / f"{name}.png", dpi=90)


def _against(planner: str, results: Measurements) -> dict[str, list[Measurement]]:
    return {row.label: results[row.case] for row in method_rows(planner) if row.case}


def _paths(figure: Figure, results: Measurements) -> None:
    world, methods = World(load_scenario("crosswalk")), _against("idm", results)
    lane, panels = world.road.own_lane, figure.subplots(2, -(-len(methods) // 2), sharex=True, sharey=True)
    for axes, (label, runs) in zip(panels.flat, methods.items(), strict=False):
        axes.axhspan(*lane.edges, color="0.93")
        lines = LineCollection([], cmap="viridis_r", clim=(0, world.bodies["max_speed"][1]), linewidths=1)
        if tracks := [np.array(track) for track in runs[0].tracks]:
            pieces, speeds = in_pieces(tracks)
            lines.set(segments=list(pieces[..., [S, D]]), array=speeds)
            axes.scatter(*np.array([track[-1, [S, D]] for track in tracks]).T, c="crimson", marker="x", s=14, zorder=3)
        axes.add_collection(lines)
        axes.set_title(label)
    figure.colorbar(lines, ax=panels, label="speed (m/s)")
    figure.supxlabel("along the road (m): the pedestrian's paths to its first test collisions with IDM")
    figure.supylabel("across the road (m)")


def _rss_timeline(figure: Figure, results: Measurements) -> None:
    for axes, (planner, name) in zip(figure.subplots(len(PLANNERS), sharex=True), PLANNERS.items(), strict=True):
        runs = results[three_stages()._replace(sut=planner)]
        line = max((run.timeline for run in runs), key=lambda each: sum(each.improper))
        for marks, colour, label in ((line.dangerous, "gold", "dangerous"), (line.improper, "crimson", "improper")):
            heights = np.array(marks) * 1.1 * max(line.ego_speeds)
            axes.fill_between(line.times, heights, step="post", color=colour, alpha=0.6, linewidth=0, label=label)
        axes.plot(line.times, line.ego_speeds, color="black", label="the car's speed (m/s)")
        axes.set_ylabel(name)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    axes.set_xlabel("time (s), in the test episode of the three stages with the most improper frames by RSS")


def _training(figure: Figure, results: Measurements) -> None:
    axes = figure.add_subplot(xlabel="episodes against IDM", ylabel=f"mean reward per step, over {WINDOW} episodes")
    for label, runs in _against("idm", results).items():
        if length := min(len(smoothed(run.curve)) for run in runs):
            curves, episodes = np.array([smoothed(run.curve)[:length] for run in runs]), np.arange(length) + WINDOW
            axes.plot(episodes, np.median(curves, axis=0), label=label)
            axes.fill_between(episodes, curves.min(axis=0), curves.max(axis=0), alpha=0.2)
    if axes.lines:
        axes.legend(title="median and range; Basic DRL has a smaller reward")


def _planners(figure: Figure, results: Measurements) -> None:
    metrics = {
        "CR": "collision_rate",
        "RSS_Prop": "rss_improper",
        "PTD (m)": "path_diversity",
        "Jerk (m/s³)": "jerk",
        "Avoidable": "avoidable_rate",
    }
    for axes, (title, field) in zip(figure.subplots(1, len(metrics), sharey=True), metrics.items(), strict=True):
        for index, (planner, name) in enumerate(PLANNERS.items()):
            methods = _against(planner, results)
            medians = [np.median([getattr(run.evaluation, field) or 0 for run in runs]) for runs in methods.values()]
            axes.barh(np.arange(len(methods)) + 0.27 * (index - 1), medians, height=0.27, label=name)
        axes.set(title=title, yticks=range(len(methods)), yticklabels=list(methods))
    axes.invert_yaxis()
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=len(PLANNERS))


DRAWINGS = {"paths": _paths, "rss_timeline": _rss_timeline, "training": _training, "planners": _planners}
