"""Networks that hold no weights of their own, so that one call applies those of many agents."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from typing_extensions import override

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

    def __call__(self, weights: Weights, *inputs: Any) -> Any:
        """Map each agent's own inputs, of shape (agents, n, ...), to its outputs."""
        raise NotImplementedError

    def check(self, *inputs: Any) -> None:
        """Refuse a user's network that would not train as it seems to, given one agent's inputs, shape (n, ...)."""

    def first_weights(self, rng: np.random.Generator) -> Array:
        """Return a new agent's row, shape (size,)."""
        arrays = [centre + rng.uniform(-bound, bound, math.prod(shape)) for shape, bound, centre in self.parts.values()]
        return np.concatenate(arrays, dtype=np.float32)

    def split(self, rows: Tensor) -> Weights:
        """Return views of `rows`, shape (agents, size), by name."""
        pieces = zip(self.parts.items(), rows.split_with_sizes(self._lengths, dim=1), strict=True)
        return {name: piece.view(-1, *part.shape) for (name, part), piece in pieces}


class MLP(Network):
    """A ReLU network with layers of these sizes. Its weights are named, shaped and drawn as in `nn.Sequential`."""

    def __init__(self, sizes: Sequence[int]) -> None:
        self.sizes, parts = list(sizes), {}
        for depth, (inputs, outputs) in enumerate(itertools.pairwise(sizes)):
            parts[f"{2 * depth}.weight"] = Part((outputs, inputs), inputs**-0.5)
            parts[f"{2 * depth}.bias"] = Part((outputs,), inputs**-0.5)
        super().__init__(parts)

    @override
    def __call__(self, weights: Weights, *inputs: Tensor) -> Tensor:
        """Map each agent's own inputs, shape (agents, n, sizes[0]), to shape (agents, n, sizes[-1])."""
        values = inputs[0].mT  # With the matrix on the left, its gradient comes in its own layout.
        for depth in range(len(self.sizes) - 1):
            matrix, bias = weights[f"{2 * depth}.weight"], weights[f"{2 * depth}.bias"]
            values = torch.baddbmm(bias[..., None], matrix, values.relu() if depth else values)
        return values.mT


class Recurrent(Network):
    """A ReLU network with layers of these sizes, in which a GRU follows the last hidden layer and has as many units.

    The weights on the way in start `gain` times as large as PyTorch's. With 1, what was heard fades within two turns.
    """

    def __init__(self, sizes: Sequence[int], gain: float = 6**0.5) -> None:
        *lower, self.units, outputs = sizes
        gates = [self.units, 3 * self.units]
        layers = {"see": [*lower, self.units], "new": gates, "old": gates, "say": [self.units, outputs]}
        self._layers = {name: MLP(each) for name, each in layers.items()}
        parts = Networks(self._layers).parts
        for name in (name for name in parts if name.startswith(("see", "new")) and name.endswith("weight")):
            parts[name] = Part(parts[name].shape, gain * parts[name].bound)
        super().__init__(parts)

    @override
    def __call__(self, weights: Weights, *inputs: Any) -> tuple[Tensor, Tensor]:
        """Map features, and a state of shape (agents, n, units) or None at first, to the outputs and the next state."""

        def layer(name: str, values: Tensor) -> Tensor:
            own = self._layers[name]
            return own({key: weights[f"{name}.{key}"] for key in own.parts}, values.mT).mT

        seen, state = layer("see", inputs[0].mT).relu(), None if inputs[1] is None else inputs[1].mT
        new = layer("new", seen).split([2 * self.units, self.units], 1)
        old = weights["old.0.bias"][..., None] if state is None else layer("old", state)
        old_gates, old_values = old.split([2 * self.units, self.units], 1)
        reset, keep = (new[0] + old_gates).sigmoid().chunk(2, 1)
        state = torch.lerp((new[1] + reset * old_values).tanh(), keep.new_zeros(()) if state is None else state, keep)
        return layer("say", state).mT, state.mT


class Networks(Network):
    """An agent's networks by name, such as its critic. That of the name "" is its main one."""

    def __init__(self, members: Mapping[str, Network]) -> None:
        self.members = dict(members)
        self._keys = {name: [f"{name}.{key}".lstrip(".") for key in each.parts] for name, each in members.items()}
        parts = (zip(self._keys[name], each.parts.values(), strict=True) for name, each in members.items())
        super().__init__(dict(itertools.chain(*parts)))

    @override
    def first_weights(self, rng: np.random.Generator) -> Array:
        return np.concatenate([each.first_weights(rng) for each in self.members.values()])

    def named(self, name: str) -> Network:
        """Return one of the networks."""
        if name not in self.members:
            raise ValueError(f"make_network gave no network called {name!r}, but {', '.join(map(repr, self.members))}")
        return self.members[name]

    def by_part(self, rows: Tensor) -> dict[str, Weights]:
        """Return each network's weights in `rows`, shape (agents, size)."""
        views = iter(self.split(rows).values())
        return {name: dict(zip(each.parts, views, strict=False)) for name, each in self.members.items()}


def each_tensor(function: Callable[..., Any], first: Any, *others: Any) -> Any:
    """Apply `function` to the tensors in tuples, lists and dicts of one form. Anything else stays as in the first."""
    if isinstance(first, Tensor):
        return function(first, *others)
    if isinstance(first, Mapping):
        return {key: each_tensor(function, first[key], *(other[key] for other in others)) for key in first}
    if isinstance(first, tuple | list):
        return tuple(each_tensor(function, *parts) for parts in zip(first, *others, strict=True))
    return first


def tensors_in(values: Any) -> list[Tensor]:
    """Return the tensors in tuples, lists and dicts."""
    found: list[Tensor] = []
    each_tensor(found.append, values)
    return found
