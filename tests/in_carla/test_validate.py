import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pyarrow.parquet as pq
import pytest
from carla_standin import StandIn
from hypothesis import given
from hypothesis import strategies as st

import carla_ast
from carla_ast.carla_bridge.checks import path_error
from carla_ast.carla_bridge.link import parse_servers
from carla_ast.carla_bridge.video import film_episode
from carla_ast.episodes import Ending, Episodes
from carla_ast.state import X, Y
from carla_ast.storage.validation_file import load_validation

from .support import AS_STARTED, host_and_port, next_user_finds, only_on_the_stand_in


def test_findings_reproduce_and_the_result_is_stored(server, folder, searched):
    host, port = server.split(":")
    command = [sys.executable, "-m", "carla_ast", "validate", folder, "--host", host, "--port", port, "--repeats", "1"]
    printed = subprocess.check_output(command, text=True)
    result = load_validation(folder)
    examples = [finding.example for finding in searched.summary.findings]
    replays, with_policy = ([check for check in result.checks if check.mode == mode] for mode in ("replay", "policy"))
    assert [check.episode for check in replays] == examples
    assert [check.episode for check in with_policy] == [check.episode for check in replays if check.rule == "collision"]
    reproduced = sum(check.reproduced for check in replays)
    assert reproduced >= 0.75 * len(examples)
    assert f"{reproduced} of {len(examples)} reproduced as a replay" in printed
    assert all(0 < attempt.adversary_error < 0.2 for check in replays for attempt in check.attempts)
    assert np.median([check.attempts[0].adversary_error for check in with_policy]) < 0.2
    assert not result.partial
    assert (folder / "report.html").read_bytes() != (searched.folder / "report.html").read_bytes()
    assert pq.read_table(folder / result.folder / "episodes.parquet").num_rows == len(result.checks)
    assert next_user_finds(server) == AS_STARTED


@pytest.mark.parametrize(
    ("sut", "rule"), [("gives_up", "stuck"), ("phantom", "needless_braking"), ("shies", "off_road")]
)
def test_a_rule_that_needs_no_contact_is_validated_too(server, tmp_path, sut, rule):
    run = carla_ast.run(sut=sut, steps=12_000, seed=1, method_args={"effort": 0.2}, out=tmp_path, quiet=True)
    findings = [finding.number for finding in run.summary.findings if finding.rule == rule]
    for planner, reproduces in ((sut, True), ("sound", False)):
        options = {"sut": planner, "findings": findings, "repeats": 1, "quiet": True}
        (check,) = carla_ast.validate(run, *host_and_port(server), **options).checks
        assert (check.rule, check.mode, check.reproduced) == (rule, "replay", reproduces)
    assert "✓ reproduced in CARLA" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_sound_planner_does_not_reproduce_them_and_earlier_results_stay(server, folder):
    (folder / "policy.safetensors").unlink()
    own = carla_ast.validate(folder, *host_and_port(server), repeats=1, quiet=True)
    other = carla_ast.validate(folder, *host_and_port(server), repeats=1, sut="sound", quiet=True)
    assert len(other.checks) == len(own.checks)
    assert not any(check.reproduced for check in other.checks)
    assert (own.folder, other.folder) == ("validation/1", "validation/2")
    assert load_validation(folder) == own


def test_a_video_lasts_the_episode_and_is_captioned(server, folder):
    (folder / "policy.safetensors").unlink()
    result = carla_ast.validate(folder, *host_and_port(server), findings=[1], repeats=1, video="chase", quiet=True)
    duration = pq.read_table(folder / result.folder / "episodes.parquet")["duration"][0].as_py()
    film = cv2.VideoCapture(str(folder / result.checks[0].video))
    count = film.get(cv2.CAP_PROP_FRAME_COUNT)
    assert duration + 1.4 < count / film.get(cv2.CAP_PROP_FPS) < duration + 5
    assert (film.read()[1][:50].min(axis=2) > 180).sum() > 300  # white writing


def test_without_pictures_the_video_is_drawn_from_above(searched, tmp_path):
    record = searched.failures[0].record
    first_step = record._replace(steps=np.array([1]), endings=np.array([Ending.ABANDONED]), struck=np.array([0]))
    film_episode(
        searched.world, replace(searched.failures[0], record=first_step.single(0)), tmp_path / "top.mp4", "", [], 0.05
    )
    _, picture = cv2.VideoCapture(str(tmp_path / "top.mp4")).read()
    assert picture[60:].std() > 10  # a road with something on it


@only_on_the_stand_in
def test_servers_share_the_work_and_a_lost_ones_episode_is_played_again(folder, searched, stand_in, caplog):
    with StandIn() as doomed:
        doomed.inject(die_after_ticks=1200)  # in its first episode
        servers = [stand_in.address, doomed.address]
        result = carla_ast.validate(folder, servers=servers, repeats=3, timeout=2, quiet=True)
        assert doomed.process.poll() == 1
    assert {len(check.attempts) for check in result.checks} == {3}
    assert {check.finding for check in result.checks} == {finding.number for finding in searched.summary.findings}
    assert f"CARLA at {doomed.address}" in caplog.text
    assert next_user_finds(stand_in.address) == AS_STARTED


def test_path_error_is_the_rms_distance_while_both_episodes_last():
    fine, coarse = Episodes.blank(1, 4, 1), Episodes.blank(1, 3, 1)
    fine.times[0], coarse.times[0] = [0, 0.5, 1, 1.5, 2], [0, 1, 2, 3]
    fine.states[0, :, 0, X], coarse.states[0, :, 0, X] = [0, 9, 1, 9, 5], [0, 1, 2, 99]
    coarse.states[0, 2, 0, Y] = 4
    assert path_error(fine, coarse, 0) == pytest.approx(5 / 3**0.5)


def test_addresses_as_people_type_them():
    assert parse_servers(" GPU-1:3000, localhost ") == [("gpu-1", 3000), ("127.0.0.1", 2000)]
    for wrong in ("", "3000", "a:0", "a:70000", "a:b", "http://a:1", "a:1,A:1"):
        with pytest.raises(carla_ast.InputError, match="HOST:PORT"):
            parse_servers(wrong)


@given(st.text("ab.:,-09² ") | st.text())
def test_any_address_is_read_or_refused(text):
    try:
        addresses = parse_servers(text)
    except carla_ast.InputError:
        return
    assert parse_servers([str(address) for address in addresses]) == addresses
