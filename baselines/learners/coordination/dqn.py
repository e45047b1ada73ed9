"""The paper's two DQNs in plain PyTorch: `--engine torch`, and the file to copy for a learner of your own.

    def my_dqn(seat, supervision=0.0):
        return DQN(seat, DQNOptions(supervision=supervision))

    baselines.train("ring-v0", my_dqn, supervision=0.5)

The target is the round's reward. Nothing is bootstrapped, so there is no target network.
"""

from collections import deque
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn
from typing_extensions import override

from baselines.agent import Seat, generator_state, grouped, prefixed, restore_generator
from baselines.learners.coordination.options import DQNOptions
from baselines.learners.coordination.weights import glorot_weights
from baselines.torch_tools import module_state, optimizer_state, restore_module, restore_optimizer
from netcomm_env import Transition
from netcomm_env.core.arrays import Array
from netcomm_env.games.coordination.rules import payoff


class DQN:
    """Scores each action for each candidate message, and plays the best pair."""

    def __init__(self, seat: Seat, options: DQNOptions) -> None:
        self.seat, self.options, self.rng = seat, options, seat.rng
        self.n_messages: int = seat.settings["n_messages"]
        self.n_actions: int = seat.settings["n_actions"]
        self.rules = seat.config.game.rules
        sizes = options.layer_sizes(self.n_messages, self.n_actions, self.rules.n_partners)
        inputs, first, second, outputs = sizes
        with torch.random.fork_rng(devices=[]):  # The seat's generator gives the weights, not PyTorch's.
            self.network = nn.Sequential(
                nn.Linear(inputs, first), nn.ReLU(), nn.Linear(first, second), nn.ReLU(), nn.Linear(second, outputs)
            )
        restore_module(self.network, glorot_weights(sizes, self.rng))
        self.memory: deque[Array] = deque(maxlen=options.memory)  # Rows: observation, choice, reward.
        self.epsilon = options.epsilon_start
        self.explore = True
        self.last_loss = 0.0
        self._waits_for: str | None = None  # The listener that is to start this agent's update.

    @cached_property
    def optimizer(self) -> torch.optim.Adam:
        """Made at the first update: an agent that only plays needs none."""
        options = self.options
        return torch.optim.Adam(
            self.network.parameters(), options.learning_rate, options.adam_betas, options.adam_epsilon
        )

    def act(self, observation: Array) -> int:
        """Return `message * n_actions + action`, ε-greedily."""
        if self.explore and self.rng.random() < self.epsilon:
            return int(self.rng.integers(self.n_messages * self.n_actions))
        with torch.no_grad():
            return int(self.best_choices(torch.as_tensor(observation, dtype=torch.float32)[None]))

    def learn(self, transition: Transition) -> None:
        """Store the experience. Once both players have, and both memories are full, both update."""
        if self._waits_for:  # That listener was not the peer of its name, as when two runs' agents are mixed.
            self._update_if_full([self])
        if self.options.fresh_noise and transition.role == "speaker":
            transition = replace(transition, observation=transition.observation.copy())
            transition.observation[1 : 1 + self.n_messages] = self.rng.random(self.n_messages)
        self.remember(transition, supervised=self.rng.random() < self.options.supervision)
        partner = self.seat.peers.get(transition.partner)
        if not isinstance(partner, DQN) or partner.seat.frozen:
            self._update_if_full([self])
        elif transition.role == "speaker":
            self._waits_for = transition.partner
        else:
            self._update_if_full([partner, self] if partner._waits_for == transition.agent else [self])

    def _update_if_full(self, players: list["DQN"]) -> None:
        is_full = all(len(player.memory) == player.memory.maxlen for player in players)
        for player in players:
            player._waits_for = None
            if is_full:
                player.update()

    def remember(self, transition: Transition, supervised: bool) -> None:
        """Store the experience, and under supervision a second one with the partner's choice, paid as a match."""
        self.store(transition.observation, transition.action, transition.reward)
        if supervised:
            action = transition.partner_action % self.n_actions
            self.store(transition.observation, transition.partner_action, payoff(self.rules, action, action))

    def store(self, observation: Array, choice: int, reward: float) -> None:
        """Add one row to the memory."""
        self.memory.append(np.append(observation, [choice, reward]).astype(np.float32))

    def update(self) -> None:
        """Take one step on the whole memory."""
        batch = torch.from_numpy(np.stack(self.memory))
        observations, choices, rewards = batch[:, :-2], batch[:, -2].long(), batch[:, -1]
        self.optimizer.zero_grad()
        loss = self.loss(observations, choices // self.n_actions, choices % self.n_actions, rewards)
        loss.backward()
        self.optimizer.step()
        self.epsilon, self.last_loss = self.options.decayed(self.epsilon), loss.item()

    def diagnostics(self) -> dict[str, float]:
        """Return the loss of the last update, and ε."""
        return {"loss": self.last_loss, "epsilon": self.epsilon}

    def best_choices(self, observations: Tensor) -> Tensor:
        """Return the greedy choice, shape (batch,), for observations of shape (batch, size)."""
        candidates = torch.eye(self.n_messages).expand(len(observations), -1, -1)
        inputs = torch.cat([observations[:, None].expand(-1, self.n_messages, -1), candidates], dim=2)
        values: Tensor = self.network(inputs)
        return values.flatten(1).argmax(1)

    def loss(self, observations: Tensor, messages: Tensor, actions: Tensor, rewards: Tensor) -> Tensor:
        """Return the squared error of the chosen values, averaged over the batch and all outputs."""
        values = self.network(torch.cat([observations, torch.eye(self.n_messages)[messages]], dim=1))
        return _squared_errors(values, actions, rewards).mean()

    def state(self) -> dict[str, Array]:
        """Return everything that the agent's future depends on."""
        progress = {
            "epsilon": np.array(self.epsilon),
            "loss": np.array(self.last_loss),
            "memory": np.array(self.memory),
            "rng": generator_state(self.rng),
        }
        return {
            **prefixed("network", module_state(self.network)),
            **prefixed("optimizer", optimizer_state(self.optimizer)),
            **prefixed("progress", progress),
        }

    def restore(self, state: Mapping[str, Array]) -> None:
        """Take on a `state`. The fused engine's has only the network and ε."""
        parts = grouped(state)
        restore_module(self.network, parts["network"])
        self.epsilon, self.last_loss = float(parts["progress"]["epsilon"]), float(parts["progress"].get("loss", 0))
        if "rng" in parts["progress"]:
            restore_optimizer(self.optimizer, parts.get("optimizer", {}))
            restore_generator(self.rng, parts["progress"]["rng"])
            self.memory = deque(parts["progress"]["memory"], maxlen=self.options.memory)


class TwoHeadDQN(DQN):
    """Has a value for each action, then one for each message, and plays the best of each."""

    @override
    def remember(self, transition: Transition, supervised: bool) -> None:
        """Store the experience. Under supervision, a failed one gets the partner's action instead."""
        message, action = divmod(transition.action, self.n_actions)
        partner_action, reward = transition.partner_action % self.n_actions, transition.reward
        if supervised and action != partner_action:
            action, reward = partner_action, payoff(self.rules, partner_action, partner_action)
        self.store(transition.observation, message * self.n_actions + action, reward)

    @override
    def best_choices(self, observations: Tensor) -> Tensor:
        values: Tensor = self.network(observations)
        return values[:, self.n_actions :].argmax(1) * self.n_actions + values[:, : self.n_actions].argmax(1)

    @override
    def loss(self, observations: Tensor, messages: Tensor, actions: Tensor, rewards: Tensor) -> Tensor:
        values = self.network(observations)
        action_errors = _squared_errors(values[:, : self.n_actions], actions, rewards)
        message_errors = _squared_errors(values[:, self.n_actions :], messages, rewards)
        is_speaker = observations[:, 0]
        return (action_errors + is_speaker * message_errors).mean()


def _squared_errors(values: Tensor, chosen: Tensor, rewards: Tensor) -> Tensor:
    """Return each row's squared error at its chosen output, over the number of outputs."""
    return (values.gather(1, chosen[:, None])[:, 0] - rewards) ** 2 / values.shape[1]
