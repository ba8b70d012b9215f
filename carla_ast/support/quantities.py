"""Units for the numbers that users type, and how large each can be in earnest."""

import math
from dataclasses import dataclass, replace

from carla_ast.state import GRAVITY
from carla_ast.support.units import KMH


@dataclass(frozen=True)
class Quantity:
    """Annotates a field of a `Strict` model. The field's own upper limit holds too, where that is lower."""

    unit: str
    mistaken_for: tuple[tuple[str, float], ...] = ()  # other units, each with its size in ours
    most: float = math.inf  # of either sign
    least: float = 0.0  # of a value above 0

    def up_to(self, most: float) -> "Quantity":
        return replace(self, most=min(self.most, most))

    def at_least(self, least: float) -> "Quantity":
        return replace(self, least=least)

    def doubt_about(self, value: float) -> str | None:
        """What is expected instead, if the value makes no sense in this unit."""
        if self._admits(value):
            return None
        bound = f"at most {self.most:g}" if abs(value) > self.most else f"at least {self.least:g}"
        guesses = [
            f"if {value:g} is in {unit}, write {value * size:.4g}"
            for unit, size in self.mistaken_for
            if self._admits(value * size)
        ]
        return "; ".join([f"expected {self.unit}, {bound}", *guesses])

    def _admits(self, value: float) -> bool:
        return abs(value) <= self.most and not 0 < value < self.least


METRES = Quantity("metres", (("centimetres", 0.01), ("millimetres", 0.001)))
SECONDS = Quantity("seconds", (("milliseconds", 0.001),))
METRES_PER_S = Quantity("m/s", (("km/h", KMH), ("mph", 0.44704)))
METRES_PER_S2 = Quantity("m/s²", (("g", GRAVITY),))
RADIANS = Quantity("radians", (("degrees", math.pi / 180),), most=6.3)
SHARE = Quantity("a share of 1", (("percent", 0.01),))
