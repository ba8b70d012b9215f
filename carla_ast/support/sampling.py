"""A bounded sample of a stream of values."""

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
