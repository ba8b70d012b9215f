"""A run's findings, held against the bugs that were planted."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel
from scipy.optimize import linear_sum_assignment

from carla_ast.entries import COLLISION, Entry
from carla_ast.results.summary import Finding
from carla_ast.state import Array

from .attribution import all_but, attribute, collides
from .case import Case
from .quoting import quotes

PURITY = 0.8  # of a finding's attributable failures must be due to a bug for the finding to be about it


class FindingScore(BaseModel):
    rule: str
    sentence: str
    failures: int
    # The rest is for collisions of which some are due to a bug.
    bug: str | None = None  # the one that it reports, or else the one that explains it best
    reports: bool = False  # it is that bug's own finding
    purity: float = 0.0
    removed: float = 0.0  # the share of its failures that go when that bug alone is fixed
    quoted: list[bool] = []  # for each of that bug's thresholds


def score_findings(
    case: Case, findings: Sequence[Finding], entries: Sequence[Entry]
) -> tuple[list[str], list[FindingScore]]:
    """The bugs to which a stored failure is due, and the score of each finding."""
    failures = {entry.episode: entry for entry in entries if entry.breaks(COLLISION)}
    due = attribute(case, list(failures.values()))
    rows = {episode: row for row, episode in enumerate(failures)}
    members = [[each for each in finding.episodes if finding.rule == COLLISION] for finding in findings]
    purities = np.array([purity_of(due[[rows[each] for each in own]]) for own in members]).reshape(-1, len(case.bugs))
    removed = np.zeros_like(purities)
    for index, own in enumerate(members):
        records, shares = [failures[each].record for each in own], purities[index]
        for column in np.flatnonzero((shares > 0) & (shares >= min(PURITY, shares.max()))).tolist():
            removed[index, column] = 1 - collides(case, all_but(case, case.bugs[column]), records).mean()
    fits = purities + removed
    owners, scores = own_findings(purities, fits * np.array([len(own) for own in members])[:, None]), []
    for index, finding in enumerate(findings):
        score = FindingScore(rule=finding.rule, sentence=finding.sentence, failures=len(finding.episodes))
        if purities[index].any():
            column = owners.get(index, int(fits[index].argmax()))
            bug = case.bugs[column]
            score.bug, score.reports, score.purity = bug.name, index in owners, float(purities[index, column])
            score.removed = float(removed[index, column])
            score.quoted = [quotes(finding.sentence, threshold) for threshold in bug.thresholds]
        scores.append(score)
    return [bug.name for column, bug in enumerate(case.bugs) if due[:, column].any()], scores


def purity_of(due: Array) -> Array:
    """[bugs]: of the failures that are due to any bug, the share that is due to each. `due` is [failures, bugs]."""
    return due.sum(axis=0) / max(due.any(axis=1).sum(), 1)


def own_findings(purities: Array, preferences: Array) -> dict[int, int]:
    """By finding, the bug that it reports. Both arrays are [findings, bugs].

    A failure can be due to two bugs, yet one finding reports only one. So the two are paired, as many as can be, and
    `preferences` only chooses between such pairings.
    """
    pure, slight = purities >= PURITY, preferences / (preferences.sum() + 1)
    findings, bugs = linear_sum_assignment(pure * (1 + slight), maximize=True)
    return {finding: bug for finding, bug in zip(findings.tolist(), bugs.tolist(), strict=True) if pure[finding, bug]}
