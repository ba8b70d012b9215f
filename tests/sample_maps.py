"""Small OpenDRIVE maps whose geometry can be worked out on paper."""

import math

import carla_ast
from carla_ast.scenario.schema import Place
from carla_ast.scenario.world import World

ARM, MOUTH, LANE = 120.0, 11.0, 3.5


def saved(folder, text, name="map.xodr", encoding="utf-8"):
    (folder / name).write_bytes(text.encode(encoding))
    return folder / name


def laid(path, site=None, scenario="crosswalk"):
    return World(carla_ast.load_scenario(scenario).model_copy(update={"place": Place(map=str(path), site=site)}))


def lane(identity, kind="driving", width=LANE, link=""):
    return (
        f'<lane id="{identity}" type="{kind}" level="false"><link>{link}</link>'
        f'<width sOffset="0" a="{width}" b="0" c="0" d="0"/></lane>'
    )


def road(identity=1, start=(0, 0, 0), length=200, shape="<line/>", left=None, right=None, **parts):
    """By default a lane and a 2 m sidewalk each way. `parts` may hold rule, junction, link, type, elevation, offset and
    extra."""
    left = lane(2, "sidewalk", 2) + lane(1) if left is None else left
    right = lane(-1) + lane(-2, "sidewalk", 2) if right is None else right
    x, y, heading = start
    part = dict.fromkeys(["link", "type", "elevation", "offset", "extra"], "") | {"rule": "RHT", "junction": -1} | parts
    return (
        f'<road id="{identity}" length="{length}" junction="{part["junction"]}" rule="{part["rule"]}">'
        f"<link>{part['link']}</link>{part['type']}"
        f'<planView><geometry s="0" x="{x}" y="{y}" hdg="{heading}" length="{length}">{shape}</geometry></planView>'
        f"<elevationProfile>{part['elevation']}</elevationProfile>"
        f'<lanes>{part["offset"]}<laneSection s="0">{left and f"<left>{left}</left>"}'
        f'<center><lane id="0" type="none" level="false"/></center>{right and f"<right>{right}</right>"}'
        f"</laneSection></lanes>{part['extra']}</road>"
    )


def network(*parts, root="<OpenDRIVE>"):
    header = '<header revMajor="1" revMinor="7"><geoReference>+proj=tmerc +lat_0=0 +lon_0=0</geoReference></header>'
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{root}{header}\n' + "\n".join(parts) + "</OpenDRIVE>\n"


def crosswalk(s, identity=1, inside="", turn=0):
    return (
        f'<objects><object id="{identity}" type="crosswalk" s="{s}" t="0" zOffset="0" hdg="{turn}" length="4" '
        f'width="7" orientation="none">{inside}</object></objects>'
    )


def bend(radius, rule="RHT"):
    """Starts at the origin along +x and bends round (0, radius), with a crosswalk at s = 100."""
    return network(road(shape=f'<arc curvature="{1 / radius}"/>', rule=rule, extra=crosswalk(100)))


def junction_of_single_lanes():
    """A street of two lanes along +x. Through its junction, from x = 100 to 115, each lane is a road by itself."""
    street = {"left": "", "right": lane(-1) + lane(-2) + lane(-3, "sidewalk", 2)}
    marked = crosswalk(4).replace('t="0"', 't="-3.5"')
    return network(
        road(1, length=100, **street),
        road(2, (100, 0, 0), 15, left="", right=lane(-1), junction=9, extra=marked),
        road(3, (100, -LANE, 0), 15, left="", junction=9),
        road(4, (115, 0, 0), 100, **street),
    )


def two_one_way_roads(lanes, offset=0):
    """One street as SUMO writes it: a road along +x at y = offset, and one back at y = -offset."""
    ways = ((1, (0, offset, 0)), (2, (200, -offset, math.pi)))
    return network(*(road(*way, left="", right=lanes) for way in ways)).replace(' rule="RHT"', "")


def crossroads(rule="RHT", roadside="sidewalk"):
    """Four arms that end MOUTH metres from the origin, each with a crosswalk 3 m before its end."""
    inward = -1 if rule == "RHT" else 1
    town = '<type s="0" type="town"/>'
    roads, connections = [], []
    for arm in range(4):
        heading = arm * math.pi / 2
        start, end = (
            (round(-d * math.cos(heading)), round(-d * math.sin(heading)), heading) for d in (MOUTH + ARM, MOUTH)
        )
        sides = {"left": lane(2, roadside) + lane(1), "right": lane(-1) + lane(-2, roadside)}
        to_junction = '<successor elementType="junction" elementId="100"/>'
        marked = crosswalk(ARM - 3, arm + 1)
        roads.append(road(arm + 1, start, ARM, **sides, rule=rule, link=to_junction, type=town, extra=marked))
        for turn in (-1, 0, 1):
            identity = 10 * (arm + 1) + turn + 2
            link = "".join(
                f'<{way} elementType="road" elementId="{other + 1}" contactPoint="end"/>'
                for way, other in (("predecessor", arm), ("successor", (arm + 2 + turn) % 4))
            )
            ids = [inward, 2 * inward][: 2 if turn == inward else 1]
            lanes = "".join(
                lane(i, "driving" if i == inward else roadside, link=f'<predecessor id="{i}"/><successor id="{-i}"/>')
                for i in sorted(ids, reverse=True)
            )
            sides = {"left": lanes * (inward > 0), "right": lanes * (inward < 0)}
            length, shape = (
                (MOUTH * math.pi / 2, f'<arc curvature="{turn / MOUTH}"/>') if turn else (2 * MOUTH, "<line/>")
            )
            roads.append(road(identity, end, length, shape, **sides, rule=rule, junction=100, link=link, type=town))
            links = "".join(f'<laneLink from="{i}" to="{i}"/>' for i in ids)
            connections.append(
                f'<connection id="{identity}" incomingRoad="{arm + 1}" connectingRoad="{identity}" '
                f'contactPoint="start">{links}</connection>'
            )
    return network(*roads, f'<junction id="100">{"".join(connections)}</junction>')
