"""Maps as their makers write them. CARLA_AST_MAPS may name a folder of real ones, whose sites are checked too."""

import math
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import shapely
from sample_maps import (
    crossroads,
    crosswalk,
    junction_of_single_lanes,
    laid,
    lane,
    network,
    road,
    saved,
    two_one_way_roads,
)
from site_check import check_sites

import carla_ast
from carla_ast import InputError
from carla_ast.reporting.scenery import scenery
from carla_ast.scenario.layout import layout_of, profile_at
from carla_ast.scenario.opendrive import opendrive

WALK = "sidewalk", 2
BACKWARD, FORWARD = (f'<userData><vectorLane travelDir="{way}"/></userData></lane>' for way in ("backward", "forward"))
LEFT_HAND = {
    "sidewalks first": two_one_way_roads(lane(-1, *WALK) + lane(-2), 5.5),
    "no sidewalks": two_one_way_roads(lane(-1), 3.5),
    "RoadRunner's directions": network(
        road(
            left=lane(2, *WALK) + lane(1).replace("</lane>", FORWARD),
            right=lane(-1).replace("</lane>", BACKWARD) + lane(-2, *WALK),
        )
    ),
    "reversed lanes": network(road()).replace('type="driving"', 'type="driving" direction="reversed"'),
}
STORED_RUNS = Path(__file__).with_name("stored_runs")


def names(path):
    return [site.name for site in carla_ast.sites(path, quiet=True)]


def lanes_of(world):
    return np.array([(lane.d, lane.width, lane.oncoming) for lane in world.road.lanes])


def profile(world, x=50.0):
    return profile_at(layout_of(world), x)


def road_type(s, kind, kph=None):
    speed = f'<speed max="{kph}" unit="km/h"/>' if kph else ""
    return f'<type s="{s}" type="{kind}">{speed}</type>'


def one_way(**parts):
    return network(road(left="", **{"extra": crosswalk(120)} | parts))


def bordered(identity, kind, *records):
    borders = "".join(f'<border sOffset="{s}" a="{a}" b="{b}" c="0" d="0"/>' for s, a, b in records)
    return f'<lane id="{identity}" type="{kind}">{borders}</lane>'


def assert_every_site_passes(path):
    faults = check_sites(path)
    assert faults == dict.fromkeys(faults)


@pytest.mark.parametrize(
    "text",
    [junction_of_single_lanes(), two_one_way_roads(lane(-1) + lane(-2) + lane(-3, *WALK)), *LEFT_HAND.values()],
    ids=["single lanes", "one-way roads", *LEFT_HAND],
)
def test_every_site_passes_the_independent_check(tmp_path, text):
    assert_every_site_passes(saved(tmp_path, text))


REAL_MAPS = sorted(Path(folder).glob("*.xodr")) if (folder := os.environ.get("CARLA_AST_MAPS")) else []


@pytest.mark.parametrize("path", REAL_MAPS, ids=lambda path: path.stem)
def test_every_site_of_a_real_map_passes_it(path):
    assert_every_site_passes(path)


def test_the_name_of_an_inner_lane_leads_to_the_kerb_at_the_same_crosswalk(tmp_path):
    path = saved(tmp_path, junction_of_single_lanes())
    assert names(path) == ["crosswalk-2", "street-1", "street-2"]
    for name in (None, "crosswalk-1", "crosswalk-2"):
        world = laid(path, name)
        assert world.road.route[:, 1] == pytest.approx(-5.25)
        assert world.road.route[0, 0] - world.road.first_s + 50 == pytest.approx(104, abs=0.05)
    assert "crosswalk-1 is crosswalk-2" in " ".join(carla_ast.sites(path, quiet=True).skipped)
    inner = "format-1/crosswalk-1"
    assert check_sites(path, [inner]) == {inner: "a driving lane lies between the ego and the kerb"}


def test_a_name_whose_place_is_unusable_is_refused_and_passes_to_no_other(tmp_path):
    opening = road(2, (90, -3.5, 0), 30, left="", right=lane(-1))
    path = saved(tmp_path, network(road(length=300, left="", right=lane(-1)), opening))
    assert names(path) == ["street-2"]
    with pytest.raises(InputError, match=r"no usable site at 'street-1'.*nearest usable sites are street-2"):
        laid(path, "street-1")


def test_the_oncoming_lane_may_be_another_road(tmp_path):
    world = laid(saved(tmp_path, two_one_way_roads(lane(-1, width=3.2) + lane(-2, *WALK))))
    assert lanes_of(world) == pytest.approx(np.array([(3.6, 3.2, False), (6.8, 3.2, True)]), abs=1e-3)
    here = profile(world)
    assert (here["near"], here["oncoming"], here["far"]) == pytest.approx((2, 5.2, 8.4), abs=0.11)


@pytest.mark.parametrize("offset", [-4, 1.75], ids=["far apart", "one lane for both ways"])
def test_a_road_that_is_not_beside_the_ego_is_no_oncoming_lane(tmp_path, offset):
    world = laid(saved(tmp_path, two_one_way_roads(lane(-1) + lane(-2, *WALK), offset)))
    assert len(world.road.lanes) == 1
    assert profile(world)["oncoming"] == math.inf


@pytest.mark.parametrize("text", LEFT_HAND.values(), ids=LEFT_HAND)
def test_traffic_keeps_left_without_a_rule_that_says_so(tmp_path, text):
    world = laid(saved(tmp_path, text))
    assert world.road.left_hand
    x, y = world.road.route.T
    assert y == pytest.approx(1.75 * np.sign(x[-1] - x[0]), abs=1e-3)
    assert lanes_of(world) == pytest.approx(np.array([(3.75, 3.5, False), (7.25, 3.5, True)]), abs=1e-3)
    assert profile(world)["oncoming"] == pytest.approx(5.5, abs=0.11)


def test_the_links_of_a_junction_tell_that_traffic_keeps_left(tmp_path):
    stated, silent = (
        {tuple(site.course.position.round(1)) for site in carla_ast.sites(saved(tmp_path, text, name), quiet=True)}
        for name, text in (("a.xodr", crossroads("LHT")), ("b.xodr", crossroads("LHT").replace(' rule="LHT"', "")))
    )
    assert silent == stated
    assert laid(tmp_path / "b.xodr").road.left_hand


def test_one_street_with_its_sidewalk_on_the_left_does_not_turn_a_map(tmp_path):
    odd = road(2, (0, 100, 0), 300, left=lane(1, *WALK), right=lane(-1))
    assert not laid(saved(tmp_path, network(road(), odd))).road.left_hand


LANE_LIMITS = '<speed sOffset="0" max="100" unit="km/h"/><speed sOffset="90" max="30" unit="km/h"/></lane>'


@pytest.mark.parametrize(
    "parts",
    [
        {"type": road_type(0, "rural", 100) + road_type(90, "town", 30) + road_type(150, "rural", 70)},
        {"type": road_type(0, "motorway", 100) + road_type(90, "town", 30)},
        {"type": road_type(0, "town", 50), "right": lane(-1).replace("</lane>", LANE_LIMITS) + lane(-2, *WALK)},
    ],
    ids=["of the road", "after a motorway", "of the lane"],
)
def test_the_limit_is_the_one_in_force_at_the_site(tmp_path, parts):
    world = laid(saved(tmp_path, one_way(**parts)), "crosswalk-1")
    assert world.road.speed_limit == pytest.approx(30 / 3.6)
    # The sign stands 30 m before the site, at x = 20.
    assert [profile(world, x)["lawful_speed"] for x in (18.0, 22.0)] == pytest.approx([100 / 3.6, 30 / 3.6])


def test_a_lower_limit_on_the_approach_excuses_going_slowly_and_binds_nobody(tmp_path):
    world = laid(saved(tmp_path, one_way(type=road_type(0, "town", 10) + road_type(90, "town", 50))))
    assert profile(world, 10.0)["easy_speed"] == pytest.approx(10 / 3.6)
    assert profile(world, 10.0)["lawful_speed"] == world.road.speed_limit == pytest.approx(50 / 3.6)


def test_a_street_that_becomes_a_motorway_has_no_site_there(tmp_path):
    found = carla_ast.sites(
        saved(tmp_path, one_way(length=300, type=road_type(0, "town") + road_type(110, "motorway")))
    )
    assert [site.name for site in found] == ["street-1"]
    assert "2 on a motorway" in found.skipped[0]


@pytest.mark.parametrize(
    ("written", "crosswalks"),
    [
        ('type="-1" name="LadderCrosswalk"', 2),
        ('name="Zebra_03"', 2),
        ('type="roadMark" subtype="pedestrianCrossing"', 2),
        ('type="-1" name="Sign_Crosswalk"', 0),
        ('type="pole" name="crosswalk"', 0),
        ('type="-1" name="StopLine"', 0),
    ],
)
def test_a_crosswalk_without_its_type_is_known_by_its_name(tmp_path, written, crosswalks):
    text = network(road(extra=crosswalk(120).replace('type="crosswalk"', written)))
    found = carla_ast.sites(saved(tmp_path, text), quiet=True)
    assert [site.course.position[0] for site in found[:-2]] == pytest.approx([120] * crosswalks, abs=0.5)
    assert any("1 object" in sentence for sentence in found.skipped) == (not crosswalks)


def test_a_crosswalk_known_by_its_name_is_numbered_after_the_others(tmp_path):
    untyped = crosswalk(70).replace('type="crosswalk"', 'name="crosswalk"')
    found = carla_ast.sites(saved(tmp_path, one_way(extra=untyped + crosswalk(120))), quiet=True)
    assert [(site.name, round(site.course.position[0])) for site in found[:2]] == [
        ("crosswalk-1", 120),
        ("crosswalk-2", 70),
    ]


@pytest.mark.parametrize("sign", [-1, 1], ids=["as t", "as a distance"])
def test_lanes_may_be_shaped_by_their_borders(tmp_path, sign):
    """At s = 120 the lanes end 3, 6.7 and 9 m from the reference line."""
    right = lane(-1, width=3) + bordered(-2, "driving", (0, sign * 6.5, 0), (100, sign * 6.5, sign * 0.01))
    right += bordered(-3, "sidewalk", (0, sign * 9, 0))
    left, marked = bordered(1, "driving", (0, 3.2, 0)), crosswalk(120).replace('width="7"', 'width="14"')
    path = saved(tmp_path, network(road(left=left, right=right, extra=marked)))
    world = laid(path, "crosswalk-2")
    expected = np.array([(3.85, 3.7, False), (7.2, 3, False), (10.3, 3.2, True)])
    assert lanes_of(world) == pytest.approx(expected, abs=0.01)
    assert world.road.walkable.bounds[1] == pytest.approx(-9, abs=0.01)
    assert "<border" not in opendrive(world)


@pytest.mark.parametrize("height", [6, -6])
def test_a_road_on_another_level_is_no_part_of_the_street(tmp_path, height):
    level = f'<elevation s="0" a="{height}" b="0" c="0" d="0"/>'
    bridge = road(2, (120, -50, math.pi / 2), 100, elevation=level, extra=crosswalk(50))
    world = laid(saved(tmp_path, network(road(extra=crosswalk(120)), bridge)), "crosswalk-1")
    assert (profile(world)["near"], profile(world)["far"]) == pytest.approx((2, 9), abs=0.11)
    assert len(world.road.crosswalks) == 1
    assert np.abs(np.vstack([ring for layer in scenery(world) for ring in layer.rings])[:, 1]).max() < 6


@pytest.mark.parametrize(("between", "far"), [("", 11), (lane(-2, "median", 2), 5.5)], ids=["paved", "an island"])
def test_a_junction_is_paved_between_its_lanes(tmp_path, between, far):
    street = {"left": "", "right": lane(-1) + lane(-2, *WALK)}
    text = network(
        road(1, length=100, **street),
        road(2, (100, 0, 0), 20, junction=9, **street),
        road(3, (100, 5.5, 0), 20, left="", right=lane(-1) + between, junction=9),
        road(4, (120, 0, 0), 100, **street),
    )
    assert profile(laid(saved(tmp_path, text), "street-1"), 90.0)["far"] == pytest.approx(far, abs=0.11)


@pytest.mark.parametrize(("radius", "usable"), [(2.5, False), (5, True)])
def test_a_bend_tighter_than_a_car_can_turn_is_no_site(tmp_path, radius, usable):
    """The lane runs 1.75 m inside the reference line, through a right angle."""
    outer, sides = radius + 1.75, {"left": "", "right": lane(-1)}
    corner = road(2, (100, 0, 0), outer * math.pi / 2, f'<arc curvature="{-1 / outer}"/>', junction=9, **sides)
    text = network(road(1, length=100, **sides), corner, road(3, (100 + outer, -outer, -math.pi / 2), 100, **sides))
    assert ("turn-1" in names(saved(tmp_path, text))) == usable


def test_whatever_is_skipped_is_said(tmp_path, cli):
    signal = '<signals><signal s="5" t="0" id="1" type="274"/></signals>'
    right = lane(-1) + lane(-2, "tram") + '<lane id="-3" type="sidewalk"/>'
    path = saved(tmp_path, one_way(right=right, extra=crosswalk(20) + signal))
    skipped = carla_ast.sites(path, quiet=True).skipped
    expected = ["1 with less than 55 m", "crosswalk on road '1' (line 3) has no site", "'tram'", "neither", "'274'"]
    assert all(words in sentence for words, sentence in zip(expected, skipped, strict=True))
    printed = cli("sites", path.name).stdout
    assert all(sentence in printed for sentence in skipped)


def test_a_stored_run_keeps_the_road_that_it_was_run_on(tmp_path):
    """It was run in the inner lane of the junction, under the limit with which that lane's street starts."""
    folder = shutil.copytree(STORED_RUNS / "format-1-on-a-map", tmp_path / "run")

    def assert_on_its_road(run):
        assert run.world.road.route[:, 1] == pytest.approx(-1.75)
        assert run.world.road.speed_limit == pytest.approx(50 / 3.6)
        start = next(iter(run.entries.values())).record.frames(0)[0, 0]
        assert shapely.LineString(run.world.road.route).distance(shapely.Point(start[:2])) < 1e-6

    assert_on_its_road(carla_ast.load_run(folder))
    carla_ast.run(sut="late", out=folder, resume=True, steps=600, quiet=True)
    assert_on_its_road(carla_ast.load_run(folder))
    today = laid(folder / "scenario-map.xodr", "crosswalk-1").road
    assert (today.route[0, 1], today.speed_limit) == pytest.approx((-5.25, 30 / 3.6))
