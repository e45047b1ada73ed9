"""The algorithms with the referential game's networks, and with options that are tuned for it."""

import copy
from collections.abc import Callable
from typing import Any, Literal

import torch
from torch import Tensor
from typing_extensions import override

from baselines.agent import Seat
from baselines.algorithm import Turn
from baselines.algorithms.policy import PolicyAlgorithm
from baselines.algorithms.ppo import PPO
from baselines.algorithms.reinforce import Reinforce
from baselines.learners.referential import networks, readers
from baselines.learners.referential.own import OwnListener, OwnSpeaker
from baselines.learners.referential.sizes import HEADS, Sizes
from baselines.learners.tokens import EndingGumbel, PhasedCost
from baselines.torch_tools import checked_device
from netcomm_env import Config, option
from netcomm_env.config import imported_code
from netcomm_env.core.options import unknown

_READERS: dict[str, Callable[[Sizes], readers.Reader]] = {
    "lstm": readers.LSTM,
    "gru": readers.GRU,
    "transformer": readers.Transformer,
}
_FORCED = 1e9
"""Added to a token's logit, this makes a speaker say it."""


class Preset(PhasedCost, PolicyAlgorithm):
    """A listener scores each candidate against the message. One that saw them all as a flat vector stays at chance."""

    network: Any = option("mlp", "lstm, gru, transformer, mlp, or module:function for your own nn.Module.")
    standardize: bool = option(True, "Bring each of your objects' features to a mean of 0 and a spread of 1.")
    hidden_sizes: tuple[int, ...] = (64,)
    batch_size: int = 100
    learning_rate = 2e-3
    entropy_falls, listener_entropy_weight = False, 0.0
    is_recurrent = False  # A role has one turn, so its `network` runs through the tokens instead.

    @override
    def check(self) -> None:
        super().check()
        if isinstance(self.network, str) and ":" not in self.network:
            if self.network not in (names := [*_READERS, "mlp"]):
                raise ValueError(f"{unknown('network', self.network, names)}, or give module:function")
        else:
            object.__setattr__(self, "network", imported_code("network", self.network))
        if not self.hidden_sizes and not callable(self.network):
            raise ValueError("hidden_sizes is empty: give the units of at least one layer, as in (64,)")
        if self.network == "transformer" and (len(set(self.hidden_sizes)) > 1 or self.hidden_sizes[0] % HEADS):
            raise ValueError(
                f"a transformer's blocks have one width, which its {HEADS} heads share, and hidden_sizes is "
                f"{self.hidden_sizes}: give equal multiples of {HEADS}, as in (64, 64)"
            )

    @override
    def size(self, config: Config[Any]) -> int:
        """A reader has larger layers than an MLP, and keeps its gates' values at every token."""
        length, units = config.game.message_length, sum(self.hidden_sizes) * (self.network != "mlp")
        gates = self.batch_size * length * (16 + 3 * length * (self.network == "transformer"))
        return super().size(config) + int(8 * self.populations * config.n_agents * units * (48 * units + gates))

    @override
    def make_actor(self, seat: Seat) -> Any:
        sizes = Sizes.of(seat.config.game, seat.roles[0], self.hidden_sizes)
        speaks = sizes.role == "speaker"
        if callable(self.network):
            return (OwnSpeaker if speaks else OwnListener)(sizes, self.network, checked_device(self.device))
        if self.network == "mlp":
            return (networks.MLPSpeaker if speaks else networks.MLPListener)(sizes)
        return (networks.SequenceSpeaker if speaks else networks.SequenceListener)(sizes, _READERS[self.network](sizes))

    @override
    def outputs(self, turn: Turn, features: Tensor, noise: Tensor | None = None) -> Tensor:
        features = self.standardized(turn, features)
        if turn.role != "speaker" or self.network == "mlp":
            return super().outputs(turn, features)
        if "choices" in turn.kept:  # The message has been sent, and each token is to follow the same ones again.
            said = turn.kept["choices"] if turn.answers is None else turn.answers
            noise = _FORCED * torch.nn.functional.one_hot(said, turn.head.size // said.shape[1]).flatten(1)
        outputs: Tensor = turn.network(features, noise)
        return outputs

    def standardized(self, turn: Turn, features: Tensor) -> Tensor:
        """Return what a network is shown. From features in natural units, such as grams, it would learn nothing."""
        game: Any = turn.game
        if not self.standardize or turn.role not in game.scales:
            return features
        mean, spread = features.new_tensor(game.scales[turn.role]).tile(game.n_shown if turn.number else 1)
        heard, objects = features.tensor_split([features.shape[1] - len(mean)], dim=1)
        return torch.cat([heard, (objects - mean) / spread], dim=1)


class ReferentialReinforce(Preset, Reinforce):
    """REINFORCE, with the recipe that lets a population learn."""

    network, samples, entropy_weight = "lstm", 5, 0.3
    baseline: Literal["standardized", "mean", "none"] = "standardized"
    speaker_reward = "expected"

    @override
    def advantage(self, turn: Turn, rewards: Tensor) -> Tensor:
        game: Any = turn.game
        if not game.length_cost or self.baseline != "standardized":
            return super().advantage(turn, rewards)
        # One deal's spread would make a token's cost count as much as a success. An agent's keeps them in proportion.
        centred = rewards - self.mean_of_peers(turn, rewards)
        return centred / (turn.agent_mean(centred.square()).sqrt() + 1e-6)


class ReferentialGumbel(Preset, EndingGumbel):
    """The gradient of the listener's cross-entropy, through the channel."""

    entropy_weight = 0.1


class ReferentialPPO(Preset, PPO):
    """PPO for the speaker, and a listener that is told the answer."""

    entropy_weight = 0.03

    @override
    def critics_view(self, turn: Turn, turns: list[Turn]) -> Tensor:
        turns = [copy.copy(each) for each in turns]
        for each in turns:
            each.features = self.standardized(each, each.features)
        return super().critics_view(turns[turn.number], turns)
