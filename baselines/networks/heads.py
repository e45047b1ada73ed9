"""Heads: from a network's outputs to a choice in any space of numbers, and to the chance of that choice."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Discrete, MultiDiscrete
from torch import Tensor
from typing_extensions import override

from netcomm_env.core.spaces import Batches, Space


class Policy(ABC):
    """A distribution over a space for each of n rounds."""

    @abstractmethod
    def log_prob(self, choices: Any) -> Tensor:
        """Return the log-chance of each round's whole choice, or of some keys of a `Dict` action: shape (n,)."""

    @abstractmethod
    def entropy(self) -> Tensor:
        """Return the entropy in nats that the network can change, shape (n,)."""

    @abstractmethod
    def mean(self) -> Tensor:
        """Return the expected choice, laid out as a listener's `features` hold it: shape (n, columns)."""

    def part(self, key: str) -> "Policy":
        """Return the policy of one key of a `Dict` action. Any other action is its own only part."""
        return self

    def without(self, keys: Collection[str]) -> "Policy | None":
        """Return the policy of the other keys, if there are any."""
        return None


class Head(ABC):
    """Reads outputs of shape (n, `size`). A choice is a sample, which may lie outside the bounds of a `Box`."""

    size: int
    spans: Mapping[str, slice] = {"": slice(None)}
    """The outputs of each key of a `Dict` action."""

    @staticmethod
    def of(space: Space, device: torch.device | None = None) -> "Head":
        """Return the head for a space of actions."""
        actions = Batches(space, "an action")
        if actions.parts:
            return Joint(actions, device)
        return (Normals if actions.is_continuous else Categoricals)(actions, device)

    @abstractmethod
    def noise(self, like: Tensor, spread: float) -> Tensor:
        """Return the noise that makes `choose` sample, with as many rows as `like` has: shape (n, size)."""

    @abstractmethod
    def choose(self, outputs: Tensor, noise: Tensor | None = None) -> Tensor:
        """Return a choice for each row, in the space's shape: without `noise`, the likeliest."""

    @abstractmethod
    def policy(self, outputs: Tensor, spread: float) -> Policy:
        """Return the distribution that `choose` samples. `spread` is that of continuous choices."""

    def actions(self, choices: Tensor) -> Any:
        """Return the actions that `choices` stand for."""
        return choices


class Joint(Head):
    """A head for each key of a `Dict`. A choice has their entries side by side, and its action is a dict."""

    def __init__(self, actions: Batches, device: torch.device | None) -> None:
        self._parts = actions.parts
        self._heads = {key: Head.of(part.space, device) for key, part in actions.parts.items()}
        self._sizes = [head.size for head in self._heads.values()]
        self.size, ends = sum(self._sizes), np.cumsum([0, *self._sizes]).tolist()
        self.spans = dict(zip(self._heads, map(slice, ends, ends[1:]), strict=True))

    @override
    def noise(self, like: Tensor, spread: float) -> Tensor:
        return torch.cat([head.noise(like, spread).T for head in self._heads.values()]).T

    @override
    def choose(self, outputs: Tensor, noise: Tensor | None = None) -> Tensor:
        each = (
            self._heads[key].choose(outputs.detach()[:, span], None if noise is None else noise[:, span])
            for key, span in self.spans.items()
        )
        return torch.column_stack([choices.reshape(len(outputs), -1) for choices in each])

    @override
    def policy(self, outputs: Tensor, spread: float) -> Policy:
        each = zip(self._heads.items(), outputs.T.split(self._sizes), strict=True)
        return _Independent(self, {key: head.policy(own.T, spread) for (key, head), own in each})

    @override
    def actions(self, choices: Tensor) -> dict[str, Tensor]:
        return {key: self._heads[key].actions(own) for key, own in self.by_key(choices).items()}

    def by_key(self, choices: Tensor) -> dict[str, Tensor]:
        """Return each head's own choices."""
        pieces = choices.split([math.prod(part.shape) for part in self._parts.values()], dim=1)
        return {
            key: (own if part.is_continuous else own.long()).reshape(-1, *part.shape)
            for (key, part), own in zip(self._parts.items(), pieces, strict=True)
        }


class _Independent(Policy):
    def __init__(self, head: Joint, parts: dict[str, Policy]) -> None:
        self._head, self._parts = head, parts

    @override
    def log_prob(self, choices: Any) -> Tensor:
        own = choices if isinstance(choices, Mapping) else self._head.by_key(choices)
        return torch.stack([part.log_prob(own[key]) for key, part in self._parts.items() if key in own]).sum(0)

    @override
    def entropy(self) -> Tensor:
        return torch.stack([part.entropy() for part in self._parts.values()]).sum(0)

    @override
    def mean(self) -> Tensor:
        return torch.cat([part.mean() for part in self._parts.values()], dim=1)

    @override
    def part(self, key: str) -> Policy:
        return self._parts[key]

    @override
    def without(self, keys: Collection[str]) -> Policy | None:
        others = {key: part for key, part in self._parts.items() if key not in keys}
        return _Independent(self._head, others) if others else None


class Categoricals(Head):
    """A softmax for each entry of a discrete action. The rounds go along the last axis, which is far quicker."""

    def __init__(self, actions: Batches, device: torch.device | None) -> None:
        counts = np.array(actions.counts)
        self.size, self.shape, self._grid = int(counts.sum()), actions.shape, (len(counts), int(counts.max()))
        self.low = torch.tensor(np.broadcast_to(actions.low, self.shape).reshape(-1, 1), device=device).long()
        self.is_one_hot = isinstance(actions.space, Discrete | MultiDiscrete)
        is_value = (np.arange(counts.max()) < counts[:, None]).ravel()
        self.places = None if is_value.all() else torch.tensor(np.flatnonzero(is_value), device=device)
        """Where the outputs lie among the entries' values, if some entries have fewer than others."""

    @override
    def noise(self, like: Tensor, spread: float) -> Tensor:
        return like.new_empty(self.size, like.shape[0]).uniform_(1e-9).log_().neg_().log_().neg_().T

    @override
    def choose(self, outputs: Tensor, noise: Tensor | None = None) -> Tensor:
        values = self.columns(outputs.detach() if noise is None else noise + outputs.detach())
        return (values.max(1).indices + self.low).T.reshape(-1, *self.shape)

    @override
    def policy(self, outputs: Tensor, spread: float) -> Policy:
        return _Softmaxes(self, self.columns(outputs).log_softmax(1))

    def columns(self, outputs: Tensor) -> Tensor:
        """Return shape (entries, values, n). A value that an entry lacks is never chosen."""
        if self.places is None:
            return outputs.T.contiguous().view(*self._grid, -1)
        padded = outputs.new_full((math.prod(self._grid), len(outputs)), -1e9)
        return padded.index_copy(0, self.places, outputs.T).view(*self._grid, -1)


class _Softmaxes(Policy):
    def __init__(self, head: Categoricals, logs: Tensor) -> None:
        self._head, self._logs = head, logs

    @override
    def log_prob(self, choices: Tensor) -> Tensor:
        places = choices.reshape(len(choices), -1).T - self._head.low
        return self._logs.gather(1, places[:, None]).sum((0, 1))

    @override
    def entropy(self) -> Tensor:
        return -(self._logs.exp() * self._logs).sum((0, 1))

    @override
    def mean(self) -> Tensor:
        head, chances = self._head, self._logs.exp()
        if not head.is_one_hot:
            return (torch.arange(chances.shape[1]).to(chances) @ chances + head.low).T
        return (chances.flatten(0, 1) if head.places is None else chances.flatten(0, 1)[head.places]).T


class Normals(Head):
    """A normal distribution for each entry. Between two bounds, a sigmoid gives its mean, and `spread` is a share."""

    def __init__(self, actions: Batches, device: torch.device | None) -> None:
        self.size, self._shape = math.prod(actions.shape), actions.shape
        self._low, self._high = (
            torch.tensor(end, device=device).float().ravel() for end in (actions.low, actions.high)
        )
        self._is_bounded = (self._high - self._low).isfinite()
        self._start = torch.where(self._is_bounded, self._low, 0)
        self._range = torch.where(self._is_bounded, self._high - self._low, 1).clamp(min=1e-9)

    @override
    def noise(self, like: Tensor, spread: float) -> Tensor:
        return torch.randn(len(like), self.size, device=like.device) * (spread * self._range)

    @override
    def choose(self, outputs: Tensor, noise: Tensor | None = None) -> Tensor:
        means = self._means(outputs.detach())
        return (means if noise is None else means + noise).reshape(-1, *self._shape)

    @override
    def policy(self, outputs: Tensor, spread: float) -> Policy:
        return _Gaussians(self._means(outputs), spread * self._range)

    @override
    def actions(self, choices: Tensor) -> Tensor:
        return choices.clamp(self._low.view(self._shape), self._high.view(self._shape))

    def _means(self, outputs: Tensor) -> Tensor:
        squashed = self._start + self._range * outputs.sigmoid()
        return squashed if self._is_bounded.all() else torch.where(self._is_bounded, squashed, outputs)


class _Gaussians(Policy):
    def __init__(self, means: Tensor, spreads: Tensor) -> None:
        self._means, self._spreads = means, spreads

    @override
    def log_prob(self, choices: Tensor) -> Tensor:
        """The constant that makes it a density is left out."""
        return -0.5 * ((choices.reshape(self._means.shape) - self._means) / self._spreads).square().sum(1)

    @override
    def entropy(self) -> Tensor:
        return self._means.new_zeros(len(self._means))

    @override
    def mean(self) -> Tensor:
        return self._means
