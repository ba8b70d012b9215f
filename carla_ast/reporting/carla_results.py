"""What `validate` found in CARLA, in words."""

from collections import Counter
from typing import Any
from urllib.parse import quote

from carla_ast.entries import COLLISION
from carla_ast.storage.validation_file import Check

_MODES = {"replay": "Recorded path", "policy": "Policy in the loop"}


def badge(checks: list[Check], finding: int) -> str:
    """Empty if the finding was not played there."""
    played = [check for check in checks if check.finding == finding and check.attempts]
    if not played:
        return ""
    return "✓ reproduced in CARLA" if any(check.reproduced for check in played) else "✗ not reproduced in CARLA"


def describe_check(check: Check) -> dict[str, Any]:
    result = "reproduced" if check.reproduced else "not reproduced" if check.attempts else "not played"
    others = Counter(attempt.verdict for attempt in check.attempts if check.rule not in attempt.rules)
    tried = len(check.attempts)
    details = [f"Broke {check.rule} in {tried - others.total()} of {tried} attempts"] * bool(tried)
    if check.rule == COLLISION:
        details += [f"{'no collision' if name == 'none' else name} in {number}" for name, number in others.items()]
    errors = [attempt.adversary_error for attempt in check.attempts if attempt.adversary_error is not None]
    if errors:
        details.append(f"the adversary kept within {max(errors):.2f} m (RMS) of its path in the twin")
    if check.blocked:
        details.append(check.blocked.rstrip("."))
    return {
        "result": f"{_MODES[check.mode]}: {result}.",
        "details": "; ".join(details) + "." * bool(details),
        "video": check.video and f"./{quote(check.video)}",
    }
