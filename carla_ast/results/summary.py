"""What a run was asked to do and what came of it: the content of summary.json."""

import json
import os
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field

from carla_ast.results.run_metrics import RunMetrics
from carla_ast.support.strict import Strict

FORMAT = 2


def _storable(arguments: dict[str, Any]) -> dict[str, Any]:
    for name, value in arguments.items():
        try:
            json.dumps(value, allow_nan=False, default=os.fspath)
        except (TypeError, ValueError):
            kinds = "text, a path, a finite number, or a list or dict of those"
            raise ValueError(f"{name} is stored with the run, so it must be {kinds}, not {value!r:.80}") from None
    return arguments


Arguments = Annotated[dict[str, Any], AfterValidator(_storable)]


class Settings(Strict):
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


class Tally(BaseModel):
    planner_steps: int = 0
    seconds: float = 0.0
    episodes: int = 0
    collisions: int = 0
    verdicts: dict[str, int] = {}  # of the collisions
    planner_faults: int = 0
    reruns: int = 0  # episodes that were played again, and then finished, after a planner or worker was lost
    kinds: int = 0
    discoveries: list[int] = []  # planner steps spent when each new kind was found


class Evaluation(BaseModel):
    """What the trained adversary does from test starts that it never trained on."""

    episodes: int
    avoidable_rate: float
    kinds: int
    collision_rate: float  # the paper's CR
    rss_improper: float  # RSS_Prop
    path_diversity: float | None  # PTD, in metres; None with fewer than two collisions
    jerk: float


class Finding(BaseModel):
    """Violations of one rule that share a cause."""

    number: int  # from 1, the most harmful first
    rule: str
    sentence: str
    kinds: int  # the rule's cells that it reaches
    episodes: list[int]  # the stored failures that belong to it
    example: int  # the simplest and most natural of them
    worst_impact_speed: float  # 0 without a contact
    naturalness: Literal["ordinary", "unusual", "rare"]  # of the example


class Fault(BaseModel):
    """Stored episodes in which the planner crashed, hung or answered nonsense, in the same way."""

    sentence: str
    episodes: list[int]
    example: int  # the shortest


class Summary(Tally):
    format: int = FORMAT
    partial: bool  # the run is still going, or was stopped early
    stopped_by: str | None = None
    settings: Settings
    versions: dict[str, str]
    findings: list[Finding] = []
    faults: list[Fault] = []
    evaluation: Evaluation | None = None
    metrics: RunMetrics | None = None
    curves: dict[str, list[float]] = {}  # of training, by name
    notes: dict[str, float | str] = {}  # what the method wants the user to know, by label
