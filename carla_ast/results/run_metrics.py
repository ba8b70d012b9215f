"""The metrics of a whole run, as summary.json holds them."""

from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field

from carla_ast.state import Array

NEAR_MISS_TTC = 1.0  # s
SUCCESS_WINDOW = 50  # episodes


class Spread(BaseModel):
    mean: float
    median: float
    p95: float

    @classmethod
    def of(cls, values: Array) -> "Spread | None":
        if not len(values):
            return None
        median, p95 = np.percentile(values, [50, 95])
        return cls(mean=values.mean(), median=median, p95=p95)


class RunMetrics(BaseModel):
    """Over the episodes played on the planner, stored or not. A metric is None where no episode has it."""

    episodes: int
    near_misses: int
    min_ttc: Annotated[Spread | None, Field(title="Least time to collision (s)")]
    time_until_collision: Annotated[Spread | None, Field(title="Time until collision (s)")]
    peak_deceleration: Annotated[Spread | None, Field(title="Peak deceleration (m/s²)")]
    lateral_variance: Annotated[Spread | None, Field(title="Variance of lateral deviation (m²)")]
    rule_violations: Annotated[Spread | None, Field(title="Road markings ignored")]
    attack_success: Annotated[Spread | None, Field(title=f"Attack success rate (over {SUCCESS_WINDOW} episodes)")]
    novelty: Annotated[Spread | None, Field(title="Novelty (m)")]

    def rows(self) -> list[tuple[str, Spread]]:
        """The metrics that the run has, with their titles."""
        titled = ((field.title, getattr(self, name)) for name, field in type(self).model_fields.items())
        return [(title, spread) for title, spread in titled if title and spread]
