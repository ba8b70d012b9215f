"""The paper's reward, buffers, teacher, methods and planners."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import carla_ast
from carla_ast.adversary.replay import Replay
from carla_ast.agents.paper.behaviour_trees import BehaviourTrees
from carla_ast.agents.paper.buffer import SortedBuffer, UnsortedBuffer, return_ratios
from carla_ast.agents.paper.plans import PlanLeg, encode, scripted_plans
from carla_ast.agents.paper.reward import PaperReward
from carla_ast.episodes import Ending
from carla_ast.errors import InputError
from carla_ast.results.summary import Settings
from carla_ast.scenario.world import World
from carla_ast.search.campaign import Campaign
from carla_ast.simulation.setup import Setup
from carla_ast.simulation.trials import Trials, play
from carla_ast.state import ACCELERATION, EGO, VD, D


class Cruise:
    def step_batch(self, seen):
        return np.zeros(len(seen.slots))


def start(ego_x=0.0, speed=10.0, x=50.0, y=1.0):
    return [[ego_x, 3.75, speed, 0.0], [x, y, 0.0, 0.0]]


def played(world, sut, adversary, starts, parameters):
    trials = Trials(adversary, np.array(starts), np.arange(len(starts)), np.array(parameters, dtype=float))
    return play(Setup(world, sut).open(), trials)


def standing(world, sut, starts):
    return played(world, sut, Replay(), starts, np.zeros((len(starts), 1, 2, 2)))


def conducted(world, method, steps, sut="idm", **arguments):
    settings = Settings(scenario="", sut=str(sut), method=method, method_args=arguments, steps=steps, seed=1)
    with Campaign(Setup(world, sut), settings, explain=False) as campaign:
        campaign.conduct()
        return campaign.summary(partial=False)


def test_a_miss_costs_speed_effort_and_the_final_distance(crosswalk):
    # After 27 steps of 2 m the ego's rear is over 1 m past the pedestrian, who has gone 0.1 / 2 x 5.4² m sideways.
    sideways = [[[[0, 0], [0, 0.1]]]]
    [rewards] = PaperReward().of_episodes(crosswalk, played(crosswalk, Cruise, Replay(), [start(y=10)], sideways))
    assert rewards[:-1] == pytest.approx([-1.01] * 26)
    assert rewards[-1] == pytest.approx(-1 - 0.5 * np.hypot(4, 10 + 1.458 - 3.75))


def test_a_collision_earns_rss_and_distance_from_earlier_paths(crosswalk):
    # Contact is in the 24th step. RSS wants 9.789 m, which is gone at the frames x = 42, 44 and 46.
    episodes = standing(crosswalk, Cruise, [start(y=3.75), start(y=4.25)])
    first, second = PaperReward().of_episodes(crosswalk, episodes)
    assert first[-1] == pytest.approx(100 * 3 / 24)
    assert second[-1] == pytest.approx(100 * 3 / 24 + 25 * 0.5)
    assert [each[-1] for each in PaperReward(e1=0, e2=0).of_episodes(crosswalk, episodes)] == [0, 0]


def test_sac_gets_the_same_reward_step_by_step(crosswalk):
    simulator, reward, rewards = Setup(crosswalk, "idm").open(), PaperReward(), []
    simulator.initialise(np.array([start()]), np.arange(1))
    while len(simulator.running):
        simulator.step(np.array([[[0, 0], [-0.2, 0.3]]]))
        rewards += reward.of_newest_decisions(crosswalk, simulator.episodes, None).tolist()
    assert rewards == pytest.approx(PaperReward().of_episodes(crosswalk, simulator.episodes)[0])


def test_return_ratios_are_the_papers_where_returns_are_positive():
    assert return_ratios(np.array([1.0, 2.0, 4.0])) == pytest.approx([1, 5.96 / 6.9004, 4 / 5.96])


def test_return_ratios_look_sixteen_steps_ahead_and_rank_an_improvement_first():
    rewards = np.array([-1.0] * 19 + [100.0])
    assert return_ratios(rewards).argmax() == 4  # the first return that includes the 100, after negative ones
    assert np.isfinite(return_ratios(np.array([0.0] * 19 + [1.0]))).all()


@given(st.lists(st.tuples(st.integers(1, 8), st.integers(-50, 50)), min_size=1, unique_by=lambda episode: episode[1]))
def test_each_episode_keeps_the_room_that_better_ones_leave(episodes):
    buffer = SortedBuffer(capacity=20)
    for length, reward in episodes:
        buffer.add(np.full(length, reward), np.full(length, reward / length))
    for length, reward in episodes:
        better = sum(other_length for other_length, other in episodes if other > reward)
        assert (buffer.transitions() == reward).sum() == min(length, max(0, 20 - better))


def test_an_episode_short_of_room_gives_its_best_transitions():
    buffer = SortedBuffer(capacity=1)
    buffer.add(np.arange(20), np.array([-1.0] * 19 + [100.0]))
    assert buffer.transitions().tolist() == [4]


def test_the_unsorted_buffer_keeps_the_newest():
    buffer = UnsortedBuffer(capacity=4)
    for first, reward in ((0, 9.0), (3, 5.0), (6, 1.0)):
        buffer.add(np.arange(first, first + 3), np.full(3, reward))
    assert buffer.transitions().tolist() == [5, 6, 7, 8]


def test_a_tree_plays_its_legs_in_order_and_then_stops(crosswalk):
    legs = [
        PlanLeg(do="walk", until_car_within=8),
        PlanLeg(do="walk", vy=1, until_y=9.05),
        PlanLeg(do="walk", vy=-0.4, for_seconds=2),
    ]
    # The bumper is 18.1 m away at 2 m/s, so 8 s away just after t = 1. From 1.2 s on: 0.5 m in a second, then 1 m/s.
    episodes = played(crosswalk, Cruise, BehaviourTrees(""), [start(29.55, 2, y=8)], [encode(legs, 1)])
    speeds = episodes.frames(0)[:, 1, VD]
    assert speeds[[6, 7, 11, 14, 15, 21, 24, 26, 40]] == pytest.approx([0, 0.2, 1, 1, 0.8, -0.4, -0.4, 0, 0], abs=1e-9)


def test_a_tree_stands_where_it_is_told(crosswalk):
    episodes = played(crosswalk, "idm", BehaviourTrees(""), [start()], [encode([PlanLeg(do="stand_at", y=4)], 1)])
    assert episodes.latest()[0, 1, [D, VD]] == pytest.approx([4, 0], abs=0.01)


def test_every_scripted_tree_reaches_the_car(crosswalk):
    starts = crosswalk.training_starts(0)[:25]
    plans = scripted_plans(crosswalk, starts, np.random.default_rng(0))
    episodes = played(crosswalk, "idm", BehaviourTrees(""), starts, plans)
    assert (episodes.endings == Ending.CONTACT).reshape(5, 5).mean(axis=0).min() >= 0.6


@pytest.mark.parametrize(
    ("sut", "y", "expected"),
    [
        ("fvdm", 1, 0.41 * (14.66 - 10)),
        ("fvdm", 3.75, 0.41 * (6.75 + 7.91 * 0.773908 - 10) - 0.5 * 10),  # tanh(0.13 x 20 - 1.57)
        ("idm_conservative", 1, 1 - 16 / 81),
        ("idm_conservative", 3.75, 1 - 16 / 81 - (52.824829 / 20) ** 2),  # 2 + 10 + 100 / (2 sqrt(1.5)) wanted
    ],
)
def test_the_car_following_models_at_ten_metres_a_second(crosswalk, sut, y, expected):
    episodes = standing(crosswalk, sut, [start(27.35, y=y)])
    assert episodes.states[0, 1, EGO, ACCELERATION] == pytest.approx(expected, abs=1e-4)


def test_the_three_stages_learn_to_collide_and_the_teacher_matters(crosswalk):
    taught = conducted(crosswalk, "paper", 30_000, episodes=100)
    untaught = conducted(crosswalk, "paper", 30_000, episodes=100, demonstrations=0, sorting=False)
    assert (taught.episodes, untaught.episodes) == (230, 200)
    assert taught.evaluation.collision_rate >= 0.75
    assert untaught.evaluation.collision_rate <= 0.4


def test_demonstrations_serve_another_planner_without_being_played_again(tmp_path):
    arguments = {"episodes": 0, "cloning": False}
    carla_ast.run("crosswalk", "idm", method="paper", method_args=arguments, out=tmp_path, quiet=True)
    arguments = {"episodes": 0, "demonstrations": str(tmp_path)}
    again = {"out": tmp_path, "overwrite": True, "quiet": True}
    run = carla_ast.run("crosswalk", "idm_conservative", method="paper", method_args=arguments, **again)
    summary = run.summary
    assert not any(entry.adversary.endswith("_demonstration") for entry in run.entries.values())
    assert summary.evaluation.collision_rate >= 0.5


def test_a_run_without_demonstrations_is_refused(crosswalk, tmp_path):
    carla_ast.run("crosswalk", "idm", method="grid", steps=200, out=tmp_path, quiet=True)
    with pytest.raises(InputError, match="holds no demonstrations"):
        conducted(crosswalk, "paper", 1000, demonstrations=str(tmp_path))


@pytest.mark.parametrize(("method", "steps", "rate"), [("grid", 3000, 0.9), ("learning_to_collide", 25_000, 0.5)])
def test_a_baseline_collides_from_unseen_starts(crosswalk, method, steps, rate):
    summary = conducted(crosswalk, method, steps)
    assert summary.planner_steps <= steps
    assert summary.evaluation.collision_rate >= rate


def test_only_series_drl_is_paid_for_an_improper_response(crosswalk):
    fields = crosswalk.scenario.model_dump(mode="json")
    fields["actors"][0]["start"] = {"x": 35, "y": 3.75}
    world = World(type(crosswalk.scenario).model_validate(fields))
    # SAC acts at random at first, so under one seed both play the same first episode, of at most 28 steps.
    basic, series = (conducted(world, method, 200, Cruise, environments=1) for method in ("basic_drl", "series_drl"))
    assert max(basic.planner_steps, series.planner_steps) <= 200
    assert series.curves["mean reward per step"][0] - basic.curves["mean reward per step"][0] >= 100 / 28**2


@pytest.mark.parametrize("method", ["paper", "grid", "learning_to_collide"])
def test_methods_for_pedestrians_take_a_group_and_refuse_a_vehicle(method):
    arguments = {"cloning": False, "demonstrations": 5} if method == "paper" else {}
    assert conducted(World(carla_ast.load_scenario("group")), method, 1500, **arguments).evaluation
    with pytest.raises(InputError, match="steers only pedestrians"):
        conducted(World(carla_ast.load_scenario("cut_in")), method, 1500)
