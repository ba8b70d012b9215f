"""Contact and lines of sight against shapely, and the road frame against a circle."""

import math

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scenes import LANE, pedestrian, play_scene, scenario

from carla_ast.actors.geometry import NO_CONTACT, is_visible, sweep
from carla_ast.scenario.road import Lane, Road
from carla_ast.scenario.road_frame import locate, place
from carla_ast.scenario.world import World
from carla_ast.state import COLUMNS, HEADING, VD, VS, VX, VY, YAW, D, S, X, Y

DISC, BOX = 1, 2
VAN = {"kind": "obstacle", "x": 0, "y": 0, "length": 6, "width": 0.4}
BODIES = World(scenario(0, pedestrian(0, 0), VAN)).bodies
SIZES = {0: (4.7, 1.85), BOX: (6, 0.4)}


def outlines(actor, poses):
    """From [n, 3] of x, y and heading. A disc's is its centre."""
    centres = poses[:, 0] + 1j * poses[:, 1]
    if actor == DISC:
        return shapely.points(centres.real, centres.imag)
    half = complex(*SIZES[actor]) / 2
    corners = np.array([half, -half.conjugate(), -half, half.conjugate()])
    corners = centres[:, None] + corners * np.exp(1j * poses[:, 2:])
    return shapely.polygons(np.stack([corners.real, corners.imag], axis=-1))


def frame(poses):
    states = np.zeros((3, COLUMNS))
    states[:, [X, Y, HEADING]] = poses
    return states


@given(st.integers(0, 2**32), st.sampled_from([DISC, BOX]), st.sampled_from([0.0, 0.1, 1.5]))
def test_nothing_tunnels_and_no_contact_is_made_up(seed, other, most_turn):
    rng = np.random.default_rng(seed)
    for _ in range(4):
        # The bodies pass near each other in the middle of a step that is far longer than they are.
        middle = rng.uniform(-1, 1, (3, 3)) * [3, 3, math.pi]
        change = rng.uniform(-1, 1, (3, 3)) * [20, 20, most_turn]
        before = middle - change / 2
        fraction = sweep(frame(before), frame(before + change), BODIES, 0, other)

        poses = before + np.linspace(0, min(fraction, 1), 200)[:, None, None] * change
        gaps = shapely.distance(outlines(0, poses[:, 0]), outlines(other, poses[:, other])) - 0.3 * (other == DISC)
        assert fraction == 0 or gaps[:-1].min() > 0
        if fraction == NO_CONTACT:
            assert gaps[-1] > 0
        else:
            assert gaps[-1] < (0.02 if most_turn else 1e-6)


def test_a_disc_passes_a_corner_that_its_bounding_box_would_touch():
    def passes(distance):
        nearest = np.array([2.35, 0.925]) + distance / math.sqrt(2)
        before, after = (frame([(0, 0, 0), (*nearest + shift, 0), (0, 0, 0)]) for shift in ([-1, 1], [1, -1]))
        return sweep(before, after, BODIES, 0, DISC) == NO_CONTACT

    assert passes(0.301)
    assert not passes(0.299)


@given(st.integers(0, 2**32))
def test_a_box_hides_the_pedestrian_behind_it(seed):
    for poses in np.random.default_rng(seed).uniform(-1, 1, (5, 3, 3)) * [6, 6, math.pi]:
        hidden = shapely.LineString(poses[:2, :2]).intersects(outlines(BOX, poses[2:])[0])
        assert is_visible(frame(poses), BODIES, DISC) != hidden


def bend(radius, left_hand=False):
    """A left turn about (0, radius), which begins at the origin."""
    angles = np.linspace(0, 4, 2000)
    route = np.column_stack([radius * np.sin(angles), radius - radius * np.cos(angles)])
    return Road(route, -10.0, LANE, (Lane(LANE, 3.5, False),), 13.9, left_hand=left_hand)


@given(st.floats(20, 200), st.floats(0.1, 3.9), st.floats(-8, 8), st.booleans())
def test_the_road_frame_of_a_bend_is_polar(radius, angle, inward, left_hand):
    stage, side = World(scenario(0, pedestrian(0, 0)), bend(radius, left_hand)).stage, -1 if left_hand else 1
    tangent = np.array([math.cos(angle), math.sin(angle)])
    normal = np.array([-tangent[1], tangent[0]])
    state = np.zeros(COLUMNS)
    state[[X, Y]], state[[VX, VY]] = [0, radius] - (radius - inward) * normal, 2 * tangent + normal
    state[HEADING] = math.remainder(angle + 0.25, math.tau)

    locate(stage, state, radius * angle - 15)
    expected = [radius * angle - 10, LANE + side * inward, side * 0.25, 2, side]
    assert state[[S, D, YAW, VS, VD]] == pytest.approx(expected, abs=0.005)
    back = state.copy()
    back[:S] = 0
    place(stage, back)
    assert back[[X, Y, VX, VY]] == pytest.approx(state[[X, Y, VX, VY]], abs=1e-3)


@pytest.mark.parametrize("left_hand", [False, True])
def test_a_planner_that_does_not_steer_is_kept_on_its_route(left_hand):
    _, episodes = play_scene(scenario(10, pedestrian(140, 0)), road=bend(40, left_hand))
    ego = episodes.frames(0)[:, 0]
    assert np.hypot(ego[:, X], ego[:, Y] - 40) == pytest.approx(40, abs=0.1)
    assert ego[-1, S] - ego[0, S] == pytest.approx(100, abs=0.3)
