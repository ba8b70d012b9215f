"""What earlier formats stored, in today's shape. Nothing is judged again, so a run keeps its verdicts."""

import contextlib
import re
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from carla_ast.entries import COLLISION, Verdict, Violation
from carla_ast.errors import InputError
from carla_ast.judging.contact_words import describe_contact
from carla_ast.scenario.protocols import RULES_ON_SPEED
from carla_ast.scenario.road import Road
from carla_ast.scenario.rule_settings import turned_off
from carla_ast.scenario.schema import Place, Scenario


def migrate_summary(fields: dict[str, Any]) -> dict[str, Any]:
    """Format 1 knew only the rule on collisions, and only its closest calls show that an adversary came near."""
    if fields["format"] > 1:
        return fields
    close_calls = fields["collisions"] - fields["verdicts"].get(Verdict.STOPPED.label, 0)
    close_calls += (fields.get("metrics") or {}).get("near_misses", 0)
    return fields | {
        "findings": [{"rule": COLLISION} | finding for finding in fields["findings"]],
        "violations": {COLLISION: fields["verdicts"].get(Verdict.AVOIDABLE.label, 0)},
        "engaged": None if close_calls else 0,
        "exhaustive": fields["settings"]["method"] == "written" and fields["episodes"] == 1,
    }


def migrate_scenario(scenario: Scenario, stored_format: int) -> Scenario:
    """A resumed run gets a new summary and keeps its scenario file, which in format 1 had no `rules`."""
    if stored_format > 1 and "rules" in scenario.model_fields_set:
        return scenario
    if re.search(r"@[\d.]+$", scenario.name):  # a fixed test of format 1 is known only by its name
        scenario = scenario.model_copy(update={"rules": turned_off(scenario.rules, RULES_ON_SPEED)})
    return _on_its_own_road(scenario, scenario.place) if scenario.place else scenario


def _on_its_own_road(scenario: Scenario, place: Place) -> Scenario:
    """Where the map is now read differently, the site is named so that the episodes keep the road they were run on."""
    # Reading maps takes libraries that are slow to import.
    from carla_ast.maps.sites import open_map
    from carla_ast.scenario.laying import FORMAT_1, lay

    sites = open_map(Path(place.map)).format_1_sites
    name = (place.site or next(iter(sites), "")).strip().lower()
    if name not in sites:
        return scenario
    as_stored = place.model_copy(update={"site": FORMAT_1 + name})
    with contextlib.suppress(InputError):  # the site is not usable today
        if _plays_alike(lay(scenario, place), lay(scenario, as_stored)):
            return scenario
    return scenario.model_copy(update={"place": as_stored})


def _plays_alike(first: Road, second: Road) -> bool:
    fields = attrgetter("first_s", "route_d", "lanes", "speed_limit", "left_hand", "walkable")
    return np.array_equal(first.route, second.route) and fields(first) == fields(second)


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
