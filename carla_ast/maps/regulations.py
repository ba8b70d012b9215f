"""What a map lays down for a lane: which way it runs, its speed limit and the type of its road."""

import math

import numpy as np

from carla_ast.maps.document import Document, Element
from carla_ast.state import Array

METRES_PER_SECOND = {"m/s": 1.0, "km/h": 1 / 3.6, "mph": 0.44704}
_CLEAR_MAJORITY = 0.9  # some makers list the lanes that leave a junction as well


def is_reversed(lane: Element, forward: bool) -> bool:
    """Whether a lane says that it runs against what its side implies, in the standard's words or in RoadRunner's."""
    opposite = "backward" if forward else "forward"
    return lane.get("direction") == "reversed" or lane.find(f"userData/vectorLane[@travelDir='{opposite}']") is not None


def links_keep_left(document: Document) -> bool:
    """Whether the roads that name no rule lead into their junctions by the lanes that left-hand traffic would take."""
    roads = {road.get("id"): road for road in document.root.xpath("road[not(@rule)]")}
    votes = []
    for link in document.root.iterfind("junction/connection/laneLink"):
        connection, junction = link.iterancestors("connection", "junction")
        if (road := roads.get(connection.get("incomingRoad"))) is not None:
            ends = road.xpath("link/*[@elementType='junction' and @elementId=$id]", id=junction.get("id", ""))
            if len(ends) == 1:
                votes.append((ends[0].tag == "successor") != link.get("from", "").strip().startswith("-"))
    return sum(votes) > _CLEAR_MAJORITY * len(votes)


def motorway_along(document: Document, road: Element, s: Array) -> Array:
    found = np.zeros(len(s), bool)
    for start, record in _in_order(document, road.findall("type"), "s"):
        found[s >= start] = record.get("type", "").lower() == "motorway"
    return found


def speed_limit_along(document: Document, road: Element, lane: Element, s: Array, first_only: bool) -> Array:
    """In m/s, or NaN. A lane's own limit outweighs its road's; with `first_only`, its first one holds throughout."""
    limits = np.full(len(s), np.nan)
    for start, record in _in_order(document, road.findall("type"), "s"):
        limits[s >= start] = _speed(document, record.find("speed"))
    if first_only:
        return limits if lane.find("speed") is None else np.full(len(s), _speed(document, lane.find("speed")))
    section_start = document.number(next(lane.iterancestors("laneSection")), "s")
    for start, record in _in_order(document, lane.findall("speed"), "sOffset"):
        limits[s >= section_start + start] = _speed(document, record)
    return limits


def _in_order(document: Document, records: list[Element], position: str) -> list[tuple[float, Element]]:
    return sorted(((document.number(record, position, 0.0), record) for record in records), key=lambda pair: pair[0])


def _speed(document: Document, limit: Element | None) -> float:
    if limit is None or limit.get("max") in ("no limit", "undefined"):
        return math.nan
    unit = limit.get("unit", "m/s").lower()
    if unit not in METRES_PER_SECOND:
        raise document.error(limit, f"has the unit {unit!r}, not one of {', '.join(METRES_PER_SECOND)}")
    return document.number(limit, "max") * METRES_PER_SECOND[unit] or math.nan
