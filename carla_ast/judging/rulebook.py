"""The rules that hold in a scenario, and episodes judged by them."""

import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from carla_ast.entries import Entry, Violation
from carla_ast.episodes import Episodes
from carla_ast.judging.judge import judge
from carla_ast.judging.rule import Rule
from carla_ast.scenario.rule_settings import refuse_unknown_rules
from carla_ast.scenario.world import World
from carla_ast.simulation.trials import Trials
from carla_ast.state import Array, Record
from carla_ast.support.plugins import known_names, load_plugin


class Rulebook:
    def __init__(self, world: World) -> None:
        given = world.scenario.rules
        refuse_unknown_rules(given, f"Scenario {world.scenario.name!r}")
        rules: dict[str, Rule] = {
            name: load_plugin("rule", name)(**given.get(name, {})) for name in known_names("rule")
        }
        in_force = [(name, rule) for name, rule in rules.items() if rule.enabled and rule.applies(world)]
        self.world = world
        self.rules = dict(sorted(in_force, key=lambda named: -named[1].harm))  # the most harmful first

    def judge(
        self, trials: Trials, episodes: Episodes, first_episode: int = 0, faults: Mapping[int, str] | None = None
    ) -> "Results":
        judgements = judge(self.world, episodes)
        assessments = {name: rule.assess(self.world, episodes, judgements, 0.0) for name, rule in self.rules.items()}
        return Results(self, first_episode, trials, episodes, judgements, assessments, faults or {})

    def violation(self, name: str, assessment: Record, judgement: Record) -> Violation:
        violation = Violation(name, *assessment.item())
        return violation._replace(account=self.rules[name].account(self.world, violation, judgement))


@functools.lru_cache(maxsize=4)
def rulebook_of(world: World) -> Rulebook:
    return Rulebook(world)


class Results(NamedTuple):
    """Judged episodes, numbered on from `first_episode`, with the trials that led to them."""

    rulebook: Rulebook
    first_episode: int
    trials: Trials
    episodes: Episodes
    judgements: Array  # JUDGEMENT
    assessments: dict[str, Array]  # ASSESSMENT, by rule
    faults: Mapping[int, str]  # by row: how the planner failed

    @classmethod
    def join(cls, trials: Trials, chunks: Sequence["Results"]) -> "Results":
        """Of one chunk or more that follow each other, and together are `trials`."""
        first = chunks[0]
        if len(chunks) == 1:
            return first
        return first._replace(
            trials=trials,
            episodes=Episodes.join([chunk.episodes for chunk in chunks]),
            judgements=np.concatenate([chunk.judgements for chunk in chunks]),
            assessments={name: np.concatenate([one.assessments[name] for one in chunks]) for name in first.assessments},
            faults={
                chunk.first_episode - first.first_episode + row: fault
                for chunk in chunks
                for row, fault in chunk.faults.items()
            },
        )

    def breaks(self, rule: str) -> Array:
        """bool [episodes]."""
        return self.assessments[rule]["margin"] > 0 if rule in self.assessments else np.zeros(self.episodes.size, bool)

    @property
    def failed(self) -> Array:
        """bool [episodes]: whether each breaks any rule."""
        return np.logical_or.reduce([np.zeros(self.episodes.size, bool), *map(self.breaks, self.assessments)])

    def entry(self, row: int) -> Entry:
        adversary, parameters = self.trials.adversary.name, np.array(self.trials.parameters[row], dtype=float)
        record, judgement = self.episodes.single(row), self.judgements[row].copy()
        violations = tuple(
            self.rulebook.violation(name, assessments[row], judgement)
            for name, assessments in self.assessments.items()
            if assessments["margin"][row] > 0
        )
        return Entry(
            self.first_episode + int(row), record, judgement, adversary, parameters, self.faults.get(row), violations
        )
