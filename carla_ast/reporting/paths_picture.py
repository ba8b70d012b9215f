"""A picture from above of the paths that ended in a collision."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font

from carla_ast.entries import Verdict
from carla_ast.reporting.paths import in_pieces, sampled_tracks, struck_track
from carla_ast.state import D, S
from carla_ast.storage.run_folder import Run
from carla_ast.support.atomic import replacing


def draw_paths(run: Run, path: Path) -> None:
    figure = Figure(figsize=(10, 4.5), layout="constrained")
    axes = figure.add_subplot()
    tracks = sampled_tracks(run)
    others = [entry for entry in run.entries.values() if entry.verdict not in (Verdict.NONE, Verdict.AVOIDABLE)]
    if others:
        lines = [struck_track(entry)[:, [S, D]] for entry in others]
        axes.add_collection(LineCollection(lines, colors="0.7", linestyles="dotted", label="not avoidable"))
    if tracks:
        pieces, speeds = in_pieces(tracks)
        coloured = LineCollection(list(pieces[..., [S, D]]), array=speeds, cmap="viridis_r", linewidths=1)
        figure.colorbar(axes.add_collection(coloured), label="speed (m/s)")
        ends = np.array([track[-1] for track in tracks])
        axes.scatter(ends[:, S], ends[:, D], c="crimson", marker="x", s=18, zorder=3, label="avoidable collision")
    _draw_lanes(run, axes)
    axes.set_title(_title(run), parse_math=False)
    axes.set(xlabel="along the road (m); the ego comes from the left", ylabel="across the road (m)")
    if tracks or others:
        axes.legend(loc="upper right")
    with replacing(path) as draft:
        figure.savefig(draft, dpi=110)


def _title(run: Run) -> str:
    """Names that the font cannot draw are left to the report."""
    settings, letters = run.summary.settings, get_font(findfont(FontProperties())).get_charmap()
    names = [name for name in (settings.sut, settings.scenario) if letters.keys() >= set(map(ord, name))]
    return f"{' in '.join(names) or 'This run'}: {run.summary.kinds:,} kinds of avoidable collision"


def _draw_lanes(run: Run, axes: Axes) -> None:
    lane = run.world.road.own_lane
    axes.axhspan(*lane.edges, color="0.93", zorder=0, label="the ego's lane")
    axes.autoscale_view()
    limits = axes.get_ylim()
    for edge in run.world.road.lane_edges():
        axes.axhline(edge, color="0.5", linewidth=0.6, zorder=1)
    axes.set_ylim(limits)
