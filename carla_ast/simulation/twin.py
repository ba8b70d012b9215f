"""The fast kinematic simulator."""

from carla_ast.actors.dynamics import cornering_grip, grip, mass, roll, walk
from carla_ast.actors.geometry import clip
from carla_ast.episodes import Episodes
from carla_ast.errors import InputError
from carla_ast.scenario.road_frame import world_vector
from carla_ast.scenario.world import World
from carla_ast.simulation.simulator import Simulator
from carla_ast.state import EGO, POINT_MASS, STATIC, Array, S, Stage
from carla_ast.support.compiled import kernel
from carla_ast.sut.driver import Driver


class Twin(Simulator):
    def __init__(self, world: World, driver: Driver) -> None:
        if reason := getattr(driver, "needs_carla_because", None):
            raise InputError(
                f"This planner needs CARLA: {reason}, and the twin has no such thing. "
                "Pass --simulator carla, or try another planner's findings on it with `validate DIR --sut`."
            )
        super().__init__(world, driver)

    def _spawn(self, rows: Array) -> None:
        """The record is all the state that the twin has."""

    def _advance(self, rows: Array) -> None:
        move_bodies(self.world.stage, self.episodes, rows)


@kernel
def move_bodies(stage: Stage, episodes: Episodes, rows: Array) -> None:
    """Write each row's next frame, in the world frame, from its commands."""
    constants = stage.constants[0]
    for row in rows:
        step, seed = episodes.steps[row], episodes.seeds[row]
        for actor in range(len(stage.bodies)):
            body = stage.bodies[actor]
            before, after = episodes.states[row, step, actor], episodes.states[row, step + 1, actor]
            first = second = 0.0
            if step >= body.delay_steps:
                command = episodes.commands[row, step - body.delay_steps, actor]
                first, second = command[0], command[1]
            if body.dynamics == STATIC:
                for column in range(len(before)):
                    after[column] = before[column]
            elif body.dynamics == POINT_MASS:
                ax, ay = world_vector(stage, before[S], first, second)
                walk(before, after, body, ax, ay, constants.step)
            elif actor == EGO:
                limit = grip(constants, seed)
                asked = clip(first, -body.max_brake, body.max_acceleration)
                acceleration = clip(asked / mass(constants, seed), -limit, limit)
                roll(before, after, body, acceleration, second, cornering_grip(constants, seed), constants.step)
            else:
                roll(before, after, body, first, constants.side * second, body.max_lateral_acceleration, constants.step)
