"""The agents of a run, which play greedily."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from typing_extensions import override

from baselines.agent import Seat
from baselines.learners.referential import networks, readers
from baselines.learners.referential.columns import Shown
from baselines.learners.referential.options import NetworkOptions, Sizes
from baselines.learners.referential.own import OwnListener, OwnNetwork, OwnSpeaker
from baselines.learners.stacked.player import StackedPlayer, as_tensor
from baselines.torch_tools import checked_device
from netcomm_env.core.arrays import Array
from netcomm_env.games.referential import Referential

_READERS: dict[str, Callable[[Sizes], readers.Reader]] = {
    "lstm": readers.LSTM,
    "gru": readers.GRU,
    "transformer": readers.Transformer,
}
_ROWS_AT_ONCE = 2048


def new_network(sizes: Sizes, options: NetworkOptions) -> networks.Speaker | networks.Listener:
    """Return the network of one role."""
    speaks = sizes.role == "speaker"
    if callable(options.network):
        return (OwnSpeaker if speaks else OwnListener)(sizes, options.network, checked_device(options.device))
    if options.network == "mlp":
        return (networks.MLPSpeaker if speaks else networks.MLPListener)(sizes)
    return (networks.SequenceSpeaker if speaks else networks.SequenceListener)(sizes, _READERS[options.network](sizes))


def check_networks(game: Referential, options: NetworkOptions) -> None:
    """Refuse a user's modules that do not fit `game`."""
    for role in game.roles:
        if isinstance(network := new_network(Sizes.of(game, role, options.hidden_sizes), options), OwnNetwork):
            network.check()


def by_choice(game: Referential, logits: Tensor) -> tuple[Tensor, ...]:
    """Split a listener's logits, shape (agents, outputs, n), into those of each choice that it makes."""
    return (logits,) if game.n_shown else logits.split_with_sizes(game.table.n_values, dim=1)


class Player(StackedPlayer):
    """A speaker says its likeliest token each time, and a listener gives its likeliest answer."""

    def __init__(self, seat: Seat, options: NetworkOptions) -> None:
        self._game: Referential = seat.config.game
        self._sizes = Sizes.of(self._game, seat.roles[0], options.hidden_sizes)
        super().__init__(new_network(self._sizes, options), options)

    @override
    @torch.no_grad()
    def act_batch(self, observations: Array) -> Array:
        seen = as_tensor(np.asarray(observations, np.float32), self.device)
        play = self._speak if self._sizes.role == "speaker" else self._listen
        return torch.cat([play(rows) for rows in seen.split(_ROWS_AT_ONCE)]).cpu().numpy()

    def _speak(self, features: Tensor) -> Tensor:
        said: list[Tensor] = []

        def likeliest(logits: Tensor) -> Tensor:
            said.append(logits.argmax(1))
            return said[-1]

        assert isinstance(self.network, networks.Speaker)
        self.network.speak(
            self.weights, Shown(features, torch.arange(len(features), device=self.device)[None]), likeliest
        )
        return torch.cat(said).T

    def _listen(self, seen: Tensor) -> Tensor:
        sizes, count = self._sizes, len(seen)
        size = sizes.message_length * sizes.n_symbols
        heard = seen[:, :size].T.reshape(1, sizes.message_length, sizes.n_symbols, count)
        table = seen[:, size:].reshape(count * sizes.n_candidates, sizes.n_features)
        rows = torch.arange(len(table), device=self.device).view(1, count, sizes.n_candidates).mT
        assert isinstance(self.network, networks.Listener)
        logits = self.network.listen(self.weights, heard, Shown(table, rows))
        choices = torch.cat([part.argmax(1) for part in by_choice(self._game, logits)]).T
        return choices[:, 0] if sizes.n_candidates else choices
