import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scenes import LANE, Scripted, pedestrian, scenario

from carla_ast import AdversaryEnv, AdversaryVectorEnv, InputError


@pytest.mark.filterwarnings("error", "ignore:.*not having a spec")
def test_the_environment_passes_gymnasiums_checker():
    check_env(AdversaryEnv("crosswalk", "idm"))


@pytest.mark.parametrize(
    ("speed", "distance", "last"),
    [(10, 25, (13, 1.0, True, False)), (10, 15, (8, 0.0, True, False)), (0, 25, (50, 0.0, False, True))],
    ids=["avoidable", "unavoidable", "time up"],
)
def test_only_an_avoidable_failure_is_rewarded_and_a_time_out_is_no_ending(speed, distance, last):
    environment = AdversaryEnv(scenario(speed, pedestrian(distance, LANE)), Scripted)
    environment.reset(seed=0)
    outcomes = [environment.step(np.zeros(2))[1:4] for _ in range(last[0])]
    assert outcomes == [(0.0, False, False)] * (last[0] - 1) + [last[1:]]


def test_the_vector_environment_restarts_an_episode_on_the_step_after_its_end():
    environments = AdversaryVectorEnv(8, "crosswalk", "late")
    environments.action_space.seed(0)
    environments.reset(seed=0)
    ended, restarts = np.zeros(8, dtype=bool), 0
    for _ in range(120):
        observations, rewards, terminated, truncated, _ = environments.step(environments.action_space.sample())
        assert observations in environments.observation_space
        assert ((environments.simulator.episodes.steps == 0) == ended).all()
        assert not np.any([rewards[ended], terminated[ended], truncated[ended]])
        ended, restarts = terminated | truncated, restarts + ended.sum()
    assert restarts >= 16


def test_an_action_that_is_not_a_number_is_refused():
    environment = AdversaryEnv()
    environment.reset(seed=0)
    with pytest.raises(InputError, match="finite"):
        environment.step(np.array([np.nan, 0]))
