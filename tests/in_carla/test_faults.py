import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from carla_standin import StandIn

import carla_ast
from carla_ast.carla_bridge.servers import ServerPool
from carla_ast.episodes import Episodes
from carla_ast.scenario.world import World
from carla_ast.simulation.setup import Setup
from carla_ast.storage.validation_file import load_validation

from .support import (
    AS_STARTED,
    Steady,
    as_written,
    client_version,
    free_port,
    host_and_port,
    next_user_finds,
    only_on_the_stand_in,
    opened,
    pedestrian,
    play_once,
    scene,
)

OTHER_VERSION = {"0.9.15": "0.9.16"}.get(client_version(), "0.9.15")
AFTER_A_FEW_EPISODES = 1500  # ticks; measuring the car and the walker takes about 1,100


def attempts_kept(folder):
    result = load_validation(folder)
    return sum(len(check.attempts) for check in result.checks) if result else 0


def eventually(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_no_server(folder):
    port = free_port()
    with pytest.raises(carla_ast.SimulatorError, match=rf"127.0.0.1:{port}: no server answers.*launch/carla"):
        carla_ast.validate(folder, port=port)
    assert not list(folder.glob("validation*"))


def test_a_misspelt_option_is_refused_before_any_server_is_tried(tmp_path):
    arguments = {"server": f"127.0.0.1:{free_port()}", "time_out": 5}
    with pytest.raises(carla_ast.InputError, match="time_out"):
        carla_ast.run("crosswalk", "idm", simulator="carla", simulator_args=arguments, out=tmp_path)


def test_something_else_on_the_port(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as mute, pytest.raises(carla_ast.SimulatorError, match="not answer"):
        carla_ast.calibrate(port=mute.getsockname()[1], out=tmp_path / "fitted.yaml", timeout=0.3)


@pytest.mark.parametrize(
    ("claimed", "advice"),
    [
        (OTHER_VERSION, f"pip install carla=={OTHER_VERSION}"),
        ("0.10.0", "5% of the commanded"),
        ("0.9.13", "Use 0.9.15"),
    ],
)
def test_a_wrong_version_is_refused_before_the_world_is_touched(folder, claimed, advice):
    with StandIn("--version", claimed) as wrong:
        with pytest.raises(carla_ast.SimulatorError, match=f"runs CARLA {claimed}.*{advice}"):
            carla_ast.validate(folder, port=wrong.port)
        assert set(wrong.state()["calls"]) == {"version", "standin_state"}


def test_a_blocked_spawn_names_the_actor_and_the_place(server):
    inside_a_van = scene({"kind": "obstacle", "x": 50, "y": 0, "length": 6, "width": 2}, pedestrian(50, 0))
    message = r"could not spawn 'actor 2' \(walker.pedestrian.0001\) at x = 50.0, y = 0.0"
    with pytest.raises(carla_ast.SimulatorError, match=message), opened(server, inside_a_van) as simulator:
        play_once(simulator)
    assert next_user_finds(server) == AS_STARTED


@only_on_the_stand_in
def test_nothing_is_spawned_before_a_generated_road_is_solid(folder, stand_in):
    stand_in.inject(ticks_until_solid=40)
    result = carla_ast.validate(folder, port=stand_in.port, repeats=1, findings=[1], quiet=True)
    assert [len(check.attempts) for check in result.checks] == [1, 1]


def test_an_unknown_blueprint(server):
    with pytest.raises(carla_ast.SimulatorError, match=r"no blueprint 'walker\.yeti'"):
        opened(server, scene(pedestrian(50, 1, blueprint="walker.yeti"))).__enter__()
    assert next_user_finds(server) == AS_STARTED


@only_on_the_stand_in
def test_blocked_spawns_cost_only_their_own_checks(folder, stand_in):
    stand_in.inject(block_after_spawns=2 + 2 + 3)  # boxes, measurements, and one episode with its sensor
    with pytest.raises(carla_ast.SimulatorError, match="checks could not start"):
        carla_ast.validate(folder, port=stand_in.port, repeats=1, quiet=True)
    first, *others = load_validation(folder).checks
    assert len(first.attempts) == 1
    assert {"collision at spawn" in check.blocked for check in others} == {True}
    assert next_user_finds(stand_in.address) == AS_STARTED


@only_on_the_stand_in
def test_a_server_that_dies(folder, stand_in):
    stand_in.inject(die_after_ticks=AFTER_A_FEW_EPISODES)
    with pytest.raises(carla_ast.SimulatorError, match="died or stalled"):
        carla_ast.validate(folder, port=stand_in.port, repeats=9, timeout=1.5, quiet=True)
    assert load_validation(folder).partial
    assert attempts_kept(folder) >= 1


@only_on_the_stand_in
def test_a_stalled_server_is_left_clean_for_when_it_wakes(stand_in, tmp_path):
    stand_in.inject(stall_after_ticks=AFTER_A_FEW_EPISODES, stall_seconds=3)
    arguments = {"simulator": "carla", "simulator_args": {"server": stand_in.address, "timeout": 1.5}}
    with pytest.raises(carla_ast.SimulatorError, match="died or stalled"):
        carla_ast.run("crosswalk", "idm", method="random", out=tmp_path, quiet=True, **arguments)
    summary = carla_ast.load_run(tmp_path).summary
    assert summary.partial
    assert summary.episodes >= 1
    assert next_user_finds(stand_in.address) == AS_STARTED


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_ctrl_c_or_a_kill(server, folder, stop):
    host, port = server.split(":")
    command = [sys.executable, "-m", "carla_ast", "validate", folder, "--host", host, "--port", port, "--repeats", "99"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        eventually(lambda: attempts_kept(folder) or process.poll() is not None)
        os.killpg(process.pid, stop)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode in (130, -signal.SIGKILL)
    assert load_validation(folder).partial
    assert attempts_kept(folder) >= 1
    if stop == signal.SIGKILL:
        time.sleep(1)  # the client's process tidies up by itself
        eventually(lambda: next_user_finds(server) == AS_STARTED)
    assert next_user_finds(server) == AS_STARTED


def test_a_crash_in_carlas_client_is_a_message_and_is_tidied_up(server):
    def children():
        return {int(pid) for task in Path("/proc/self/task").glob("*/children") for pid in task.read_text().split()}

    others = children()
    with opened(server, scene(pedestrian(50, 1))) as simulator:
        play_once(simulator)
        (client,) = children() - others
        os.kill(client, signal.SIGSEGV)
        with pytest.raises(carla_ast.SimulatorError, match="its client died of SIGSEGV"):
            play_once(simulator)
    assert next_user_finds(server) == AS_STARTED


def test_a_planner_that_raises_leaves_the_server_clean(server, folder):
    class Broken:
        def step(self, obs):
            raise ZeroDivisionError

    (folder / "policy.safetensors").unlink()
    with pytest.raises(carla_ast.PlannerError, match="ZeroDivisionError"):
        carla_ast.validate(folder, *host_and_port(server), sut=Broken, quiet=True)
    assert next_user_finds(server) == AS_STARTED


@only_on_the_stand_in
def test_calls_spent_on_a_lost_server_are_counted(stand_in):
    calls = []

    class Counting(Steady):
        def step(self, obs):
            calls.append(obs.time)
            return super().step(obs)

    world = World(scene(pedestrian(50, 1)))
    with StandIn() as doomed:
        arguments = {"server": [stand_in.address, doomed.address], "timeout": 1.5}
        with contextlib.closing(ServerPool(Setup(world, Counting, {}, "carla", arguments))) as pool:
            doomed.inject(die_after_ticks=80)
            played = Episodes.join([chunk.episodes for chunk in pool.play(as_written(world, 4))])
    assert played.seeds.tolist() == [0, 1, 2, 3]
    assert played.steps.tolist() == [27] * 4  # 53.35 m at 10 m/s
    assert played.calls.sum() == len(calls) > 4 * 27
