"""The PettingZoo AEC view of a game."""

from collections.abc import Sequence
from typing import Any

from pettingzoo import AECEnv

from netcomm_env.core.game import TurnGame
from netcomm_env.core.view import MultiAgentView


class AECView(MultiAgentView, AECEnv):  # type: ignore[misc]
    """One agent acts at a time. A step costs the same however many agents there are."""

    def __init__(self, game: TurnGame, render_mode: str | None = None) -> None:
        super().__init__(game, render_mode)
        self._paid: Sequence[tuple[int, float]] = ()

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start an episode. `options` is accepted and ignored, as PettingZoo asks."""
        self.game.reset(seed)
        self.agents = list(self.possible_agents)
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, float]] = {}
        self._paid = ()
        self.catch_up()

    def observe(self, agent: str) -> Any:
        """Return what `agent` sees now. It has no side effects."""
        self.game.require_started()
        return self.game.observe(self._number(agent))

    def last(self, observe: bool = True) -> Any:
        """Return the acting agent's observation, and its reward *since its previous turn*."""
        self.game.require_started()
        return super().last(observe)

    def agent_iter(self, max_iter: int = 2**63) -> Any:
        """Yield the acting agent until all are done."""
        self.game.require_started()
        return super().agent_iter(max_iter)

    def step(self, action: Any) -> None:
        """Play the acting agent's turn. After the end, each agent steps once more, with None."""
        if not self.agents:
            self.game.require_live()
        if self.game.over:
            self._retire(action)
            return
        paid = self.game.act(action)
        self._clear_last_rewards()
        self._cumulative_rewards[self.agent_selection] = 0.0
        for agent, reward in paid:
            name = self.possible_agents[agent]
            self.rewards[name] = reward
            self._cumulative_rewards[name] += reward
        self._paid = paid
        self.catch_up()

    def catch_up(self) -> None:
        """Bring infos, the acting agent and the end flags up to date with the game."""
        for agent, info in self.game.take_infos():
            self.infos[self.possible_agents[agent]] = info
        if self.game.over:
            ended = self.terminations if self.game.terminates else self.truncations
            ended.update(dict.fromkeys(self.agents, True))
            self.agent_selection = self.agents[-1]
        else:
            self.agent_selection = self.possible_agents[self.game.acting]
        self.viewer.refresh()

    def _clear_last_rewards(self) -> None:
        for agent, _ in self._paid:
            self.rewards[self.possible_agents[agent]] = 0.0
        self._paid = ()

    def _retire(self, action: Any) -> None:
        # Agents leave from the end of the list: PettingZoo's own helper takes time quadratic in all.
        if action is not None:
            raise ValueError("the game is over: step each remaining agent with None, or call reset()")
        self._clear_last_rewards()
        agent = self.agents.pop()
        for table in (self.rewards, self._cumulative_rewards, self.terminations, self.truncations):
            del table[agent]
        del self.infos[agent]
        if self.agents:
            self.agent_selection = self.agents[-1]
