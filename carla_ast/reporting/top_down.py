"""A video of an episode from above."""

import math
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL.ImageColor import getrgb

from carla_ast.entries import Entry
from carla_ast.reporting.playback import Playback, playbacks
from carla_ast.reporting.scenery import COLOURS, scenery
from carla_ast.reporting.video import caption, write_video
from carla_ast.reporting.wording import accounts
from carla_ast.scenario.world import World
from carla_ast.state import DISC, EGO, Array, Record
from carla_ast.support.units import kmh

WIDTH, HEIGHT, FPS = 960, 400, 20
_CAPTION_HEIGHT, _MARGIN = 54, 5.0  # px, m
_HOLD = 1.5  # s on the last picture
_SUBPIXEL_BITS = 4


def film(world: World, entry: Entry, path: Path, title: str = "") -> None:
    write_video(path, _pictures(world, playbacks(world, [entry])[0], entry, title), FPS)


def status_lines(world: World, entry: Entry, title: str = "") -> list[list[str]]:
    """A caption for each frame."""
    playback = playbacks(world, [entry])[0]
    return [_status(playback, entry, title, time) for time in playback.times]


def _status(playback: Playback, entry: Entry, title: str, time: float) -> list[str]:
    if time >= playback.times[-1]:
        text = accounts(entry)[0]
    else:
        ttc = playback.ttc[np.searchsorted(playback.times, time, side="right") - 1]
        speed = np.interp(time, playback.times, playback.speeds[:, EGO])
        text = f"{kmh(speed)}   TTC {f'{ttc:.1f} s' if math.isfinite(ttc) else '-'}"
        text += "".join(f"   {each.rule}" for each in entry.violations if each.onset <= time <= each.end)
    return [title] * bool(title) + [f"{time:.1f} s   {text}"]


def _pictures(world: World, playback: Playback, entry: Entry, title: str) -> Iterator[Array]:
    camera, ghost, times = _Camera(playback), playback.ghost, playback.times
    ground = np.full((HEIGHT, WIDTH, 3), _bgr(COLOURS["ground"]), np.uint8)
    for layer in scenery(world):
        camera.fill(ground, layer.rings, layer.colour)
    colours = [COLOURS["ego"], *(COLOURS["adversary" if body["adversary"] else "other"] for body in world.bodies[1:])]
    end = max(times[-1], ghost.times[-1] if ghost else 0.0)
    for time in np.minimum(np.arange(0.0, end + _HOLD, 1 / FPS), end):
        picture, poses = ground.copy(), _interpolate(times, playback.poses, time)
        trail = np.vstack([playback.poses[times < time, playback.focus], poses[playback.focus]])[:, :2]
        camera.stroke(picture, trail, colours[playback.focus], closed=False)
        for body, pose, colour in zip(world.bodies, poses, colours, strict=True):
            camera.fill(picture, [_outline(body, pose)], colour)
        camera.label(picture, "planner", poses[EGO], -world.bodies[EGO]["half_width"], COLOURS["ego"])
        if ghost and time >= ghost.times[0]:
            pose = _interpolate(ghost.times, ghost.poses, time)
            camera.stroke(picture, _outline(world.bodies[EGO], pose), COLOURS["careful"], closed=True)
            camera.label(picture, "careful driver", pose, world.bodies[EGO]["half_width"], COLOURS["careful"])
        if ghost and time > times[-1]:
            spared = _outline(world.bodies[playback.focus], _interpolate(ghost.times, ghost.spared, time))
            camera.stroke(picture, spared, COLOURS["careful"], closed=True)
        caption(picture, _status(playback, entry, title, time))
        yield picture


class _Camera:
    """Stands still, and takes in the paths of the ego and of the actor that matters."""

    def __init__(self, playback: Playback) -> None:
        cos, sin = math.cos(playback.heading), math.sin(playback.heading)
        turn = np.array([[cos, sin], [sin, -cos]])  # the picture's y runs down
        paths = [playback.poses[:, EGO], playback.poses[:, playback.focus]]
        points = np.concatenate(paths + ([playback.ghost.poses] if playback.ghost else []))[:, :2] @ turn
        low, high = points.min(axis=0) - _MARGIN, points.max(axis=0) + _MARGIN
        self._scale = float(min([WIDTH, HEIGHT - _CAPTION_HEIGHT] / (high - low)))
        self._matrix = turn * self._scale
        self._offset = np.array([WIDTH, HEIGHT + _CAPTION_HEIGHT]) / 2 - (low + high) / 2 * self._scale

    def fill(self, picture: Array, rings: list[Array], colour: str) -> None:
        cv2.fillPoly(picture, [self._subpixels(ring) for ring in rings], _bgr(colour), cv2.LINE_AA, _SUBPIXEL_BITS)

    def stroke(self, picture: Array, points: Array, colour: str, closed: bool) -> None:
        cv2.polylines(picture, [self._subpixels(points)], closed, _bgr(colour), 1 + closed, cv2.LINE_AA, _SUBPIXEL_BITS)

    def label(self, picture: Array, text: str, pose: Array, above: float, colour: str) -> None:
        """Beyond a point `above` metres up the picture from the pose."""
        font, (x, y) = (cv2.FONT_HERSHEY_SIMPLEX, 0.5), pose[:2] @ self._matrix + self._offset
        corner = x - cv2.getTextSize(text, *font, 1)[0][0] / 2, y - above * self._scale + (-7 if above > 0 else 16)
        cv2.putText(picture, text, (round(corner[0]), round(corner[1])), *font, _bgr(colour), 1, cv2.LINE_AA)

    def _subpixels(self, points: Array) -> Array:
        return ((points @ self._matrix + self._offset) * 2**_SUBPIXEL_BITS).round().astype(np.int32)


def _interpolate(times: Array, values: Array, time: float) -> Array:
    return np.apply_along_axis(lambda series: np.interp(time, times, series), 0, values)


def _outline(body: Record, pose: Array) -> Array:
    if body["shape"] == DISC:
        shape = body["radius"] * np.exp(2j * np.pi * np.arange(16) / 16)
    else:
        shape = np.array([1, 1, -1, -1]) * body["half_length"] + np.array([1j, -1j, -1j, 1j]) * body["half_width"]
    turned = shape * np.exp(1j * pose[2])
    return pose[:2] + np.column_stack([turned.real, turned.imag])


def _bgr(colour: str) -> tuple[int, ...]:
    return getrgb(colour)[::-1]
