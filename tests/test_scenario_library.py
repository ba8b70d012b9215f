import numpy as np
import pytest

import carla_ast
from carla_ast import Control, InputError
from carla_ast.actors.geometry import is_visible
from carla_ast.commands.scenarios import copy_scenario, list_scenarios
from carla_ast.scenario.world import World
from carla_ast.state import VX, VY, D, S


class Blind:
    def step(self, obs):
        return Control(acceleration=3.0)


def played(scenario, planner, folder):
    run = carla_ast.run(scenario, planner, method="written", out=folder, quiet=True)
    assert run.summary.episodes == 1
    return run.entries[0]


@pytest.mark.parametrize(
    ("test", "kph", "share", "walking_kph", "start"),
    [
        ("cpna_25", 10, 0.25, 5, -4),
        ("cpna_75", 60, 0.75, 5, -4),
        ("cpnco_50", 35, 0.5, 5, -4),
        ("cpfa_50", 45, 0.5, 8, 6),
        ("cpla_50", 20, 0.5, 5, 0),
        ("cpla_25", 80, 0.25, 5, -0.4625),
    ],
)
def test_a_car_that_never_brakes_hits_where_the_protocol_says(tmp_path, test, kph, share, walking_kph, start):
    entry = played(f"ncap_{test}@{kph}", Blind, tmp_path)
    frames = entry.record.frames(0)
    ego, pedestrian = frames[-1, :2]
    assert frames[0, 1, D] - ego[D] == pytest.approx(start)
    assert (pedestrian[D] - ego[D]) / 1.85 + 0.5 == pytest.approx(share, abs=0.01)
    assert pedestrian[S] > ego[S] + 4.7 / 2
    assert np.hypot(*frames[-1, :2][:, [VX, VY]].T) * 3.6 == pytest.approx([kph, walking_kph], abs=0.01)


def test_the_child_is_hidden_from_the_planner_and_the_careful_driver_alike(tmp_path):
    sightings = []

    class Watching(Blind):
        def step(self, obs):
            sightings.extend(obs.time for actor in obs.actors if actor.kind == "pedestrian")
            return super().step(obs)

    entry = played("ncap_cpnco_50@40", Watching, tmp_path)
    # The line of sight clears the parked car's corner (48.8, 1.825) when the child is at y = 1.69, at 2.12 s.
    assert sightings[0] == pytest.approx(2.2)
    assert entry.judgement["onset_time"] == pytest.approx(2.2)
    assert entry.verdict.label == "unavoidable"
    assert played("ncap_cpna_75@40", Blind, tmp_path / "in view").verdict.label == "avoidable"


def test_the_hidden_child_starts_out_of_sight(tmp_path):
    run = carla_ast.run("hidden_child", "late", method="random", steps=5000, out=tmp_path, quiet=True)
    assert run.entries
    assert not any(is_visible(entry.record.frames(0)[0], run.world.bodies, 1) for entry in run.entries.values())


def test_ncap_plays_every_speed_of_every_test(capsys):
    outcomes = carla_ast.ncap(Blind)
    assert len(outcomes) == 4 * 11 + 9 + 7
    assert [outcome.impact_kph for outcome in outcomes] == pytest.approx([outcome.speed_kph for outcome in outcomes])
    assert "60 collisions in 60 tests" in capsys.readouterr().out


AT_THE_LIMIT = """
from carla_ast import Control

print("imported")


class Planner:
    def reset(self, scene):
        self.limit = scene.speed_limit

    def step(self, obs):
        return Control(self.limit - obs.ego.speed)
"""


def test_ncap_imports_a_planner_once_and_tells_it_each_scene(tmp_path, capsys):
    (tmp_path / "planner.py").write_text(AT_THE_LIMIT)
    outcomes = carla_ast.ncap(f"{tmp_path / 'planner.py'}:Planner", quiet=True)
    assert [outcome.impact_kph for outcome in outcomes] == pytest.approx([outcome.speed_kph for outcome in outcomes])
    assert capsys.readouterr().err == "imported\n"


def test_only_a_scenario_with_a_protocol_has_fixed_tests():
    with pytest.raises(InputError, match="'crosswalk' has no fixed tests"):
        carla_ast.load_scenario("crosswalk@40")


def test_an_ego_that_starts_past_everyone_is_refused(tmp_path):
    file = copy_scenario("crosswalk", tmp_path / "past.yaml")
    file.write_text(file.read_text().replace("x: [0, 10]", "x: [56.4, 90]"))
    with pytest.raises(InputError, match="starts past every adversary"):
        carla_ast.load_scenario(file)
    file.write_text(file.read_text().replace("56.4", "56.3"))
    assert carla_ast.load_scenario(file).ego.start.x == (56.3, 90)


@pytest.mark.parametrize("name", ["crosswalk", "turn", "ncap_cpna_25@40"])
def test_a_copy_is_the_same_scenario_wherever_it_is_moved(tmp_path, name):
    (tmp_path / "first").mkdir()
    copy_scenario(name, tmp_path / "first/mine.yaml")
    copy = (tmp_path / "first").rename(tmp_path / "second") / "mine.yaml"
    assert carla_ast.load_scenario(copy) == carla_ast.load_scenario(name)
    assert "@" in name or copy.read_text().startswith("# ")
    with pytest.raises(InputError, match="exists already"):
        copy_scenario("group", copy)


def test_every_shipped_scenario_is_listed_under_its_own_name(cli):
    listing = cli("scenarios").stdout
    for name, description in list_scenarios().items():
        assert World(carla_ast.load_scenario(name)).scenario.name == name
        assert f"{name} " in listing
        assert description
