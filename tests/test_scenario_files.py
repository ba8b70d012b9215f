import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from carla_ast import InputError, load_scenario
from carla_ast.scenario.files import shipped_scenarios, write_scenario
from carla_ast.scenario.limits import with_limits
from carla_ast.scenario.world import World

TEXT = shipped_scenarios()["crosswalk"].read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("scenarios") / "mine.yaml"

    def from_text(text, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return load_scenario(path)

    return from_text


def test_the_crosswalk_is_the_benchmarks(crosswalk):
    scenario, (walker,) = crosswalk.scenario, crosswalk.scenario.actors
    assert crosswalk.start_low.tolist() == [[0, 3.75, 6, 0], [47, 0.5, -0.3, 0]]
    assert crosswalk.start_high.tolist() == [[10, 3.75, 12, 0], [53, 1.5, 0.3, 1]]
    assert (scenario.step, scenario.horizon, scenario.decide_every, scenario.passed_by) == (0.2, 50, 1, 1)
    assert (scenario.ego.length, scenario.ego.width, scenario.ego.max_brake) == (4.7, 1.85, 9)
    assert (walker.radius, walker.max_speed, walker.max_acceleration) == (0.3, 3, 1)
    assert (walker.area.x, walker.area.y) == ((30, 70), (0, 18))
    assert [lane.d for lane in crosswalk.road.lanes] == [3.75, 7.25, 10.75, 14.25]


def test_the_seed_fixes_a_hundred_training_and_a_hundred_other_test_starts(crosswalk):
    starts = np.concatenate([crosswalk.training_starts(1), crosswalk.test_starts(1), crosswalk.test_starts(2)])
    assert len(np.unique(starts, axis=0)) == 300
    assert ((crosswalk.start_low <= starts) & (starts <= crosswalk.start_high)).all()
    assert (crosswalk.test_starts(1) == starts[100:200]).all()


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (TEXT, "utf-8-sig"),
        (TEXT, "utf-16"),
        (TEXT.replace("\n", "\r\n"), "utf-8"),
        ("---\n" + TEXT.replace("\n", "  \n\n"), "utf-8"),
        (TEXT.replace("max_brake", "Max-Brake").replace("kind: pedestrian", "Kind: Pedestrian"), "utf-8"),
        (TEXT.replace("radius: 0.3", "radius: '0.3'").replace("duration: 10", "duration: 1e1"), "utf-8"),
    ],
    ids=["BOM", "UTF-16", "CRLF", "blank space", "letter case", "numbers spelt otherwise"],
)
def test_a_file_as_people_save_it_gives_the_same_scenario(load, text, encoding):
    assert load(text, encoding) == load_scenario("crosswalk")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("max_brake", "max_break", "ego: unknown field 'max_break'; known fields: .*max_brake"),
        ("radius: 0.3", "radius: 0,3", r"radius: .*number.*'0,3'\)$"),
        ("radius: 0.3", "radius: -1", "radius: .*greater than 0"),
        ("radius: 0.3", "radius: .nan", "radius: .*finite"),
        ("radius: 0.3", "radius:", "radius: .*empty"),
        ("[6, 12]", "[12, 6]", "ego.start.speed: low 12.0 is above high 6.0"),
        ("[6, 12]", "[6, 9, 12]", "ego.start.speed: .*3 values"),
        ("kind: pedestrian", "kind: cyclist", "cyclist.*pedestrian"),
        ("kind: pedestrian", "kind: [&a [1, 1], [*a, *a]]", "kind must be one word"),
        ("crosswalk: 50", "crosswalk: true", "road.crosswalk: expected a number"),
        ("passed_by: 1", "passed_by: false", "passed_by: expected a number.*null"),
        ("adversary: true", "observation_noise: true", "observation_noise: expected a number"),
        ("adversary: true", "observation_noise: -1", "observation_noise: .*greater than or equal to 0"),
        ("vy: [0, 1]", "vy: [0, 4]", "above max_speed"),
        ("x: [47, 53]", "x: [20, 53]", "not inside area"),
        ("decision_period: 0.2", "decision_period: 0.3", "not a multiple of step"),
        ("duration: 10", "duration: 1e9", "duration: expected seconds"),
        ("duration: 10", "duration: 800", "1 to 3000"),
        ("adversary: true", "adversary: false", "at least one must be an adversary"),
        ("lanes: 4", "lanes: 4\n  lanes: 6", "duplicate key"),
        ("  lanes: 4", "\tlanes: 4", "line 14"),
        ("name: crosswalk", "name: !!python/object/apply:os.getcwd []", "cannot be read"),
        (TEXT, "", "expected a scenario's fields"),
    ],
    ids=lambda value: value[:24],
)
def test_a_wrong_field_is_named_with_its_file(load, old, new, message):
    with pytest.raises(InputError, match=rf"(?s)mine\.yaml: .*{message}"):
        load(TEXT.replace(old, new))


def test_a_vehicle_must_start_inside_its_area(load):
    text = shipped_scenarios()["cut_in"].read_text(encoding="utf-8")
    with pytest.raises(InputError, match=r"start\.y \[10\.0, 11\.0\] is not inside area\.y \[2\.0, 9\.0\]"):
        load(text.replace("[6.75, 7.75]", "[10, 11]"))


def test_a_description_may_be_left_blank(load):
    assert load(TEXT.replace("description:", "description: #")).description == ""


def test_pedestrians_limits_are_refused_where_they_would_change_nothing():
    with pytest.raises(InputError, match="adversaries of cut_in are vehicles"):
        with_limits(load_scenario("cut_in"), "child")


LINES = [line.partition("#")[0] for line in TEXT.splitlines()]
VALUES = st.sampled_from(["", "0", "-1", "1e999", "2.5", "true", "[]", "{}", "[1, [2]]", "{1: 2}", "2027-13-01", "*a"])


@given(st.sampled_from([index for index, line in enumerate(LINES) if ":" in line]), VALUES | st.text(max_size=8))
def test_any_edit_gives_a_scenario_that_can_be_stored_or_a_clear_error(load, tmp_path_factory, index, value):
    edited = [*LINES[:index], f"{LINES[index].partition(':')[0]}: {value}", *LINES[index + 1 :]]
    try:
        scenario = World(load("\n".join(edited))).scenario
    except InputError as error:
        assert "mine.yaml" in str(error)  # noqa: PT017 - either outcome is right
    else:
        path = tmp_path_factory.getbasetemp() / "stored.yaml"
        write_scenario(scenario, path)
        assert load_scenario(path) == scenario
