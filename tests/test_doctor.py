import lazy_fixes as lazy
import pytest
from planners import LINE_PLANNER

import carla_ast
from carla_ast import Control


class Blind:
    def step(self, obs):
        return Control(min(1.0, 13.9 - obs.ego.speed))


class Dawdles(lazy.Shortsighted):
    def acceleration(self, obs):
        return min(super().acceleration(obs), 4.2 - obs.ego.speed)


class Mirrored(lazy.Shortsighted):
    def step(self, obs):
        return Control(self.acceleration(obs), 0.01 * obs.ego.d if abs(obs.ego.d) < 5 else 0.0)


class Forgetful(lazy.Shortsighted):
    calls = 0

    def acceleration(self, obs):
        self.calls += 1
        return super().acceleration(obs) + self.calls % 7 / 1000


@pytest.mark.parametrize(
    ("planner", "complaints", "outcome"),
    [
        ("idm", [], "clear"),
        (LINE_PLANNER, [], "clear"),
        (lazy.Parked, ["Drives"], "failures"),
        (lazy.WaitsForEveryone, ["Drives"], "failures"),
        (lazy.NeverGoesOn, ["Drives"], "failures"),
        (Dawdles, ["Drives"], "failures"),
        (Blind, ["Avoids someone standing in the lane"], "failures"),
        (lazy.Creeps, ["Avoids someone standing in the lane"], "failures"),
        (Mirrored, ["Keeps to the road"], "failures"),
        (lazy.OverThePavement, ["Keeps to the road"], "failures"),
        (Forgetful, ["Is deterministic"], "inconclusive"),
    ],
)
def test_the_doctor_names_what_is_wrong(planner, complaints, outcome):
    examination = carla_ast.doctor(planner, quiet=True)
    assert [diagnosis.question for diagnosis in examination.diagnoses if not diagnosis.passed] == complaints
    assert (examination.outcome, examination.passed) == (outcome, outcome == "clear")


def test_another_broken_rule_is_remarked_on():
    (remark,) = carla_ast.doctor("idm", quiet=True).remarks
    assert "speeding" in remark
