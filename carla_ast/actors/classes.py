"""The classes of actor. Code asks for a body's shape, its dynamics or whether it is vulnerable, not for its class."""

from typing import NamedTuple

from carla_ast.state import BICYCLE, BOX, DISC, POINT_MASS, STATIC


class ActorClass(NamedTuple):
    name: str  # the `kind` in a scenario file and in a planner's observation
    shape: int
    dynamics: int
    vulnerable: bool  # a person outside a vehicle: boxes can hide it, it hides nobody, and more rules protect it


CLASSES = (
    ActorClass("vehicle", BOX, BICYCLE, vulnerable=False),
    ActorClass("pedestrian", DISC, POINT_MASS, vulnerable=True),
    ActorClass("obstacle", BOX, STATIC, vulnerable=False),
)
KIND_NAMES = tuple(row.name for row in CLASSES)
