import os
import shutil
import sys

import cv2
import numpy as np
import pytest
from PIL import Image

import carla_ast
from carla_ast import Control, InputError, PlannerError
from carla_ast.reporting.video import write_video


@pytest.fixture
def run(stored_run, tmp_path):
    return carla_ast.load_run(shutil.copytree(stored_run.folder, tmp_path / "run"))


def test_a_finding_fails_again_exactly_and_is_filmed(run):
    stored = run.entries[run.summary.findings[0].example].record
    again = carla_ast.replay(run, 1, quiet=True)
    assert (again.verdict.label, again.departs_at) == ("avoidable", None)
    assert np.array_equal(again.record.states, stored.states)
    with Image.open(again.video) as gif:
        blue_columns, duration = [], 0
        for index in range(gif.n_frames):
            gif.seek(index)
            duration += gif.info["duration"] / 1000
            pixels = np.asarray(gif.convert("RGB").reduce(4), dtype=int)
            blue_columns.append(np.nonzero(pixels[..., 2] - pixels[..., 0] > 120)[1].max())
    assert np.diff(blue_columns).min() >= -1  # the contact's ring may cover a column of the car
    assert blue_columns[-1] - blue_columns[0] > 100
    assert duration > stored.times[0, -1]


def test_a_breakpoint_in_another_planner_is_hit_in_this_process(run, monkeypatch, capsys):
    class Brakes:
        def step(self, obs):
            if obs.time == 0:
                breakpoint()
            return Control(acceleration=-9.0)

    hits = []
    monkeypatch.setattr(sys, "breakpointhook", lambda: hits.append(os.getpid()))
    again = carla_ast.replay(run, sut=Brakes)
    assert hits == [os.getpid()]
    assert (again.verdict.label, again.departs_at) == ("none", pytest.approx(0.2))
    assert "No collision" in capsys.readouterr().out


def test_a_planners_fault_comes_with_its_traceback(run):
    class Crashes:
        def step(self, obs):
            return Control(acceleration=1 / round(obs.time - 1, 3))

    with pytest.raises(PlannerError, match=r"(?s)at 1\.00 s.*ZeroDivisionError"):
        carla_ast.replay(run, sut=Crashes, quiet=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"finding": 0}, "no finding 0. It has: 1"),
        ({"episode": 10**9}, "did not store episode"),
        ({"finding": 1, "episode": 1}, "not both"),
        ({"out": "film.avi"}, r"must end in \.gif or \.mp4"),
        ({"out": "missing/film.gif"}, "there is no folder"),
    ],
)
def test_bad_choices_are_refused(run, arguments, message):
    with pytest.raises(InputError, match=message):
        carla_ast.replay(run, **arguments)


def test_an_mp4_reads_back(tmp_path):
    path = tmp_path / "FILM.MP4"
    write_video(path, (np.full((48, 64, 3), (40 * index, 0, 200), np.uint8) for index in range(5)), 10)
    video = cv2.VideoCapture(str(path))
    colours = [video.read()[1][24, 32] for _ in range(5)]
    assert np.allclose(colours, [(40 * index, 0, 200) for index in range(5)], atol=10)
    assert (video.get(cv2.CAP_PROP_FPS), video.read()[0]) == (10, False)
