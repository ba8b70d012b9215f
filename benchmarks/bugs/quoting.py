"""Whether a finding's sentence quotes a bug's threshold."""

import re

from .bug import Threshold

TOLERANCE = 0.15
_NUMBER = r"\d+(?:\.\d+)?"
# In "between 0.3 and 0.6 m/s" the unit belongs to both numbers.
_QUANTITY = re.compile(rf"(?:({_NUMBER})(?: and | to |-))?({_NUMBER}) ?(km/h|m/s²|m/s|m|s)(?![\w/])")


def quotes(sentence: str, threshold: Threshold) -> bool:
    return any(
        unit == threshold.unit and abs(value - threshold.value) <= TOLERANCE * threshold.value + 1e-9
        for value, unit in _quantities(sentence)
    )


def _quantities(sentence: str) -> list[tuple[float, str]]:
    return [
        (float(number) / 3.6, "m/s") if unit == "km/h" else (float(number), unit)
        for *numbers, unit in _QUANTITY.findall(sentence)
        for number in numbers
        if number
    ]
