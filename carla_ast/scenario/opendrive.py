"""A world's road as OpenDRIVE, in the twin's coordinates: what CARLA loads and what an export ships."""

from carla_ast.errors import InputError
from carla_ast.scenario.world import World


def opendrive(world: World) -> str:
    if world.road.mapped:
        return world.road.mapped.opendrive
    from carla_ast.scenario.straight_opendrive import straight_opendrive

    return straight_opendrive(world)


def carla_town(world: World) -> str | None:
    """The town for CARLA to load; None if it is to build the road from `opendrive`, which gives it no other ground."""
    mapped = world.road.mapped
    if mapped and mapped.on_verge and not mapped.town:
        raise InputError(
            f"At {world.scenario.place} a pedestrian starts beside the map's lanes, where CARLA would have no ground. "
            "Choose a site with a sidewalk or a shoulder (`carla-ast sites`), or add one to the map."
        )
    return mapped.town if mapped else None
