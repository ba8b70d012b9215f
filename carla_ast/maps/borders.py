"""Lanes shaped by their outer <border>, rewritten with the <width> that CARLA reads."""

from collections.abc import Callable

from lxml import etree
from numpy.polynomial import Polynomial

# Cubics, each in the distance from the start of its piece, by that start's distance from the lane section's.
Pieces = dict[float, Polynomial]
NumberReader = Callable[[etree._Element, str, float], float]


def replace_borders(road: etree._Element, number: NumberReader) -> None:
    for side in road.xpath("lanes/laneSection/*[self::left or self::right][lane[border and not(width)]]"):
        start, outward = number(side.getparent(), "s", 0.0), 1.0 if side.tag == "left" else -1.0
        # Every edge is a distance from the reference line, toward this side of the road.
        edge = _add({}, _pieces(road.findall("lanes/laneOffset"), "s", start, number), outward)
        for lane in sorted(side.iterfind("lane"), key=lambda lane: abs(number(lane, "id", 0.0))):
            borders = lane.findall("border")
            if not borders or lane.find("width") is not None:
                edge = _add(edge, _pieces(lane.findall("width"), "sOffset", 0.0, number), 1.0)
                continue
            border = _pieces(borders, "sOffset", 0.0, number)
            # On the right, some makers write the border's t, and others its distance.
            as_t = _add({}, border, outward)
            is_t = sum(piece(0) - _piece_at(edge, s)(0) for s, piece in as_t.items()) >= -1e-6
            outer = as_t if is_t or outward > 0 else border
            for s, width in _add(outer, edge, -1.0).items():
                coefficients = dict(zip("abcd", map(repr, [*width.coef.tolist(), 0.0, 0.0, 0.0]), strict=False))
                borders[0].addprevious(etree.Element("width", {"sOffset": repr(s)} | coefficients))
            for record in borders:
                lane.remove(record)
            edge = outer


def _pieces(records: list[etree._Element], position: str, origin: float, number: NumberReader) -> Pieces:
    return {
        number(record, position, 0.0) - origin: Polynomial([number(record, name, 0.0) for name in "abcd"])
        for record in records
    }


def _piece_at(pieces: Pieces, s: float) -> Polynomial:
    """The cubic that holds from s on, in the distance from s."""
    start = max((start for start in pieces if start <= s), default=None)
    return Polynomial([0.0]) if start is None else Polynomial(pieces[start](Polynomial([s - start, 1.0])).coef)


def _add(first: Pieces, second: Pieces, factor: float) -> Pieces:
    starts = sorted({0.0, *(start for start in (*first, *second) if start > 0)})
    return {s: _piece_at(first, s) + factor * _piece_at(second, s) for s in starts}
