"""An episode in CARLA as a video, with its speed, TTC and verdict."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from carla_ast.entries import Entry
from carla_ast.reporting.top_down import film, status_lines
from carla_ast.reporting.video import caption, write_video
from carla_ast.scenario.world import World
from carla_ast.state import Array

_HOLD = 1.5  # s on the last picture


def film_episode(world: World, entry: Entry, path: Path, title: str, pictures: Sequence[bytes], tick: float) -> None:
    """`pictures` are the chase camera's JPEGs, one for each tick. Without them the episode is drawn from above."""
    if pictures:
        write_video(
            path, _captioned(pictures, tick, entry.record.times[0], status_lines(world, entry, title)), 1 / tick
        )
    else:
        film(world, entry, path, title)


def _captioned(pictures: Sequence[bytes], tick: float, times: Array, captions: list[list[str]]) -> Iterator[Array]:
    last = math.ceil(times[-1] / tick - 1e-6)
    for index in np.minimum(np.arange(last + round(_HOLD / tick)), last):
        picture = np.asarray(cv2.imdecode(np.frombuffer(pictures[index], np.uint8), cv2.IMREAD_COLOR))
        caption(picture, captions[np.searchsorted(times, index * tick + 1e-6) - 1])
        yield picture
