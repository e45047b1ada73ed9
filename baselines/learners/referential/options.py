"""The options of the referential game's learners. This file does not import PyTorch, so flags come at once."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from typing_extensions import override

from baselines.learners.stacked.options import StackedOptions
from baselines.runs.learner import imported_code
from netcomm_env import Config
from netcomm_env.core import tokens
from netcomm_env.core.options import option, unknown
from netcomm_env.games.referential import Referential

NETWORKS = ("lstm", "gru", "transformer", "mlp")
HEADS = 4
"""A transformer's heads of attention."""

LI_AND_BOWLING: Mapping[str, Any] = {
    "network": "lstm",
    "hidden_sizes": (100,),
    "batch_size": 100,
    "learning_rate": 0.001,
    "samples": 1,
    "baseline": "none",
    "speaker_reward": "sampled",
    "listener_loss": "reinforce",
    "entropy_weight": 0.1,
    "listener_entropy_weight": 0.1,
}
"""The options of `reinforce` that give the recipe of Li and Bowling (2019)."""


class Sizes(NamedTuple):
    """What a network is made for. A factory of your own is given this."""

    role: str
    """"speaker" or "listener"."""
    n_features: int
    n_symbols: int
    """The different tokens, with the one that ends a message if there is one."""
    message_length: int
    n_candidates: int
    """0 if the task is to reconstruct."""
    n_outputs: int
    """A speaker has one for each symbol. A listener has one for each candidate, or each value of each attribute."""
    hidden_sizes: tuple[int, ...]

    @classmethod
    def of(cls, game: Referential, role: str, hidden_sizes: tuple[int, ...]) -> "Sizes":
        """Return the sizes of one role in `game`."""
        symbols, features = tokens.n_symbols(game), game.table.features.shape[1]
        outputs = symbols if role == "speaker" else game.n_shown or sum(game.table.n_values)
        return cls(role, features, symbols, game.message_length, game.n_shown, outputs, hidden_sizes)


@dataclass(frozen=True)
class NetworkOptions(StackedOptions):
    """A network for each speaker and each listener."""

    network: Any = option("lstm", "lstm, gru, transformer, mlp, or module:function for your own nn.Module.")
    hidden_sizes: tuple[int, ...] = option((64,), "Units in each hidden layer.", low=1, high=8192)
    learning_rate: float = option(2e-3, "Adam's step size.", low=0, high=10)
    batch_size: int = option(100, "Meetings of a speaker with a listener in one update.", low=1, high=10**5)
    cost_warmup: int = option(1000, "Updates without length_cost, which then rises to full in as many more.", low=0)

    @override
    def check(self) -> None:
        if isinstance(self.network, str) and ":" not in self.network:
            if self.network not in NETWORKS:
                raise ValueError(f"{unknown('network', self.network, NETWORKS)}, or give module:function")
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
    def size(self, config: Config[Referential]) -> int:
        sizes, units = Sizes.of(config.game, "listener", self.hidden_sizes), sum(self.hidden_sizes)
        length, message = sizes.message_length, sizes.message_length * sizes.n_symbols
        weights = units * (8 * max(self.hidden_sizes, default=0) + sizes.n_features + 4 * message)
        per_token = units * (16 + 3 * length * int(self.network == "transformer"))
        meeting = length * per_token + 4 * message + (sizes.n_candidates + 1) * sizes.n_features
        return 2 * config.n_agents * self.populations * (32 * weights + 4 * self.batch_size * meeting)


@dataclass(frozen=True)
class ReinforceOptions(NetworkOptions):
    """REINFORCE."""

    samples: int = option(5, "Meetings in a row with the same target and candidates.", low=1, high=10**5)
    speaker_reward: Literal["expected", "sampled"] = option(
        "expected", "The listener's chance of being right, or whether a choice drawn from it was."
    )
    baseline: Literal["standardized", "mean", "none"] = option(
        "standardized", "Subtract the samples' mean reward and divide by their spread, only subtract, or neither."
    )
    listener_loss: Literal["cross-entropy", "reinforce"] = option(
        "cross-entropy", "Whether the listener learns from the right answer, or from its reward alone."
    )
    entropy_weight: float = option(0.3, "Weight of the speaker's entropy bonus.", low=0)
    listener_entropy_weight: float = option(0.0, "Weight of the listener's entropy bonus.", low=0)

    @override
    def check(self) -> None:
        super().check()
        if self.batch_size % self.samples:
            raise ValueError(
                f"a batch of {self.batch_size} cannot be cut into groups of {self.samples} samples: "
                "make batch_size a multiple of samples"
            )
        if self.batch_size < 2 and self.baseline != "none":
            raise ValueError("a batch of one meeting is its own mean: use a batch_size of 2 or more, or baseline none")


@dataclass(frozen=True)
class GumbelOptions(NetworkOptions):
    """Straight-through Gumbel-Softmax."""

    temperature: float = option(1.0, "Softness of the tokens, for the gradient only.", low=1e-3)
