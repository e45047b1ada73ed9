"""`Stack`: the weights of many agents in one table, and an Adam for each of them."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

from baselines.learners.stacked.network import Network, Weights
from netcomm_env.core.arrays import Array


class Stack:
    """A row for each agent. Rows share nothing: each has its own moments and count of steps."""

    def __init__(self, network: Network, n_rows: int, device: torch.device) -> None:
        self.network, self.device = network, device
        self.weights, self.means, self.squares = (torch.zeros(n_rows, network.size, device=device) for _ in range(3))
        self.steps = torch.zeros(n_rows, device=device)
        self._tables = {"weights": self.weights, "means": self.means, "squares": self.squares, "steps": self.steps}
        # PyTorch's fused Adam takes lists of tensors, so each row is made one, once.
        self._rows = [table.unbind() for table in self._tables.values()]
        self._gradients = torch.empty(0, network.size, device=device)  # Kept, since fresh memory is slow to touch.

    def take(self, rows: Array) -> Tensor:
        """Return the weights in `rows`, shape (len(rows), size), to be read only."""
        if len(rows) == len(self.weights) and (rows == np.arange(len(rows))).all():
            return self.weights.detach()
        return self.weights.index_select(0, torch.as_tensor(rows, device=self.device))

    def gradients(self, taken: Sequence[Weights]) -> Tensor:
        """Return the gradients of equally large groups of rows, shape (rows, size). The next call overwrites them."""
        count = len(next(iter(taken[0].values())))
        if len(self._gradients) != count * len(taken):
            self._gradients = self.weights.new_empty(count * len(taken), self.network.size)
        for weights, rows in zip(taken, self._gradients.split_with_sizes([count] * len(taken)), strict=True):
            parts = [torch.zeros_like(part) if part.grad is None else part.grad for part in weights.values()]
            torch.cat([part.reshape(count, -1) for part in parts], dim=1, out=rows)
        return self._gradients

    def step(self, rows: Array, gradients: Tensor, rates: Array) -> None:
        """Take one step of Adam in each distinct one of `rows`, on the sum of its `gradients`, which are used up.

        `gradients` has shape (len(rows), size), and `rates` shape (len(rows),). A row whose rate is 0 is left alone.
        """
        by_rate: dict[float, dict[int, Tensor]] = {}
        for row, gradient, rate in zip(rows.tolist(), gradients.contiguous().unbind(), rates.tolist(), strict=True):
            if rate and (total := by_rate.setdefault(rate, {}).setdefault(row, gradient)) is not gradient:
                total += gradient
        for rate, totals in by_rate.items():
            weights, means, squares, steps = ([table[row] for row in totals] for table in self._rows)
            adam(
                *(weights, list(totals.values()), means, squares, [], steps),
                fused=True,
                lr=rate,
                beta1=0.9,
                beta2=0.999,
                eps=1e-8,
                weight_decay=0.0,
                amsgrad=False,
                maximize=False,
            )

    def reset_adam(self, rows: slice) -> None:
        """Make the optimiser of each of `rows` as new."""
        self.means[rows] = self.squares[rows] = self.steps[rows] = 0

    def state(self) -> dict[str, Array]:
        """Return a copy of the weights, the moments and the counts."""
        return {name: table.cpu().numpy().copy() for name, table in self._tables.items()}

    def restore(self, state: Mapping[str, Array]) -> None:
        """Take on a `state`."""
        for name, table in self._tables.items():
            table.copy_(torch.tensor(state[name]))
