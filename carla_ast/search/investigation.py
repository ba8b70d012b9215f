"""All that is known of why the planner fails, from every episode of a run, and the experiments that add to it."""

import functools
from collections import Counter
from collections.abc import Sequence

import numpy as np

from carla_ast.causes.attribution import SHARED, UNEXPLAINED, Attribution, DecisiveFrames, Family, attribute
from carla_ast.causes.cause import Cause, causes_of, hiding, within_any
from carla_ast.causes.evidence import Evidence
from carla_ast.causes.fitting import refit
from carla_ast.causes.kinship import families_of
from carla_ast.causes.pruning import is_redundant, pruned
from carla_ast.causes.rhythm import rhythm_of
from carla_ast.entries import COLLISION, Entry
from carla_ast.episodes import Episodes
from carla_ast.experiments.design import Designer
from carla_ast.experiments.questions import STAKES, Questions
from carla_ast.experiments.scenes import Scenes
from carla_ast.features.frames import Frames, describe
from carla_ast.judging.rule import Symptom
from carla_ast.judging.rulebook import Results
from carla_ast.results.summary import Finding
from carla_ast.search.meter import Meter
from carla_ast.state import Array
from carla_ast.support.noise import lots
from carla_ast.surrogate.counterfactuals import Counterfactuals
from carla_ast.surrogate.model import Model

_STAGED_CLAIM, _FAILURE_CLAIM = 4.0, 8.0  # to a place in the evidence, against an ordinary episode's
_MOST_BRANCHES = 7
_MOST_CAUSES = dict.fromkeys(Symptom, 3) | {Symptom.NO_BRAKING: 10, Symptom.WEAK_BRAKING: 4, Symptom.STEERING: 4}
_SHOWN = 12  # failures of each cause, from which scenes are cut
_MOST_FAULTS = 10  # in staged scenes, after which no more are staged, since each may cost a restart or a time-out


class Investigation:
    def __init__(self, meter: Meter, seed: int, scene_cost: float) -> None:
        """`scene_cost` is what it costs the simulator to begin an episode, in steps."""
        self._meter, self._world, self._scene_cost = meter, meter.world, scene_cost
        self._rng = np.random.default_rng([seed, 5])
        self._symptoms = sorted({symptom for rule in meter.rulebook.rules.values() for symptom in rule.symptoms})
        self.evidence = {symptom: Evidence(symptom) for symptom in Symptom}
        self.causes: list[Cause] = []
        self.model, self.decisive = Model(), DecisiveFrames(meter.rulebook)
        self.fixes = Counterfactuals(meter.world, self.model)
        self.established: list[Family] = []
        self.unexplained: list[Entry] = []  # stored failures
        self._shown: list[tuple[str, Entry]] = []

    @functools.cached_property
    def _designer(self) -> Designer:
        return Designer(self._world, self._rng)

    def observe(self, results: Results) -> None:
        numbers = results.first_episode + np.arange(results.episodes.size)
        self._add(results.episodes, numbers, results.failed)

    def carry_on_from(self, findings: Sequence[Finding], entries: Sequence[Entry]) -> None:
        """The causes of an earlier run stand until they are tested again."""
        if entries:
            numbers = np.array([entry.episode for entry in entries])
            self._add(
                Episodes.join([entry.record for entry in entries]),
                numbers,
                np.array([bool(entry.violations) for entry in entries]),
            )
        for finding in findings:
            family = [cause for cause in causes_of(finding) if cause.symptom in self._symptoms]
            self.causes += family
            self.established += [family] * bool(family)

    def update(self) -> None:
        """Fit the causes to the answers so far, and sort the failures by them."""
        causes: list[Cause] = []
        for symptom in self._symptoms:
            answers = self.evidence[symptom].answers.outside(hiding(symptom, causes))
            before = {cause: cause.region for cause in self.causes if cause.symptom == symptom}
            own = refit(symptom, list(before), answers, _MOST_CAUSES[symptom])
            for cause in own:
                cause.rhythm = None
                tested = answers.experiments_on(cause.region, [other.region for other in own if other is not cause])
                unmoved = before.get(cause) == cause.region and answers.upholds(cause.region)
                cause.experiments = tested or (cause.experiments if unmoved else None)
            causes += own
        self.causes = causes
        self._take_stock()

    def prune(self) -> None:
        """When no more scenes will be staged: leave out the bounds that the answers do not bear out."""
        for family in families_of(self.causes, self.evidence):
            for cause in family:
                answers = self.evidence[cause.symptom].answers.outside(hiding(cause.symptom, self.causes))
                others = [one.region for one in self.causes if one.symptom == cause.symptom and one not in family]
                cause.region, cause.experiments = pruned(cause, answers, others)
        established = [cause for cause in self.causes if cause.experiments]
        for cause in established:
            if is_redundant(cause, self.evidence[cause.symptom].answers, established):
                cause.experiments = None
        self._take_stock()
        for family in self.established:
            answers = self.evidence[family[0].symptom].answers
            others = [one.region for one in self.causes if one not in family and one.symptom <= family[0].symptom]
            family[0].distinct = answers.show_apart(family[0].region, others)
            family[0].rhythm = rhythm_of(answers, within_any([cause.region for cause in family], answers.bins))

    def refutes(self, causes: Sequence[Cause]) -> bool:
        """Whether the answers so far show that the planner does not have these, which another version had."""
        return bool(causes) and all(self.evidence[one.symptom].answers.refutes(one.region) for one in causes)

    def modelled(self) -> list[Cause]:
        """Those that a surrogate should have a branch for."""
        worth = {one: STAKES[one.symptom] * (4 if one.failures else 1 / (1 + one.pursuits / 4)) for one in self.causes}
        ranked = sorted(worth, key=lambda cause: (cause.borders, -worth[cause]))
        return ranked[:_MOST_BRANCHES]

    def refit_model(self) -> None:
        self.model.refit(self.modelled(), self._rng)

    def design(self, steps: float, scouting: bool, effort: float = 1.0) -> Scenes | None:
        """Scenes of at most `steps` in all, after `refit_model`. With `scouting` they look for new causes too."""
        if self._meter.tally.scene_faults >= _MOST_FAULTS or steps < 1 or not self._symptoms:
            return None
        questions = Questions(self.causes, self.evidence, self._symptoms if scouting else [], self._scene_cost)
        return self._designer.design(questions, self.model.trees[-1], steps, self._moments(), effort)

    def stage(self, scenes: Scenes) -> Frames:
        first, episodes = self._meter.tally.scenes, self._meter.stage(scenes.trials())
        frames = self._add(episodes, -1 - first - np.arange(episodes.size), np.zeros(episodes.size, bool))
        self._designer.learn(scenes, frames)
        return frames

    def _add(self, episodes: Episodes, numbers: Array, failed: Array) -> Frames:
        claims = np.select([numbers < 0, failed], [_STAGED_CLAIM, _FAILURE_CLAIM], 1.0)
        frames = describe(self._world, episodes)
        drawn = lots(numbers[frames.rows], frames.steps)
        self.model.add(frames, drawn)
        for symptom in self._symptoms:
            own = [cause for cause in self.causes if cause.symptom == symptom]
            self.evidence[symptom].add(frames, numbers, failed, claims[frames.rows] / drawn, own)
        return frames

    def _take_stock(self) -> None:
        self.established = families_of([cause for cause in self.causes if cause.experiments], self.evidence)
        self._sort_failures()

    def _sort_failures(self) -> None:
        archive, families = self._meter.archive, families_of(self.causes, self.evidence)
        candidates, labels = archive.candidates(), dict[tuple[str, int], int]()
        self.unexplained, self._shown = [], []
        for family in families:
            for cause in family:
                cause.failures, cause.borders = Counter(), cause is not family[0]
        for name, rule in self._meter.rulebook.rules.items():
            if not rule.symptoms or not (failures := [entry for entry in candidates if entry.breaks(name)]):
                continue
            own = [family for family in families if family[0].symptom in rule.symptoms]
            found = attribute(self.decisive.of(name, failures), len(failures), own)
            labels |= {(name, failures[row].episode): SHARED for row in np.flatnonzero(found.owners == SHARED)}
            for owner in set(found.owners.tolist()) - {SHARED}:
                members = [failures[row] for row in np.flatnonzero(found.owners == owner)]
                labels |= {(name, entry.episode): owner for entry in members}
                self._shown += [(name, members[row]) for row in self._rng.permutation(len(members))[:_SHOWN]]
                if owner == UNEXPLAINED:
                    self.unexplained += members
                else:
                    alone = self._are_its_alone(name, found.families[owner], found, members)
                    found.families[owner][0].failures[name] = int(alone.sum())
                    labels |= {
                        (name, one.episode): owner + len(own)
                        for one, gone in zip(members, alone, strict=True)
                        if not gone
                    }
        archive.sort_by_cause(labels, self.unexplained)
        self.decisive.keep_only({entry.episode for entry in candidates})

    def _are_its_alone(self, rule: str, family: Family, found: Attribution, failures: Sequence[Entry]) -> Array:
        """bool [failures]: whether the surrogate collides without the other causes, and not without this one."""
        others = found.causes_beside(family)
        if rule != COLLISION or not others or not (surrogate := self.model.surrogate):
            return np.ones(len(failures), bool)
        return self.fixes.remain(failures, others, [surrogate]) > self.fixes.remain(failures, family, [surrogate])

    def _moments(self) -> tuple[Episodes, Frames] | None:
        """Some failures, and a few frames of each in which the planner lapsed."""
        if not self._shown:
            return None
        episodes = Episodes.join([entry.record for _, entry in self._shown])
        frames = describe(self._world, episodes, np.array([one.violation_of(rule).actor for rule, one in self._shown]))
        lapsed = np.flatnonzero(frames.features["lapses"])
        return episodes, frames.take(self._rng.choice(lapsed, 4 * episodes.size) if len(lapsed) else lapsed)
