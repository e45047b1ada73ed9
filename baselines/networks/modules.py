"""`Stacked`: a user's own `nn.Module`, applied with the weights of many agents."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from typing_extensions import override

from baselines.agent import global_generators_kept
from baselines.networks.base import Network, Part, Weights, each_tensor, tensors_in
from baselines.torch_tools import seed_generators
from netcomm_env.core.arrays import Array

_ENTRYWISE = (nn.ReLU, nn.Tanh, nn.Sigmoid, nn.ELU, nn.GELU, nn.SiLU, nn.LeakyReLU)


class Stacked(Network):
    """One module serves as the form, and each agent's weights are put in it for a call.

    `factory` makes the module from a generator, with the global ones seeded from that. `name` is for messages.
    """

    def __init__(self, factory: Callable[[np.random.Generator], Any], name: str, device: torch.device) -> None:
        self._factory, self._name, self._device = factory, name, device
        self.module = self._new_module(np.random.default_rng(0)).to(device)
        arrays = _arrays(self.module)
        self._fixed = {name for name, array in arrays.items() if not array.requires_grad}
        if self._fixed == arrays.keys():
            raise ValueError(f"{name} has no parameters to train: make its layers in __init__")
        super().__init__({name: Part(tuple(array.shape)) for name, array in arrays.items()})
        self._layers = dict(self.module.named_children()) if _is_chain(self.module) else None
        self._batches: bool | None = None
        """Whether `torch.vmap` can do all agents in one call. It cannot for some layers, such as `nn.LSTM`."""
        self.peers: list[Stacked] = []
        """The other agents' modules, for which this one stands. The next `check` compares them with it."""

    @override
    def first_weights(self, rng: np.random.Generator) -> Array:
        return torch.cat([array.detach().cpu().flatten() for array in _arrays(self._new_module(rng)).values()]).numpy()

    @override
    def __call__(self, weights: Weights, *inputs: Any) -> Any:
        weights = {name: array.detach() if name in self._fixed else array for name, array in weights.items()}
        if self._layers and len(inputs) == 1 and inputs[0].ndim == 3:
            return self._chained(weights, inputs[0])
        count = len(next(iter(weights.values())))
        if count > 1 and self._can_batch(weights, inputs):
            return self._batched(weights, inputs)
        each = zip(*map(torch.unbind, weights.values()), strict=True)
        outputs = [
            self._call(dict(zip(weights, own, strict=True)), *each_tensor(lambda rows, at=at: rows[at], inputs))
            for at, own in enumerate(each)
        ]
        return each_tensor(lambda *rows: torch.stack(rows), *outputs)

    @override
    @global_generators_kept()
    def check(self, *inputs: Any) -> None:
        other = self._new_module(np.random.default_rng(1)).to(self._device)
        if {*map(id, self.module.parameters())} & {*map(id, other.parameters())}:
            raise ValueError(f"{self._name} has the same layers at each call: make new ones, so agents share nothing")
        count, shapes = len(tensors_in(inputs)[0]), " and ".join(str(tuple(each.shape)) for each in tensors_in(inputs))
        try:
            outputs = self.module(*inputs)
        except (RuntimeError, TypeError, ValueError, IndexError) as error:
            raise ValueError(f"{self._name} is given tensors of shapes {shapes}, and it failed: {error}") from error
        found = [tuple(each.shape) for each in tensors_in(outputs)]
        if {shape[:1] for shape in found} != {(count,)}:
            raise ValueError(f"{self._name} must return tensors with a row for each of {count} inputs, not {found}")
        if not self._keeps_rows_apart(inputs, outputs):
            raise ValueError(
                f"{self._name} mixes its rows, or gives one other outputs in another call: set dropout to 0, use "
                "LayerNorm for BatchNorm, give softmax and squeeze dim=-1, and give recurrent layers batch_first=True"
            )
        arrays = _arrays(self.module)
        if not _same(outputs, torch.func.functional_call(other, arrays, inputs)):
            raise ValueError(
                f"{self._name} has random values outside its weights, which all agents would share: "
                "make each a parameter, or a float32 buffer with register_buffer"
            )
        for peer in self.peers:
            if peer._fixed != self._fixed or not _same(outputs, peer._call(arrays, *inputs)):
                raise ValueError(
                    f"{peer._name} differs from the others of its role in more than the values of its weights: "
                    "make what differs a float32 buffer with register_buffer, or give the network turn.agents"
                )
        self.peers = []

    def _keeps_rows_apart(self, inputs: tuple[Any, ...], outputs: Any) -> bool:
        try:
            alone = self.module(*each_tensor(lambda rows: rows[-1:], inputs))
        except (RuntimeError, ValueError, IndexError):  # As BatchNorm does, given one row.
            return False
        return _same(each_tensor(lambda rows: rows[-1:], outputs), alone)

    def _chained(self, weights: Weights, inputs: Tensor) -> Tensor:
        """Apply plain layers directly, which is several times quicker than `torch.vmap` for a few rows."""
        values = inputs.mT
        for name, layer in (self._layers or {}).items():
            if isinstance(layer, nn.Linear):
                values = torch.baddbmm(weights[f"{name}.bias"][..., None], weights[f"{name}.weight"], values)
            else:
                values = layer.forward(values)
        return values.mT

    def _can_batch(self, weights: Weights, inputs: tuple[Any, ...]) -> bool:
        if self._batches is None:
            trial = {name: array.detach().requires_grad_() for name, array in weights.items()}
            try:
                with warnings.catch_warnings(action="error"), torch.enable_grad():  # It warns where it would be slow.
                    outputs = self._batched(trial, each_tensor(Tensor.detach, inputs))
                    torch.stack([each.sum() for each in tensors_in(outputs)]).sum().backward()
                self._batches = True
            except (RuntimeError, ValueError, Warning):
                self._batches = False
        return self._batches

    def _batched(self, weights: Weights, inputs: tuple[Any, ...]) -> Any:
        return torch.vmap(self._call, (0, *(0 if tensors_in(each) else None for each in inputs)))(weights, *inputs)

    def _call(self, weights: Weights, *inputs: Any) -> Any:
        return torch.func.functional_call(self.module, weights, inputs)

    def _new_module(self, rng: np.random.Generator) -> nn.Module:
        with global_generators_kept():
            seed_generators(int(rng.integers(2**63)))
            module = self._factory(rng)
        if not isinstance(module, nn.Module):
            raise ValueError(f"{self._name} must be a torch.nn.Module, not a {type(module).__name__}")
        for name, array in _arrays(module).items():
            if nn.parameter.is_lazy(array) or array.dtype != torch.float32:
                raise ValueError(f"{self._name} has {name}, which is lazy or not float32: give it a size and that type")
        return module


def _is_chain(module: nn.Module) -> bool:
    """Return whether a module is only distinct linear layers and activations in a row."""
    if type(module) is not nn.Sequential or len(dict(module.named_children())) < len(module):
        return False
    return all(
        [name for name, _ in layer.named_parameters()] == ["weight", "bias"] * (type(layer) is nn.Linear)
        and type(layer) in (nn.Linear, *_ENTRYWISE)
        for layer in module
    )


def _same(first: Any, second: Any) -> bool:
    pairs = zip(tensors_in(first), tensors_in(second), strict=True)
    return all(a.shape == b.shape and torch.allclose(a, b, 1e-3, 1e-4, equal_nan=True) for a, b in pairs)


def _arrays(module: nn.Module) -> dict[str, Tensor]:
    """Return what may differ from agent to agent: parameters, and buffers such as a fixed random projection."""
    buffers = {name: buffer for name, buffer in module.named_buffers() if buffer.is_floating_point()}
    # A mask of minus infinity is part of the form, and among the weights it would pass for divergence.
    return dict(module.named_parameters()) | {name: each for name, each in buffers.items() if each.isfinite().all()}
