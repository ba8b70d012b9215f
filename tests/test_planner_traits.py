"""Planners that hold one episode, acknowledge resets, or are not deterministic."""

import dataclasses
import random
import sys

import pytest
from planners import play_with, some_trials

import carla_ast
from carla_ast import Control, InputError
from carla_ast.regression.cases import Status
from carla_ast.reporting.wording import evidence
from carla_ast.results.summary import Repeats
from carla_ast.search.repeating import plays_to_clear
from carla_ast.simulation.setup import Setup
from carla_ast.simulation.trials import play

ONE_AT_A_TIME = """
import json, sys
input()
print(json.dumps({"protocol": 1, "episodes_at_once": 1, "acknowledges_resets": True}), flush=True)
for message in map(json.loads, sys.stdin):
    assert message["slot"] == 0
    if message["type"] == "reset":
        answer = {"slot": 0, "error": "no route"} if message["seed"] == 7 else {"slot": 0}
        answer = {"slot": 5} if message["seed"] == 8 else answer
    else:
        ego = message["ego"]
        blocked = any(0 < one["s"] - ego["s"] < 25 and abs(one["d"]) < 1.75 for one in message["actors"])
        answer = {"id": message["id"], "acceleration": -8 if blocked else min(2, 13 - ego["speed"])}
    print(json.dumps(answer), flush=True)
"""


@pytest.fixture
def one_at_a_time(tmp_path):
    (tmp_path / "single.py").write_text(ONE_AT_A_TIME)
    return f"cmd:'{sys.executable}' '{tmp_path / 'single.py'}'"


def test_a_planner_that_holds_one_episode_is_given_one_and_may_refuse_a_reset(crosswalk, one_at_a_time):
    episodes, faults, _ = play_with(crosswalk, one_at_a_time, some_trials(crosswalk, 10))
    assert (faults.keys(), faults[7]) == ({7, 8}, "no route")
    assert "acknowledgement of a reset" in faults[8]
    assert (episodes.steps > 0).tolist() == [True] * 7 + [False, False, True]
    assert carla_ast.doctor(one_at_a_time, quiet=True).passed


def test_more_episodes_than_a_planner_holds_are_refused(crosswalk):
    class Single:
        episodes_at_once = 1

        def step(self, obs):
            return Control()

    with pytest.raises(InputError, match="holds 1 episode at once, so it cannot play 2"):
        play(Setup(crosswalk, Single).open(), some_trials(crosswalk, 2))


class Dozes:
    """In one episode in `every`, whatever its seed, it does not see anyone."""

    deterministic = False
    episodes = 0

    def __init__(self, every=3):
        self.every = every

    def reset(self, scene):
        Dozes.episodes += 1
        self.asleep = Dozes.episodes % self.every == 0

    def step(self, obs):
        ahead = [actor.s - obs.ego.s for actor in obs.actors if not self.asleep]
        return Control(-9.0 if any(-3 < gap < 25 for gap in ahead) else min(2.0, 12 - obs.ego.speed))


@pytest.fixture(scope="module")
def dozing(tmp_path_factory):
    scenario = carla_ast.load_scenario("crosswalk")
    others = ("blind_speed", "no_yield", "close_pass", "speeding", "needless_braking", "stuck")
    scenario = scenario.model_validate(scenario.model_dump() | {"rules": dict.fromkeys(others, False)})
    Dozes.episodes = 0
    return carla_ast.run(scenario, Dozes, method="random", steps=6000, out=tmp_path_factory.mktemp("run"), quiet=True)


def test_a_finding_says_how_often_its_example_fails(dozing):
    summary = carla_ast.load_run(dozing.folder).summary
    (finding,) = summary.findings
    assert (summary.deterministic, finding.repeats.plays) == (False, 10)
    assert finding.repeats.failures in (3, 4)
    told = f"Played again 10 times, its example failed {finding.repeats.failures} times."
    assert told in evidence(finding)
    assert told in (dozing.folder / "report.html").read_text()
    assert summary.planner_steps <= 6000


def test_a_check_repeats_the_example_and_never_passes_without(dozing):
    Dozes.episodes = 0
    result = carla_ast.check(dozing, Dozes, sut_args={"every": 5}, quiet=True)
    example = next(case for case in result.cases if case.episode == dozing.summary.findings[0].example)
    assert (example.status, example.evidence, result.summary.episodes) == (Status.FAILING, 4, 5)
    short = carla_ast.check(dozing, Dozes, sut_args={"every": 10**9}, steps=120, quiet=True)
    assert not short.passed
    assert any("not deterministic" in doubt for doubt in short.summary.doubts)


@pytest.mark.parametrize("failures", [0, 1, 3, 10])
def test_a_bug_that_is_still_there_passes_its_repeats_in_under_one_check_in_twenty(failures):
    rng, plays = random.Random(0), plays_to_clear(Repeats(plays=10, failures=failures))
    # Of all rates, those that would have given one failure and then these counts.
    rates = [rng.betavariate(2 + failures, 11 - failures) for _ in range(20_000)]
    missed, with_one_less = (sum((1 - rate) ** times for rate in rates) / len(rates) for times in (plays, plays - 1))
    assert missed < 0.052
    assert with_one_less > 0.048


def test_a_setting_of_the_planners_own_with_the_same_name_is_left_alone(crosswalk):
    @dataclasses.dataclass(slots=True)
    class Policy:
        deterministic: bool = True

        def step(self, obs):
            return Control()

    assert not play_with(crosswalk, Policy, some_trials(crosswalk, 1), workers=0).faults


def test_the_doctor_takes_a_planner_at_its_word():
    class Shaky(Dozes):
        def step(self, obs):
            return Control(random.SystemRandom().random())

    class Unaware(Shaky):
        deterministic = True

    assert [carla_ast.doctor(one, quiet=True).diagnoses[-1].passed for one in (Shaky, Unaware)] == [True, False]
