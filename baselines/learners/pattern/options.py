"""The options of the pattern game's learners. This file imports none of them, so flags come at once."""

from dataclasses import dataclass
from typing import Literal

from typing_extensions import override

from baselines.learners.options import TorchOptions, network_size
from netcomm_env.core.options import option
from pattern_env.config import Config, GameOptions
from pattern_env.forms import message_size


def _pair_size(config: Config[GameOptions], hidden_sizes: tuple[int, ...], rows: int, outputs_per_dot: int = 1) -> int:
    message = message_size(config.game)
    describer = [config.game.n_points, *hidden_sizes, message]
    drawer = [message, *hidden_sizes, config.game.n_dots * outputs_per_dot]
    return sum(
        (config.n_agents - 1) * network_size(layers, 0) + network_size(layers, rows) for layers in (describer, drawer)
    )


@dataclass(frozen=True)
class PairOptions(TorchOptions):
    """A describer and a drawer, trained together on batches of rounds."""

    hidden_sizes: tuple[int, ...] = option((128, 128), "Units in each hidden layer.", low=1, high=8192)
    learning_rate: float = option(1e-3, "Adam's step size at first; it falls to 0.", low=0, high=10)
    batch_size: int = option(256, "Rounds in an update.", low=4, high=10**6)

    @override
    def size(self, config: Config[GameOptions]) -> int:
        return _pair_size(config, self.hidden_sizes, self.batch_size)


@dataclass(frozen=True)
class GumbelOptions(PairOptions):
    """Straight-through Gumbel-Softmax."""

    temperature: float = option(1.0, "Temperature of the relaxed tokens.", low=1e-3)


@dataclass(frozen=True)
class ReinforceOptions(PairOptions):
    """REINFORCE for both players."""

    samples: int = option(8, "Messages for each pattern, whose mean reward is the baseline.", low=2, high=1024)
    entropy_weight: float = option(0.005, "Weight of the tokens' entropy bonus at first; it falls to 0.", low=0)
    dot_noise: float = option(0.05, "Standard deviation of the drawer's exploration.", low=1e-4, high=1)

    @override
    def check(self) -> None:
        # Otherwise a batch would play more or fewer rounds than the run counts.
        if self.batch_size % (2 * self.samples):
            raise ValueError(
                f"each pattern takes 2 x samples = {2 * self.samples} rounds, so batch_size must be a multiple "
                f"of that, not {self.batch_size}"
            )


@dataclass(frozen=True)
class BranchingOptions(PairOptions):
    """Branching DQN."""

    epsilon_start: float = option(1.0, "Chance that a head chooses at random, at first.", low=0, high=1)
    epsilon_floor: float = option(0.05, "That chance after exploration_share of the run.", low=0, high=1)
    exploration_share: float = option(0.3, "Share of the run over which ε falls.", low=1e-6, high=1)

    @override
    def size(self, config: Config[GameOptions]) -> int:
        return _pair_size(config, self.hidden_sizes, self.batch_size, config.game.n_heights)


@dataclass(frozen=True)
class RoleOptions(TorchOptions):
    """An SB3 learner in one role, with the codebook in the other."""

    hidden_sizes: tuple[int, ...] = option((128, 128), "Units in each hidden layer.", low=1, high=8192)
    role: Literal["drawer", "describer"] = option("drawer", "The role that learns.")

    @override
    def size(self, config: Config[GameOptions]) -> int:
        return _pair_size(config, self.hidden_sizes, rows=0)
