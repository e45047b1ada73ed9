"""What the PyTorch learners for any game share: a network, its optimiser, and a memory of choices."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import flatdim, flatten
from torch import Tensor, nn

from baselines.agent import Seat, grouped, prefixed
from baselines.learners.options import BatchOptions
from baselines.torch_tools import checked_device, module_state, optimizer_state, restore_module, restore_optimizer
from netcomm_env import Transition
from netcomm_env.core.arrays import Array
from netcomm_env.core.masks import without_mask
from netcomm_env.core.spaces import Batches


def new_mlp(sizes: Sequence[int], rng: np.random.Generator) -> nn.Sequential:
    """Return a ReLU network with layers of these sizes, whose first weights come from `rng`."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(rng.integers(2**63)))
        layers = [layer for pair in itertools.pairwise(sizes) for layer in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


class NetworkAgent:
    """An agent whose network sees its observation flat, with discrete entries one-hot. A subclass acts and learns."""

    def __init__(self, seat: Seat, options: BatchOptions, n_outputs: int) -> None:
        self.rng, self.device = seat.rng, checked_device(options.device)
        self.space, self.actions = without_mask(seat.observation_space), Batches(seat.action_space, "action")
        self.network = new_mlp([flatdim(self.space), *options.hidden_sizes, n_outputs], self.rng).to(self.device)
        self.optimizer = torch.optim.Adam(self.network.parameters(), options.learning_rate, fused=True)
        self.memory = {
            "observations": np.zeros((options.kept, flatdim(self.space)), np.float32),
            "actions": np.zeros((options.kept, *self.actions.shape), seat.action_space.dtype or float),
            "rewards": np.zeros(options.kept, np.float32),
        }
        self.stored, self.explore = 0, True
        self.latest: dict[str, float] = {}
        """Values to report, such as the last loss."""

    def outputs(self, observation: Any) -> Array:
        """Return the network's outputs for one observation."""
        with torch.no_grad():
            values: Tensor = self.network(self.tensor(np.asarray(flatten(self.space, observation), np.float32)))
        return values.cpu().numpy()

    def remember(self, transition: Transition, *more: Array) -> None:
        """Keep a choice in place of the oldest, with a value for each column that a subclass has added."""
        action = self.actions.entries(transition.action) if self.actions.parts else transition.action
        row = flatten(self.space, transition.observation), action, transition.reward, *more
        for column, value in zip(self.memory.values(), row, strict=True):
            column[self.stored % len(column)] = value
        self.stored += 1

    def descend(self, loss: Tensor) -> None:
        """Take one step on `loss`."""
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        self.latest["loss"] = loss.item()

    def tensor(self, array: Array) -> Tensor:
        """Return `array` on the device."""
        return torch.as_tensor(array, device=self.device)

    def diagnostics(self) -> dict[str, float]:
        """Return the latest values to report."""
        return dict(sorted(self.latest.items()))

    def state(self) -> dict[str, Array]:
        """Return everything that the agent's future depends on, but for the seat's generator."""
        return {
            **prefixed("network", module_state(self.network)),
            **prefixed("optimizer", optimizer_state(self.optimizer)),
            **prefixed("memory", {**self.memory, "stored": np.array(self.stored)}),
            **prefixed("latest", {name: np.array(value) for name, value in self.latest.items()}),
        }

    def restore(self, state: Mapping[str, Array]) -> None:
        """Take on a `state`."""
        parts = grouped(state)
        restore_module(self.network, parts["network"])
        restore_optimizer(self.optimizer, parts.get("optimizer", {}))
        self.memory = {name: parts["memory"][name].copy() for name in self.memory}
        self.stored = int(parts["memory"]["stored"])
        self.latest = {name: float(value) for name, value in parts.get("latest", {}).items()}
