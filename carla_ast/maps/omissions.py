"""What a map holds that gives no site, in sentences."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from carla_ast.errors import InputError
from carla_ast.maps.candidates import MIN_STREET
from carla_ast.maps.document import Element
from carla_ast.maps.network import DRIVING_TYPES, RoadNetwork
from carla_ast.maps.sites import Site, Survey
from carla_ast.maps.strips import FOOTWAY_TYPES
from carla_ast.support.units import count

ROADSIDE_TYPES = {"none", "shoulder", "border", "curb", "median", "stop", "parking", "biking", "restricted"}


def usable_sites(survey: Survey) -> list[Site]:
    """A map with none is refused with the reason."""
    if not survey.sites:
        tried = f"of the places tried, {_unusable(survey)}"
        reason = tried if survey.problems else "it has no driving lane outside a junction"
        raise InputError(f"{survey.network.document.name}: the map has no usable place: {reason}")
    return survey.sites


def omissions(survey: Survey) -> list[str]:
    places = [f"Places that are no site: {unusable}."] if (unusable := _unusable(survey)) else []
    return [*places, *_names(survey), *_crosswalks(survey), *_lanes(survey.network), *_furniture(survey.network)]


def _unusable(survey: Survey) -> str:
    problems = Counter(problem for problem in survey.problems.values() if problem)
    return "; ".join(f"{number} {problem}" for problem, number in problems.most_common())


def _crosswalks(survey: Survey) -> Iterator[str]:
    problems: dict[Element | None, Counter[str | None]] = defaultdict(Counter)
    for candidate, problem in survey.problems.items():
        problems[candidate.crosswalk][problem] += 1
    for element in (crosswalk.element for crosswalk in survey.network.crosswalks):
        if None not in problems[element]:
            road, found = repr(next(element.iterancestors("road")).get("id")), problems[element].most_common(1)
            reason = f"its places are among those {found[0][0]}" if found else "no lane beside a kerb crosses it"
            yield f"The crosswalk on road {road} (line {element.sourceline}) has no site: {reason}."


def _names(survey: Survey) -> Iterator[str]:
    if unused := [name for name in survey.format_1_sites if name not in survey.named]:
        yield f"These names stay unused, because their places are not usable: {', '.join(unused)}."
    leads = {name: survey.named[name].name for name in survey.format_1_sites if name in survey.named}
    if shared := [f"{name} is {listed}" for name, listed in leads.items() if name != listed]:
        yield f"These names lead to the kerb's lane at the same place: {', '.join(shared)}."


def _lanes(network: RoadNetwork) -> Iterator[str]:
    streets = [strip for strip in network.strips if strip.is_driving and not strip.in_junction]
    if short := sum(strip.length <= MIN_STREET and bool(strip.predecessors) for strip in streets):
        yield f"No street site was looked for on {count(short, 'piece')} of lane of up to {MIN_STREET:.0f} m."
    known = DRIVING_TYPES | FOOTWAY_TYPES | ROADSIDE_TYPES
    for kind, number in Counter(strip.type for strip in network.strips if strip.type not in known).items():
        yield f"Nobody drives on {count(number, 'lane')} of the type {kind!r}."
    shapeless = network.document.root.xpath("road[lanes/laneSection/*[self::left or self::right]/lane[not(width)]]")
    if shapeless:
        roads = ", ".join(repr(road.get("id")) for road in shapeless)
        yield f"Lanes with neither a width nor a border are left out, on these roads: {roads}."


def _furniture(network: RoadNetwork) -> Iterator[str]:
    read = {crosswalk.element for crosswalk in network.crosswalks}
    for tag, path in (("object", "road/objects/object"), ("signal", "road/signals/signal")):
        if unread := [item for item in network.document.root.iterfind(path) if item not in read]:
            kinds = ", ".join(sorted({repr(item.get("type", "")) for item in unread}))
            yield f"The map has {count(len(unread), tag)} that nothing reads. Their types are {kinds}."
    if paths := network.document.root.findall("junction/crossPath"):
        yield f"The map has {count(len(paths), 'crossPath element')} that nothing reads."
