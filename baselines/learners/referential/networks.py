"""Speakers and listeners, for many agents at once. Tensors are `columns`."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from typing_extensions import override

from baselines.learners.referential.columns import distinct, linear, linear_parts, one_hot, spread
from baselines.learners.referential.readers import Memory, Reader
from baselines.learners.referential.sizes import Sizes
from baselines.networks.base import MLP, Network, Part, Weights

Choose = Callable[[Tensor], Tensor]
"""From the logits of the next token, shape (agents, symbols, n), to the token."""


class Speaker(Network, ABC):
    """From an object to a message."""

    sizes: Sizes

    @override
    def __call__(self, weights: Weights, *inputs: Any) -> Tensor:
        """Return all tokens' logits, given the features and any noise that is added to them when a token is chosen."""
        features, noise = inputs
        logits: list[Tensor] = []
        leans = [0.0] * self.sizes.message_length if noise is None else noise.mT.chunk(self.sizes.message_length, dim=1)

        def choose(own: Tensor) -> Tensor:
            logits.append(own)
            return (own.detach() + leans[len(logits) - 1]).max(1).indices

        self.speak(weights, features, choose)
        return torch.cat(logits, dim=1).mT

    @abstractmethod
    def speak(self, weights: Weights, features: Tensor, choose: Choose) -> None:
        """Call `choose` for each token in turn."""


class Listener(Network):
    """From a message and candidates to a choice."""

    sizes: Sizes

    def parts_of(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Return the one-hot tokens, shape (..., length, symbols), and the candidates, (..., candidates, features)."""
        sizes, size = self.sizes, self.sizes.message_length * self.sizes.n_symbols
        candidates = features.detach()[..., size:].unflatten(-1, (sizes.n_candidates, sizes.n_features))
        return features[..., :size].unflatten(-1, (sizes.message_length, sizes.n_symbols)), candidates


class SequenceSpeaker(Speaker):
    """Says each token in the light of those before."""

    def __init__(self, sizes: Sizes, reader: Reader) -> None:
        self.sizes, self.reader = sizes, reader
        see = linear_parts("see", sizes.n_features, sizes.hidden_sizes[0])
        super().__init__(see | reader.parts | linear_parts("say", sizes.hidden_sizes[-1], sizes.n_symbols))

    @override
    def speak(self, weights: Weights, features: Tensor, choose: Choose) -> None:
        features, places = distinct(features)
        output, memory = self.reader.begin(weights, features)
        token = choose(spread(linear(weights, "say", output), places))
        for _ in range(self.sizes.message_length - 1):
            output, memory = self.reader.step(weights, memory, token, places)
            token, places = choose(linear(weights, "say", output)), None


class MLPSpeaker(MLP):
    """Has an output for each symbol in each position, so its tokens do not depend on each other."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__([sizes.n_features, *sizes.hidden_sizes, sizes.message_length * sizes.n_symbols])


class EncodingListener(Listener, ABC):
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
    def __call__(self, weights: Weights, *inputs: Any) -> Tensor:
        (heard, candidates), length, symbols = self.parts_of(inputs[0]), self.sizes.message_length, self.sizes.n_symbols
        if symbols**length <= heard.shape[1] and not heard.requires_grad:  # Each message is then read only once.
            worth = symbols ** torch.arange(length - 1, -1, -1)[:, None] * torch.arange(symbols)
            encoded, places = self.encode_all(weights), (heard.flatten(2) @ worth.ravel().to(heard)).long()
        else:
            encoded, places = self.encode(weights, heard.permute(0, 2, 3, 1)), None
        if not self.sizes.n_candidates:
            return spread(linear(weights, "answer", encoded), places).mT

        # The two linear maps are joined first, which gives a weight for each feature and spares the candidates.
        look = weights["look.weight"].mT
        wanted = torch.baddbmm(look @ weights["answer.bias"][..., None], look @ weights["answer.weight"], encoded)
        return (candidates.permute(0, 2, 3, 1) * spread(wanted, places)[:, None]).sum(2).mT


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
