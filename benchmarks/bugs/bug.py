"""A planted bug: a hook into one stage of a base planner, with the truth about it."""

import re
from typing import ClassVar, Literal, NamedTuple

from .drive import Command, Drive, Track


class Threshold(NamedTuple):
    value: float
    unit: Literal["m", "s", "m/s", "m/s²"]


class Bug:
    """Its docstring says what is truly wrong. Each episode gets a new instance, which may remember things."""

    name: ClassVar[str]
    description: ClassVar[str]
    stage: ClassVar[str]
    thresholds: ClassVar[tuple[Threshold, ...]] = ()  # those that a true sentence would quote

    def __init_subclass__(cls) -> None:
        cls.name = re.sub(r"(?<!^)(?=[A-Z])", "_", cls.__name__).lower()
        cls.description = " ".join((cls.__doc__ or "").split())


class TrackBug(Bug):
    def passes_on(self, drive: Drive, track: Track) -> bool:
        """Whether the next stage gets the track, which this may have changed."""
        raise NotImplementedError


class TrackingBug(TrackBug):
    stage = "tracking"


class PredictionBug(TrackBug):
    stage = "prediction"


class DecisionBug(TrackBug):
    stage = "decision"


class ControlBug(Bug):
    stage = "control"

    def spoil(self, drive: Drive, command: Command) -> None:
        raise NotImplementedError


def bugs_among(names: dict[str, object]) -> dict[str, type[Bug]]:
    """The bugs that a module defines, given its globals."""
    classes = [each for each in names.values() if isinstance(each, type) and issubclass(each, Bug)]
    return {each.name: each for each in classes if each.__module__ == names["__name__"]}
