"""`Replay`: the last rounds of each population, from which an algorithm with a memory learns."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from netcomm_env.core.arrays import Array

Table = dict[str, Tensor]
"""Some rounds by "turn/name", as tensors with a row for each population in each round."""


class Replay:
    """Keeps `capacity` rounds, each new one in the place of the oldest."""

    def __init__(self, capacity: int, n_populations: int, device: torch.device) -> None:
        self._capacity, self._n_populations, self._device = capacity, n_populations, device
        self._table, self._stored = Table(), 0

    def add(self, table: Table) -> None:
        """Keep the rounds of an update."""
        size = self._capacity * self._n_populations
        for name, rows in table.items():
            if name not in self._table:
                self._table[name] = rows.new_zeros(size, *rows.shape[1:])
            places = (self._stored + torch.arange(len(rows), device=rows.device)) % size
            self._table[name][places[-size:]] = rows[-size:].detach()
        self._stored += len(next(iter(table.values())))

    def sample(self, count: int) -> Table:
        """Return `count` rounds of each population, drawn by PyTorch's generator."""
        held = min(self._stored // self._n_populations, self._capacity)
        rounds = torch.randint(held, (count, self._n_populations), device=self._device)
        rows = (rounds * self._n_populations + torch.arange(self._n_populations, device=self._device)).ravel()
        return {name: kept.index_select(0, rows) for name, kept in self._table.items()}

    def forget(self, agent: int, n_agents: int) -> None:
        """Drop the choices of an agent who has left, so that its successor does not learn from them."""
        for name in (name for name in self._table if name.endswith("/seats")):
            self._table[name.replace("/seats", "/learns")] &= self._table[name] % n_agents != agent

    def state(self) -> dict[str, Array]:
        """Return a copy of all that it holds."""
        return {name: kept.cpu().numpy().copy() for name, kept in self._table.items()} | {
            "stored": np.array(self._stored)
        }

    def restore(self, state: Mapping[str, Array]) -> None:
        """Take on a `state`."""
        self._table = {
            name: torch.tensor(kept, device=self._device) for name, kept in state.items() if name != "stored"
        }
        self._stored = int(state["stored"])
