"""The sizes of the referential game's networks, and a published recipe."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from netcomm_env.core import tokens
from netcomm_env.games.referential import Referential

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
        seen = game.table.features if role == "speaker" else game.seen_by_listener
        symbols, features = tokens.n_symbols(game), seen.shape[1]
        outputs = symbols if role == "speaker" else game.n_shown or sum(game.table.n_values)
        return cls(role, features, symbols, game.message_length, game.n_shown, outputs, hidden_sizes)
