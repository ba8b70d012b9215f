"""The paths that ended in an avoidable collision, in the road frame."""

import numpy as np

from carla_ast.entries import Entry
from carla_ast.state import VD, VS, Array
from carla_ast.storage.run_folder import Run

MOST_PATHS = 80


def struck_track(entry: Entry) -> Array:
    """[frames, COLUMNS]."""
    return entry.record.frames(0)[:, entry.record.struck[0]]


def sampled_tracks(run: Run) -> list[Array]:
    """For an even sample of the failures."""
    failures = run.collisions
    return [struck_track(entry) for entry in failures[:: -(-len(failures) // MOST_PATHS) or 1]]


def in_pieces(tracks: list[Array]) -> tuple[Array, Array]:
    """Every step's two ends, [steps, 2, COLUMNS], and its speed."""
    pieces = np.concatenate([np.stack([track[:-1], track[1:]], axis=1) for track in tracks])
    return pieces, np.hypot(pieces[:, 1, VS], pieces[:, 1, VD])
