"""A user's own `nn.Module`, as a speaker or a listener."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from typing_extensions import override

from baselines.learners.referential.columns import one_hot
from baselines.learners.referential.networks import Choose, Listener, Speaker
from baselines.learners.referential.sizes import Sizes
from baselines.networks.base import Network, Weights
from baselines.networks.modules import Stacked
from netcomm_env.core.arrays import Array


class _Own(Network):
    def __init__(self, sizes: Sizes, factory: Callable[[Sizes], Any], device: torch.device) -> None:
        try:
            inspect.signature(factory).bind(sizes)
        except TypeError:
            raise ValueError("network must take one argument, the Sizes of a role") from None
        self.sizes, self._stacked = sizes, Stacked(lambda _: factory(sizes), f"your {sizes.role}'s network", device)
        super().__init__(self._stacked.parts)

    @override
    def first_weights(self, rng: np.random.Generator) -> Array:
        return self._stacked.first_weights(rng)

    def _check(self, *inputs: Tensor) -> None:
        self._stacked.check(*inputs)
        outputs, wanted = self._stacked.module(*inputs), (len(inputs[0]), self.sizes.n_outputs)
        if not isinstance(outputs, Tensor) or outputs.shape != wanted:
            found = f"shape {tuple(outputs.shape)}" if isinstance(outputs, Tensor) else f"a {type(outputs).__name__}"
            raise ValueError(f"your {self.sizes.role}'s network must return logits of shape {wanted}, not {found}")


class OwnSpeaker(_Own, Speaker):
    """Its module maps features (n, features) and the message so far (n, 1 + tokens, symbols) to logits (n, symbols)."""

    @override
    def check(self, *inputs: Any) -> None:
        features, sizes = inputs[0], self.sizes
        said = one_hot(torch.randint(sizes.n_symbols, (len(features), sizes.message_length)), sizes.n_symbols).mT
        for count in range(sizes.message_length):
            self._check(features, nn.functional.pad(said[:, :count], (0, 0, 1, 0)).to(features))

    @override
    def speak(self, weights: Weights, features: Tensor, choose: Choose) -> None:
        so_far = features.new_zeros(*features.shape[:2], 1, self.sizes.n_symbols)
        for _ in range(self.sizes.message_length):
            token = one_hot(choose(self._stacked(weights, features, so_far).mT), self.sizes.n_symbols)
            so_far = torch.cat([so_far, token.mT[:, :, None]], dim=2)


class OwnListener(_Own, Listener):
    """Its module maps messages (n, length, symbols) and candidates (n, candidates, features) to logits (n, outputs)."""

    @override
    def check(self, *inputs: Any) -> None:
        self._check(*(part.contiguous() for part in self.parts_of(inputs[0])))

    @override
    def __call__(self, weights: Weights, *inputs: Any) -> Any:
        return self._stacked(weights, *(part.contiguous() for part in self.parts_of(inputs[0])))
