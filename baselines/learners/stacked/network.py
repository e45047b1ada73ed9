"""Networks that hold no weights of their own, so that one call applies those of many agents."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from netcomm_env.core.arrays import Array

Weights = dict[str, Tensor]
"""The weights of some agents by name, each of shape (agents, *its own shape)."""


class Part(NamedTuple):
    """One array of an agent's weights. It starts uniform within `bound` of `centre`."""

    shape: tuple[int, ...]
    bound: float = 0.0
    centre: float = 0.0


class Network:
    """The layout of one agent's weights, end to end in a row of length `size`. A subclass adds the computation."""

    def __init__(self, parts: Mapping[str, Part]) -> None:
        self.parts = dict(parts)
        self._lengths = [math.prod(part.shape) for part in self.parts.values()]
        self.size = sum(self._lengths)

    def first_weights(self, rng: np.random.Generator) -> Array:
        """Return a new agent's row, shape (size,)."""
        arrays = [centre + rng.uniform(-bound, bound, math.prod(shape)) for shape, bound, centre in self.parts.values()]
        return np.concatenate(arrays, dtype=np.float32)

    def split(self, rows: Tensor) -> Weights:
        """Return views of `rows`, shape (agents, size), by name."""
        pieces = zip(self.parts.items(), rows.split_with_sizes(self._lengths, dim=1), strict=True)
        return {name: piece.view(len(rows), *part.shape) for (name, part), piece in pieces}


class MLP(Network):
    """A ReLU network with layers of these sizes. Its weights are named, shaped and drawn as in `nn.Sequential`."""

    def __init__(self, sizes: Sequence[int]) -> None:
        self.sizes, parts = list(sizes), {}
        for depth, (inputs, outputs) in enumerate(itertools.pairwise(sizes)):
            parts[f"{2 * depth}.weight"] = Part((outputs, inputs), inputs**-0.5)
            parts[f"{2 * depth}.bias"] = Part((outputs,), inputs**-0.5)
        super().__init__(parts)

    def __call__(self, weights: Weights, inputs: Tensor) -> Tensor:
        """Map each agent's own inputs, shape (agents, n, sizes[0]), to shape (agents, n, sizes[-1])."""
        values = inputs.mT  # With the matrix on the left, its gradient comes in its own layout and needs no shuffle.
        for depth in range(len(self.sizes) - 1):
            matrix, bias = weights[f"{2 * depth}.weight"], weights[f"{2 * depth}.bias"]
            values = torch.baddbmm(bias[..., None], matrix, values.relu() if depth else values)
        return values.mT
