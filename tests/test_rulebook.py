"""What holds for all the rules together."""

import cmath
import math

import numpy as np
import pytest
from scenes import LANE, broken, judged, pedestrian, phases, street

import carla_ast
from carla_ast.judging.rulebook import rulebook_of
from carla_ast.scenario.road import Lane, Road
from carla_ast.scenario.world import World

BY_HARM = ["collision", "blind_speed", "no_yield", "off_road", "close_pass", "speeding", "needless_braking", "stuck"]


def in_force(scene):
    return list(rulebook_of(World(scene)).rules)


def test_the_rules_are_ordered_by_harm():
    scene = street(10, pedestrian(50, 1), {"kind": "obstacle", "x": 40, "y": 0}, road={"crosswalk": 50})
    assert in_force(scene) == BY_HARM


def test_a_rule_that_nothing_in_the_scenario_can_break_is_not_in_force():
    assert set(BY_HARM) - set(in_force(carla_ast.load_scenario("along_road"))) == {"blind_speed", "no_yield"}
    assert set(BY_HARM) - set(in_force(carla_ast.load_scenario("cut_in"))) == {"blind_speed", "no_yield", "close_pass"}


@pytest.mark.parametrize("off", [None, "collision", "close_pass", "speeding"])
def test_turning_a_rule_off_leaves_the_others(off):
    scene = street(17, pedestrian(50, 2.1), pedestrian(120, LANE), rules={off: "off"} if off else {})
    assert broken(scene) == [rule for rule in ("collision", "close_pass", "speeding") if rule != off]


def test_a_fixed_test_imposes_its_speed():
    free, fixed = (carla_ast.load_scenario(name) for name in ("ncap_cpnco_50", "ncap_cpnco_50@60"))
    assert set(in_force(free)) - set(in_force(fixed)) == {"blind_speed", "speeding"}
    entry = judged(carla_ast.load_scenario("ncap_cpla_50@80"))
    assert [violation.rule for violation in entry.violations] == ["collision"]
    assert entry.judgement["careful_speed"] == pytest.approx(80 / 3.6)


def two_way_road(angle=0.0, shift=0j, side=1):
    """With a crosswalk at s = 50. With side = -1 it is the mirror image, for left-hand traffic."""

    def placed(*points):
        moved = np.array([shift + complex(s, side * d) * cmath.exp(1j * angle) for s, d in points])
        return np.column_stack([moved.real, moved.imag])

    lanes, crosswalk = (Lane(LANE, 3.5, False), Lane(7.25, 3.5, True)), placed((48, 2), (52, 2), (52, 9), (48, 9))
    return Road(placed((-50, LANE), (400, LANE)), -50, LANE, lanes, 13.9, (crosswalk,), side < 0)


def haphazard(seed):
    """A scene, the ego's commands and the pedestrian's."""
    rng = np.random.default_rng(seed)
    speed, x = rng.choice([rng.uniform(0, 4), *rng.uniform(6, 18, 3)]), rng.choice([50.0, rng.uniform(25, 90)])
    darting = pedestrian(x, 2.2 - (x - rng.uniform(14, 24)) / max(speed, 6), vy=1)
    walker = [darting, pedestrian(x, rng.uniform(1, 2.6)), pedestrian(x, rng.uniform(-3, 7))][rng.integers(3)]
    van = {"kind": "obstacle", "x": x - 3.5, "y": 1.2 if walker is darting else -9, "length": 6, "width": 2}
    drive = phases((rng.uniform(0, 9), 0), (0.5, rng.uniform(-7, 3)))
    drive[-1] = 0.0, rng.choice([None, rng.uniform(-0.02, 0.02)])
    return street(speed, walker, van), drive, rng.uniform(-0.02, 0.02, (30, 2))


@pytest.fixture(scope="module")
def originals():
    scenes = map(haphazard, range(120))
    return [judged(scene, drive=drive, walk=walk, road=two_way_road()).violations for scene, drive, walk in scenes]


def test_haphazard_driving_breaks_every_rule_with_finite_evidence(originals):
    violations = [violation for each in originals for violation in each]
    assert {violation.rule for violation in violations} == set(BY_HARM)
    for violation in violations:
        assert np.isfinite(violation[1:7]).all()
        assert 0 <= violation.onset <= violation.end <= 10
        assert violation.account
        assert "nan" not in violation.account


def test_a_scene_moved_rotated_or_in_left_hand_traffic_is_judged_alike_by_every_rule(originals):
    rng = np.random.default_rng(0)
    for seed, original in enumerate(originals):
        (scene, drive, walk), side = haphazard(seed), rng.choice([1, -1])
        road = two_way_road(rng.uniform(-math.pi, math.pi), complex(*rng.uniform(-1e4, 1e4, 2)), side)
        drive = [(rate, steering and side * steering) for rate, steering in drive]
        moved = judged(scene, drive=drive, walk=walk, road=road).violations
        assert [(one.rule, one.actor, one.cell) for one in moved] == [
            (one.rule, one.actor, one.cell) for one in original
        ]
        for one, other in zip(moved, original, strict=True):
            assert one[2:7] == pytest.approx(other[2:7], abs=1e-5), (seed, one.rule)
