"""Bounded samples of a stream of values. How the stream is cut into batches does not change them."""

import numpy as np

from carla_ast.state import Array


class EvenSample:
    """Every n-th value, with n doubling so that at most `capacity` are held."""

    def __init__(self, capacity: int, shape: tuple[int, ...] = ()) -> None:
        self._capacity, self._stride, self._seen = capacity, 1, 0
        self._shape = shape  # of a value
        self._parts: list[Array] = []

    def wanted(self, count: int) -> Array:
        """Which of the next `count` values are to be given to `keep`."""
        if self._seen > self._capacity * self._stride:
            self._parts, self._stride = [self.values()[::2].copy()], 2 * self._stride
        self._seen += count
        return np.arange((count - self._seen) % self._stride, count, self._stride)

    def keep(self, values: Array) -> None:
        self._parts.append(values)

    def add(self, values: Array) -> None:
        if len(values):
            self.keep(values[self.wanted(len(values))])

    def values(self) -> Array:
        self._parts = [np.concatenate(self._parts)] if self._parts else []
        return self._parts[0] if self._parts else np.zeros((0, *self._shape))


class PrioritySample:
    """The lines of some parallel arrays that have the highest claims, the highest first."""

    def __init__(self, capacity: int, *empty: Array) -> None:
        self._capacity, self._parts, self._held = capacity, [(np.zeros(0), *empty)], 0
        self._least = -np.inf  # the claim that a line must beat

    def add(self, claims: Array, *arrays: Array) -> None:
        lines = np.flatnonzero(claims > self._least)
        self._parts.append(tuple(array[lines] for array in (claims, *arrays)))
        self._held += len(lines)
        if self._held > 2 * self._capacity or len(self._parts) > 1000:
            self.arrays()

    def arrays(self) -> tuple[Array, ...]:
        if len(self._parts) > 1:
            joined = [np.concatenate(parts) for parts in zip(*self._parts, strict=True)]
            kept = np.argsort(-joined[0], kind="stable")[: self._capacity]
            self._parts, self._held = [tuple(array[kept] for array in joined)], len(kept)
            if len(kept) == self._capacity:
                self._least = self._parts[0][0][-1]
        return self._parts[0][1:]
