"""What a learning adversary observes and does. All is in the road frame, so policies travel."""

import numpy as np

from carla_ast.episodes import Episodes
from carla_ast.scenario.world import World
from carla_ast.state import EGO, POINT_MASS, VD, VS, Array, D, S, Stage
from carla_ast.support.compiled import kernel
from carla_ast.support.noise import POLICY_OBSERVATION, normal

OBSERVATIONS = 8
GAP_SCALE, OFFSET_SCALE, SPEED_SCALE, WALK_SCALE = 20.0, 2.0, 5.0, 1.5


def observe(world: World, episodes: Episodes, rows: Array, steps: Array | None = None) -> Array:
    """float32 [rows, adversaries, OBSERVATIONS] at the given step of each row, or its newest.

    These are the paper's eight numbers (position and velocity of the ego and of the adversary), centred and scaled.
    """
    observations = np.empty((len(rows), len(world.adversaries), OBSERVATIONS), np.float32)
    _observe(
        world.stage, episodes, rows, episodes.steps[rows] if steps is None else steps, world.adversaries, observations
    )
    return observations


def decisions(world: World, episodes: Episodes) -> tuple[Array, Array]:
    """The row and step of every decision that the adversaries made, episode by episode."""
    steps = np.arange(episodes.times.shape[1])
    rows, steps = np.nonzero((steps < episodes.steps[:, None]) & (steps % world.scenario.decide_every == 0))
    return np.ascontiguousarray(rows), np.ascontiguousarray(steps)


def actions_taken(world: World, episodes: Episodes, rows: Array, steps: Array) -> Array:
    """float32 [rows, adversaries, 2]: commands as actions, within their limits."""
    actions = episodes.commands[rows, steps][:, world.adversaries] / world.action_scale
    walks = (world.bodies["dynamics"][world.adversaries] == POINT_MASS)[:, None]
    shortened = actions / np.maximum(np.linalg.norm(actions, axis=-1, keepdims=True), 1.0)
    return np.where(walks, shortened, np.clip(actions, -1.0, 1.0)).astype(np.float32)


@kernel
def _observe(
    stage: Stage, episodes: Episodes, rows: Array, steps: Array, adversaries: Array, observations: Array
) -> None:
    for line, row in enumerate(rows):
        frame = episodes.states[row, steps[line]]
        for index, actor in enumerate(adversaries):
            ego, own, body = frame[EGO], frame[actor], stage.bodies[actor]
            along_scale = WALK_SCALE if body.dynamics == POINT_MASS else 2 * SPEED_SCALE
            values = (
                (own[S] - ego[S] - stage.bodies[EGO].half_length, GAP_SCALE),
                (own[D] - ego[D], OFFSET_SCALE),
                (ego[VS] - 2 * SPEED_SCALE, SPEED_SCALE),
                (ego[VD], WALK_SCALE),
                (own[S] - body.home_s, GAP_SCALE),
                (own[D] - stage.constants[0].route_d, OFFSET_SCALE),
                (own[VS], along_scale),
                (own[VD], WALK_SCALE),
            )
            for column, (value, scale) in enumerate(values):
                if body.observation_noise > 0.0:
                    draw = (steps[line] * len(frame) + actor) * OBSERVATIONS + column
                    value += body.observation_noise * normal(episodes.seeds[row], POLICY_OBSERVATION, draw)
                observations[line, index, column] = value / scale
