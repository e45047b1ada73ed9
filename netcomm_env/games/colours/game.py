"""The referential game on the survey's chips, with one word for a message."""

import itertools
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from typing_extensions import override

from netcomm_env.core import tokens
from netcomm_env.core.arrays import Array, distinct_rows, mean_of_known, means
from netcomm_env.core.glosses import Gloss
from netcomm_env.core.meanings import Meaning
from netcomm_env.core.options import option
from netcomm_env.games.colours.bottleneck import Bottleneck, bottleneck
from netcomm_env.games.colours.pictures import bound_picture, palettes_picture
from netcomm_env.games.colours.survey import N_CHIPS, chips
from netcomm_env.games.referential.game import Referential
from netcomm_env.games.referential.meanings import meanings
from netcomm_env.games.referential.metrics import MAX_SPEAKERS
from netcomm_env.games.referential.objects import Objects
from netcomm_env.measures.cross_play import probed_agents
from netcomm_env.measures.pictures import node_label
from netcomm_env.rounds import Rounds

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_VIEWS = 100
"""With `view_noise`, a speaker is shown each chip this often."""


class Colours(Referential):
    """A speaker names a colour, and a listener picks it out. Both see L*, a* and b* in CIELAB."""

    n_candidates: int = option(2, "Chips that the listener chooses from.", low=2, high=N_CHIPS)
    vocab_size: int = option(6, "Number of different words.", low=1, high=1024)
    message_length: int = option(1, "Words in a message.", low=1, high=64)

    @cached_property
    @override
    def _objects(self) -> Objects:
        return Objects.own(chips().lab, None).named(chips().names)

    @property
    def bottleneck(self) -> Bottleneck:
        """What judges naming systems under this game's `object_weights`."""
        return bottleneck(self.object_weights)

    @override
    def check(self) -> None:
        self._refuse_idle(["attributes", "task", "attribute_names", "value_names"], "on the survey's chips")
        if self.objects is not None:
            raise ValueError("the objects of colours-v0 are the survey's chips: use referential-v0 for your own")
        super().check()

    @override
    def probe(self, agents: Any) -> dict[str, float]:
        """Ask speakers for their word for every chip, and judge each one's system by itself."""
        if not agents.rounds.history.is_final:
            return {}
        rng, count = np.random.default_rng(agents.seed), _VIEWS if self.view_noise else 1
        shown, namings = np.arange(N_CHIPS).repeat(count), {}
        views = (chips().lab[shown] + self.view_noise * rng.standard_normal((len(shown), 3))).astype(np.float32)
        for node in probed_agents(agents.graph, MAX_SPEAKERS, rng).tolist():
            words = distinct_rows([tokens.ended(self, agents[f"speaker_{node}"](views))])[1]
            namings[node] = np.zeros((N_CHIPS, words.max() + 1))
            np.add.at(namings[node], (shown, words), 1)
        agents.probed["namings"] = namings
        found = means([self.bottleneck.measure(naming) for naming in namings.values()])
        agreements: dict[str, list[float]] = {"neighbour_agreement": [], "stranger_agreement": []}
        for pair in itertools.permutations(namings, 2):
            kind = "neighbour" if agents.graph.has_edge(*pair) else "stranger"
            agreements[f"{kind}_agreement"].append(self.bottleneck.agreement(*map(namings.__getitem__, pair)))
        return found | {name: float(mean_of_known(np.array(each))) for name, each in agreements.items() if each}

    @override
    def metric_meanings(self) -> Mapping[str, Meaning]:
        known = {name: each for name, each in meanings(self).items() if "success" in name}
        own = {
            "complexity": Meaning("bits that a word carries about the chip"),
            "accuracy": Meaning("bits that it carries about the colour in the speaker's mind"),
            "efficiency_loss": Meaning("bits from the best trade of those two"),
            "neighbour_agreement": Meaning("how far neighbours draw the same borders, up to 1"),
        }
        return self.framed_for(Colours, known | own)

    @override
    def gloss(self, turn: int, rounds: Rounds) -> Gloss:
        gloss = super().gloss(turn, rounds)
        rows = self.picked(rounds) if turn else rounds["target"]
        among = None if gloss.among is None else self._codes[rounds["candidates"]]
        return gloss._replace(values={"colour": self._codes[rows], "chip": self.table.labels[rows]}, among=among)

    @override
    def pictures(self, rounds: Rounds) -> dict[str, "Figure"]:
        if not (namings := rounds.history.probed.get("namings")):
            return {}
        named = {f"speaker {node_label(rounds.history.graph, node)}": naming for node, naming in namings.items()}
        points = {"speakers": [self.bottleneck.measure(naming) for naming in namings.values()]}
        return {"palettes": palettes_picture(named), "bound": bound_picture(self.bottleneck, points)}

    @cached_property
    def _codes(self) -> Array:
        return np.array([f"#{bytes(rgb).hex()}" for rgb in np.rint(255 * chips().rgb).astype(np.uint8)])
