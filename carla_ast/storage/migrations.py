"""What earlier formats stored, in today's shape. Nothing is judged again, so a run keeps its verdicts."""

import re
from typing import Any

from carla_ast.entries import COLLISION, Verdict, Violation
from carla_ast.judging.contact_words import describe_contact
from carla_ast.scenario.protocols import RULES_ON_SPEED
from carla_ast.scenario.rule_settings import turned_off
from carla_ast.scenario.schema import Scenario


def migrate_summary(fields: dict[str, Any]) -> dict[str, Any]:
    """Format 1 knew only the rule on collisions, and counted an adversary's coming near only by its closest calls."""
    if fields["format"] > 1:
        return fields
    return fields | {
        "findings": [{"rule": COLLISION} | finding for finding in fields["findings"]],
        "violations": {COLLISION: fields["verdicts"].get(Verdict.AVOIDABLE.label, 0)},
        "engaged": fields["collisions"] + (fields.get("metrics") or {}).get("near_misses", 0),
        "exhaustive": fields["settings"]["method"] == "written" and fields["episodes"] == 1,
    }


def migrate_scenario(scenario: Scenario, stored_format: int) -> Scenario:
    """A fixed test of format 1 is known only by its name."""
    if stored_format > 1 or not re.search(r"@[\d.]+$", scenario.name):
        return scenario
    return scenario.model_copy(update={"rules": turned_off(scenario.rules, RULES_ON_SPEED)})


def migrate_episode(row: dict[str, Any]) -> dict[str, Any]:
    """A row of episodes.parquet. Its columns tell its format, since a resumed run writes its summary last."""
    if "violations" in row:
        return row
    violations = []
    if row["verdict"] == Verdict.AVOIDABLE.label:
        numbers = (row[name] for name in ("struck", "onset_time", "duration", "margin", "kind", "impact_speed"))
        judgement = {"verdict": Verdict.AVOIDABLE, "impact_speed": row["impact_speed"], "margin": row["margin"]}
        violations.append(Violation(COLLISION, *numbers)._asdict() | {"account": describe_contact(judgement)})
    return row | {"violations": violations, "careful_speed": None, "careful_impact_speed": None}


def migrate_attempt(fields: dict[str, Any]) -> dict[str, Any]:
    """An attempt in validation.json."""
    return {"rules": [COLLISION] * (fields.get("verdict") == Verdict.AVOIDABLE.label)} | fields
