"""One pattern game, played a turn at a time."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np
from typing_extensions import override

from netcomm_env.core.arrays import Array
from netcomm_env.core.game import Space, TurnGame, unit_box
from netcomm_env.pairing import Dealer
from pattern_env import forms, render, rules
from pattern_env.batch import Batch
from pattern_env.config import Config
from pattern_env.rules import DESCRIBER, DRAWER, ROLES
from pattern_env.supply import Supply

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def agent_names(n_agents: int) -> list[str]:
    """Return the describers' names, then the drawers'."""
    return [f"{role}_{number}" for role in ROLES for number in range(n_agents)]


class Table(Batch, TurnGame):
    """The game behind the AEC, Parallel and Gymnasium views. With `focus`, only that agent's rounds are played."""

    terminates = True

    def __init__(self, config: Config, supply: Supply | None = None, *, focus: int | None = None) -> None:
        super().__init__(config, 1, supply)
        self.focus = focus
        self.names = agent_names(config.n_agents)
        round_size = config.supply.n_points + forms.message_size(self.rules) + 3 * self.rules.n_dots
        self.state_space = unit_box(1 + round_size + len(self.names))

    @property
    def graph(self) -> nx.Graph:
        """The population's graph."""
        if self.society is None:
            raise AttributeError(f"{self.id} has one pair of agents and no graph")
        return self.society.graphs[0]

    @property
    def players(self) -> tuple[int, int]:
        """The describer and the drawer of this round, as positions in `names`."""
        return int(self.pairs[0, DESCRIBER]), int(self.pairs[0, DRAWER]) + self.config.n_agents

    @property
    def acting(self) -> int:  # type: ignore[override]
        """The agent whose turn it is."""
        return self.players[self.role]

    @property
    def pattern(self) -> Array:
        """This round's pattern, shape (n_points,)."""
        return np.asarray(self.supply.patterns.values[self.indices[0]])

    def role_of(self, agent: int) -> int:
        """Return `DESCRIBER` or `DRAWER`."""
        return agent // self.config.n_agents

    @override
    def observation_space(self, agent: int) -> Space:
        return self.role_observation_space(self.role_of(agent))  # type: ignore[no-any-return]

    @override
    def action_space(self, agent: int) -> Space:
        return self.role_action_space(self.role_of(agent))  # type: ignore[no-any-return]

    @override
    def reset(self, seed: int | None) -> None:
        super().reset(seed)
        self._news = dict.fromkeys(range(len(self.names)), 0.0)

    @override
    def observe(self, agent: int) -> Any:
        observation = self.observations(self.role_of(agent))[0]
        return observation if agent in self.players else observation * 0  # Zeros, or no text.

    @override
    def act(self, action: Any) -> Sequence[tuple[int, float]]:
        players, role, played = self.players, self.role, self.played
        reward = float(self.turn([action])[0])
        if self.played > played:
            self._news.update(dict.fromkeys(players, float(self.last_scores[0])))
        return [(agent, reward) for agent in players] if role == DRAWER else ()

    @override
    def take_infos(self) -> Sequence[tuple[int, dict[str, float]]]:
        news, self._news = self._news, {}
        return [(agent, {"score": score}) for agent, score in news.items()]

    @override
    def state(self) -> Array:
        dots = [np.nan_to_num(self.x[0]), np.nan_to_num(self.y[0]), ~np.isnan(self.y[0])]
        parts = [np.array([self.role]), self.pattern, rules.one_hot(self.rules, self.tokens)[0], *dots]
        parts += [np.arange(self.config.n_agents) == node for node in self.pairs[0]]
        return np.concatenate(parts, dtype=np.float32)

    @override
    def text(self) -> str:
        return render.as_text(self.pattern, self.x[0], self.y[0], self._caption())

    @override
    def draw(self, figure: "Figure") -> None:
        axes = figure.add_subplot()
        render.draw_round(axes, self.pattern, self.x[0], self.y[0], self._caption())
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.02), ncols=2, frameon=False)

    @override
    def _seed(self, first: int) -> None:
        super()._seed(first)
        self._dealt, self._upcoming = 0, np.empty((0, 2), np.int32)

    @override
    def _deal(self, dealer: Dealer) -> Array:
        if self.focus is None:
            return super()._deal(dealer)
        if not len(self._upcoming):
            role, node = divmod(self.focus, self.config.n_agents)
            self._upcoming, self._dealt = dealer.deal_to(node, [role], self._dealt)
        pairs, self._upcoming = np.split(self._upcoming, [1])
        return pairs

    def _caption(self) -> str:
        message = render.message_text(self.rules, self.texts[0] if self.rules.channel == "text" else self.tokens[0])
        return (
            f"{message}   score {self.scores[0]:.2f}" if self.over else f"{message}   {self.names[self.acting]} to act"
        )
