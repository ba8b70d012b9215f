"""Which of CARLA's models plays each actor. They cannot be resized, so the scenario takes their sizes instead."""

from typing import Any

from carla_ast.scenario.schema import Car, Ego, Obstacle, Pedestrian, Scenario
from carla_ast.support.strict import validated

from .plan import Part

USUAL_EGO = "vehicle.lincoln.mkz_2020"  # the Leaderboard's
ADULT, CHILD = "walker.pedestrian.0001", "walker.pedestrian.0011"
# Length and width, good enough to choose by. The server is asked for the real ones.
VEHICLES = {
    "vehicle.audi.a2": (3.7, 1.8),
    "vehicle.audi.tt": (4.2, 2.0),
    "vehicle.mercedes.coupe_2020": (4.7, 1.8),
    USUAL_EGO: (4.9, 1.8),
    "vehicle.nissan.patrol_2021": (5.6, 2.15),
    "vehicle.mercedes.sprinter": (5.9, 2.0),
    "vehicle.mitsubishi.fusorosa": (10.3, 3.9),
}
_NEAR_ENOUGH, _TALLEST_CHILD = 0.6, 1.45  # m


def blueprint_for(actor: Car | Pedestrian | Obstacle) -> str:
    if actor.blueprint:
        return actor.blueprint
    if isinstance(actor, Pedestrian):
        return CHILD if actor.height < _TALLEST_CHILD else ADULT
    misfit = {name: abs(size[0] - actor.length) + abs(size[1] - actor.width) for name, size in VEHICLES.items()}
    return (
        USUAL_EGO
        if isinstance(actor, Ego) and misfit[USUAL_EGO] < _NEAR_ENOUGH
        else min(misfit, key=misfit.__getitem__)
    )


def parts_of(scenario: Scenario) -> list[Part]:
    others = (
        Part(f"actor {number}", blueprint_for(actor), isinstance(actor, Obstacle))
        for number, actor in enumerate(scenario.actors, start=1)
    )
    return [Part("ego", blueprint_for(scenario.ego)), *others]


def boxes_of(scenario: Scenario, boxes: list[tuple[float, float]]) -> list[dict[str, Any]]:
    """The fields that give each actor, the ego first, its model and that model's box.

    A pedestrian's disc only ever grows, so that contact is judged before CARLA's physics make it. It is measured
    on the box's shorter side, since the longer takes in outstretched arms.
    """
    return [
        {"blueprint": blueprint_for(actor)}
        | (
            {"radius": max(actor.radius, round(min(length, width) / 2, 3))}
            if isinstance(actor, Pedestrian)
            else {"length": round(length, 3), "width": round(width, 3)}
        )
        for actor, (length, width) in zip((scenario.ego, *scenario.actors), boxes, strict=True)
    ]


def with_fields(scenario: Scenario, of_actors: list[dict[str, Any]], **own: Any) -> Scenario:
    fields = scenario.model_dump() | own
    for actor, changes in zip((fields["ego"], *fields["actors"]), of_actors, strict=True):
        actor.update(changes)
    return validated(Scenario, fields, f"{scenario.name}, fitted to CARLA")
