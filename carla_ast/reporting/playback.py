"""An episode as the page and the videos show it: its frames, the signals beside them, and the careful driver."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from carla_ast.entries import Entry, Verdict
from carla_ast.judging.careful_driver import careful_driver, careful_travel, time_to_slow
from carla_ast.metrics.episode_metrics import time_to_collision
from carla_ast.metrics.rss import rss_timeline
from carla_ast.reporting.scenery import on_road
from carla_ast.scenario.world import World
from carla_ast.state import EGO, HEADING, VD, VS, VX, VY, Array, D, Record, S, X, Y
from carla_ast.storage.tables import joined_records

_GHOST_STEP = 0.1  # s


class Ghost(NamedTuple):
    """The careful driver, from the hazard's onset until it stands or has held its line to the end."""

    times: Array
    poses: Array  # [times, 3]: x, y, heading
    speeds: Array
    spared: Array  # [times, 3]: from the moment of contact on, the struck actor as if it had kept its velocity


class Playback(NamedTuple):
    times: Array
    frames: Array  # [frames, actors, COLUMNS]
    poses: Array  # [frames, actors, 3]: x, y, unwrapped heading
    speeds: Array  # [frames, actors]
    asked: Array  # [frames - 1]: the acceleration that the planner asked for
    ttc: Array
    dangerous: Array
    improper: Array
    climax: int  # the last frame with the least time to collision
    focus: int  # the actor that was struck or wronged, or else that the ego was then heading for
    heading: float  # of the road there; views turn this to the right
    ghost: Ghost | None


def playbacks(world: World, entries: Sequence[Entry]) -> list[Playback]:
    records = joined_records(world, entries)
    ttc, (dangerous, improper) = time_to_collision(world, records), rss_timeline(records)
    shown = []
    for row, entry in enumerate(entries):
        frames, end = records.frames(row), records.steps[row] + 1
        poses, times = frames[..., [X, Y, HEADING]], records.times[row, :end]
        poses[..., 2] = np.unwrap(poses[..., 2], axis=0)
        speeds = np.hypot(frames[..., VX], frames[..., VY])
        climax = end - 1 - int(ttc[row, :end][::-1].argmin())
        concerned = next((violation.actor for violation in entry.violations if violation.actor), 0)
        focus = (
            int(records.struck[row])
            or concerned
            or _nearest(frames[climax], np.nan_to_num(ttc[row, climax], posinf=0.0))
        )
        heading = on_road(world, frames[climax, EGO, [S]], 0.0)[0, HEADING]
        ghost = _ghost(world, frames, times, focus, records.seeds[row], entry.judgement)
        signals = records.commands[row, : end - 1, EGO, 0], ttc[row, :end], dangerous[row, :end], improper[row, :end]
        shown.append(Playback(times, frames, poses, speeds, *signals, climax, focus, heading, ghost))
    return shown


def _nearest(frame: Array, later: float) -> int:
    places = frame[:, [X, Y]] + later * frame[:, [VX, VY]]
    return int(np.linalg.norm(places[1:] - places[EGO], axis=1).argmin()) + 1


def _ghost(world: World, frames: Array, times: Array, struck: int, seed: int, judgement: Record) -> Ghost | None:
    onset = judgement["onset_time"]
    if judgement["verdict"] == Verdict.NONE or math.isnan(onset):
        return None
    first = np.searchsorted(times, onset)
    ego = frames[first, EGO]
    if math.isnan(judgement["swerve"]):
        speed, driver = judgement["careful_speed"], careful_driver(world.stage, seed)
        if math.isnan(speed):  # in a run of format 1 the driver that gave the verdict took the ego's speed, and held it
            speed, driver = math.hypot(ego[VX], ego[VY]), driver._replace(coasting=0.0)
        duration = time_to_slow(driver, speed, 0.0)
        elapsed = np.linspace(0.0, duration, math.ceil(duration / _GHOST_STEP) + 1)
        distances, speeds = np.transpose([careful_travel(driver, speed, each) for each in elapsed.tolist()])
    else:  # it keeps the ego's speed, and only holds its line
        elapsed, distances, speeds = times[first:] - onset, frames[first:, EGO, S] - ego[S], frames[first:, EGO, VS]
    last, beyond = frames[-1, struck], np.maximum(onset + elapsed - times[-1], 0.0)
    spared = _poses(world, last[S] + last[VS] * beyond, last[D] + last[VD] * beyond)
    spared[:, 2] += last[HEADING] - spared[0, 2]
    return Ghost(onset + elapsed, _poses(world, ego[S] + distances, ego[D]), speeds, spared)


def _poses(world: World, s: Array, d: Array | float) -> Array:
    poses = on_road(world, s, d)[:, [X, Y, HEADING]]
    poses[:, 2] = np.unwrap(poses[:, 2])
    return poses
