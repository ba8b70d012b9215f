"""Points on a map's lanes and reference lines, evaluated by CARLA's reader so that they are where CARLA puts them."""

import copy
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from lxml import etree

from carla_ast.errors import InputError
from carla_ast.maps.document import Document
from carla_ast.state import Array
from carla_ast.support.carla_python import carla_python, how_to_get_client

TIME_LIMIT = 300.0
MAX_LANE_WIDTH = 1000.0


def evaluate(document: Document, queries: Array) -> Array:
    """For rows of (index of the road, lane id, s), rows of (x, y, z, heading along rising s, lane width).

    Lane 0 is the road's centre lane, which a laneOffset moves off the reference line.
    """
    geometry, origin = _bare_geometry(document)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "map.xodr").write_bytes(geometry)
        np.save(folder / "queries.npy", queries)
        command = [carla_python(), str(Path(__file__).with_name("sampler.py")), name]
        try:
            child = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=TIME_LIMIT)
        except subprocess.TimeoutExpired:
            raise InputError(f"{document.name}: CARLA's map reader did not finish in {TIME_LIMIT:.0f} s") from None
        if child.returncode:
            said = child.stderr.strip().splitlines()[-1:] if child.returncode > 0 else []
            cause = said[0] if said else f"it crashed with status {child.returncode}"
            if cause.startswith(("ImportError", "ModuleNotFoundError")):
                raise InputError(f"{command[0]} cannot load CARLA's client: {cause}. {how_to_get_client()}")
            raise InputError(f"{document.name}: CARLA's map reader failed on this map: {cause}")
        poses: Array = np.load(folder / "poses.npy")
    if (lost := ~np.isfinite(poses).all(axis=1) | (poses[:, 4] > MAX_LANE_WIDTH)).any():
        road, lane, s = queries[lost.argmax()]
        element = document.root.findall("road")[int(road)]
        raise document.error(element, f"has no usable geometry for lane {lane:.0f} at s={s:.1f}")
    poses[:, :2] += origin
    poses[queries[:, 1] > 0, 3] += np.pi
    return poses


def _bare_geometry(document: Document) -> tuple[bytes, Array]:
    """Only the roads' shapes, and the origin that they were moved to.

    CARLA works in single precision, which is half a metre at UTM coordinates; it wants numbers as road ids; and
    only its newest version knows left-hand traffic. So it sees numbered right-hand roads near the origin.
    """
    root = etree.Element("OpenDRIVE")
    etree.SubElement(root, "header")
    for index, road in enumerate(document.root.iterfind("road")):
        bare = etree.SubElement(root, "road", id=str(index), junction="-1", length=road.get("length", ""))
        bare.extend(copy.deepcopy(part) for part in road.iterchildren("planView", "elevationProfile", "lanes"))
    etree.strip_elements(root, "link", "roadMark", "userData")
    for lane in root.iter("lane"):
        if not any(document.number(width, "sOffset", 0.0) == 0 for width in lane.iterfind("width")):
            lane.insert(0, etree.Element("width", sOffset="0", a="0", b="0", c="0", d="0"))
    geometries = root.findall("road/planView/geometry")
    starts = np.array([[document.number(geometry, axis) for axis in "xy"] for geometry in geometries])
    origin = np.median(starts, axis=0).round()
    for geometry, (x, y) in zip(geometries, (starts - origin).tolist(), strict=True):
        geometry.attrib.update({"x": repr(x), "y": repr(y)})
    return etree.tostring(root), origin
