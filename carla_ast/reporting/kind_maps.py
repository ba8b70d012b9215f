"""The map of the kinds that a run found."""

from carla_ast.entries import Entry
from carla_ast.judging.kinds import (
    OTHER_SPEEDS,
    OTHER_VEHICLE_SPEED_BIN,
    PEDESTRIAN_SPEED_BIN,
    SPEED_BIN,
    SPEEDS,
    VEHICLE_SPEED_BIN,
    cell_of,
    is_vehicle_kind,
)
from carla_ast.reporting.charts import Chart, titled_chart
from carla_ast.storage.run_folder import Run

Axes = dict[str, tuple[str, list[str]]]  # by field of Cell: a title, and a label for each bin


def _bins(width: float, count: int) -> list[str]:
    return [f"{index * width:g}-{(index + 1) * width:g}" for index in range(count - 1)] + [f"{(count - 1) * width:g}+"]


_PLACE = ("place across the ego", ["kerb end", "kerb side", "middle", "far side", "far end"])
_PEDESTRIAN_AXES: Axes = {
    "speed": ("ego's speed (m/s)", _bins(SPEED_BIN, SPEEDS)),
    "place": _PLACE,
    "heading": ("pedestrian's heading (ego: →)", list("→↗↑↖←↙↓↘")),
    "other_speed": ("pedestrian's speed (m/s)", _bins(PEDESTRIAN_SPEED_BIN, OTHER_SPEEDS)),
}
_VEHICLE_AXES: Axes = {
    "speed": ("ego's speed (m/s)", _bins(VEHICLE_SPEED_BIN, SPEEDS)),
    "place": _PLACE,
    "heading": ("vehicle's heading (ego: →)", ["→", "slight ↗", "steep ↗", "↑", "←", "↓", "steep ↘", "slight ↘"]),
    "other_speed": ("vehicle's speed (m/s)", ["standing", *_bins(OTHER_VEHICLE_SPEED_BIN, OTHER_SPEEDS - 1)]),
}


def kind_maps(run: Run) -> list[Chart]:
    """Two views of each grid of kinds. A square counts its kinds, and names the episode with the hardest impact."""
    failures = sorted(run.collisions, key=lambda entry: entry.judgement["impact_speed"])
    maps = []
    for vehicles, axes in ((False, _PEDESTRIAN_AXES), (True, _VEHICLE_AXES)):
        if entries := [entry for entry in failures if is_vehicle_kind(entry.kind) == vehicles]:
            maps += [_kind_map(entries, axes, "speed", "other_speed"), _kind_map(entries, axes, "heading", "place")]
    return maps


def _kind_map(entries: list[Entry], axes: Axes, across: str, up: str) -> Chart:
    (x_title, x), (y_title, y) = axes[across], axes[up]
    squares: list[list[dict[int, int]]] = [[{} for _ in x] for _ in y]  # in each, the kind of each episode
    for entry in entries:
        cell = cell_of(entry.kind)
        squares[getattr(cell, up)][getattr(cell, across)][entry.episode] = entry.kind
    counts = [[len(set(square.values())) for square in row] for row in squares]
    trace = {
        "type": "heatmap",
        "x": x,
        "y": y,
        "z": counts,
        "text": [[str(number or "") for number in row] for row in counts],
        "customdata": [[next(reversed(square), None) for square in row] for row in squares],
        "texttemplate": "%{text}",
        "hovertemplate": "%{x}, %{y}: %{z} found<extra></extra>",
        "colorscale": [[0, "#f1f3f6"], [1e-6, "#fdeadd"], [1, "#f09158"]],
        "zmin": 0,
        "zmax": max(map(max, counts)),
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
    }
    return titled_chart([trace], x_title, y_title, type="category", showgrid=False)
