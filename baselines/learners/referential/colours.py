"""The referential game's presets, with networks for a colour's three coordinates."""

from typing import Any

import torch
from torch import Tensor
from typing_extensions import override

from baselines.agent import Seat
from baselines.learners.referential import presets
from baselines.learners.referential.networks import Listener, MLPSpeaker
from baselines.learners.referential.sizes import Sizes
from baselines.networks.base import MLP, Weights


def _centred(lab: Tensor) -> Tensor:
    """Bring CIELAB to a spread of about 1, with its distances in proportion."""
    return (lab - lab.new_tensor([56.0, 0.0, 10.0])) / 30


class ColourSpeaker(MLPSpeaker):
    """Centres the colour that it sees."""

    @override
    def __call__(self, weights: Weights, *inputs: Tensor) -> Tensor:
        return super().__call__(weights, _centred(inputs[0]))


class ColourListener(Listener):
    """Scores each chip for each word with an MLP. A linear score could not favour a colour that lies between others."""

    def __init__(self, sizes: Sizes) -> None:
        self.sizes = sizes
        self._mlp = MLP([sizes.n_features, *sizes.hidden_sizes, sizes.message_length * sizes.n_symbols])
        super().__init__(self._mlp.parts)

    @override
    def __call__(self, weights: Weights, *inputs: Any) -> Tensor:
        heard, candidates = self.parts_of(inputs[0])
        scores = self._mlp(weights, _centred(candidates).flatten(1, 2)).unflatten(1, candidates.shape[1:3])
        return torch.sum(scores * heard.flatten(2)[:, :, None], 3)


class _Preset(presets.Preset):
    network, batch_size, learning_rate = "mlp", 250, 0.01

    @override
    def make_actor(self, seat: Seat) -> Any:
        if self.network != "mlp" or seat.config.game.listener_objects is not None:  # type: ignore[operator]
            return super().make_actor(seat)
        sizes = Sizes.of(seat.config.game, seat.roles[0], self.hidden_sizes)
        return (ColourSpeaker if sizes.role == "speaker" else ColourListener)(sizes)


class ColourGumbel(_Preset, presets.ReferentialGumbel):
    """The gradient of the listener's cross-entropy, through the channel."""

    entropy_weight = 0.03


class ColourReinforce(_Preset, presets.ReferentialReinforce):
    """REINFORCE."""


class ColourPPO(_Preset, presets.ReferentialPPO):
    """PPO for the speaker, and a listener that is told the answer."""
