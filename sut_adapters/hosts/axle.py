"""The car's rear axle, from what a step's message says of its centre."""

from __future__ import annotations

import math

from line_protocol import Message


def rear_axle(ego: Message, wheelbase: float) -> tuple[float, float]:
    return ego["x"] - wheelbase / 2 * math.cos(ego["heading"]), ego["y"] - wheelbase / 2 * math.sin(ego["heading"])


def forward_share(ego: Message) -> float:
    """Of the centre's speed. In a bend the centre also moves sideways, and the rear axle only forward."""
    return math.cos(math.atan(math.tan(ego["steering"]) / 2))
