"""The options of the pattern game's SB3 learners. This file does not import them, so flags come at once."""

from dataclasses import dataclass
from typing import Literal

from typing_extensions import override

from baselines.learners.options import TorchOptions, network_size
from netcomm_env.core.options import option
from pattern_env.config import Config, GameOptions
from pattern_env.forms import message_size


@dataclass(frozen=True)
class RoleOptions(TorchOptions):
    """An SB3 learner in one role, with the codebook in the other."""

    hidden_sizes: tuple[int, ...] = option((128, 128), "Units in each hidden layer.", low=1, high=8192)
    role: Literal["drawer", "describer"] = option("drawer", "The role that learns.")

    @override
    def size(self, config: Config[GameOptions]) -> int:
        game, hidden, message = config.game, self.hidden_sizes, message_size(config.game)
        return network_size([game.n_points, *hidden, message], 0) + network_size([message, *hidden, game.n_dots], 0)
