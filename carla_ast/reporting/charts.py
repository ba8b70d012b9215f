"""The pages' charts, as the plain data that plotly.js takes."""

import html
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from carla_ast.reporting.paths import in_pieces, sampled_tracks
from carla_ast.reporting.player_data import rounded
from carla_ast.reporting.scenery import COLOURS
from carla_ast.results.summary import Summary
from carla_ast.state import D, S
from carla_ast.storage.run_folder import Run

Chart = dict[str, Any]

_SPEED_COLOURS = ("#c9b400", "#4fb863", "#21918c", "#3b528b", "#440154")
_SERIES_COLOURS = ("#1d5fbf", "#c8420b", "#00694f", "#8a3ffc", "#8d6a00", "#5f6875")
_DASHES = ("solid", "dash", "dot", "dashdot", "longdash")
_CURVE_POINTS = 60


def discovery_chart(groups: Mapping[str, Sequence[Summary]]) -> Chart:
    """A line for each run; those of a group share a style."""
    traces = []
    for index, (label, summaries) in enumerate(groups.items()):
        style = {"color": _SERIES_COLOURS[index % len(_SERIES_COLOURS)], "dash": _DASHES[index % len(_DASHES)]}
        for number, summary in enumerate(summaries):
            found = len(summary.discoveries)
            trace = _line([0, *summary.discoveries, summary.planner_steps], [*range(found + 1), found], label, **style)
            trace["line"]["shape"] = "hv"
            traces.append(trace | {"legendgroup": index + 1, "showlegend": number == 0 and len(groups) > 1})
    chart = titled_chart(traces, "planner steps", "kinds found")
    chart["layout"]["yaxis"]["rangemode"] = "tozero"
    return chart


def training_chart(values: list[float]) -> Chart:
    """A long curve is drawn as the means of equal stretches."""
    points = np.column_stack([np.arange(len(values)) + 1, values])
    x, y = np.transpose([stretch.mean(axis=0) for stretch in np.array_split(points, min(len(values), _CURVE_POINTS))])
    trace = _line(rounded(x, 1), rounded(y, 6), "", color=COLOURS["ego"]) | {"mode": "lines+markers"}
    return titled_chart([trace | {"marker": {"size": 4}}], "in order of training", "")


def paths_chart(run: Run) -> Chart:
    """Faster stretches are both darker and thicker."""
    tracks = sampled_tracks(run)
    pieces, speeds = in_pieces(tracks)
    edges = np.histogram_bin_edges([0.0, np.ceil(speeds.max() - 1e-6) or 1.0], len(_SPEED_COLOURS))
    bands, traces = np.digitize(speeds, edges[1:-1]), []
    for band, colour in enumerate(_SPEED_COLOURS):
        broken = np.pad(pieces[bands == band], [(0, 0), (0, 1), (0, 0)], constant_values=np.nan)
        name = f"{edges[band]:g} to {edges[band + 1]:g} m/s"
        x, y = rounded(broken[..., S].ravel()), rounded(broken[..., D].ravel())
        traces.append(_line(x, y, name, color=colour, width=0.8 + 0.4 * band) | {"hoverinfo": "skip"})
    ends = np.array([track[-1] for track in tracks])
    marker = {"symbol": "x-thin", "size": 6, "line": {"width": 1.5, "color": COLOURS["adversary"]}}
    impacts = {"x": rounded(ends[:, S]), "y": rounded(ends[:, D]), "mode": "markers", "marker": marker}
    traces.append(impacts | {"name": "contact", "hoverinfo": "x+y"})
    chart = titled_chart(traces, "along the road (m)", "across the road (m)", showgrid=False)
    lane, across = run.world.road.own_lane, {"xref": "paper", "x0": 0, "x1": 1, "layer": "below"}
    own_lane = {"type": "rect", "y0": lane.edges[0], "y1": lane.edges[1], "fillcolor": "#eceef2"}
    chart["layout"]["shapes"] = [
        across | own_lane | {"line": {"width": 0}, "name": "the ego's lane", "showlegend": True},
        *(
            across | {"type": "line", "y0": d, "y1": d, "line": {"color": "#aab1bb", "width": 1}}
            for d in run.world.road.lane_edges()
        ),
    ]
    reached = np.append(pieces[..., D], lane.edges)
    chart["layout"]["yaxis"]["range"] = [reached.min() - 0.5, reached.max() + 0.5]
    return chart


def _line(x: list[Any], y: list[Any], name: str, **style: Any) -> dict[str, Any]:
    return {"x": x, "y": y, "mode": "lines", "name": _label(name), "line": style, "hoverinfo": "x+y"}


def titled_chart(traces: list[dict[str, Any]], x_title: str, y_title: str, **axis: Any) -> Chart:
    titles = {"xaxis": x_title, "yaxis": y_title}
    return {"data": traces, "layout": {name: {"title": {"text": _text(text)}, **axis} for name, text in titles.items()}}


def _label(text: str) -> str:
    return "<br>".join(map(_text, textwrap.wrap(text, 24)))


def _text(text: str) -> str:
    """Plotly reads tags in a label."""
    return html.escape(text, quote=False)
