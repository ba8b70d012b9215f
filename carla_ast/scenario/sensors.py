"""The scenario's `perception` settings: the faults between the world and the planner."""

import math
from typing import Annotated

from pydantic import Field

from carla_ast.support.quantities import METRES, METRES_PER_S, RADIANS, SECONDS, SHARE
from carla_ast.support.strict import Strict


class Perception(Strict):
    """They apply to the other actors; the ego knows its own state. Boxes always hide the pedestrians behind them."""

    # Standard deviation on each axis, drawn anew each step
    position_noise: Annotated[float, METRES.up_to(4)] = Field(0.0, ge=0, le=100)
    velocity_noise: Annotated[float, METRES_PER_S.up_to(5)] = Field(0.0, ge=0, le=100)
    delay: Annotated[float, SECONDS.up_to(5)] = Field(0.0, ge=0, le=600)
    dropout: Annotated[float, SHARE] = Field(0.0, ge=0, le=1)  # the share of the time for which an actor is missed
    dropout_duration: Annotated[float, SECONDS.up_to(30)] = Field(0.0, ge=0, le=600)  # of each miss; at least one step
    # From the ego's centre to the actor's
    range: Annotated[float | None, METRES.at_least(1).up_to(2000)] = Field(None, gt=0)
    # The whole angle, about the heading
    field_of_view: Annotated[float | None, RADIANS] = Field(None, gt=0, le=round(2 * math.pi, 1))
