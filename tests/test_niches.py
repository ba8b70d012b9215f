import pytest
from scenes import LANE, pedestrian, play_scene, scenario

from carla_ast.agents.guided.niches import niche_offers
from carla_ast.judging.judge import judge
from carla_ast.judging.kinds import cell_of


def neighbours_of_a_failure(speed, offset, vx, vy):
    walker = pedestrian(0.3 + 4 * (speed - vx), LANE + offset - 4 * vy, vx, vy)
    world, episodes = play_scene(scenario(speed, walker))
    ahead = niche_offers(world, episodes, judge(world, episodes))
    assert ahead.scores[0] > 1
    return {cell_of(kind): score for kind, score in zip(ahead.kinds[1:].tolist(), ahead.scores[1:], strict=True)}


def test_a_failure_leads_toward_each_kind_next_to_it_by_its_distance_from_the_border():
    # In cells: speed 12 / 2.5 = 4.8, place 2.5 + 0.098 / 0.49 = 2.7, heading 0.5, other speed 1.2 / 0.5 = 2.4.
    assert neighbours_of_a_failure(12, 0.098, 1.2, 0) == pytest.approx(
        {
            (3, 2, 0, 2): -0.8,
            (5, 2, 0, 2): -0.2,
            (4, 1, 0, 2): -0.7,
            (4, 3, 0, 2): -0.3,
            (4, 2, 7, 2): -0.5,
            (4, 2, 1, 2): -0.5,
            (4, 2, 0, 1): -0.4,
            (4, 2, 0, 3): -0.6,
        }
    )


def test_there_is_no_kind_past_the_top_speed_or_the_end_of_the_bumper():
    assert set(neighbours_of_a_failure(22, 0.8, 2.8, 0)) == {
        (6, 4, 0, 5),
        (7, 3, 0, 5),
        (7, 4, 7, 5),
        (7, 4, 1, 5),
        (7, 4, 0, 4),
    }
