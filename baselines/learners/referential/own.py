"""A user's own `nn.Module`, as a speaker or a listener of the stacked trainer."""

import inspect
import random
import warnings
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from typing_extensions import override

from baselines.agent import global_generators_kept
from baselines.folders.encoding import code_name
from baselines.learners.referential.columns import Shown, one_hot, spread
from baselines.learners.referential.networks import Choose, Listener, Speaker
from baselines.learners.referential.options import Sizes
from baselines.learners.stacked.network import Network, Part, Weights
from netcomm_env.core.arrays import Array

_ROWS = 7


class OwnNetwork(Network):
    """One module serves as the form, and each agent's weights are put in it for a call."""

    def __init__(self, sizes: Sizes, factory: Callable[[Sizes], Any], device: torch.device) -> None:
        self.sizes, self._factory, self._device = sizes, factory, device
        self._name = f"the {sizes.role} from network {code_name(factory)}"
        try:
            inspect.signature(factory).bind(sizes)
        except TypeError:
            raise ValueError(f"network {code_name(factory)} must take one argument, the Sizes of a role") from None
        self.module = self._new_module(0).to(device)
        arrays = _arrays(self.module)
        self._fixed = {name for name, array in arrays.items() if not array.requires_grad}
        if self._fixed == arrays.keys():
            raise ValueError(f"{self._name} has no parameters to train: make its layers in __init__")
        super().__init__({name: Part(tuple(array.shape)) for name, array in arrays.items()})

    @override
    def first_weights(self, rng: np.random.Generator) -> Array:
        arrays = _arrays(self._new_module(int(rng.integers(2**63))))
        if {name: Part(tuple(array.shape)) for name, array in arrays.items()} != self.parts:
            raise ValueError(f"{self._name} has other layers at each call: all agents of a role need the same")
        return torch.cat([array.detach().cpu().flatten() for array in arrays.values()]).numpy()

    def apply(self, weights: Weights, *inputs: Tensor) -> Tensor:
        """Call the module for each agent. The weights and the inputs have a first axis for agents."""
        weights = {name: array.detach() if name in self._fixed else array for name, array in weights.items()}
        if len(inputs[0]) > 1 and self._batches:
            outputs: Tensor = torch.vmap(self._call)(weights, *inputs)
            return outputs
        each = (
            dict(zip(weights, arrays, strict=True)) for arrays in zip(*map(torch.unbind, weights.values()), strict=True)
        )
        return torch.stack([self._call(own, *rows) for own, *rows in zip(each, *inputs, strict=True)])

    @global_generators_kept()
    def check(self) -> None:
        """Refuse a module that would fail in training, or train on something other than what it seems to."""
        other = self._new_module(1).to(self._device)
        if {*map(id, self.module.parameters())} & {*map(id, other.parameters())}:
            raise ValueError(f"{self._name} has the same layers at each call: make new ones, so agents share nothing")
        for inputs in self._examples():
            outputs = self._checked_call(*inputs)
            if not outputs.requires_grad:
                raise ValueError(f"{self._name} returns logits with no gradient: do not detach them or take an argmax")
            if not outputs.isfinite().all():
                raise ValueError(f"{self._name} returns NaN or infinity: return finite logits")
            if not torch.allclose(outputs[:2], self._checked_call(*(rows[:2] for rows in inputs)), 1e-3, 1e-4):
                raise ValueError(
                    f"{self._name} gives a row other logits in another call, so its greedy play would not be its "
                    "own: set dropout to 0, use LayerNorm for BatchNorm, and give recurrent layers batch_first=True"
                )
            if not torch.allclose(outputs, self._call(_arrays(self.module), *inputs, form=other), 1e-3, 1e-4):
                raise ValueError(
                    f"{self._name} has random values outside its weights, which all agents would share: "
                    "make each a parameter, or a float32 buffer with register_buffer"
                )
        rng = np.random.default_rng(0)
        if np.array_equal(self.first_weights(rng), self.first_weights(rng)):
            warnings.warn(f"{self._name} always starts the same, which may itself give a shared language", stacklevel=1)

    def _checked_call(self, *inputs: Tensor) -> Tensor:
        given, wanted = " and ".join(str(tuple(rows.shape)) for rows in inputs), (len(inputs[0]), self.sizes.n_outputs)
        try:
            outputs = self.module(*inputs)
        except (RuntimeError, TypeError, ValueError, IndexError) as error:
            raise ValueError(
                f"{self._name} must take two tensors, of shapes {given}, but it failed: {error}"
            ) from error
        if not isinstance(outputs, Tensor) or outputs.shape != wanted:
            found = f"shape {tuple(outputs.shape)}" if isinstance(outputs, Tensor) else f"a {type(outputs).__name__}"
            raise ValueError(f"{self._name} must return logits of shape {wanted} for shapes {given}, not {found}")
        return outputs

    def _examples(self) -> list[tuple[Tensor, Tensor]]:
        """Return inputs of each shape that the module will get."""
        sizes, rng = self.sizes, torch.Generator().manual_seed(0)
        spoken = torch.randint(sizes.n_symbols, (_ROWS, sizes.message_length), generator=rng)
        message = one_hot(spoken, sizes.n_symbols).mT.to(self._device)
        objects = torch.rand(_ROWS, 1 + sizes.n_candidates, sizes.n_features, generator=rng).to(self._device)
        if sizes.role == "listener":
            return [(message.contiguous(), objects[:, 1:].contiguous())]
        said = torch.cat([torch.zeros_like(message[:, :1]), message], dim=1)
        return [
            (objects[:, 0].contiguous(), said[:, : 1 + count].contiguous()) for count in range(sizes.message_length)
        ]

    @cached_property
    def _batches(self) -> bool:
        """Whether `torch.vmap` can do all agents in one call. It cannot for some layers, such as `nn.LSTM`."""
        weights = self.split(torch.zeros(2, self.size, device=self._device, requires_grad=True))
        try:
            with warnings.catch_warnings(action="error"), torch.enable_grad():  # It warns where it would be slow.
                for inputs in self._examples():
                    torch.vmap(self._call)(weights, *(torch.stack([rows] * 2) for rows in inputs)).sum().backward()
        except (RuntimeError, ValueError, Warning):
            return False
        return True

    def _call(self, weights: Weights, *inputs: Tensor, form: nn.Module | None = None) -> Tensor:
        outputs: Tensor = torch.func.functional_call(self.module if form is None else form, weights, inputs)
        return outputs

    def _new_module(self, seed: int) -> nn.Module:
        with global_generators_kept():
            torch.default_generator.manual_seed(seed)
            random.seed(seed)
            np.random.seed(seed % 2**32)  # noqa: NPY002
            module = self._factory(self.sizes)
        if not isinstance(module, nn.Module):
            raise ValueError(f"{self._name} must be a torch.nn.Module, not a {type(module).__name__}")
        for name, array in _arrays(module).items():
            if nn.parameter.is_lazy(array) or array.dtype != torch.float32:
                raise ValueError(f"{self._name} has {name}, which is lazy or not float32: give it a size and that type")
        return module


def _arrays(module: nn.Module) -> dict[str, Tensor]:
    """Return what may differ from agent to agent: parameters, and buffers such as a fixed random projection."""
    buffers = {name: buffer for name, buffer in module.named_buffers() if buffer.is_floating_point()}
    # A mask of minus infinity is part of the form, and among the weights it would pass for divergence.
    return dict(module.named_parameters()) | {name: each for name, each in buffers.items() if each.isfinite().all()}


class OwnSpeaker(OwnNetwork, Speaker):
    """Its module maps features (n, features) and the message so far (n, 1 + tokens, symbols) to logits (n, symbols)."""

    @override
    def speak(self, weights: Weights, targets: Shown, choose: Choose) -> None:
        distinct, places = targets.distinct()
        blank = distinct.new_zeros(len(distinct), distinct.shape[2], 1, self.sizes.n_symbols)
        said = [choose(spread(self.apply(weights, distinct.mT.contiguous(), blank).mT, places))]
        features = targets.table[targets.rows]
        for _ in range(self.sizes.message_length - 1):
            so_far = one_hot(torch.stack(said, dim=1), self.sizes.n_symbols).permute(0, 3, 1, 2)
            so_far = nn.functional.pad(so_far, (0, 0, 1, 0)).contiguous()
            said.append(choose(self.apply(weights, features, so_far).mT))


class OwnListener(OwnNetwork, Listener):
    """Its module maps messages (n, length, symbols) and candidates (n, candidates, features) to logits (n, outputs)."""

    @override
    def listen(self, weights: Weights, heard: Tensor, candidates: Shown) -> Tensor:
        messages = one_hot(heard, self.sizes.n_symbols).permute(0, 3, 1, 2).contiguous()
        return self.apply(weights, messages, candidates.table[candidates.rows.mT].contiguous()).mT
