"""An OpenDRIVE file as checked XML, before any geometry is computed from it."""

import codecs
import math
import re
from dataclasses import dataclass
from pathlib import Path

from lxml import etree

from carla_ast.errors import InputError
from carla_ast.maps.borders import replace_borders

MAX_BYTES = 256_000_000
MAX_LANE_METRES = 5_000_000
MAX_TURNING = 200.0  # radians in one curve; the ramp of a tall car park has 60
CURVES = ("line", "arc", "spiral", "poly3", "paramPoly3")
_PROLOGUE = re.compile(rb"\s+|\xef\xbb\xbf|<!--.*?-->|<\?.*?\?>", re.DOTALL)

type Element = etree._Element


@dataclass(frozen=True)
class Document:
    name: str
    root: Element

    def text(self) -> str:
        """The map as UTF-8 under a bare root element, the one form that every player reads."""
        return '<?xml version="1.0" encoding="UTF-8"?>\n' + etree.tostring(self.root, encoding="unicode") + "\n"

    def error(self, element: Element, problem: str) -> InputError:
        return InputError(f"{self.name}, line {element.sourceline}: <{element.tag}> {problem}")

    def number(self, element: Element, attribute: str, default: float | None = None) -> float:
        written = element.get(attribute)
        if written is None:
            if default is None:
                raise self.error(element, f"has no '{attribute}'")
            return default
        try:
            value = float(written)
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.error(element, f"has {attribute}={written[:40]!r}, which is not a number")
        return value


def read_document(path: Path) -> Document:
    if not path.is_file():
        raise InputError(f"{path}: there is no such map file")
    try:
        if (size := path.stat().st_size) > MAX_BYTES:
            raise InputError(f"{path}: the map has {size / 1e6:.0f} MB, and the limit is {MAX_BYTES / 1e6:.0f} MB")
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot read the map ({error.strerror})") from None
    return parse_document(data, str(path))


def parse_document(data: bytes, name: str) -> Document:
    if not data.strip():
        raise InputError(f"{name}: the map file is empty")
    parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_pis=True, strip_cdata=False)
    try:
        root = etree.fromstring(_declaration_first(data), parser)
    except etree.XMLSyntaxError as error:
        raise InputError(f"{name}: not well-formed XML: {error.msg}") from None
    if root.getroottree().docinfo.internalDTD is not None:
        raise InputError(f"{name}: has a DOCTYPE. OpenDRIVE needs none, and its entities can hide other content")
    if namespace := etree.QName(root).namespace:
        for element in root.iter(f"{{{namespace}}}*"):
            element.tag = etree.QName(element).localname
    if root.tag != "OpenDRIVE":
        raise InputError(f"{name}: not an OpenDRIVE map: its root element is <{root.tag}>")
    root.attrib.clear()
    etree.cleanup_namespaces(root)
    document = Document(name, root)
    _check_roads(document)
    for curve in root.xpath("road/planView/geometry/*[self::spiral or self::arc]"):
        _simplify(document, curve)
    for road in root.xpath("road[lanes/laneSection/*/lane/border]"):
        replace_borders(road, document.number)
    return document


def _declaration_first(data: bytes) -> bytes:
    """XML allows nothing before its declaration, but CARLA does, and licence notices get pasted there."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode("utf-16", errors="replace").encode("utf-8-sig")
    has_bom = data.startswith(codecs.BOM_UTF8)  # which outweighs the encoding that a declaration names
    declaration, end = b"", 0
    while part := _PROLOGUE.match(data, end):
        end = part.end()
        if not has_bom and not declaration and re.match(rb"<\?xml\s", part[0]):
            declaration = part[0].replace(b"\n", b" ")
    return declaration + b"\n" * data.count(b"\n", 0, end) + data[end:]


def _simplify(document: Document, curve: Element) -> None:
    """CARLA divides by an arc's curvature and by a spiral's change of it, so write the same shape without a zero."""
    names = ("curvStart", "curvEnd") if curve.tag == "spiral" else ("curvature", "curvature")
    start, end = (document.number(curve, name) for name in names)
    if abs(end - start) < 1e-9 and abs(start) < 1e-12:
        curve.tag = "line"
        curve.attrib.clear()
    elif abs(end - start) < 1e-9 and curve.tag == "spiral":
        curve.tag = "arc"
        curve.attrib.clear()
        curve.set("curvature", repr(start))


def _check_roads(document: Document) -> None:
    """Refuse what CARLA's reader would crash on, or would silently read as zero."""
    roads = document.root.findall("road")
    if not roads:
        raise InputError(f"{document.name}: the map has no roads")
    lane_metres = 0.0
    for road in roads:
        length = document.number(road, "length")
        if length < 0:
            raise document.error(road, "has a negative length")
        geometries = road.findall("planView/geometry")
        if not geometries:
            raise document.error(road, "has no geometry in its planView")
        for geometry in geometries:
            for attribute in ("s", "x", "y", "hdg", "length"):
                document.number(geometry, attribute)
            if next(geometry.iterchildren(*CURVES), None) is None:
                raise document.error(geometry, f"holds none of {', '.join(CURVES)}")
        curves = [curve for geometry in geometries for curve in geometry.iterchildren(*CURVES)]
        for record in (*curves, *road.iter("width", "laneOffset", "elevation")):
            for attribute in record.attrib:
                if attribute != "pRange":
                    document.number(record, attribute)
        for geometry, curve in zip(geometries, curves, strict=False):
            bend = max(abs(document.number(curve, name, 0.0)) for name in ("curvature", "curvStart", "curvEnd"))
            if bend * document.number(geometry, "length") > MAX_TURNING:
                raise document.error(curve, f"has a curvature of {bend:g} per metre, which winds it round and round")
        sections = road.findall("lanes/laneSection")
        if not sections:
            raise document.error(road, "has no laneSection")
        for section in sections:
            if not 0 <= document.number(section, "s") <= length + 1:
                raise document.error(section, "starts outside its road")
        drawn = sum(abs(document.number(geometry, "length")) for geometry in geometries)
        if length > drawn + 1:
            raise document.error(road, f"is {length:g} m long, but its planView covers only {drawn:g} m")
        lane_metres += drawn * max(1, *(len(section.findall("*/lane")) for section in sections))
    if lane_metres > MAX_LANE_METRES:
        raise InputError(
            f"{document.name}: the map has {lane_metres / 1e3:,.0f} km of lanes, and the limit is "
            f"{MAX_LANE_METRES / 1e3:,.0f} km; cut out the part that you need"
        )
