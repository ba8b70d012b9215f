"""Quantities in words."""

KMH = 1 / 3.6  # in m/s


def kmh(speed: float) -> str:
    return f"{speed / KMH:.0f} km/h"


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
