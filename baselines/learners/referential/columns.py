"""Tensors with a column for each input: shape (agents, width, n).

In this layout a network's gates are whole blocks and a softmax runs across rows, which is several times quicker
for small widths. Tokens are whole numbers, shape (agents, n), or one-hot columns where they need a gradient.
"""

import numpy as np
import torch
from torch import Tensor

from baselines.networks.base import Part, Weights

_MOST_FEATURES = 64
_MIXER = np.random.default_rng(0).random(_MOST_FEATURES)


def distinct(features: Tensor) -> tuple[Tensor, Tensor | None]:
    """Return objects (agents, n, features) as columns, and the `places` that spread those to the n meetings.

    Where there are fewer objects than meetings, a network then computes once for each.
    """
    n_agents, count, width = features.shape
    if count > _MOST_FEATURES // 2 and width <= _MOST_FEATURES and features.is_cpu:
        rows = features.flatten(0, 1)
        _, firsts, places = np.unique((rows.numpy() * _MIXER[:width]).sum(1), return_index=True, return_inverse=True)
        if len(firsts) < count:
            return rows[firsts].T.expand(n_agents, -1, -1), torch.as_tensor(places).view(n_agents, count)
    return features.mT, None


def spread(columns: Tensor, places: Tensor | None) -> Tensor:
    """Return each agent's columns at its `places`, shape (agents, n). With None, that is all of them."""
    return columns if places is None else columns.gather(2, places[:, None].expand(-1, columns.shape[1], -1))


def linear_parts(name: str, inputs: int, outputs: int, bound: float | None = None) -> dict[str, Part]:
    """Return the weights of a linear layer, shaped and by default drawn as PyTorch's."""
    bound = bound or inputs**-0.5
    return {f"{name}.weight": Part((outputs, inputs), bound), f"{name}.bias": Part((outputs,), bound)}


def linear(weights: Weights, name: str, columns: Tensor | None) -> Tensor:
    """Apply a linear layer. None stands for one column of zeros."""
    bias = weights[f"{name}.bias"][..., None]
    return bias if columns is None else torch.baddbmm(bias, weights[f"{name}.weight"], columns)


def one_hot(choices: Tensor, count: int) -> Tensor:
    """Turn choices of shape (..., n) into float columns of shape (..., count, n). Floats are that already."""
    if choices.is_floating_point():
        return choices
    return (choices[..., None, :] == torch.arange(count, device=choices.device)[:, None]).float()
