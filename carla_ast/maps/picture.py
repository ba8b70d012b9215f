"""A map from above, with its sites."""

from pathlib import Path

import numpy as np
import shapely
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from carla_ast.maps.network import RoadNetwork
from carla_ast.maps.sites import KINDS, Site
from carla_ast.maps.strips import Strip

SITE_COLOURS = dict(zip(KINDS, ("#d1342f", "#e08a00", "#7a3fc0", "#1769c2"), strict=True))
APPROACH_SHOWN = 20


def draw_sites(network: RoadNetwork, sites: list[Site], path: Path) -> None:
    """Each site is a dot with its number, at the end of the last metres that the car drives to it."""
    points = np.vstack([strip.centre[:, :2] for strip in network.strips])
    extent = np.ptp(points, axis=0) + 40
    inches = float(np.clip(extent.max() / 25, 9, 24))
    figure = Figure(figsize=np.maximum(extent / extent.max() * inches, 5), layout="constrained")
    axes = figure.subplots()
    for colour, strips in (
        ("#ecebe6", [strip for strip in network.strips if not strip.is_driving and not strip.is_footway]),
        ("#cfe3c8", [strip for strip in network.strips if strip.is_footway]),
        ("#b4b7bd", [strip for strip in network.strips if strip.is_driving]),
    ):
        axes.add_collection(PolyCollection(list(map(Strip.edge, strips)), facecolor=colour, edgecolor="none"))
    outlines = [shapely.get_coordinates(crosswalk.outline) for crosswalk in network.crosswalks]
    axes.add_collection(PolyCollection(outlines, facecolor="white", edgecolor="#555555", linewidth=0.5))

    labels: dict[tuple[str, float, float], list[str]] = {}
    for site in sites:
        located = [site.course.locate(along) for along in range(-APPROACH_SHOWN, 1, 2)]
        x, y, _ = np.array([lane.centre[sample] for lane, sample in located]).T
        axes.plot(x, y, "-o", markevery=[-1], markersize=4, linewidth=1, color=SITE_COLOURS[site.kind])
        labels.setdefault((site.kind, round(x[-1] / 2) * 2, round(y[-1] / 2) * 2), []).append(site.name.split("-")[1])
    for (kind, left, bottom), numbers in labels.items():
        axes.text(left + 1, bottom + 1, ",".join(numbers), fontsize=7, color=SITE_COLOURS[kind], in_layout=False)
    for kind in dict.fromkeys(site.kind for site in sites):
        axes.plot([], [], "-o", markersize=4, color=SITE_COLOURS[kind], label=f"{kind}-N")
    axes.legend(loc="upper right")
    axes.set(aspect="equal", xlabel="x (m)", ylabel="y (m)")
    axes.autoscale_view()
    figure.savefig(path, dpi=110)
