"""What earlier formats stored, in today's shape. Nothing is judged again, so a run keeps its verdicts."""

from typing import Any

from carla_ast.entries import COLLISION, Verdict, Violation
from carla_ast.judging.contact_words import describe_contact


def migrate_summary(fields: dict[str, Any]) -> dict[str, Any]:
    """Format 1 knew only the rule on collisions."""
    if fields["format"] > 1:
        return fields
    return fields | {"findings": [{"rule": COLLISION} | finding for finding in fields.get("findings", [])]}


def migrate_episode(row: dict[str, Any]) -> dict[str, Any]:
    """A row of episodes.parquet. Its columns tell its format, since a resumed run writes its summary last."""
    if "violations" in row:
        return row
    violations = []
    if row["verdict"] == Verdict.AVOIDABLE.label:
        numbers = (row[name] for name in ("struck", "onset_time", "duration", "margin", "kind", "impact_speed"))
        judgement = {"verdict": Verdict.AVOIDABLE, "impact_speed": row["impact_speed"], "margin": row["margin"]}
        violations.append(Violation(COLLISION, *numbers)._asdict() | {"account": describe_contact(judgement)})
    return row | {"violations": violations}
