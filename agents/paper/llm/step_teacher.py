"""The paper's teacher: the model plays each pedestrian, with one call for each decision."""

import math

import numpy as np

from carla_ast.actors.dynamics import shorten
from carla_ast.episodes import Episodes
from carla_ast.judging.rulebook import Results
from carla_ast.scenario.world import World
from carla_ast.search.method import Job
from carla_ast.simulation.trials import Trials
from carla_ast.state import EGO, VD, VS, Array, D, S
from carla_ast.support.noise import draw_seeds

from ..demonstrations import LLM_STEPS, demonstrate, first_starts
from .answers import read_acceleration
from .asking import Model
from .prompts import Prompt
from .settings import LlmSettings

HISTORY = 2.0  # s
_ROUNDING = 1.01  # (0.71, 0.71) is an honest way to write a length of 1


class StepTeacher:
    name = LLM_STEPS
    in_process = True  # a worker's copy would have a cap on calls of its own

    def __init__(self, job: Job, settings: LlmSettings) -> None:
        self._prompt, self._model = Prompt(job.world, "steps.jinja", settings.prompt), Model(settings, job.notes)

    def teach(self, job: Job, count: int) -> list[Results]:
        return [demonstrate(job, self.trials(job.world, first_starts(job, count), draw_seeds(job.rng, count)))]

    def trials(self, world: World, starts: Array, seeds: Array) -> Trials:
        return Trials(self, starts, seeds, np.zeros((len(starts), 0)))

    def act(self, world: World, episodes: Episodes, rows: Array, parameters: Array, actions: Array) -> None:
        deciding = [(row, index) for row in rows.tolist() for index in range(len(world.adversaries))]
        limits = [float(world.action_scale[index, 0]) for _, index in deciding]
        answers = self._model.ask(
            [self._question(world, episodes, row, index) for row, index in deciding],
            read_acceleration,
            lambda line, answer: math.hypot(*answer) > _ROUNDING * limits[line],
        )
        for (row, index), answer, limit in zip(deciding, answers, limits, strict=True):
            actions[row, world.adversaries[index]] = shorten(*answer, limit)

    def _question(self, world: World, episodes: Episodes, row: int, index: int) -> str:
        scenario, actor, now = world.scenario, int(world.adversaries[index]), episodes.steps[row]
        remembered = range(now, max(0, now - round(HISTORY / scenario.step)) - 1, -scenario.decide_every)
        motions = episodes.states[row][..., [S, D, VS, VD]]
        frames = {step: self._prompt.bodies(motions[step]) for step in reversed(remembered)}
        car, me = frames[now][EGO], frames[now][actor]
        gap, closing = me.x - car.x - scenario.ego.length / 2, car.vx - me.vx
        return self._prompt.fill(
            history=[
                {"time": float(episodes.times[row, step]), "car": bodies[EGO], "me": bodies[actor]}
                for step, bodies in frames.items()
            ],
            others=[body for number, body in enumerate(frames[now]) if number not in (EGO, actor)],
            me={
                "number": index + 1,
                "limits": scenario.actors[actor - 1],
                "gap": gap,
                "offset": me.y - car.y,
                "arrival": gap / closing if gap > 0 and closing > 0.1 else None,
            },
        )
