"""Keeping a chore that is repeated during a run to a small share of the run's time."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class Pacer:
    def __init__(self, least_pause: float, share: float) -> None:
        """The chore is first due after `least_pause` seconds."""
        self._least_pause, self._share = least_pause, share
        self._next, self._last_cost = time.monotonic() + least_pause, 0.0

    @property
    def due(self) -> bool:
        return time.monotonic() >= self._next

    @contextmanager
    def doing(self) -> Iterator[None]:
        began = time.monotonic()
        yield
        now = time.monotonic()
        # One slow turn, such as the first, which compiles, must not put off the next.
        self._next = now + max(self._least_pause, min(now - began, self._last_cost) / self._share)
        self._last_cost = now - began
