"""Running a trained multilayer perceptron, without torch.

Unlike a BLAS product, a sample's result here never depends on the rest of the batch, so neither does an episode.
"""

import math
from collections.abc import Sequence

import numpy as np

from carla_ast.state import Array
from carla_ast.support.compiled import fused_kernel

Layer = tuple[Array, Array]  # weight [outputs, inputs] and bias [outputs]
_GROUP = 8  # inputs added in one pass
_BLOCK = 128  # samples that stay in cache together
_LINE = 16  # numbers in a cache line


class Network:
    """ReLU between the layers, none after the last."""

    def __init__(self, layers: Sequence[Layer]) -> None:
        self.layers = [(np.array(weight, np.float32), np.array(bias, np.float32)) for weight, bias in layers]
        self.inputs, self.outputs = self.layers[0][0].shape[1], len(self.layers[-1][1])
        self._sizes = np.array([self.inputs, *(len(bias) for _, bias in self.layers)])
        width = -(-self._sizes.max() // _GROUP) * _GROUP
        self._weights = np.zeros((len(layers), width, width), np.float32)
        self._biases = np.zeros((len(layers), width), np.float32)
        for index, (weight, bias) in enumerate(self.layers):
            self._weights[index, : len(weight), : weight.shape[1]], self._biases[index, : len(bias)] = weight, bias

    def __call__(self, inputs: Array) -> Array:
        """float32 [samples, inputs] to [samples, outputs]."""
        if inputs.shape[1] != self.inputs:
            raise ValueError(f"The network takes {self.inputs} inputs, not {inputs.shape[1]}.")
        outputs = np.empty((len(inputs), self.outputs), np.float32)
        scratch = _aligned_zeros(2, self._biases.shape[1], min(-(-len(inputs) // _LINE) * _LINE, _BLOCK))
        _forward(self._weights, self._biases, self._sizes, inputs, scratch, outputs)
        return outputs


def _aligned_zeros(*shape: int) -> Array:
    """Beginning on a cache line, which makes the network a third quicker."""
    room = np.zeros(math.prod(shape) + _LINE, np.float32)
    first = -(room.ctypes.data // room.itemsize) % _LINE
    return room[first : first - _LINE].reshape(shape)


@fused_kernel
def _forward(weights: Array, biases: Array, sizes: Array, inputs: Array, scratch: Array, outputs: Array) -> None:
    layers = len(weights)
    for first in range(0, len(inputs), _BLOCK):
        count = min(_BLOCK, len(inputs) - first)
        for sample in range(count):
            for unit in range(sizes[0]):
                scratch[0, unit, sample] = inputs[first + sample, unit]
        for layer in range(layers):
            source, target = scratch[layer % 2], scratch[1 - layer % 2]
            for unit in range(sizes[layer + 1]):
                total = target[unit]
                _weigh(weights[layer, unit], biases[layer, unit], source, sizes[layer], count, total)
                if layer + 1 < layers:
                    for sample in range(count):
                        total[sample] = max(total[sample], np.float32(0.0))
        for sample in range(count):
            for unit in range(sizes[layers]):
                outputs[first + sample, unit] = scratch[layers % 2, unit, sample]


@fused_kernel
def _weigh(weight: Array, bias: float, source: Array, inputs: int, count: int, total: Array) -> None:
    for sample in range(count):
        total[sample] = bias
    for first in range(0, inputs, _GROUP):
        w, x = weight[first:], source[first:]
        w0, w1, w2, w3, w4, w5, w6, w7 = w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7]
        for i in range(count):
            half = total[i] + w0 * x[0, i] + w1 * x[1, i] + w2 * x[2, i] + w3 * x[3, i]
            total[i] = half + w4 * x[4, i] + w5 * x[5, i] + w6 * x[6, i] + w7 * x[7, i]
