"""The options of the coordination game's learners. This file imports none of them, so flags come at once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

from typing_extensions import override

from baselines.learners.options import ExplorationOptions, TabularOptions, TorchOptions, network_size
from netcomm_env import Config, option
from netcomm_env.games.coordination import Coordination


@dataclass(frozen=True)
class DQNOptions(ExplorationOptions):
    """The network of the authors' scripts: one Q-value per action, for each candidate message."""

    two_heads: ClassVar[bool] = False
    engine: Literal["fused", "torch"] = option("fused", "One compiled loop, or readable PyTorch.")
    supervision: float = option(0.0, "Chance of learning from the partner's choice.", low=0, high=1)
    hidden_sizes: tuple[int, int] = option((15, 25), "Units in the two hidden layers.", low=1, high=1024)
    learning_rate: float = option(1e-4, "Adam's step size.", low=0, high=10)
    adam_betas: tuple[float, float] = option((0.3, 0.99), "Adam's decay rates.", low=0, high=0.999999)
    adam_epsilon: float = option(1e-7, "Adam's ε.", low=1e-15, high=1)
    memory: int = option(10, "Last experiences kept, all of which form the batch.", low=1, high=4096)
    fresh_noise: bool = option(
        False, "A speaker remembers new noise, not what it acted on, as in the authors' scripts."
    )

    def layer_sizes(self, n_messages: int, n_actions: int, n_partners: int = 0) -> tuple[int, int, int, int]:
        """Return the sizes of the input, the hidden layers and the output."""
        observed = 1 + n_messages + n_actions + n_partners
        if self.two_heads:
            return (observed, *self.hidden_sizes, n_actions + n_messages)
        return (observed + n_messages, *self.hidden_sizes, n_actions)

    @override
    def size(self, config: Config[Coordination]) -> int:
        layers = self.layer_sizes(config.game.n_messages, config.game.n_actions, config.game.rules.n_partners)
        return config.n_agents * (network_size(layers, 0) + 4 * self.memory * layers[0])


@dataclass(frozen=True)
class TwoHeadOptions(DQNOptions):
    """The network of the paper's text: an action head and a message head."""

    two_heads = True
    hidden_sizes: tuple[int, int] = option((25, 15), "Units in the two hidden layers.", low=1, high=1024)


@dataclass(frozen=True)
class SignalTableOptions(TabularOptions):
    """Tabular Q-learning on the role, the signal and, if it is seen, the partner."""

    @override
    def size(self, config: Config[Coordination]) -> int:
        game: Coordination = config.game
        return config.n_agents * 16 * max(1, game.rules.n_partners) * game.n_messages**2 * game.n_actions


@dataclass(frozen=True)
class SB3DQNOptions(ExplorationOptions, TorchOptions):
    """Independent SB3 DQNs."""

    memory: int = option(500, "Size of each agent's replay buffer.", low=1, high=10**6)
    batch_size: int = option(32, "Experiences in a gradient step.", low=1, high=10**5)
    train_every: int = option(2, "Experiences between an agent's gradient steps.", low=1)

    @override
    def size(self, config: Config[Coordination]) -> int:
        layers = joint_layers(config, self.hidden_sizes)
        each = network_size(layers, 0) + 8 * self.memory * layers[0]
        return config.n_agents * each + network_size(layers, self.batch_size)


@dataclass(frozen=True)
class SB3PPOOptions(TorchOptions):
    """One SB3 PPO for all agents."""

    # With episodes of one round there is nothing to discount, and the bonus keeps the policy from one action.
    simultaneous_defaults: ClassVar[Mapping[str, float]] = {
        "gamma": 0.99,
        "learning_rate": 0.003,
        "entropy_weight": 0.01,
        "rollout_rounds": 100,
    }
    simultaneous: bool = option(
        True,
        "Let all pairs play at once, in episodes of one round. Off with contacts or a pairing. If on, the defaults are "
        f"{', '.join(f'{name} {value}' for name, value in simultaneous_defaults.items())}.",
    )
    gamma: float = option(0.5, "Discount. The speaker's reward comes one step late.", low=0, high=1)
    rollout_rounds: int = option(128, "Rounds between updates; if simultaneous, those of each pair.", low=2, high=10**5)
    epochs: int = option(10, "Passes over each rollout.", low=1, high=1000)
    entropy_weight: float = option(0.0, "Weight of the entropy bonus.", low=0)

    @classmethod
    @override
    def take(cls, given: Mapping[str, Any]) -> Self:
        # One pair at a time, the policy collapses on about one seed in five. But these say who meets.
        given = {"simultaneous": given.get("contacts") is None and given.get("pairing") is None, **given}
        options = super().take(given)
        return super().take({**cls.simultaneous_defaults, **given}) if options.simultaneous else options

    @override
    def size(self, config: Config[Coordination]) -> int:
        # Every agent has a row at every turn, and a copy of the policy in the run folder.
        return config.n_agents * network_size(joint_layers(config, self.hidden_sizes), 2 * self.rollout_rounds)


def joint_layers(config: Config[Coordination], hidden_sizes: Sequence[int]) -> list[int]:
    """Return the sizes of the input, the hidden layers, and an output for each (message, action)."""
    return [config.game.observation_size, *hidden_sizes, config.game.n_messages * config.game.n_actions]
