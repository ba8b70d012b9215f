import os
from pathlib import Path

import pytest

import carla_ast
from carla_ast.carla_bridge.native import NativeDriver
from carla_ast.carla_bridge.plan import Agent
from carla_ast.episodes import Ending
from carla_ast.simulation.trials import play
from carla_ast.state import EGO, VX, X, Y
from carla_ast.support.carla_python import carla_python

from .support import AS_STARTED, as_written, next_user_finds, opened, pedestrian, play_once, scene

HERE = Path(__file__).parent
IN_THE_LANE = pedestrian(60, 3.75)


def needs(*variables):
    return pytest.mark.skipif(not all(map(os.environ.get, variables)), reason=f"set {', '.join(variables)}")


class Pedals(NativeDriver):
    def __init__(self, world, fault):
        super().__init__(world, Agent(str(HERE / "pedal_agent.py"), "PedalAgent", carla_python(), (), {"fault": fault}))


@pytest.mark.parametrize("sut", ["carla-basic", "carla-behavior", "carla-autopilot", "carla-leaderboard"])
def test_the_twin_says_why_it_cannot_run_them(sut, tmp_path):
    arguments = {"agent": str(HERE / "leaderboard_agent.py")} if sut == "carla-leaderboard" else {}
    with pytest.raises(carla_ast.InputError, match=r"needs CARLA: .+ --simulator carla"):
        carla_ast.run("crosswalk", sut, sut_args=arguments, out=tmp_path / "run", quiet=True)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(("fault", "said"), [("raise", "ZeroDivisionError"), ("abort", "SIGABRT")])
def test_a_hosted_agents_fault_costs_one_episode(server, fault, said):
    with opened(server, scene(IN_THE_LANE, duration=3), Pedals, fault=fault) as simulator:
        first, second = as_written(simulator.world, 2).in_chunks(1)
        assert play(simulator, first).endings[0] == Ending.PLANNER_FAULT
        assert said in simulator.driver.faults[0]
        episode = play(simulator, second)
    assert (episode.endings[0], episode.calls[0]) == (Ending.TIME_UP, 60)  # 3 s at 20 Hz
    assert episode.frames(0)[-1, EGO, VX] == pytest.approx(0, abs=0.05)
    assert 4 < episode.frames(0)[-1, EGO, X] < 12
    assert next_user_finds(server) == AS_STARTED


def test_missing_agents_say_where_to_find_them(server, monkeypatch):
    monkeypatch.delenv("CARLA_ROOT", raising=False)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    with pytest.raises(carla_ast.PlannerError, match="not in its wheel: set CARLA_ROOT"):
        opened(server, scene(IN_THE_LANE), "carla-behavior").__enter__()
    assert next_user_finds(server) == AS_STARTED


@needs("CARLA_ROOT")
def test_basic_agent_drives_at_the_limit_into_a_walker(server):
    with opened(server, scene(IN_THE_LANE), "carla-basic") as simulator:
        episode = play_once(simulator)
    assert episode.endings[0] == Ending.CONTACT
    assert episode.frames(0)[-1, EGO, [Y, VX]] == pytest.approx([3.75, 13.9], abs=0.7)


@needs("CARLA_ROOT")
def test_behavior_agent_brakes_for_a_walker(server):
    with opened(server, scene(IN_THE_LANE), "carla-behavior") as simulator:
        ego = play_once(simulator).frames(0)[:, EGO]
    assert ego[len(ego) // 2, [Y, VX]] == pytest.approx([3.75, 27 / 3.6], abs=0.7)  # 3 km/h under CARLA's 30
    assert ego[-1, VX] < 6


@needs("CARLA_ROOT", "SCENARIO_RUNNER_ROOT", "LEADERBOARD_ROOT", "LEADERBOARD_PYTHON")
def test_a_leaderboard_agent_drives_by_its_sensors(server):
    arguments = {"agent": str(HERE / "leaderboard_agent.py"), "python": os.environ["LEADERBOARD_PYTHON"]}
    with opened(server, scene(IN_THE_LANE, duration=5), "carla-leaderboard", **arguments) as simulator:
        for _ in range(2):
            assert play_once(simulator).frames(0)[-1, EGO, VX] == pytest.approx(5, abs=0.7)
    assert next_user_finds(server) == AS_STARTED


@needs("CARLA_TRAFFIC_MANAGER")  # asked for, since it listens on every interface
def test_the_traffic_manager_stops_for_a_walker(server):
    with opened(server, scene(IN_THE_LANE), "carla-autopilot") as simulator:
        for _ in range(2):
            ego = play_once(simulator).frames(0)[:, EGO]
            assert ego[:, VX].max() > 11
            assert ego[-1, [Y, VX]] == pytest.approx([3.75, 0], abs=0.5)
    assert next_user_finds(server) == AS_STARTED
