"""Kinds found against planner steps."""

from itertools import cycle
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from carla_ast.support.atomic import replacing

from .runs import OURS
from .tables import Grid

_COLUMNS = 3


def plot_discoveries(cells: Grid, steps: int, path: Path) -> None:
    """The median over seeds, for each planner in which anything was found."""
    shown = {sut: each for sut, each in cells.items() if any(run.kinds for runs in each.values() for run in runs)}
    lines = max(1, -(-len(shown) // _COLUMNS))
    figure = Figure(figsize=(11, 2.8 * lines + 0.5), layout="constrained")
    spent = np.geomspace(steps / 1000, steps, 100)
    for number, (sut, each) in enumerate(shown.items(), 1):
        axes = figure.add_subplot(lines, _COLUMNS, number, title=sut, xscale="log", xlabel="planner steps")
        axes.set_ylabel("kinds")
        for (method, runs), style in zip(each.items(), cycle(["-", "--", "-.", ":"])):
            found = np.median([np.searchsorted(run.discoveries, spent, side="right") for run in runs], axis=0)
            axes.plot(spent, found, style, label=method, linewidth=2.5 if method == OURS else 1.2)
        if number == 1:
            figure.legend(loc="outside upper center", ncols=len(each), frameon=False)
    with replacing(path) as draft:
        figure.savefig(draft, dpi=90)
