"""The sound planner with one planted defect each, which breaks a rule other than `collision`."""

from dataclasses import replace

import numpy as np

from carla_ast.state import EGO, STATIC, VD, VS, YAW, Array, D, S
from carla_ast.sut.contract import Observations

from .further_defects import Remembering
from .sound import MARGIN, Sighting, Sound


class FastPastParked(Sound):
    """`blind_speed`: it does not slow for parked cars, and takes half a second to confirm someone who appears."""

    def step_batch(self, seen: Observations) -> Array:
        return super().step_batch(replace(seen, visible=seen.visible & (self.world.bodies["dynamics"] != STATIC)))

    def overlooks(self, sighting: Sighting, seen: Observations) -> Array:
        return sighting.age < 0.5


class TakesPriority(Sound):
    """`no_yield`: at a crosswalk it waits only for someone whom it would otherwise hit."""

    def overlooks(self, sighting: Sighting, seen: Observations) -> Array:
        return np.isinf(sighting.age) & (sighting.clearance + MARGIN > 1.05)


class Squeezes(Sound):
    """`close_pass`: it ignores whoever walks along the road outside its path."""

    def overlooks(self, sighting: Sighting, seen: Observations) -> Array:
        return (sighting.clearance > 0) & ~sighting.hazard & (np.abs(sighting.along) > 0.5)


class Hurries(Remembering):
    """`speeding`: once someone has stood beside the road for 0.6 s, it hurries past at 4 m/s over the limit."""

    def step_batch(self, seen: Observations) -> Array:
        accelerations, others = super().step_batch(seen), seen.states[:, 1:]
        standing = (np.hypot(others[..., VS], others[..., VD]) < 0.2) & (
            others[..., D] < self.world.road.lane_edges()[0]
        )
        hurrying = (self.seconds_of(standing, seen) > 0.5).any(axis=1) & standing.any(axis=1)
        return np.where(
            hurrying, np.minimum(2 * (self.world.road.speed_limit + 4 - seen.states[:, EGO, VS]), 3.5), accelerations
        )


class Shies(Sound):
    """`off_road`: it steers toward the kerb while someone on its far side walks toward it."""

    def step_batch(self, seen: Observations) -> Array:
        ego, others = seen.states[:, EGO], seen.states[:, 1:]
        ahead, aside = (others[..., index] - ego[:, [index]] for index in (S, D))
        startled = ((ahead > 0) & (ahead < 25) & (aside > 2) & (others[..., VD] < -0.5)).any(axis=1)
        wanted_yaw = np.clip(0.15 * (self.world.road.route_d - 2.0 * startled - ego[:, D]), -0.3, 0.3)
        return np.column_stack([super().step_batch(seen), 0.6 * (wanted_yaw - ego[:, YAW])])


class Phantom(Sound):
    """`needless_braking`: it takes someone who runs along the pavement for someone who crosses."""

    def step_batch(self, seen: Observations) -> Array:
        ego, others = seen.states[:, EGO], seen.states[:, 1:]
        ahead, aside = (others[..., index] - ego[:, [index]] for index in (S, D))
        mistaken = ((ahead > 0) & (ahead < 15) & (np.abs(aside) < 4) & (np.abs(others[..., VS]) > 2)).any(axis=1)
        return np.where(mistaken, -7.0, super().step_batch(seen))


class GivesUp(Remembering):
    """`stuck`: once it has stood for two seconds, it never drives off."""

    def step_batch(self, seen: Observations) -> Array:
        stood = self.seconds_of(seen.states[:, [EGO], VS] < 0.3, seen)[:, 0]
        return np.where(stood >= 2, -1.0, super().step_batch(seen))
