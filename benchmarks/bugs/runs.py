"""One search of the benchmark, and what is measured of it."""

import time
from typing import Any, NamedTuple

from pydantic import BaseModel

from carla_ast.results.summary import Settings
from carla_ast.search.campaign import Campaign

from .case import Case
from .scoring import FindingScore, score_findings
from .setups import setup_of
from .triggers import FailureLog

OURS = "guided"
ABLATIONS: dict[str, dict[str, Any]] = {
    "no scouting": {"scouting": False},
    "no pursuit of causes": {"pursuit": False},
    "no experiments during the search": {"experiments": False},
}


class BugSearch(NamedTuple):
    case: Case
    contender: str  # a method, or one of the ABLATIONS of ours
    steps: int
    seed: int
    explains: bool = True  # else it spends every step on searching, and establishes no cause

    @property
    def file_name(self) -> str:
        return f"{self.case.name}-{self.contender.replace(' ', '_')}-{self.steps}-{self.seed}.json"


class BugScore(BaseModel):
    first_steps: dict[str, int | None]  # for every bug, the planner steps until a failure was due to it
    triggered: list[str]  # the bugs to which a stored failure is due
    findings: list[FindingScore]  # of all rules
    kinds: int
    seconds: float  # of the search and its findings, without the scoring
    cpu_seconds: float

    @property
    def reported(self) -> int:
        return sum(finding.reports for finding in self.findings)

    @property
    def surplus(self) -> int:
        """How many more findings there are than bugs."""
        return max(0, len(self.findings) - len(self.first_steps))


def score_search(search: BugSearch) -> BugScore:
    case, method = search.case, OURS if search.contender in ABLATIONS else search.contender
    settings = Settings(
        scenario=case.scenario,
        sut=case.base,
        sut_args=case.sut_args,
        method=method,
        method_args=ABLATIONS.get(search.contender, {}),
        steps=search.steps,
        seed=search.seed,
        workers=0,
    )
    with Campaign(setup_of(case), settings, explain=search.explains) as campaign:
        log = FailureLog(campaign.meter)
        began, began_cpu = time.perf_counter(), time.process_time()
        campaign.conduct()
        summary = campaign.summary(partial=False)
        seconds, cpu_seconds = time.perf_counter() - began, time.process_time() - began_cpu
    triggered, findings = score_findings(case, summary.findings, campaign.meter.archive.entries())
    return BugScore(
        first_steps={bug.name: log.steps_to_trigger(case, bug) for bug in case.bugs},
        triggered=triggered,
        findings=findings,
        kinds=summary.kinds,
        seconds=seconds,
        cpu_seconds=cpu_seconds,
    )
