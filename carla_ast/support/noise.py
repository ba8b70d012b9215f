"""Random numbers as a function of (seed, stream, index), so that no batch size or worker count changes an episode."""

import math

import numpy as np

from carla_ast.state import Array
from carla_ast.support.compiled import kernel

FRICTION, MASS, POLICY_ACTION, POLICY_OBSERVATION, PERCEPTION, SAMPLING = range(6)


def draw_seeds(rng: np.random.Generator, count: int) -> Array:
    return rng.integers(2**31, size=count)


@kernel
def _mix(value: np.uint64) -> np.uint64:
    """SplitMix64's output function."""
    value = value + np.uint64(0x9E3779B97F4A7C15)
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@kernel
def uniform(seed: int, stream: int, index: int) -> float:
    """In (0, 1)."""
    bits = _mix(_mix(_mix(np.uint64(seed)) + np.uint64(stream)) + np.uint64(index))
    return (float(bits >> np.uint64(12)) + 0.5) / 2.0**52


def lots(episodes: Array, steps: Array) -> Array:
    """In (0, 1), for each step of a numbered episode: to take a sample by."""
    out = np.empty(len(episodes))
    _draw_lots(episodes, steps, out)
    return out


@kernel
def _draw_lots(episodes: Array, steps: Array, out: Array) -> None:
    for line in range(len(out)):
        out[line] = uniform(episodes[line], SAMPLING, steps[line])


@kernel
def normal(seed: int, stream: int, index: int) -> float:
    size = math.sqrt(-2.0 * math.log(uniform(seed, stream, 2 * index)))
    return size * math.cos(2.0 * math.pi * uniform(seed, stream, 2 * index + 1))
