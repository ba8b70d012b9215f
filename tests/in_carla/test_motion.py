"""Motion and contact in CARLA against values worked out by hand, all on one connection."""

import numpy as np
import pytest

from carla_ast import Control
from carla_ast.adversary.manoeuvres import Manoeuvres
from carla_ast.entries import Verdict
from carla_ast.episodes import Ending
from carla_ast.judging.judge import judge
from carla_ast.simulation.trials import Trials, play
from carla_ast.state import EGO, HEADING, VX, VY, X, Y

from .support import opened, pedestrian, scene


@pytest.fixture(scope="module")
def drive(server):
    asked = []

    class Told:
        def step(self, obs):
            return asked[-1]

    def drive(speed, control, walker=(100, 1), legs=((9, 0, 0),), seconds=10):
        asked.append(control)
        starts = np.array([[[0, 3.75, speed, 0], [*walker, 0, 0]]], dtype=float)
        manoeuvres, steps = np.array([[legs, legs]], dtype=float), np.array([round(seconds / 0.2)])
        episode = play(simulator, Trials(Manoeuvres(), starts, np.zeros(1, dtype=int), manoeuvres, steps))
        return episode, judge(simulator.world, episode)["verdict"][0]

    with opened(server, scene(pedestrian(100, 1)), Told) as simulator:
        yield drive


@pytest.mark.parametrize(("speed", "acceleration"), [(10, 0), (0, 1.5), (12, -3)])
def test_the_car_starts_at_speed_and_does_what_the_planner_asks(drive, speed, acceleration):
    ego = drive(speed, Control(acceleration), seconds=3)[0].frames(0)[:, EGO]
    assert ego[0, [X, Y, VX]] == pytest.approx([0, 3.75, speed], abs=0.2)
    after_3_s = [3 * speed + 4.5 * acceleration, 3.75, speed + 3 * acceleration]
    assert ego[-1, [X, Y, VX]] == pytest.approx(after_3_s, abs=0.3)


def test_steering_left_turns_the_car_on_the_bicycles_circle(drive):
    end = drive(5, Control(0, 0.1), seconds=3)[0].frames(0)[-1, EGO]
    assert end[HEADING] == pytest.approx(15 / 28.4, abs=0.04)  # 15 m on a radius of 2.85 / tan(0.1)
    assert end[Y] == pytest.approx(3.75 + 4.6, abs=0.4)


def test_a_walker_crosses_the_kerb_both_ways_on_its_path(drive):
    walker = drive(5, Control(), legs=((3, 0, 1), (9, 0, -1)), seconds=7)[0].frames(0)[:, 1]
    assert walker[[5, 15, 20, 25, 35], Y] == pytest.approx([1.5, 3.5, 4.0, 3.5, 1.5], abs=0.1)
    assert walker[:, X] == pytest.approx(100, abs=0.1)


@pytest.mark.parametrize(("speed", "x"), [(12.0, 40.0), (12.0, 40.3), (0.8, 6.0)])
def test_contact_is_found_at_any_speed_and_before_the_walker_is_thrown(drive, speed, x):
    episode, verdict = drive(speed, Control(), walker=(x, 3.75))
    assert (episode.endings[0], episode.struck[0], verdict) == (Ending.CONTACT, 1, Verdict.AVOIDABLE)
    ego, walker = episode.frames(0)[-1]
    assert ego[X] == pytest.approx(x - 4.89 / 2 - 0.3, abs=0.05)  # CARLA's box, not the scenario's 4.7 m
    assert ego[VX] == pytest.approx(speed, abs=0.3)
    assert walker[[X, VX, VY]] == pytest.approx([x, 0, 0], abs=0.05)
