import math

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from sample_maps import bend, crossroads, crosswalk, laid, lane, network, road, saved

import carla_ast
from carla_ast import InputError
from carla_ast.maps.document import parse_document
from carla_ast.scenario.opendrive import carla_town, opendrive

STREET = network(road(extra=crosswalk(100)))


def along_x(path):
    """The site at the crosswalk for a car that starts from the origin, toward +x."""
    found = [site for site in carla_ast.sites(path, quiet=True) if site.kind == "crosswalk"]
    return next(site.name for site in found if (site.course.lanes[0].lane > 0) == site.course.lanes[0].left_hand)


def at_x(world, x):
    route = world.stage.route
    return np.array([np.interp(x, route[:, 2], route[:, axis]) for axis in (0, 1)])


@pytest.mark.parametrize(("rule", "radius"), [("RHT", 61.75), ("LHT", 58.25)])
def test_a_bend_gives_the_lane_of_its_traffic_rule(tmp_path, rule, radius):
    path = saved(tmp_path, bend(60, rule))
    world = laid(path, along_x(path))
    assert np.hypot(*(world.road.route - [0, 60]).T) == pytest.approx(radius, abs=1e-3)
    angle = 100 / 60
    assert at_x(world, 50) == pytest.approx([radius * math.sin(angle), 60 - radius * math.cos(angle)], abs=0.05)
    assert world.road.left_hand == (rule == "LHT")
    lanes = [(lane.d, lane.width, lane.oncoming) for lane in world.road.lanes]
    assert np.array(lanes) == pytest.approx(np.array([(3.75, 3.5, False), (7.25, 3.5, True)]), abs=1e-3)
    # Lanes and sidewalks reach 5.5 m to either side of the reference line.
    for distance, walkable in ((54.3, False), (54.7, True), (65.3, True), (65.7, False)):
        point = distance * math.sin(angle), 60 - distance * math.cos(angle)
        assert shapely.contains_xy(world.road.walkable, *point) == walkable


@pytest.mark.parametrize(("rule", "near_turn"), [("RHT", "right"), ("LHT", "left")])
def test_each_way_through_a_crossroads_is_a_site(tmp_path, rule, near_turn):
    path = saved(tmp_path, crossroads(rule))
    found = [site for site in carla_ast.sites(path, quiet=True) if site.kind == "crosswalk"]
    assert sorted(site.manoeuvre for site in found) == ["left"] * 4 + ["right"] * 4 + ["straight"] * 8
    world = laid(path, next(site.name for site in found if site.manoeuvre == near_turn))
    inside = world.road.mapped.s[world.road.mapped.in_junction]
    assert np.ptp(inside) == pytest.approx((11 - 1.75) * math.pi / 2, abs=1.1)
    assert inside.max() == pytest.approx(50 - 3, abs=0.1)
    assert np.ptp(world.stage.route[:, 5]) == pytest.approx(math.pi / 2, abs=1e-2)
    assert not world.road.mapped.on_verge


def corners(kind, names, points):
    return "".join(f'<{kind} {names[0]}="{a}" {names[1]}="{b}"/>' for a, b in points)


ON_ROAD = corners("cornerRoad", "st", [(98, -3.5), (102, -3.5), (102, 3.5), (98, 3.5)])
TURNED = corners("cornerLocal", "uv", [(-3.5, -2), (3.5, -2), (3.5, 2), (-3.5, 2)])


@pytest.mark.parametrize(
    "written",
    [
        crosswalk(100),
        crosswalk(7, inside=f"<outlines><outline>{ON_ROAD}</outline></outlines>"),
        crosswalk(100, inside=f"<outline>{TURNED}</outline>", turn=math.pi / 2),
        crosswalk(7, inside=f"<outline>{corners('cornerRoad', 'st', [(100, -3.5), (100, 3.5)])}</outline>"),
        '<signals><signal s="98" t="0" id="1" type="1000003" value="4" width="7"/></signals>',
    ],
    ids=["size", "corners on the road", "local corners", "a line", "road marking"],
)
def test_every_way_of_writing_a_crosswalk_gives_its_outline(tmp_path, written):
    path = saved(tmp_path, network(road(extra=written, offset='<laneOffset s="0" a="0.5" b="0" c="0" d="0"/>')))
    world = laid(path, along_x(path))
    assert shapely.Polygon(*world.road.crosswalks).bounds == pytest.approx((98, -3.5, 102, 3.5), abs=1e-3)
    assert at_x(world, 50) == pytest.approx([100, -1.25], abs=1e-2)


def test_survey_coordinates_names_heights_and_speed_limits_survive(tmp_path):
    surveyed = road(
        "Högväg &amp; 7",
        (612_345.678, 5_654_321.987, 0),
        shape='<spiral curvStart="0" curvEnd="0"/>',
        type='<type s="0" type="town"><speed max="25" unit="mph"/></type>',
        elevation='<elevation s="0" a="10" b="0.02" c="0" d="0"/>',
        extra=crosswalk(100),
    )
    path = saved(tmp_path, network(surveyed))
    world = laid(path, along_x(path))
    assert at_x(world, 50) == pytest.approx([612_445.678, 5_654_320.237], abs=1e-2, rel=0)
    assert world.road.height_at(np.array([50.0])) == pytest.approx([12.0], abs=1e-2)
    assert world.road.speed_limit == pytest.approx(11.176)


NAMESPACED = '<OpenDRIVE xmlns="http://example.org/odr" xmlns:xsi="http://example.org/xsi" xsi:schemaLocation="a b">'


@pytest.mark.parametrize(
    "data",
    [
        STREET.encode("utf-8-sig"),
        STREET.replace("\n", "\r\n").encode(),
        b"\n\n" + STREET.encode(),
        STREET.replace("UTF-8", "UTF-16").encode("utf-16"),
        STREET.replace("<OpenDRIVE>", NAMESPACED).encode(),
        f"<!-- a licence -- with dashes -->\n<!-- <?xml?> -->{STREET}".encode("utf-8-sig"),
        f"<!-- a licence -->\n{STREET.replace('UTF-8', 'UTF-16')}".encode("utf-16"),
    ],
    ids=["BOM", "CRLF", "empty lines", "UTF-16", "attributes on the root", "comments first", "the same in UTF-16"],
)
def test_a_map_as_tools_save_it_is_the_same_map(data):
    assert parse_document(data, "a").text() == parse_document(STREET.encode(), "b").text()
    assert parse_document(data, "a").text().splitlines()[1].startswith("<OpenDRIVE><header")


LAUGHS = '<!ENTITY a0 "ha">' + "".join(f'<!ENTITY a{n + 1} "{f"&a{n};" * 10}">' for n in range(10))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        (STREET[:400], "not well-formed"),
        ("<html/>", "root element is <html>"),
        (network(), "has no roads"),
        (f"<!DOCTYPE OpenDRIVE [{LAUGHS}]><OpenDRIVE>&a10;</OpenDRIVE>", "DOCTYPE|entity"),
        ('<!DOCTYPE OpenDRIVE [<!ENTITY e SYSTEM "other.txt">]><OpenDRIVE>&e;</OpenDRIVE>', "DOCTYPE"),
        (network('<road id="1" length="5"><planView/></road>'), "line 3: <road> has no geometry"),
        (network(road(shape="")), "holds none of line"),
        (network(road(length="nan")), "length='nan', which is not a number"),
        (network(road(right=lane(-1, width="3,5"))), "a='3,5', which is not a number"),
        (network(road(right=lane(-1, width="3,5").replace("<width", "<border"))), "<border> has a='3,5'"),
        (network(road(length=1e12)), "km of lanes, and the limit is 5,000 km"),
        (network(road(shape='<arc curvature="1e9"/>')), "round and round"),
        (network(road(right=lane(-1, width=1e30))), "no usable geometry for lane -1"),
        (network(*map(road, range(101))), "101 lanes start at"),
        (STREET.replace('<geometry s="0"', '<geometry s="50"'), "CARLA's map reader failed on this map: it crashed"),
        (network(road(length=40)), "no usable place.*less than 55 m of lane before"),
        (network(road(type='<type s="0" type="motorway"/>')), "no usable place.*motorway"),
        (network(road(left="", right=lane(-1, "rail"))), "no usable place.*no driving lane"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_map_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"map.xodr.*({cause})"):
        carla_ast.sites(saved(tmp_path, text))


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.xodr").open("wb") as file:
        file.truncate(3 * 10**9)
    with pytest.raises(InputError, match="3000 MB, and the limit is 256 MB"):
        carla_ast.sites(tmp_path / "huge.xodr")


@given(st.integers(0, len(STREET)), st.integers(0, 30), st.text('<>/"=& -.0e9a', max_size=6))
def test_any_damage_is_read_or_refused(start, length, inserted):
    damaged = STREET[:start] + inserted + STREET[start + length :]
    try:
        outcome = parse_document(damaged.encode(), "damaged").root.tag
    except InputError as error:
        outcome = str(error)
    assert outcome.startswith(("OpenDRIVE", "damaged"))


def test_a_town_is_found_in_the_installation_and_loaded_by_name(tmp_path, monkeypatch):
    monkeypatch.setenv("CARLA_ROOT", str(tmp_path))
    with pytest.raises(InputError, match=r"town 'town42'. Set CARLA_ROOT"):
        laid("town42")
    folder = tmp_path / "CarlaUE4/Content/Carla/Maps/OpenDrive"
    folder.mkdir(parents=True)
    saved(folder, STREET, "Town42.xodr")
    assert carla_town(laid("town42")) == "Town42"


def test_a_road_without_sidewalks_gets_a_verge_but_not_in_carla(tmp_path):
    world = laid(saved(tmp_path, network(road(left=lane(1), right=lane(-1)))))
    assert world.road.walkable.bounds[1::2] == pytest.approx((-8.5, 8.5), abs=0.01)
    assert "<OpenDRIVE>" in opendrive(world)
    with pytest.raises(InputError, match="CARLA would have no ground"):
        carla_town(world)


def test_a_site_that_does_not_fit_is_refused(tmp_path):
    path = saved(tmp_path, network(road(extra=crosswalk(60))))
    with pytest.raises(InputError, match=r"no site 'crosswalk-9'.*crosswalk-1"):
        laid(path, "crosswalk-9")
    with pytest.raises(InputError, match=r"starts an actor 85 m before its site.*only 60 m"):
        laid(path, along_x(path), "ncap_cpla_25")
    one_way = saved(tmp_path, network(road(left="", extra=crosswalk(100))), "one way.xodr")
    with pytest.raises(InputError, match=r"starts a vehicle \(actors.0\) off the driving lanes.*y = 3.75"):
        laid(one_way, scenario="cut_in")


@pytest.mark.parametrize(("radius", "rule"), [(35, "RHT"), (35, "LHT")])
def test_on_a_tight_bend_a_defect_is_blamed_and_a_sound_planner_is_not(tmp_path, radius, rule):
    path = saved(tmp_path, bend(radius, rule))
    scenario = laid(path, along_x(path)).scenario
    sound, late = (
        carla_ast.run(scenario, sut, method="mutation", steps=30_000, out=tmp_path / sut, quiet=True).summary
        for sut in ("sound", "late")
    )
    assert sound.collisions > 0
    assert sound.verdicts["avoidable"] == 0
    assert late.verdicts["avoidable"] > 0


def test_from_the_sites_of_a_map_to_a_run_that_outlives_it(tmp_path, cli):
    path = saved(tmp_path, STREET, "Tom's [b]gata & väg.xodr")
    listed = cli("sites", path.name)
    assert "crosswalk-2" in listed.stdout
    assert (tmp_path / f"{path.stem}-sites.png").read_bytes().startswith(b"\x89PNG")
    (tmp_path / "mine").mkdir()
    assert cli("scenarios", "crosswalk", "--map", path.name, "--site", "crosswalk-2", "--out", "mine/a.yaml").stdout
    settings = {"method": "random", "out": tmp_path / "run", "quiet": True}
    run = carla_ast.run(tmp_path / "mine/a.yaml", "late", steps=1000, **settings)
    assert (
        carla_ast.run(tmp_path / "mine/a.yaml", "late", steps=2000, resume=True, **settings).summary.planner_steps
        > 1000
    )
    path.unlink()
    moved = carla_ast.load_run(run.folder.rename(tmp_path / "moved"))
    assert np.array_equal(moved.world.road.route, run.world.road.route)
