"""Running a trained multilayer perceptron, without torch.

Unlike a BLAS product, a sample's result here never depends on the rest of the batch, so neither does an episode.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from carla_ast.compiled import kernel
from carla_ast.state import Array

Layer = tuple[Array, Array]  # weight [outputs, inputs] and bias [outputs]

# A tile of this many samples by this many units fits the vector registers of AVX2, AVX-512 and NEON.
_SAMPLES, _UNITS = 6, 16


class Network:
    """ReLU between the layers, none after the last."""

    def __init__(self, layers: Sequence[Layer]) -> None:
        self.layers = [(np.array(weight, np.float32), np.array(bias, np.float32)) for weight, bias in layers]
        self.inputs, self.outputs = self.layers[0][0].shape[1], len(self.layers[-1][1])
        self._sizes = np.array([self.inputs, *(len(bias) for _, bias in self.layers)])
        self._width = width = -(-self._sizes.max() // _UNITS) * _UNITS
        padded = np.zeros((len(layers), width, 1 + width), np.float32)
        for table, (weight, bias) in zip(padded, self.layers, strict=True):
            table[: len(bias), : 1 + weight.shape[1]] = np.column_stack([bias, weight])
        # [layers, tiles, the bias and then each input, _UNITS]
        self._tiles = np.ascontiguousarray(padded.reshape(len(layers), -1, _UNITS, 1 + width).swapaxes(2, 3))

    def __call__(self, inputs: Array) -> Array:
        """float32 [samples, inputs] to [samples, outputs]."""
        if inputs.shape[1] != self.inputs:
            raise ValueError(f"The network takes {self.inputs} inputs, not {inputs.shape[1]}.")
        outputs = np.empty((len(inputs), self.outputs), np.float32)
        _forward(self._tiles, self._sizes, inputs, np.zeros((2, _SAMPLES, self._width), np.float32), outputs)
        return outputs


@intrinsic
def _weigh(typing: Any, tile: Any, source: Any, inputs: Any, floor: Any, target: Any) -> Any:
    """target[:, :_UNITS] = maximum(tile[0] + source[:, :inputs] @ tile[1 : 1 + inputs], floor), for _SAMPLES rows.

    Written with LLVM's vector type, since numba's own loops keep the sums in memory and not in registers.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.FloatType(), _UNITS)

        def element(argument: int, row: Any, column: Any = 0) -> Any:
            kind = signature.args[argument]
            array = context.make_array(kind)(context, builder, arguments[argument])
            indices = [cgutils.intp_t(index) if isinstance(index, int) else index for index in (row, column)]
            return cgutils.get_item_pointer(context, builder, kind, array, indices)

        def row_of(argument: int, row: Any) -> Any:
            return builder.bitcast(element(argument, row), vector.as_pointer())

        def spread(value: Any) -> Any:
            first = builder.insert_element(vector(None), value, cgutils.int32_t(0))
            return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, _UNITS)(None))

        sums = [cgutils.alloca_once_value(builder, builder.load(row_of(0, 0), align=4)) for _ in range(_SAMPLES)]
        with cgutils.for_range(builder, arguments[2]) as loop:
            weights = builder.load(row_of(0, builder.add(loop.index, loop.index.type(1))), align=4)
            for sample, total in enumerate(sums):
                value = spread(builder.load(element(1, sample, loop.index)))
                term = builder.fmul(weights, value, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
        lowest = spread(arguments[3])
        for sample, total in enumerate(map(builder.load, sums)):
            raised = builder.select(builder.fcmp_ordered("<", total, lowest), lowest, total)
            builder.store(raised, row_of(4, sample), align=4)

    return types.void(tile, source, types.intp, types.float32, target), build


@kernel
def _forward(tiles: Array, sizes: Array, inputs: Array, scratch: Array, outputs: Array) -> None:
    layers = len(tiles)
    for first in range(0, len(inputs), _SAMPLES):
        count = min(_SAMPLES, len(inputs) - first)
        for sample in range(count):
            for unit in range(sizes[0]):
                scratch[0, sample, unit] = inputs[first + sample, unit]
        for layer in range(layers):
            source, target = scratch[layer % 2], scratch[1 - layer % 2]
            floor = 0.0 if layer + 1 < layers else -np.inf
            for unit in range(0, sizes[layer + 1], _UNITS):
                _weigh(tiles[layer, unit // _UNITS], source, sizes[layer], floor, target[:, unit:])
        for sample in range(count):
            for unit in range(sizes[layers]):
                outputs[first + sample, unit] = scratch[layers % 2, sample, unit]
