"""Fit a scenario to CARLA's own cars and walkers, so that what the twin finds in it carries over."""

import contextlib
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from rich.table import Table

from carla_ast.carla_bridge.blueprints import boxes_of, with_fields
from carla_ast.carla_bridge.link import DEFAULT_TIMEOUT, Link, chosen_servers, parse_servers
from carla_ast.carla_bridge.motion import TICK
from carla_ast.carla_bridge.plan import Build
from carla_ast.carla_bridge.simulator import set_stage
from carla_ast.carla_bridge.tracking import CarResponse
from carla_ast.carla_bridge.walking import WalkerResponse
from carla_ast.errors import InputError
from carla_ast.reporting.terminal import plain_console
from carla_ast.scenario.files import ScenarioSpec, load_scenario, map_beside, write_scenario
from carla_ast.scenario.schema import Car, Obstacle, Pedestrian, Scenario
from carla_ast.scenario.world import World
from carla_ast.support.atomic import make_folder_for

# Shares of a measured limit. The controller needs the rest to correct with, and more of it where the engine is slow.
USABLE, USABLE_PUSH = 0.95, 0.85


def calibrate(
    scenario: ScenarioSpec = "crosswalk",
    host: str | None = None,
    port: int | None = None,
    *,
    out: str | Path,
    overwrite: bool = False,
    timeout: float = DEFAULT_TIMEOUT,
    quiet: bool = False,
) -> Scenario:
    """Measure the boxes, limits and lag of the scenario's actors in CARLA, and write the scenario with them to `out`.

    A limit is only ever lowered and a lag only raised: what the scenario says of a weaker car stands.
    """
    path, given = Path(out).expanduser(), load_scenario(scenario)
    if path.is_dir():
        raise InputError(f"--out {path} must be a file, and is a folder.")
    for written in [path, map_beside(path)] if given.place else [path]:
        if written.exists() and not overwrite:
            raise InputError(f"{written} exists. Give --overwrite or another --out.")
    make_folder_for(path)
    world = World(given)
    with contextlib.closing(Link(parse_servers(chosen_servers(host, port))[0], timeout)) as link:
        builds = set_stage(link, world, TICK)
    actors = (given.ego, *given.actors)
    boxes = boxes_of(given, [(build.length, build.width) for build in builds])
    changes = [box | _limits(actor, build, world) for actor, build, box in zip(actors, builds, boxes, strict=True)]
    calibrated = with_fields(given, changes)
    write_scenario(calibrated, path)
    if not quiet:
        _print(actors, builds, changes, path)
    return calibrated


def _limits(actor: Car | Pedestrian | Obstacle, build: Build, world: World) -> dict[str, float]:
    response = build.response
    if isinstance(actor, Pedestrian) and isinstance(response, WalkerResponse):
        # Its ramp needs no place in the twin: the controller makes up for it.
        return {"max_acceleration": min(actor.max_acceleration, round(USABLE * response.max_acceleration, 2))}
    if not (isinstance(actor, Car) and isinstance(response, CarResponse)):
        return {}
    speeds = np.linspace(0.0, max(world.road.speed_limit, actor.start.speed[1]))
    coasting = np.array(response.coasting)
    push, braking = (np.array(table)[:, -1] for table in (response.push, response.braking))

    def weakest(by_speed: Any, share: float) -> float:
        return max(0.1, round(share * float(np.interp(speeds, response.speeds, by_speed).min()), 2))

    # The twin holds an acceleration for a whole step, and with this lag its brakes come as late on average as CARLA's.
    step = world.scenario.step
    lag = step / math.log1p(step / response.brake_lag) if response.brake_lag else 0.0
    return {
        "wheelbase": round(response.wheelbase, 3),
        "max_acceleration": min(actor.max_acceleration, weakest(push + coasting, USABLE_PUSH)),
        "max_brake": min(actor.max_brake, weakest(braking - coasting, USABLE)),
        "max_steering": min(actor.max_steering, round(min(response.lock), 3)),
        "lag": max(actor.lag, round(lag, 3)),
    }


def _print(actors: Sequence[Any], builds: list[Build], changes: list[dict[str, Any]], path: Path) -> None:
    table = Table("Actor", "Setting", "Was", "Now", box=None, pad_edge=False)
    notes = {}
    for number, (actor, build, fields) in enumerate(zip(actors, builds, changes, strict=True)):
        name = f"actor {number}" if number else "ego"
        for field, value in fields.items():
            if (was := getattr(actor, field)) != value:
                table.add_row(name, field, "-" if was is None else str(was), str(value))
        response = build.response
        if isinstance(response, CarResponse):
            notes[fields["blueprint"]] = (
                f"throttle lags {response.throttle_lag:.2f} s, brakes {response.brake_lag:.2f} s"
            )
        elif response:
            notes[fields["blueprint"]] = f"reaches a commanded speed in {response.ramp:.2f} s, {build.width:.2f} m wide"
    console = plain_console()
    console.print(table, "", *(f"{name}: {note}" for name, note in notes.items()), sep="\n")
    console.print(f"\nSearch with it: carla-ast run --scenario {path} --sut SPEC --out DIR", soft_wrap=True)
