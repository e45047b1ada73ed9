"""The PettingZoo Parallel view of a game."""

from collections.abc import Mapping
from typing import Any

from pettingzoo import ParallelEnv

from netcomm_env.core.game import Space
from netcomm_env.core.view import MultiAgentView

ByAgent = dict[str, Any]


class ParallelView(MultiAgentView, ParallelEnv):  # type: ignore[misc]
    """One step is one turn. Only the acting agent's action counts, and its info has `acting` 1."""

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[ByAgent, ByAgent]:
        """Start an episode. `options` is accepted and ignored, as PettingZoo asks."""
        self.game.reset(seed)
        self.agents = list(self.possible_agents)
        self._infos: dict[int, dict[str, float]] = {}
        return self._look()

    def step(self, actions: Mapping[str, Any]) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        """Play one turn, and return every agent's observation, reward, end flags and info."""
        self.game.require_live()
        acting = self.possible_agents[self.game.acting]
        if not isinstance(actions, Mapping) or acting not in actions:
            raise ValueError(f"it is the turn of {acting}: step needs a dict with an action for it")
        rewards = dict.fromkeys(self.agents, 0.0)
        for agent, reward in self.game.act(actions[acting]):
            rewards[self.possible_agents[agent]] = reward
        terminations = dict.fromkeys(self.agents, self.game.over and self.game.terminates)
        truncations = dict.fromkeys(self.agents, self.game.over and not self.game.terminates)
        if self.game.over:
            self.agents = []
        observations, infos = self._look()
        return observations, rewards, terminations, truncations, infos

    def _look(self) -> tuple[ByAgent, ByAgent]:
        self._infos.update(self.game.take_infos())
        acting = -1 if self.game.over else self.game.acting
        # New dicts at each step, since SuperSuit writes into them.
        infos = {
            name: {**self._infos[agent], "acting": int(agent == acting)}
            for agent, name in enumerate(self.possible_agents)
        }
        self.viewer.refresh()
        return dict(zip(self.possible_agents, self.game.parallel_observations(), strict=True)), infos

    def _new_observation_space(self, agent: int) -> Space:
        return self.game.parallel_observation_space(agent)
