"""What a check found: of each stored failure, of each finding, and in all."""

from collections import Counter
from dataclasses import dataclass
from enum import StrEnum

from carla_ast.entries import Violation
from carla_ast.results.outcome import Outcome
from carla_ast.results.summary import Finding, Summary


class Status(StrEnum):
    FAILING = "still failing"  # the same episode still breaks its rule, or still breaks the planner
    CHANGED = "changed"  # it does not, but it breaks another rule now, or an episode close to it breaks one
    FAULT = "new planner fault"
    UNSETTLED = "not settled"  # it was not played, or the check ended before it could tell
    GONE = "gone"  # only for a finding: its cause is, though its rule is still broken for another
    FIXED = "fixed"


@dataclass(frozen=True)
class Case:
    episode: int  # in the stored run
    finding: str
    status: Status
    detail: str
    evidence: int | None = None  # the episode of this check in which it went wrong


@dataclass(frozen=True)
class CheckResult:
    cases: list[Case]  # one for each stored failure and planner fault
    findings: list[tuple[Finding, Status]]  # the run's
    summary: Summary  # of the check's own episodes: its findings are what the planner does wrong now
    violations: list[Violation]  # the clearest of each rule that it breaks, the most harmful first
    unchecked: list[str]  # rules that the planner was not held to

    @property
    def outcome(self) -> Outcome:
        return self.summary.outcome

    @property
    def passed(self) -> bool:
        return self.outcome == "clear"

    @property
    def planner_steps(self) -> int:
        return self.summary.planner_steps

    @property
    def counts(self) -> Counter[Status]:
        return Counter(case.status for case in self.cases)
