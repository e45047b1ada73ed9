"""Networks that take one token at a time: an LSTM, a GRU and a causal transformer. Tensors are `columns`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import torch
from torch import Tensor
from typing_extensions import override

from baselines.learners.referential.columns import linear, linear_parts, spread
from baselines.learners.referential.options import HEADS, Sizes
from baselines.learners.stacked.network import Part, Weights

Memory = Sequence[Sequence[Tensor]]
"""What each layer keeps of the steps so far. It is empty before the first."""


class Reader(ABC):
    """The layers between a speaker's or a listener's input and its output."""

    parts: dict[str, Part]

    @abstractmethod
    def begin(self, weights: Weights, seen: Tensor) -> tuple[Tensor, Memory]:
        """Return a speaker's first output and memory, given its object in the width of the first layer."""

    @abstractmethod
    def step(self, weights: Weights, memory: Memory, token: Tensor, places: Tensor | None) -> tuple[Tensor, Memory]:
        """Take in one-hot tokens. `places` gives each one's column in `memory`, where several share a past."""


class Recurrent(Reader):
    """Layers of cells, with the equations and first weights of PyTorch's. A speaker's object is its first state."""

    n_gates: int

    def __init__(self, sizes: Sizes) -> None:
        self.parts, self._depth = {}, len(sizes.hidden_sizes)
        for layer, (inputs, units) in enumerate(
            zip((sizes.n_symbols, *sizes.hidden_sizes), sizes.hidden_sizes, strict=False)
        ):
            self.parts |= linear_parts(f"input_{layer}", inputs, self.n_gates * units, units**-0.5)
            self.parts |= linear_parts(f"hidden_{layer}", units, self.n_gates * units)

    @abstractmethod
    def cell(self, entering: Tensor, carried: Tensor, state: Sequence[Tensor], places: Tensor | None) -> list[Tensor]:
        """Return the next state, output first, from the gates' two sums. What `state` lacks is zeros."""

    @override
    def begin(self, weights: Weights, seen: Tensor) -> tuple[Tensor, Memory]:
        return self.step(weights, [[seen]], None, None)

    @override
    def step(
        self, weights: Weights, memory: Memory, token: Tensor | None, places: Tensor | None
    ) -> tuple[Tensor, Memory]:
        states: list[list[Tensor]] = []
        for layer in range(self._depth):
            state = memory[layer] if layer < len(memory) else []
            entering = linear(weights, f"input_{layer}", states[-1][0] if layer else token)
            # The costly product comes before the columns are spread, so it is done once for each distinct past.
            carried = linear(weights, f"hidden_{layer}", state[0] if state else None)
            states.append(self.cell(entering, spread(carried, places), state, places))
        return states[-1][0], states


class LSTM(Recurrent):
    """Long short-term memory."""

    n_gates = 4

    @override
    def cell(self, entering: Tensor, carried: Tensor, state: Sequence[Tensor], places: Tensor | None) -> list[Tensor]:
        admit, keep, new, show = (entering + carried).chunk(4, dim=1)
        kept = admit.sigmoid() * _tanh(new)
        if len(state) > 1:
            kept = kept.addcmul(keep.sigmoid(), spread(state[1], places))
        return [show.sigmoid() * _tanh(kept), kept]


class GRU(Recurrent):
    """Gated recurrent units."""

    n_gates = 3

    @override
    def cell(self, entering: Tensor, carried: Tensor, state: Sequence[Tensor], places: Tensor | None) -> list[Tensor]:
        (reset_in, keep_in, new_in), (reset, keep, new) = entering.chunk(3, dim=1), carried.chunk(3, dim=1)
        new = _tanh(new_in + (reset_in + reset).sigmoid() * new)
        old = spread(state[0], places) if state else torch.zeros_like(new)
        return [new.lerp(old, (keep_in + keep).sigmoid())]


class Transformer(Reader):
    """Blocks of causal attention, normalised first, with learned positions. A speaker's object is its first token."""

    def __init__(self, sizes: Sizes) -> None:
        self._width, self._depth = (width := sizes.hidden_sizes[0]), len(sizes.hidden_sizes)
        self.parts = linear_parts("token", sizes.n_symbols, width)
        self.parts["positions"] = Part((sizes.message_length, width), sizes.n_symbols**-0.5)
        for block in range(self._depth):
            self.parts |= linear_parts(f"attend_{block}", width, 3 * width) | linear_parts(f"mix_{block}", width, width)
            self.parts |= linear_parts(f"widen_{block}", width, 2 * width)
            self.parts |= linear_parts(f"narrow_{block}", 2 * width, width)

    @override
    def begin(self, weights: Weights, seen: Tensor) -> tuple[Tensor, Memory]:
        return self._blocks(weights, [], seen)

    @override
    def step(self, weights: Weights, memory: Memory, token: Tensor, places: Tensor | None) -> tuple[Tensor, Memory]:
        memory = [[spread(earlier, places) for earlier in block] for block in memory]
        return self._blocks(weights, memory, linear(weights, "token", token))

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
