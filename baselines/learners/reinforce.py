"""REINFORCE for any game whose actions are numbers: discrete, continuous, or several at once."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from baselines.agent import Seat
from baselines.learners.networks import NetworkAgent
from baselines.learners.options import PolicyOptions
from netcomm_env import Transition
from netcomm_env.core.arrays import Array
from netcomm_env.core.masks import legal_values
from netcomm_env.core.spaces import Batches

_LOG_SPREADS = (-4.0, 1.0)


class Reinforce(NetworkAgent):
    """Samples from its policy, and after each batch of choices moves towards those that earned more than the rest."""

    def __init__(self, seat: Seat, options: PolicyOptions) -> None:
        actions = Batches(seat.action_space, "action")
        self.options, self.policy = options, Gaussians(actions) if actions.is_continuous else Categoricals(actions)
        super().__init__(seat, options, self.policy.n_outputs)
        if self.space is not seat.observation_space and not actions.is_continuous:
            self.memory["barred"] = np.zeros((options.kept, self.policy.n_outputs), np.float32)

    def act(self, observation: Any) -> Any:
        """Return a sample or, with exploration off, the likeliest action."""
        outputs = sum(self._barred(observation), self.outputs(observation))
        return self.actions.from_entries(self.policy.choose(outputs, self.rng if self.explore else None))

    def learn(self, transition: Transition) -> None:
        """Store the choice, and take a step once the batch is full."""
        self.remember(transition, *self._barred(transition.observation))
        if self.stored % self.options.batch_size == 0:
            observations, actions, rewards, *barred = self.memory.values()
            outputs = sum(map(self.tensor, barred), self.network(self.tensor(observations)))
            log_chances, entropy = self.policy.evaluate(outputs, actions)
            gain = (self.tensor(rewards - rewards.mean()) * log_chances).mean()
            self.descend(-gain - self.options.entropy_weight * entropy * isinstance(self.policy, Categoricals))
            self.latest["entropy"] = entropy.item()

    def _barred(self, observation: Any) -> list[Array]:
        """Return what is added to the logits so that no illegal value is chosen, if there is a mask."""
        if not (masks := legal_values(self.actions, observation)):
            return []
        barred = np.zeros((len(self.actions.counts), max(self.actions.counts)), np.float32)
        for place, legal in masks.items():
            barred[place, : len(legal)][~legal] = -1e9
        return [barred.ravel()]


class Categoricals:
    """A softmax for each entry of a discrete action."""

    def __init__(self, actions: Batches) -> None:
        counts = np.array(actions.counts)
        self.actions, self.n_outputs = actions, len(counts) * int(counts.max())
        # Entries with fewer values than the largest are padded with ones that are never chosen.
        self.padding = np.where(np.arange(counts.max()) < counts[:, None], 0, -1e9).astype(np.float32)

    def choose(self, outputs: Array, rng: np.random.Generator | None) -> Any:
        """Return an action's entries: a sample, or without `rng` the likeliest."""
        logits = outputs.reshape(self.padding.shape) + self.padding
        chosen = (logits + rng.gumbel(size=logits.shape) if rng else logits).argmax(1)
        return chosen.reshape(self.actions.shape) + self.actions.low

    def evaluate(self, outputs: Tensor, actions: Array) -> tuple[Tensor, Tensor]:
        """Return the log chance of each action, shape (n,), and the policy's mean entropy in nats."""
        logs = (outputs.view(-1, *self.padding.shape) + outputs.new_tensor(self.padding)).log_softmax(2)
        chosen = torch.as_tensor((actions - self.actions.low).reshape(len(actions), -1, 1), device=logs.device)
        return logs.gather(2, chosen.long()).sum((1, 2)), -(logs.exp() * logs).sum((1, 2)).mean()


class Gaussians:
    """A normal distribution for each entry of a continuous action. Between two bounds, tanh squashes it."""

    def __init__(self, actions: Batches) -> None:
        self.actions, self.n_outputs = actions, 2 * math.prod(actions.shape)
        self.is_bounded = np.isfinite(actions.low) & np.isfinite(actions.high) & (actions.low < actions.high)
        low, high = np.where(self.is_bounded, actions.low, -1), np.where(self.is_bounded, actions.high, 1)
        self.middle, self.reach = (low + high) / 2, (high - low) / 2

    def choose(self, outputs: Array, rng: np.random.Generator | None) -> Any:
        """Return an action's entries: a sample, or without `rng` the median."""
        means, log_spreads = outputs.reshape(2, *self.actions.shape)
        raw = (
            means + np.exp(np.clip(log_spreads - 1, *_LOG_SPREADS)) * rng.standard_normal(means.shape) if rng else means
        )
        action = np.where(self.is_bounded, self.middle + self.reach * np.tanh(raw), raw)
        return np.clip(action.astype(self.actions.low.dtype), self.actions.low, self.actions.high)

    def evaluate(self, outputs: Tensor, actions: Array) -> tuple[Tensor, Tensor]:
        """Return the log density of each action before squashing, shape (n,), and the mean entropy in nats."""
        unsquashed = np.arctanh(np.clip((actions - self.middle) / self.reach, -0.999999, 0.999999))
        raw = outputs.new_tensor(np.where(self.is_bounded, unsquashed, actions).reshape(len(actions), -1))
        means, log_spreads = outputs.chunk(2, dim=1)
        normal = torch.distributions.Normal(means, (log_spreads - 1).clamp(*_LOG_SPREADS).exp(), validate_args=False)
        return normal.log_prob(raw).sum(1), normal.entropy().sum(1).mean()
