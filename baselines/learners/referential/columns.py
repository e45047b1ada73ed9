"""Tensors with a column for each input: shape (agents, width, n).

In this layout a network's gates are whole blocks and a softmax runs across rows, which is several times quicker
for small widths. Tokens are whole numbers, shape (agents, n), or one-hot columns where they need a gradient.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from baselines.learners.stacked.network import Part, Weights


class Shown(NamedTuple):
    """Objects as rows of a table, so that a network can compute once for each distinct one."""

    table: Tensor
    """Features, shape (objects, features)."""
    rows: Tensor
    """Shape (agents, n) for targets, and (agents, candidates, n) for candidates."""

    def distinct(self) -> tuple[Tensor, Tensor | None]:
        """Return targets' features as columns, and the `places` that spread those to the n meetings."""
        if len(self.table) < self.rows.shape[1]:
            return self.table.T.expand(len(self.rows), -1, -1), self.rows
        return self.table[self.rows].mT, None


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
