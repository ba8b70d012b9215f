"""Filling a prompt's template from the scenario and the episode. All is in the road frame."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jinja2 import FileSystemLoader, StrictUndefined, TemplateSyntaxError
from jinja2.sandbox import SandboxedEnvironment

from carla_ast.actors.classes import KIND_NAMES
from carla_ast.errors import InputError
from carla_ast.scenario.road_frame import locate
from carla_ast.scenario.world import World
from carla_ast.state import COLUMNS, Array, D, S, X, Y


class Sighted(NamedTuple):
    name: str
    x: float
    y: float
    vx: float
    vy: float


class Prompt:
    """The user's template if there is one, else the shipped one of that name. Either may include environment.jinja."""

    def __init__(self, world: World, shipped: str, own: Path | None) -> None:
        here = Path(__file__).parent
        self._world, self._path, self._facts = world, own or here / shipped, _facts(world)
        loader = FileSystemLoader([self._path.parent, here], encoding="utf-8-sig")
        jinja = SandboxedEnvironment(
            loader=loader, undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
        )
        jinja.filters |= {"number": _number, "motion": _motion}
        try:
            self._template = jinja.get_template(self._path.name)
        except TemplateSyntaxError as error:
            raise InputError(f"{self._path}, line {error.lineno}: {error.message}") from None
        except (OSError, UnicodeError) as error:
            raise InputError(f"Cannot read {self._path} as UTF-8 text: {error}") from None

    def fill(self, **state: Any) -> str:
        try:
            text = self._template.render(self._facts | state).strip()
        except Exception as error:  # the template is the user's, and may divide by zero
            known = ", ".join(self._facts | state)
            raise InputError(f"{self._path}: {error}. A template here can use: {known}.") from None
        if not text:
            raise InputError(f"{self._path} gives an empty prompt.")
        return text

    def bodies(self, motions: Array) -> list[Sighted]:
        """From x, y, vx and vy of each actor, the ego first. Adversaries are numbered as in the list of pedestrians."""
        numbers = {actor: f"Pedestrian {number}" for number, actor in enumerate(self._world.adversaries.tolist(), 1)}
        kinds = self._world.bodies["kind"].tolist()
        return [
            Sighted(numbers.get(actor, f"Another {KIND_NAMES[kinds[actor]]}") if actor else "The car", *state)
            for actor, state in enumerate(motions.tolist())
        ]


def _facts(world: World) -> dict[str, Any]:
    scenario = world.scenario
    return {
        "scenario": scenario,
        "ego": scenario.ego,
        "pedestrians": [scenario.actors[actor - 1] for actor in world.adversaries.tolist()],
        "lanes": world.road.lanes,
        "own_lane": world.road.own_lane,
        "crosswalks": sorted(_crosswalks(world)),
        "period": scenario.step * scenario.decide_every,
    }


def _crosswalks(world: World) -> list[float]:
    """Where they cross the route; a map has others elsewhere."""
    places, offsets = [], [lane.d for lane in world.road.lanes]
    for outline in world.road.crosswalks:
        centre = np.zeros(COLUMNS)
        centre[[X, Y]] = outline.mean(axis=0)
        locate(world.stage, centre, world.bodies["home_s"][world.adversaries[0]])
        if min(offsets) - world.road.own_lane.width <= centre[D] <= max(offsets) + world.road.own_lane.width:
            places.append(float(centre[S]))
    return places


def _number(value: float) -> str:
    return f"{round(value, 2) + 0.0:g}"


def _motion(body: Sighted) -> str:
    return f"at ({_number(body.x)}, {_number(body.y)}) with velocity ({_number(body.vx)}, {_number(body.vy)})"
