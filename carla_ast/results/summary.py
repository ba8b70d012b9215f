"""What a run was asked to do and what came of it: the content of summary.json."""

import json
import os
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field, computed_field, model_validator

from carla_ast.masking import mask
from carla_ast.results.outcome import Outcome, doubts_about, outcome_of
from carla_ast.results.run_metrics import RunMetrics
from carla_ast.results.tally import Tally
from carla_ast.support.secrets import apart_from_secrets, conceal
from carla_ast.support.strict import Strict
from carla_ast.sut.specs import PlannerSpec, describe_planner, is_same_planner

FORMAT = 2
CHECK = "check"  # as the method of a run that `check` wrote


def _storable(arguments: dict[str, Any]) -> dict[str, Any]:
    for name, value in arguments.items():
        try:
            json.dumps(value, allow_nan=False, default=os.fspath)
        except (TypeError, ValueError):
            kinds = "text, a path, a finite number, or a list or dict of those"
            raise ValueError(f"{name} is stored with the run, so it must be {kinds}, not {value!r:.80}") from None
    return arguments


Arguments = Annotated[dict[str, Any], AfterValidator(_storable)]
MaskedText = Annotated[str, AfterValidator(mask)]


class Settings(Strict):
    """As they were given, so they may hold secrets. Those in a Summary are concealed."""

    scenario: str
    sut: str
    sut_args: Arguments = {}
    method: str
    method_args: Arguments = {}
    simulator: str = "twin"
    simulator_args: Arguments = {}
    steps: int | None = Field(None, ge=1, le=10**12)
    minutes: float | None = Field(None, gt=0)
    seed: int = Field(0, ge=0)
    workers: int = Field(1, ge=0, le=1024)
    ray: str | None = None  # the address of the cluster that the workers run on

    @model_validator(mode="before")
    @classmethod
    def _learn_secrets(cls, given: Any) -> Any:
        """Before any error can quote one."""
        conceal(given)
        return given

    def concealed(self) -> "Settings":
        return self.model_copy(update=conceal(self.model_dump(exclude={"scenario"})))

    def is_own_planner(self, sut: PlannerSpec) -> bool:
        return is_same_planner(apart_from_secrets(describe_planner(sut)), apart_from_secrets(self.sut))

    def sut_args_for(self, sut: PlannerSpec, given: Mapping[str, Any] | None) -> dict[str, Any]:
        """The settings for a planner that is tried on this run: the run's own go with the run's own planner."""
        return (self.sut_args if self.is_own_planner(sut) else {}) | dict(given or {})


StoredSettings = Annotated[Settings, AfterValidator(Settings.concealed)]


class Evaluation(BaseModel):
    """What the trained adversary does from test starts that it never trained on."""

    episodes: int
    avoidable_rate: float
    kinds: int
    collision_rate: float  # the paper's CR
    rss_improper: float  # RSS_Prop
    path_diversity: float | None  # PTD, in metres; None with fewer than two collisions
    jerk: float


class Condition(BaseModel):
    """Bounds on one feature of what the planner received."""

    feature: str
    at_least: float | None = None
    below: float | None = None


class Experiments(BaseModel):
    """Short scenes that were staged on the planner to test a cause."""

    scenes: int  # that met all its conditions
    lapses: int  # those of them in which the planner did it
    controls: int  # scenes that met all but one
    control_lapses: int


class EstablishedCause(BaseModel):
    symptom: str  # what the planner does wrong
    conditions: list[Condition]  # when; none if it always does
    experiments: Experiments


class Contrast(BaseModel):
    """A stored episode that is like the finding's example but for the cause, and does not fail."""

    episode: int
    difference: str


class Repeats(BaseModel):
    """What came of playing a finding's example again, on a planner that says that it is not deterministic."""

    plays: int = Field(ge=0, le=1000)
    failures: int = Field(ge=0, le=1000)


class Finding(BaseModel):
    """Violations of one rule that share a cause."""

    number: int  # from 1, the most harmful first
    rule: str
    sentence: str
    kinds: int  # the rule's cells that it reaches
    episodes: list[int]  # the stored failures that belong to it
    example: int  # the simplest and most natural of them
    worst_impact_speed: float  # 0 without a contact
    naturalness: Literal["ordinary", "unusual", "rare"]  # of the middle one of its failures
    ordinary_share: float | None = None  # of its failures. None in an older run, whose naturalness is the example's
    causes: list[EstablishedCause] = []  # the one that the sentence names, then any that border on it
    contrast: Contrast | None = None
    repeats: Repeats | None = None
    shared: list[int] = []  # stored failures in which the cause of another finding has a part too
    also_breaks: dict[str, list[int]] = {}  # by rule: the stored violations of other rules that have this cause

    @property
    def rules(self) -> list[str]:
        return [self.rule, *self.also_breaks]

    @property
    def failures(self) -> dict[int, str]:
        """Every stored episode in which it has a part, its own first, with the most harmful rule that is broken."""
        rules: dict[int, str] = {}
        for rule, episodes in [(self.rule, self.episodes + self.shared), *self.also_breaks.items()]:
            rules |= {episode: rule for episode in episodes if episode not in rules}
        return rules


class Fault(BaseModel):
    """Stored episodes in which the planner crashed, hung or answered nonsense, in the same way."""

    sentence: MaskedText
    episodes: list[int]
    example: int  # the shortest


class Summary(Tally):
    format: int = FORMAT
    partial: bool  # the run is still going, or was stopped early
    settings: StoredSettings  # before the texts that may repeat their secrets
    stopped_by: MaskedText | None = None
    versions: dict[str, str]
    deterministic: bool = True  # as the planner says of itself
    findings: list[Finding] = []
    faults: list[Fault] = []
    evaluation: Evaluation | None = None
    metrics: RunMetrics | None = None
    curves: dict[str, list[float]] = {}  # of training, by name
    notes: dict[str, float | MaskedText] = {}  # what the method wants the user to know, by label
    caveats: list[str] = []  # doubts that the counts do not show, such as what a check had no budget for

    @property
    def broken_rules(self) -> list[str]:
        """Those of the findings, the most harmful first."""
        named = dict.fromkeys(rule for finding in self.findings for rule in finding.rules)
        return [rule for rule in dict.fromkeys([*self.violations, *named]) if rule in named]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def outcome(self) -> Outcome:
        return outcome_of(bool(self.findings), self.doubts)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def doubts(self) -> list[str]:
        """Why there may be more to find than the findings show."""
        return [*self.caveats, *doubts_about(self, self.partial)]
