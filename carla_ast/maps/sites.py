"""The usable places of a map, by name.

Scenario files and stored runs hold these names, so a name never passes to another place. The numbers are those of the
map as format 1 read it. A place that only today's reading finds is numbered after them.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from carla_ast.maps.candidates import Candidate, find_candidates, problem_with
from carla_ast.maps.courses import Course
from carla_ast.maps.document import Element, read_document
from carla_ast.maps.network import RoadNetwork, build_network, sample_map
from carla_ast.maps.strips import Strip, wrap

MIN_SHOULDER = 1.5
CURVE_ANGLE = math.radians(10)
KINDS = ("crosswalk", "turn", "curve", "street")
# A place in another lane is the same place if it is this little farther along, and the car takes the same way.
SAME_PLACE, SAME_WAY = 10.0, math.radians(30)


@dataclass(frozen=True)
class Site:
    name: str
    kind: str
    course: Course

    @property
    def manoeuvre(self) -> str:
        turn = self.course.turn(-40, 5)
        return "straight" if abs(turn) < CURVE_ANGLE else "left" if turn > 0 else "right"

    @property
    def roadside(self) -> str:
        """What the map has beside the ego's lane for a pedestrian to stand on."""
        lane, sample = self.course.outside_junction()
        beside = lane.toward_kerb
        if any(strip.is_footway for strip in beside):
            return "sidewalk"
        return "shoulder" if sum(strip.width[sample] for strip in beside) >= MIN_SHOULDER else "none"


@dataclass(frozen=True)
class Survey:
    """All that was found on a map."""

    network: RoadNetwork
    sites: list[Site]  # crosswalks first
    named: dict[str, Site]  # those, and the names of inner lanes, which lead to the kerb's lane at the same place
    problems: dict[Candidate, str | None]
    format_1_network: RoadNetwork
    format_1_sites: dict[str, Site]


def open_map(path: Path) -> Survey:
    return _open_map(path, path.stat().st_mtime_ns if path.is_file() else 0)


@lru_cache(maxsize=2)
def _open_map(path: Path, _modified: int) -> Survey:
    document = read_document(path)
    samples = sample_map(document)
    first_network, network = build_network(document, *samples, format_1=True), build_network(document, *samples)
    usable = [each for each in find_candidates(first_network) if not problem_with(first_network, each.course)]
    numbers: Counter[str] = Counter()
    first_sites = {each: _numbered(each, numbers) for each in _distinct(usable)}

    problems = {each: problem_with(network, each.course) for each in find_candidates(network)}
    usable = [each for each, problem in problems.items() if not problem]
    sites, named = _inherit_names(first_sites, usable)
    for each in _distinct(sorted(usable, key=lambda each: (each.kind != "crosswalk", each not in sites))):
        if each not in sites:
            sites[each] = site = _numbered(each, numbers)
            named[site.name] = site
    first_named = {site.name: site for site in _in_order(first_sites.values())}
    return Survey(network, _in_order(sites.values()), named, problems, first_network, first_named)


def _in_order(sites: Iterable[Site]) -> list[Site]:
    return sorted(sites, key=lambda site: (KINDS.index(site.kind), int(site.name.split("-")[1])))


def _distinct(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Without the turns that an earlier place already takes."""
    taken: set[Strip] = set()
    kept = []
    for each in candidates:
        located = (each.course.locate(along)[0] for along in (-15, -5, 0) if each.kind != "street")
        junction_lanes = {lane for lane in located if lane.in_junction}
        if each.kind == "crosswalk" or not junction_lanes & taken:
            taken |= junction_lanes
            kept.append(each)
    return kept


def _numbered(candidate: Candidate, numbers: Counter[str]) -> Site:
    bends = candidate.kind == "street" and abs(candidate.course.turn(-30, 10)) > CURVE_ANGLE
    kind = "curve" if bends else candidate.kind
    numbers[kind] += 1
    return Site(f"{kind}-{numbers[kind]}", kind, candidate.course)


def _inherit_names(
    first_sites: dict[Candidate, Site], usable: list[Candidate]
) -> tuple[dict[Candidate, Site], dict[str, Site]]:
    """Today's places that had a name in format 1, and where each of those names leads. The nearest gives its name."""
    nearby: dict[tuple[str, Element | str], list[Candidate]] = defaultdict(list)
    for each in usable:
        nearby[_landmark(each)].append(each)
    pairs = [
        (_shift(earlier.course, each.course), site, each)
        for earlier, site in first_sites.items()
        for each in nearby[_landmark(earlier)]
    ]
    sites: dict[Candidate, Site] = {}
    named: dict[str, Site] = {}
    for shift, site, each in sorted(pairs, key=lambda pair: pair[0]):
        if shift < math.inf and site.name not in named:
            named[site.name] = sites.setdefault(each, Site(site.name, site.kind, each.course))
    return sites, named


def _landmark(candidate: Candidate) -> tuple[str, Element | str]:
    return candidate.kind, candidate.course.locate(0)[0].road if candidate.crosswalk is None else candidate.crosswalk


def _shift(first: Course, second: Course) -> float:
    """How far apart two courses run through the same place; infinite if the place or the way is another."""
    if abs(first.ahead(second.position)) > SAME_PLACE:
        return math.inf
    shift = 0.0
    for along in (20, 0, -10, -20, -40):
        (one, at_one), (other, at_other) = first.locate(along), second.locate(along)
        if along in (20, 0, -40) and abs(wrap(one.heading[at_one] - other.heading[at_other])) > SAME_WAY:
            return math.inf
        shift += math.dist(one.centre[at_one], other.centre[at_other])
    return shift
