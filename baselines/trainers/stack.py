"""`Stack`: the weights of many agents in one table, and an Adam for each of them."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

from baselines.networks.base import Networks
from netcomm_env.core.arrays import Array


class Stack:
    """A row for each agent. Rows share nothing: each has its own moments and count of steps."""

    def __init__(self, network: Networks, n_rows: int, device: torch.device) -> None:
        self.network, self.device = network, device
        self.weights, self.means, self.squares = (torch.zeros(n_rows, network.size, device=device) for _ in range(3))
        self.steps = torch.zeros(n_rows, device=device)
        self._tables = {"weights": self.weights, "means": self.means, "squares": self.squares, "steps": self.steps}
        # PyTorch's fused Adam takes lists of tensors, so each row is made one, once.
        self._rows = [table.unbind() for table in self._tables.values()]
        self.experience = np.zeros(n_rows, np.int64)
        """How many choices each row has learned from."""

    def step(self, gradients: Tensor, rates: Array) -> None:
        """Take one step of Adam in each row, given `gradients` (rows, size) and `rates` (rows,). Rate 0 takes none."""
        slopes = gradients.contiguous().unbind()
        for rate in set(rates.tolist()) - {0}:
            rows = np.flatnonzero(rates == rate).tolist()
            weights, means, squares, steps, own = ([table[row] for row in rows] for table in (*self._rows, slopes))
            adam(
                *(weights, own, means, squares, [], steps),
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
        tables = {name: table.cpu().numpy().copy() for name, table in self._tables.items()}
        return tables | {"experience": self.experience.copy()}

    def restore(self, state: Mapping[str, Array]) -> None:
        """Take on a `state`."""
        for name, table in self._tables.items():
            table.copy_(torch.tensor(state[name]))
        self.experience[:] = state["experience"]
