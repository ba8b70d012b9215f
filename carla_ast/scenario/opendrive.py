"""A world's road as OpenDRIVE, in the twin's coordinates: what CARLA loads and what an export ships."""

import hashlib
import os
from pathlib import Path

import platformdirs

from carla_ast.errors import InputError
from carla_ast.scenario.world import World
from carla_ast.support.atomic import make_folder_for, write_together


def opendrive(world: World) -> str:
    if world.road.mapped:
        return world.road.mapped.opendrive
    from carla_ast.scenario.straight_opendrive import straight_opendrive

    return straight_opendrive(world)


def opendrive_file(world: World) -> Path:
    """A copy in the user's cache, since the straight road has no file, and a worker elsewhere has not the map's."""
    content = opendrive(world).encode()
    path = platformdirs.user_cache_path("carla-ast") / "roads" / f"{hashlib.sha256(content).hexdigest()[:20]}.xodr"
    if not os.path.exists(path):
        make_folder_for(path)
        write_together({path: content})
    return path


def carla_town(world: World) -> str | None:
    """The town for CARLA to load; None if it is to build the road from `opendrive`, which gives it no other ground."""
    mapped = world.road.mapped
    if mapped and mapped.on_verge and not mapped.town:
        raise InputError(
            f"At {world.scenario.place} a pedestrian starts beside the map's lanes, where CARLA would have no ground. "
            "Choose a site with a sidewalk or a shoulder (`carla-ast sites`), or add one to the map."
        )
    return mapped.town if mapped else None
