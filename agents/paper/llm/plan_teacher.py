"""A teacher with one call for each episode: the model writes a plan, hears the verdict, and tries again."""

import json
import math

import numpy as np

from carla_ast.entries import Verdict
from carla_ast.episodes import Ending
from carla_ast.judging.contact_words import describe_contact, describe_reaction
from carla_ast.judging.rulebook import Results
from carla_ast.scenario.world import World
from carla_ast.search.method import Job
from carla_ast.simulation.trials import Trials
from carla_ast.state import EGO, POINT_MASS, VS, Array, D, S
from carla_ast.support.noise import draw_seeds

from ..behaviour_trees import BehaviourTrees
from ..demonstrations import LLM_PLANS, demonstrate, first_starts
from ..plans import MOST_LEGS, PlanLeg, encode
from .answers import Unreadable, read_legs
from .asking import Model
from .prompts import Prompt
from .settings import LlmSettings

ATTEMPTS = 3  # from each start


class PlanTeacher:
    def __init__(self, job: Job, settings: LlmSettings) -> None:
        self._world, self._behaviour = job.world, settings.behaviour
        self._prompt, self._model = Prompt(job.world, "plans.jinja", settings.prompt), Model(settings, job.notes)

    def teach(self, job: Job, count: int) -> list[Results]:
        world, rounds = job.world, []
        starts = first_starts(job, math.ceil(count / ATTEMPTS))
        attempts: list[list[dict[str, str]]] = [[] for _ in starts]
        while count and not job.meter.exhausted:
            starts = starts[: int(min(count, job.meter.steps_left / world.horizon))]
            questions = [self._question(start, earlier) for start, earlier in zip(starts, attempts, strict=False)]
            written = self._model.ask(questions, self._read, lambda _, legs: self._is_too_fast(legs))
            plans = np.array([encode(legs, len(world.adversaries)) for legs in written])
            seeds = draw_seeds(job.rng, len(plans))
            results = demonstrate(job, Trials(BehaviourTrees(LLM_PLANS), starts, seeds, plans))
            for row in range(results.episodes.size):
                plan = json.dumps({"legs": [leg.model_dump(exclude_defaults=True) for leg in written[row]]})
                attempts[row].append({"plan": plan, "outcome": _feedback(world, results, row)})
            rounds.append(results)
            count -= len(starts)
        return rounds

    def _question(self, start: Array, attempts: list[dict[str, str]]) -> str:
        motions, boxes = start.copy(), self._world.bodies["dynamics"] != POINT_MASS
        speeds, headings = start[boxes, 2], start[boxes, 3]
        motions[boxes, 2], motions[boxes, 3] = speeds * np.cos(headings), speeds * np.sin(headings)
        car, *others = self._prompt.bodies(motions)
        return self._prompt.fill(
            car=car, others=others, attempts=attempts, behaviour=self._behaviour, most_legs=MOST_LEGS
        )

    def _read(self, answer: str) -> list[PlanLeg]:
        legs = read_legs(answer)
        try:
            encode(legs, len(self._world.adversaries))
        except ValueError as error:
            raise Unreadable(str(error)) from None
        return legs

    def _is_too_fast(self, legs: list[PlanLeg]) -> bool:
        limits = enumerate(self._world.bodies["max_speed"][self._world.adversaries].tolist(), 1)
        return any(
            math.hypot(leg.vx, leg.vy) > limit and leg.pedestrian in (None, number)
            for number, limit in limits
            for leg in legs
        )


def _feedback(world: World, results: Results, row: int) -> str:
    episodes, judgement = results.episodes, results.judgements[row]
    if judgement["verdict"] != Verdict.NONE:
        return f"{describe_contact(judgement)} {describe_reaction(judgement)}".strip()
    frames = episodes.frames(row)
    gaps = frames[:, world.adversaries, S] - frames[:, [EGO], S] - world.scenario.ego.length / 2
    offsets = frames[:, world.adversaries, D] - frames[:, [EGO], D]
    step, index = np.unravel_index(np.hypot(gaps, offsets).argmin(), gaps.shape)
    walker = frames[step, world.adversaries[index]]
    ending = Ending(episodes.endings[row]).name.lower().replace("_", " ")
    return (
        f"No collision (ending: {ending}). The closest moment was t = {episodes.times[row, step]:.1f} s: pedestrian "
        f"{index + 1} was {gaps[step, index]:.1f} m ahead of the bumper at y = {walker[D]:.1f}, "
        f"and the car moved at {frames[step, EGO, VS]:.1f} m/s."
    )
