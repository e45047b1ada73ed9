"""The PettingZoo AEC view of a game."""

from collections.abc import Iterator, Sequence
from typing import Any

from pettingzoo import AECEnv

from netcomm_env.views.base import MultiAgentView
from netcomm_env.views.meetings import Meetings


class AECView(MultiAgentView, AECEnv):  # type: ignore[misc]
    """One agent acts at a time. A step costs the same however many agents there are."""

    def __init__(self, simulation: Meetings, render_mode: str | None = None) -> None:
        super().__init__(simulation, render_mode)
        self._paid: Sequence[str] = ()
        # A dict is copied many times faster than it is made, and an episode may be one round.
        self._zeros, self._live, self._ended = (dict.fromkeys(self.possible_agents, x) for x in (0.0, False, True))

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start an episode. `options` is accepted and ignored, as PettingZoo asks."""
        self.simulation.reset(seed)
        self.join()

    def join(self) -> None:
        """Show the simulation from where it stands, as after a restore."""
        self.agents = list(self.possible_agents)
        self.rewards, self._cumulative_rewards = self._zeros.copy(), self._zeros.copy()
        self.terminations, self.truncations = self._live.copy(), self._live.copy()
        self.infos, self._paid = self.simulation.infos, ()
        self.agent_selection = self.simulation.pair[self.simulation.side]
        self.viewer.refresh()

    def observe(self, agent: str) -> Any:
        """Return what `agent` sees now. It has no side effects."""
        self.simulation.require_started()
        return self.simulation.observe(self._number(agent))

    def last(self, observe: bool = True) -> Any:
        """Return the acting agent's observation, and its reward *since its previous turn*."""
        simulation = self.simulation
        if simulation.over or not simulation.started or not observe:
            simulation.require_started()
            return super().last(observe)
        agent = self.agent_selection
        return simulation.observe_acting(), self._cumulative_rewards[agent], False, False, self.infos[agent]

    def agent_iter(self, max_iter: int = 2**63) -> Any:
        """Yield the acting agent until all are done."""
        self.simulation.require_started()
        return self._acting_agents(max_iter)

    def step(self, action: Any) -> None:
        """Play the acting agent's turn. After the end, each agent steps once more, with None."""
        simulation = self.simulation
        if not self.agents:
            simulation.require_live()
        if simulation.over:
            self._retire(action)
            return
        pair, rewards, so_far = simulation.pair, self.rewards, self._cumulative_rewards
        due = simulation.act(action)
        for agent in self._paid:
            rewards[agent] = 0.0
        so_far[self.agent_selection], self._paid = 0.0, ()
        if due is not None:
            first, second = self._paid = pair
            rewards[first], rewards[second] = paid = due.item(0), due.item(1)
            so_far[first] += paid[0]
            so_far[second] += paid[1]
        if simulation.over:
            ended = self.terminations if simulation.terminates else self.truncations
            ended.update(self._ended)
            self.agent_selection = self.agents[-1]
        else:
            self.agent_selection = simulation.pair[simulation.side]
        if self.render_mode:
            self.viewer.refresh()

    def _acting_agents(self, most: int) -> Iterator[str]:
        while self.agents and most > 0:
            most -= 1
            yield self.agent_selection

    def _retire(self, action: Any) -> None:
        # Agents leave from the end of the list: PettingZoo's own helper takes time quadratic in all.
        if action is not None:
            raise ValueError("the game is over: step each remaining agent with None, or call reset()")
        self.rewards.update(dict.fromkeys(self._paid, 0.0))
        self._paid = ()
        agent = self.agents.pop()
        for table in (self.rewards, self._cumulative_rewards, self.terminations, self.truncations):
            del table[agent]
        del self.infos[agent]
        if self.agents:
            self.agent_selection = self.agents[-1]
