"""Fitting a multilayer perceptron by mean squared error, in torch."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
import torch
from torch.nn.functional import linear, mse_loss
from torch.optim.adam import adam

from carla_ast.adversary.network import Layer, Network
from carla_ast.state import Array

POLICY_HIDDEN = (64, 64, 64)


class Learner:
    """It calls Adam's functional form, since the optimiser class takes seconds to import torch's compiler."""

    def __init__(self, layers: Sequence[Layer], rng: np.random.Generator) -> None:
        self._rng = rng
        self._parameters = [
            torch.tensor(array, dtype=torch.float32, requires_grad=True) for layer in layers for array in layer
        ]
        self._means, self._squares = ([torch.zeros_like(tensor) for tensor in self._parameters] for _ in range(2))
        self._counts = [torch.zeros(()) for _ in self._parameters]

    @classmethod
    def fresh(cls, sizes: Sequence[int], rng: np.random.Generator) -> "Learner":
        layers = [
            (rng.uniform(-1, 1, (outputs, inputs)) / inputs**0.5, rng.uniform(-1, 1, outputs) / inputs**0.5)
            for inputs, outputs in pairwise(sizes)
        ]
        return cls(layers, rng)

    def fit(self, inputs: Array, targets: Array, updates: int, batch: int, learning_rate: float) -> float:
        """Returns the last batch's loss."""
        loss = torch.zeros(())
        with _one_thread():
            for _ in range(updates if len(inputs) else 0):
                chosen = self._rng.integers(len(inputs), size=batch)
                loss = mse_loss(self._forward(torch.from_numpy(inputs[chosen])), torch.from_numpy(targets[chosen]))
                self._descend(list(torch.autograd.grad(loss, self._parameters)), learning_rate)
        return loss.item()

    def network(self) -> Network:
        arrays = [tensor.detach().numpy() for tensor in self._parameters]
        return Network(list(zip(arrays[::2], arrays[1::2], strict=True)))

    def _forward(self, values: torch.Tensor) -> torch.Tensor:
        for index in range(0, len(self._parameters), 2):
            values = linear(values.relu_() if index else values, *self._parameters[index : index + 2])
        return values

    @torch.no_grad()
    def _descend(self, gradients: list[torch.Tensor], learning_rate: float) -> None:
        adam(
            *(self._parameters, gradients, self._means, self._squares, [], self._counts),
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=learning_rate,
            weight_decay=0.0,
            eps=1e-8,
            maximize=False,
        )


@contextmanager
def _one_thread() -> Iterator[None]:
    """Quicker for networks this small, and the result does not depend on the number of cores."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
