"""`ByAgent`: sends each row of a batch through the network of the agent who plays it."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from baselines.networks.base import Networks, Weights, each_tensor
from netcomm_env.core.arrays import Array

_FEW_ROWS = 24
"""Gathering an agent's weights once more costs about as much as this many rows."""


class ByAgent:
    """The networks whose weights are `rows` of `table`, shape (agents, size), as one function of a batch.

    Each agent's rows are cut into blocks of one width, so that a layer is one batched product. A hub gets several
    blocks, since padding everyone to its count would multiply the work. With `repeats`, a row that equals the one
    before it is not computed again. With `checks`, a user's network is tested on the inputs.
    """

    def __init__(self, networks: Networks, table: Tensor, rows: Array, repeats: bool = False, checks: bool = False):
        self._networks, self._table, self._rows = networks, table, rows
        self._repeats, self._checks = repeats and not checks, checks

    def __call__(self, *inputs: Any, part: str = "", only: Tensor | None = None) -> Any:
        """Apply the network, or the one named `part`, to tensors that have a row for each round.

        With `only`, bool (n,), the other rows are spared, and their outputs are zeros.
        """
        if only is not None and not (self._checks or only.all()):
            rows = only.nonzero()[:, 0]
            some = rows if len(rows) else rows.new_zeros(1)  # One row at least gives the outputs their shapes.
            fewer = ByAgent(self._networks, self._table, self._rows[some.cpu().numpy()])
            outputs = fewer(*each_tensor(lambda each: each[some], inputs), part=part)
            return each_tensor(
                lambda own: own.new_zeros(len(only), *own.shape[1:]).index_copy(0, rows, own[: len(rows)]), outputs
            )
        if self._repeats and len(inputs) == 1 and torch.is_tensor(inputs[0]) and not inputs[0].requires_grad:
            seen, is_new = inputs[0].flatten(1).cpu().numpy(), np.ones(len(self._rows), bool)
            is_new[1:] = (seen[1:] != seen[:-1]).any(axis=1) | (self._rows[1:] != self._rows[:-1])
            outputs = ByAgent(self._networks, self._table, self._rows[is_new])(inputs[0][is_new], part=part)
            firsts = torch.as_tensor(is_new.cumsum() - 1, device=self._table.device)
            return each_tensor(lambda rows: rows.index_select(0, firsts), outputs)
        network, (weights, sources, places, width) = self._networks.named(part), self._blocks

        def into_blocks(rows: Tensor) -> Tensor:
            if rows.shape[:1] != self._rows.shape:
                raise ValueError(f"turn.network needs a row for each of {len(self._rows)} rounds, not {[*rows.shape]}")
            return torch.unflatten(rows if sources is None else rows.index_select(0, sources), 0, (-1, width))

        def into_rows(blocks: Tensor) -> Tensor:
            return blocks.flatten(0, 1) if places is None else blocks.flatten(0, 1).index_select(0, places)

        blocks = each_tensor(into_blocks, inputs)
        if self._checks:
            network.check(*each_tensor(Tensor.detach, inputs))
        return each_tensor(into_rows, network(weights[part], *blocks))

    @cached_property
    def _blocks(self) -> tuple[dict[str, Weights], Tensor | None, Tensor | None, int]:
        """The blocks' weights, the row in each of their places, each row's place, and their width."""
        rows, table, sources, places = self._rows, self._table, None, None
        if len(rows) <= _FEW_ROWS:
            owners, width = rows, 1
        elif (counts := np.bincount(rows)).max() == len(rows):
            owners, width = rows[:1], len(rows)
        else:
            widths = -(-counts.max() // 2 ** np.arange(int(counts.max()).bit_length()))
            width = int(widths[((-(-counts // widths[:, None])).sum(axis=1) * (widths + _FEW_ROWS)).argmin()])
            n_blocks = -(-counts // width)
            owners = np.arange(len(counts)).repeat(n_blocks)
            order = np.argsort(rows.astype(np.min_scalar_type(len(counts))), kind="stable")
            shifts = width * (n_blocks.cumsum() - n_blocks) - (counts.cumsum() - counts)
            spots, origins = np.empty(len(rows), int), np.zeros(len(owners) * width, int)
            spots[order] = np.arange(len(rows)) + shifts.repeat(counts)
            origins[spots] = np.arange(len(rows))  # The padding repeats row 0, and is never read.
            sources, places = (torch.as_tensor(each, device=table.device) for each in (origins, spots))
        if len(owners) != len(table) or (owners != np.arange(len(table))).any():
            table = table.index_select(0, torch.as_tensor(owners, device=table.device))
        return self._networks.by_part(table), sources, places, width
