"""Networks that take one token at a time: an LSTM, a GRU and a causal transformer. Tensors are `columns`."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Sequence

import torch
from torch import Tensor
from typing_extensions import override

from baselines.learners.referential.columns import linear, linear_parts, one_hot, spread
from baselines.learners.referential.lstm_cell import fused_cell, plain_cell
from baselines.learners.referential.sizes import HEADS, Sizes
from baselines.networks.base import Part, Weights

Memory = Sequence[Sequence[Tensor]]
"""What each layer keeps of the steps so far. It is empty before the first."""


class Reader(ABC):
    """The layers between a speaker's or a listener's input and its output."""

    parts: dict[str, Part]

    @abstractmethod
    def begin(self, weights: Weights, features: Tensor) -> tuple[Tensor, Memory]:
        """Return a speaker's first output and memory, given the features that its layer `see` takes in."""

    @abstractmethod
    def step(self, weights: Weights, memory: Memory, token: Tensor, places: Tensor | None) -> tuple[Tensor, Memory]:
        """Take in tokens. `places` gives each one's column in `memory`, where several share a past."""


class LSTM(Reader):
    """Layers of PyTorch's `LSTMCell`, with its matrices transposed. A speaker's object is its first output state."""

    def __init__(self, sizes: Sizes) -> None:
        self.parts, self._depth = {}, len(sizes.hidden_sizes)
        for layer, (inputs, units) in enumerate(itertools.pairwise((sizes.n_symbols, *sizes.hidden_sizes))):
            for name, width in {f"input_{layer}": inputs, f"hidden_{layer}": units}.items():
                self.parts[f"{name}.weight"] = Part((width, 4 * units), units**-0.5)
                self.parts[f"{name}.bias"] = Part((4 * units,), units**-0.5)

    @override
    def begin(self, weights: Weights, features: Tensor) -> tuple[Tensor, Memory]:
        # The first two layers are joined, which is less work where there are more objects than features.
        see = torch.cat([weights["see.weight"].mT, weights["see.bias"][:, None]], dim=1)
        rows = torch.nn.functional.pad(features.mT, (0, 1), value=1.0)
        matrix = weights["hidden_0.weight"]
        carried = rows @ (see @ matrix) if see.shape[1] < rows.shape[1] else rows @ see @ matrix
        picks = torch.zeros(rows.shape[:2], dtype=torch.long, device=rows.device)
        return self._layers(weights, [], carried.new_zeros(len(rows), 1, carried.shape[2]), picks, None, carried)

    @override
    def step(self, weights: Weights, memory: Memory, token: Tensor, places: Tensor | None) -> tuple[Tensor, Memory]:
        matrix = weights["input_0.weight"]
        entering, picks = (token.mT @ matrix, None) if token.is_floating_point() else (matrix, token)
        return self._layers(weights, memory, entering, picks, places)

    def _layers(
        self,
        weights: Weights,
        memory: Memory,
        entering: Tensor,
        picks: Tensor | None,
        places: Tensor | None,
        seen: Tensor | None = None,
    ) -> tuple[Tensor, Memory]:
        """Go up through the layers, in rows rather than columns. `seen` is what an object carries to the first."""
        n_agents, count = (entering if picks is None else picks).shape[:2]
        in_order = torch.arange(count, device=entering.device).expand(n_agents, -1)
        cell, states = fused_cell if entering.is_cpu else plain_cell, list[Sequence[Tensor]]()
        for layer in range(self._depth):
            if layer:
                entering, picks, seen = states[-1][0] @ weights[f"input_{layer}.weight"], None, None
            carried = (weights[f"input_{layer}.bias"] + weights[f"hidden_{layer}.bias"])[:, None]
            if memory:
                # The costly product is done once for each distinct past.
                carried = torch.baddbmm(carried, memory[layer][0], weights[f"hidden_{layer}.weight"])
                kept, pasts = memory[layer][1], in_order if places is None else places
            else:
                carried, pasts = (carried, 0 * in_order) if seen is None else (carried + seen, in_order)
                kept = carried.new_zeros(*carried.shape[:2], carried.shape[2] // 4)
            states.append(cell(entering, in_order if picks is None else picks, carried, kept, pasts))
        return states[-1][0].mT, states


class GRU(Reader):
    """Layers of PyTorch's `GRUCell`. A speaker's object is its first state."""

    def __init__(self, sizes: Sizes) -> None:
        self.parts, self._depth, self._n_symbols = {}, len(sizes.hidden_sizes), sizes.n_symbols
        for layer, (inputs, units) in enumerate(itertools.pairwise((sizes.n_symbols, *sizes.hidden_sizes))):
            self.parts |= linear_parts(f"input_{layer}", inputs, 3 * units, units**-0.5)
            self.parts |= linear_parts(f"hidden_{layer}", units, 3 * units)

    @override
    def begin(self, weights: Weights, features: Tensor) -> tuple[Tensor, Memory]:
        return self._layers(weights, [[linear(weights, "see", features)]], None, None)

    @override
    def step(self, weights: Weights, memory: Memory, token: Tensor, places: Tensor | None) -> tuple[Tensor, Memory]:
        return self._layers(weights, memory, one_hot(token, self._n_symbols), places)

    def _layers(
        self, weights: Weights, memory: Memory, token: Tensor | None, places: Tensor | None
    ) -> tuple[Tensor, Memory]:
        states: list[list[Tensor]] = []
        for layer in range(self._depth):
            old = memory[layer][0] if layer < len(memory) else None
            reset_in, keep_in, new_in = linear(weights, f"input_{layer}", states[-1][0] if layer else token).chunk(3, 1)
            # The costly product comes before the columns are spread, so it is done once for each distinct past.
            reset, keep, new = spread(linear(weights, f"hidden_{layer}", old), places).chunk(3, 1)
            new = _tanh(new_in + (reset_in + reset).sigmoid() * new)
            old = torch.zeros_like(new) if old is None else spread(old, places)
            states.append([new.lerp(old, (keep_in + keep).sigmoid())])
        return states[-1][0], states


class Transformer(Reader):
    """Blocks of causal attention, normalised first, with learned positions. A speaker's object is its first token."""

    def __init__(self, sizes: Sizes) -> None:
        self._width, self._depth = (width := sizes.hidden_sizes[0]), len(sizes.hidden_sizes)
        self._n_symbols = sizes.n_symbols
        self.parts = linear_parts("token", sizes.n_symbols, width)
        self.parts["positions"] = Part((sizes.message_length, width), sizes.n_symbols**-0.5)
        for block in range(self._depth):
            self.parts |= linear_parts(f"attend_{block}", width, 3 * width) | linear_parts(f"mix_{block}", width, width)
            self.parts |= linear_parts(f"widen_{block}", width, 2 * width)
            self.parts |= linear_parts(f"narrow_{block}", 2 * width, width)

    @override
    def begin(self, weights: Weights, features: Tensor) -> tuple[Tensor, Memory]:
        return self._blocks(weights, [], linear(weights, "see", features))

    @override
    def step(self, weights: Weights, memory: Memory, token: Tensor, places: Tensor | None) -> tuple[Tensor, Memory]:
        memory = [[spread(earlier, places) for earlier in block] for block in memory]
        return self._blocks(weights, memory, linear(weights, "token", one_hot(token, self._n_symbols)))

    def _blocks(self, weights: Weights, memory: Memory, stream: Tensor) -> tuple[Tensor, Memory]:
        """Add one position. A block's memory is the key and the value of each one so far."""
        stream = stream + weights["positions"][:, len(memory[0]) if memory else 0, :, None]
        by_head, kept = (HEADS, self._width // HEADS), []
        for block in range(self._depth):
            projected = linear(weights, f"attend_{block}", _normalized(stream))
            query, key_and_value = projected.split_with_sizes([self._width, 2 * self._width], dim=1)
            kept.append([*(memory[block] if memory else ()), key_and_value])
            keys, values = torch.stack(kept[-1], dim=1).unflatten(2, (2, *by_head)).unbind(2)
            matches = (keys * query.unflatten(1, by_head)[:, None]).sum(3, keepdim=True) * by_head[1] ** -0.5
            stream = stream + linear(weights, f"mix_{block}", (matches.softmax(1) * values).sum(1).flatten(1, 2))
            wide = linear(weights, f"widen_{block}", _normalized(stream)).relu()
            stream = stream + linear(weights, f"narrow_{block}", wide)
        return _normalized(stream), kept


def _tanh(values: Tensor) -> Tensor:
    """Return tanh by way of the sigmoid, since PyTorch's own is several times slower on some processors."""
    return 2 * (2 * values).sigmoid() - 1


def _normalized(columns: Tensor) -> Tensor:
    """Return layer normalisation, with no gain or bias: the linear layer that always follows has its own."""
    centred = columns - columns.mean(1, keepdim=True)
    return centred * (centred.square().mean(1, keepdim=True) + 1e-5).rsqrt()
