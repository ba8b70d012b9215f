"""From a case to the world and the planner that it is played with."""

import functools
from collections.abc import Iterable

from carla_ast.scenario.files import load_scenario
from carla_ast.scenario.schema import Scenario
from carla_ast.scenario.world import World
from carla_ast.simulation.setup import Setup

from .bug import Bug
from .case import Case
from .planners.sampler import Sampler
from .planners.stack import Stack
from .planners.state_machine import StateMachine
from .planners.stopping_distance import StoppingDistance

BASES: dict[str, type[Stack]] = {"stopping": StoppingDistance, "machine": StateMachine, "sampler": Sampler}
STEP = 0.1  # s
_VARIANTS = {"dropout": ("crosswalk", {"perception": {"dropout": 0.1, "dropout_duration": 0.2}})}


def world_of(case: Case) -> World:
    return _world(case.scenario)


def setup_of(case: Case, bugs: Iterable[type[Bug]] | None = None) -> Setup:
    """With the case's own bugs, unless others are given."""
    planted = case if bugs is None else case._replace(bugs=tuple(bugs))
    return Setup(world_of(case), BASES[case.base], planted.sut_args)


@functools.cache
def _world(name: str) -> World:
    shipped, changes = _VARIANTS.get(name, (name, {}))
    fields = load_scenario(shipped).model_dump() | {"name": name, "step": STEP, "decision_period": 2 * STEP}
    return World(Scenario.model_validate(fields | changes))
