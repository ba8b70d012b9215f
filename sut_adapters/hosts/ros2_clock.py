"""Simulated time, in nanoseconds. It only rises, so a stamp names one step of one episode."""

from __future__ import annotations

import os
from pathlib import Path

from line_protocol import SettingError

SECOND = 10**9
_LATEST = 2**30 * SECOND  # half of what a stamp holds; a remembered time beyond it is dropped


class Timeline:
    def __init__(self, remembered_for: int | None) -> None:
        """A node that we did not launch outlives us, so the time in its domain, `remembered_for`, is kept in a file."""
        self._origin = self._latest = 0
        self._file = None if remembered_for is None else _open_memory(remembered_for)
        if self._file is not None and (text := os.pread(self._file, 20, 0)).isdigit() and int(text) < _LATEST:
            self._latest = int(text)

    def begin_episode(self) -> None:
        """On a whole second, so that the node's timers have the same phase in each."""
        self._origin = (self._latest // SECOND + 2) * SECOND

    def stamp(self, seconds: float) -> int:
        """For so long into the episode."""
        self._latest = self._origin + round(seconds * SECOND)
        if self._file is not None:
            os.pwrite(self._file, b"%020d" % self._latest, 0)
        return self._latest


def _open_memory(domain: int) -> int:
    folder = Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "carla-ast")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        return os.open(folder / f"ros2-clock-{domain}", os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as error:
        raise SettingError(f"Cannot keep the clock in {folder}: {error.strerror}. Set XDG_STATE_HOME.") from None
