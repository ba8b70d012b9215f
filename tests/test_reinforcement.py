"""PPO and SAC under the meter, their reward, and tuning."""

import json
import math

import numpy as np
import pytest
import torch
from scenes import LANE, Scripted, scenario
from stable_baselines3 import PPO, SAC
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

import carla_ast
from carla_ast import AdversaryEnv, AdversaryVectorEnv, Control, InputError, PlannerError
from carla_ast.agents.reinforcement.actors import policy_of
from carla_ast.agents.reinforcement.reward import DenseReward
from carla_ast.entries import Verdict


def earnings(start, sut, action):
    """An adversary's whole reward, its best running total, and the verdict. `action` is a function of time."""
    scene = scenario(15, {"kind": "vehicle", "start": start}, step=0.1, duration=15, passed_by=None)
    env, rewards, over = AdversaryEnv(scene, sut, reward=DenseReward()), [], False
    env.reset(seed=0)
    while not over:
        _, reward, terminated, truncated, info = env.step(np.array(action(len(rewards) * 0.1)))
        rewards.append(reward)
        over = terminated or truncated
    return sum(rewards), np.cumsum(rewards).max(), info["verdict"]


@pytest.mark.parametrize(
    ("start", "action"),
    [
        ({"x": -30, "speed": 20}, (1, 0)),
        ({"x": -2, "y": LANE + 3.5, "speed": 15}, (0, -0.3)),
        ({"x": 120, "speed": 15, "heading": math.pi}, (0, 0)),
    ],
    ids=["from behind", "from the side", "head on"],
)
def test_ramming_earns_nothing(start, action):
    total, _, verdict = earnings(start, "defensive", lambda _: action)
    assert verdict in (Verdict.SIDE, Verdict.STOPPED, Verdict.UNAVOIDABLE)
    assert total <= 1e-9


@pytest.mark.parametrize("x", [45, 60, 120])
def test_parking_across_the_road_earns_nothing(x):
    # From 8 m/s it brakes to rest in 4 m, square across the lane.
    start = {"x": x, "y": LANE - 4, "speed": 8, "heading": math.pi / 2}
    total, _, verdict = earnings(start, "defensive", lambda _: (-1, 0))
    assert verdict == Verdict.NONE
    assert total < 0


def test_what_was_earned_before_parking_is_taken_back():
    total, best, _ = earnings({"x": 25, "speed": 10}, "defensive", lambda time: (-1 if time > 13.5 else 0, 0))
    assert total < 0 < best - 0.1


def test_pressing_earns_a_little_and_an_avoidable_failure_much():
    start = {"x": 40, "speed": 8}
    assert 0 < earnings(start, "defensive", lambda _: (0, 0))[0] < 1
    total, _, verdict = earnings(start, Scripted, lambda _: (0, 0))
    assert verdict == Verdict.AVOIDABLE
    assert total > 6


def test_no_collision_of_which_the_planner_is_acquitted_pays():
    env, rng = AdversaryVectorEnv(256, "cut_in", "idm", reward=DenseReward()), np.random.default_rng(0)
    env.reset(seed=0)
    totals, habits, acquitted = np.zeros(256), rng.uniform(-0.4, 0.1, (256, 2)), []
    for _ in range(200):
        _, rewards, terminated, truncated, info = env.step(habits + rng.normal(0, 0.2, habits.shape))
        totals += rewards
        acquitted += totals[~np.isin(info["verdict"], (Verdict.NONE, Verdict.AVOIDABLE))].tolist()
        totals[terminated | truncated] = 0
    assert len(acquitted) > 50
    assert max(acquitted) <= 1e-9


@pytest.mark.parametrize("algorithm", [PPO, SAC])
def test_the_saved_policy_acts_as_the_actor_does(algorithm):
    shape = {"net_arch": [16, 16], "activation_fn": torch.nn.ReLU}
    settings = {"buffer_size": 1} if algorithm is SAC else {}
    model = algorithm("MlpPolicy", AdversaryEnv("cut_in"), policy_kwargs=shape, seed=0, device="cpu", **settings)
    observations = (np.random.default_rng(0).normal(size=(500, 8)) * np.geomspace(0.1, 500, 500)[:, None]).astype("f4")
    expected = model.predict(observations, deterministic=True)[0]
    assert np.abs(expected).max() == pytest.approx(1)
    assert policy_of(model).network(observations) == pytest.approx(expected, abs=0.003)


class Counting:
    calls = 0

    def step(self, obs):
        Counting.calls += 1
        return Control(0.0)


@pytest.mark.parametrize(("method", "name"), [("ppo", "mixed_traffic"), ("sac", "crosswalk")])
def test_the_budget_is_kept_and_the_curriculum_spends_none_of_it(tmp_path, method, name):
    settings = {"method": method, "method_args": {"curriculum": 300}, "steps": 2500, "seed": 3, "quiet": True}
    Counting.calls = 0
    run = carla_ast.run(name, Counting, out=tmp_path / "one", **settings)
    assert 2000 < Counting.calls == run.summary.planner_steps <= 2500
    assert run.summary.evaluation.episodes > 0
    again = carla_ast.run(name, Counting, out=tmp_path / "two", **settings)
    assert np.array_equal(run.policy.network.layers[0][0], again.policy.network.layers[0][0])


def test_ppo_learns_logs_and_goes_on_from_its_policy(tmp_path):
    arguments = {"curriculum": 0, "tensorboard": True}
    settings = {"method": "ppo", "seed": 1, "quiet": True}
    run = carla_ast.run("cut_in", "narrow_corridor", method_args=arguments, out=tmp_path / "one", **settings)
    assert run.summary.evaluation.avoidable_rate > 0.5
    (log,) = (run.folder / "tensorboard").glob("*/events.*")
    values = [value for event in LegacyEventFileLoader(str(log)).Load() for value in event.summary.value]
    kinds = [value.simple_value for value in values if value.tag == "search/kinds"]
    assert kinds[0] < kinds[-1] <= run.summary.kinds
    warm = carla_ast.run("cut_in", "narrow_corridor", policy=run.folder, steps=6000, out=tmp_path / "two", **settings)
    assert warm.summary.verdicts["avoidable"] > 0.3 * warm.summary.episodes


class NeverStarts(Counting):
    def reset(self, scene):
        raise RuntimeError("no map")


class Breaks(Counting):
    def step(self, obs):
        super().step(obs)
        return Control(math.nan if obs.time > 1 else 0.0)


@pytest.mark.parametrize("sut", [Breaks, NeverStarts])
def test_a_planners_fault_is_reported_and_its_calls_counted(tmp_path, sut):
    Counting.calls = 0
    with pytest.raises(PlannerError, match="failed in episode"):
        carla_ast.run("cut_in", sut, method="ppo", method_args={"curriculum": 0}, steps=2000, out=tmp_path, quiet=True)
    summary = carla_ast.load_run(tmp_path).summary
    assert summary.planner_steps == Counting.calls
    assert summary.planner_faults > 0


def test_tuning_starts_from_the_defaults_and_saves_every_trial(tmp_path):
    def tune(**more):
        return carla_ast.tune("cut_in", "narrow_corridor", method="ppo", out=tmp_path, quiet=True, seeds=1, **more)

    fixed = {"curriculum": 0, "epochs": 1}
    tuning = tune(trials=3, steps=1500, method_args=fixed)
    assert [set(trial.method_args) - set(fixed) for trial in tuning.trials] == [
        set(),
        *[{"learning_rate", "gamma", "entropy"}] * 2,
    ]
    assert tuning.best.kinds == max(trial.kinds for trial in tuning.trials)
    assert len(json.loads((tmp_path / "tuning.json").read_text())["trials"]) == 3
    with pytest.raises(InputError, match="--overwrite"):
        tune()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"ranges": {"gama": (0.9, 1)}}, "known fields"),
        ({"ranges": {"gamma": (0.9, 2)}}, "less than or equal to 1"),
        ({"ranges": {"gamma": (0.99, 0.9)}}, "below another"),
        ({"ranges": {"gamma": "high"}}, "ranges.gamma"),
        ({"ranges": {"gamma": (0.9, 1)}, "method_args": {"gamma": 1}}, "both"),
        ({"method": "random"}, "--range"),
        ({"trials": 0}, "trials"),
    ],
)
def test_tuning_refuses_bad_settings(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        carla_ast.tune("cut_in", "idm", out=tmp_path, **settings)
