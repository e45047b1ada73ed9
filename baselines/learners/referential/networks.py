"""Speakers and listeners, for many agents at once. Tensors are `columns`."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable

import torch
from torch import Tensor
from typing_extensions import override

from baselines.learners.referential.columns import Shown, linear, linear_parts, one_hot, spread
from baselines.learners.referential.options import Sizes
from baselines.learners.referential.readers import Memory, Reader
from baselines.learners.stacked.network import MLP, Network, Part, Weights

Choose = Callable[[Tensor], Tensor]
"""From the logits of the next token, shape (agents, symbols, n), to the token."""

_SMALL_TABLE = 256


class Speaker(Network, ABC):
    """From an object to a message."""

    @abstractmethod
    def speak(self, weights: Weights, targets: Shown, choose: Choose) -> None:
        """Call `choose` for each token in turn."""


class Listener(Network, ABC):
    """From a message and candidates to a choice."""

    @abstractmethod
    def listen(self, weights: Weights, heard: Tensor, candidates: Shown) -> Tensor:
        """Return logits, shape (agents, outputs, n), given messages with their tokens along the second axis."""


class SequenceSpeaker(Speaker):
    """Says each token in the light of those before."""

    def __init__(self, sizes: Sizes, reader: Reader) -> None:
        self.sizes, self.reader = sizes, reader
        see = linear_parts("see", sizes.n_features, sizes.hidden_sizes[0])
        super().__init__(see | reader.parts | linear_parts("say", sizes.hidden_sizes[-1], sizes.n_symbols))

    @override
    def speak(self, weights: Weights, targets: Shown, choose: Choose) -> None:
        features, places = targets.distinct()
        output, memory = self.reader.begin(weights, features)
        token = choose(spread(linear(weights, "say", output), places))
        for _ in range(self.sizes.message_length - 1):
            output, memory = self.reader.step(weights, memory, token, places)
            token, places = choose(linear(weights, "say", output)), None


class MLPSpeaker(Speaker):
    """Has an output for each symbol in each position, so its tokens do not depend on each other."""

    def __init__(self, sizes: Sizes) -> None:
        self.sizes = sizes
        self.mlp = MLP([sizes.n_features, *sizes.hidden_sizes, sizes.message_length * sizes.n_symbols])
        super().__init__(self.mlp.parts)

    @override
    def speak(self, weights: Weights, targets: Shown, choose: Choose) -> None:
        features, places = targets.distinct()
        for logits in spread(self.mlp(weights, features.mT).mT, places).chunk(self.sizes.message_length, dim=1):
            choose(logits)


class EncodingListener(Listener):
    """Encodes the message alone. A candidate's logit is the dot product of that with a linear map of its features."""

    def __init__(self, sizes: Sizes, encoder: dict[str, Part]) -> None:
        self.sizes, units = sizes, sizes.hidden_sizes[-1]
        head = linear_parts("answer", units, units if sizes.n_candidates else sizes.n_outputs)
        # A bias would add the same to every candidate's logit.
        look = {"look.weight": Part((units, sizes.n_features), sizes.n_features**-0.5)} if sizes.n_candidates else {}
        super().__init__(encoder | head | look)

    @abstractmethod
    def encode(self, weights: Weights, heard: Tensor) -> Tensor:
        """Return shape (agents, units, n), given messages with their tokens along the second axis."""

    def encode_all(self, weights: Weights) -> Tensor:
        """Encode every possible message, in the order of the numbers that they spell."""
        messages = torch.tensor(list(itertools.product(range(self.sizes.n_symbols), repeat=self.sizes.message_length)))
        some = weights["answer.bias"]
        return self.encode(weights, messages.T.to(some.device).expand(len(some), -1, -1))

    @override
    def listen(self, weights: Weights, heard: Tensor, candidates: Shown) -> Tensor:
        length, symbols = self.sizes.message_length, self.sizes.n_symbols
        if symbols**length <= heard.shape[-1] and not heard.is_floating_point():
            worth = symbols ** torch.arange(length - 1, -1, -1, device=heard.device)
            encoded, places = self.encode_all(weights), (heard * worth[:, None]).sum(1)
        else:
            encoded, places = self.encode(weights, heard), None
        if not self.sizes.n_candidates:
            return spread(linear(weights, "answer", encoded), places)

        # The two linear maps are joined first, which gives a weight for each feature and spares the candidates.
        look = weights["look.weight"].mT
        wanted = torch.baddbmm(look @ weights["answer.bias"][..., None], look @ weights["answer.weight"], encoded)
        wanted, (table, rows) = spread(wanted, places), candidates
        if len(table) <= _SMALL_TABLE:
            return torch.bmm(table.expand(len(rows), -1, -1), wanted).gather(1, rows)
        return (table[rows] * wanted.mT[:, None]).sum(3)


class SequenceListener(EncodingListener):
    """Reads the tokens in order, and goes by its output after the last."""

    def __init__(self, sizes: Sizes, reader: Reader) -> None:
        self.reader = reader
        super().__init__(sizes, reader.parts)

    @override
    def encode(self, weights: Weights, heard: Tensor) -> Tensor:
        memory: Memory = []
        for token in heard.unbind(1):
            output, memory = self.reader.step(weights, memory, token, None)
        return output

    @override
    def encode_all(self, weights: Weights) -> Tensor:
        """Read each beginning of a message once, and branch from it."""
        symbols, some = self.sizes.n_symbols, weights["answer.bias"]
        memory: Memory = []
        for position in range(self.sizes.message_length):
            numbers = torch.arange(symbols ** (position + 1), device=some.device)
            token = (numbers % symbols).expand(len(some), -1)
            places = (numbers // symbols).expand(len(some), -1) if position else None
            output, memory = self.reader.step(weights, memory, token, places)
        return output


class MLPListener(EncodingListener):
    """Reads the whole message at once."""

    def __init__(self, sizes: Sizes) -> None:
        self.mlp = MLP([sizes.message_length * sizes.n_symbols, *sizes.hidden_sizes])
        super().__init__(sizes, self.mlp.parts)

    @override
    def encode(self, weights: Weights, heard: Tensor) -> Tensor:
        return self.mlp(weights, one_hot(heard, self.sizes.n_symbols).flatten(1, 2).mT).mT.relu()
