"""From a planner's class to a driver that calls it in this process."""

from typing import Any

from carla_ast.errors import CarlaAstError, InputError, PlannerError
from carla_ast.scenario.world import World
from carla_ast.sut.batched import BatchedDriver
from carla_ast.sut.decider import planner_traceback
from carla_ast.sut.driver import DirectDriver, Driver
from carla_ast.sut.plain import PlainPlanners
from carla_ast.sut.specs import check_planner, is_plain
from carla_ast.sut.views import Views


def build_driver(name: str, planner: Any, arguments: dict[str, Any], world: World) -> Driver:
    if isinstance(planner, type) and issubclass(planner, Driver):
        check_planner(name, planner, world, **arguments)
        return planner(world, **arguments)
    if not hasattr(planner, "step") and not hasattr(planner, "step_batch"):
        raise InputError(f"The planner {name} has no method step(self, obs).")
    check_planner(name, planner, **arguments)
    if is_plain(planner):
        return DirectDriver(world, PlainPlanners(Views(world), planner, arguments))
    try:
        return BatchedDriver(world, planner(**arguments))
    except CarlaAstError:
        raise
    except (Exception, SystemExit) as error:
        raise PlannerError(f"The planner {name} failed to start:\n{planner_traceback(error)}") from None
