"""The scenario's `perception` settings: the faults between the world and the planner."""

import math

from pydantic import Field

from carla_ast.support.strict import Strict


class Perception(Strict):
    """They apply to the other actors; the ego knows its own state. Boxes always hide the pedestrians behind them."""

    position_noise: float = Field(0.0, ge=0, le=100)  # standard deviation on each axis, drawn anew each step
    velocity_noise: float = Field(0.0, ge=0, le=100)
    delay: float = Field(0.0, ge=0, le=600)
    dropout: float = Field(0.0, ge=0, le=1)  # the share of the time for which an actor is missed
    dropout_duration: float = Field(0.0, ge=0, le=600)  # of each miss; at least one step
    range: float | None = Field(None, gt=0)  # from the ego's centre to the actor's
    field_of_view: float | None = Field(None, gt=0, le=round(2 * math.pi, 1))  # the whole angle, about the heading
