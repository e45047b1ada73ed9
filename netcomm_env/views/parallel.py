"""The PettingZoo Parallel view of a game, with one pair at play or with all at once."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from pettingzoo import ParallelEnv

from netcomm_env.core.spaces import Space
from netcomm_env.views.base import MultiAgentView

ByAgent = dict[str, Any]


class ParallelView(MultiAgentView, ParallelEnv):  # type: ignore[misc]
    """One step is one turn. Only the actions of the agents whose info has `acting` 1 count."""

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[ByAgent, ByAgent]:
        """Start an episode. `options` is accepted and ignored, as PettingZoo asks."""
        self.simulation.reset(seed)
        self.agents = list(self.possible_agents)
        return self._look()

    def step(self, actions: Mapping[str, Any]) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        """Play one turn, and return every agent's observation, reward, end flags and info."""
        simulation = self.simulation
        simulation.require_live()
        batches, seats, acting = self.game.action_batches[simulation.side], simulation.rounds.seats, self._acting()
        for name in acting.values():
            if not isinstance(actions, Mapping) or name not in actions:
                raise ValueError(f"it is the turn of {name}: step needs a dict with an action for it")
        chosen = [
            batches.checked_one(actions[acting[row]]) if row in acting else batches.no_actions(1)
            for row in range(len(seats))
        ]
        due, rewards = simulation.step(np.concatenate(chosen)), dict.fromkeys(self.agents, 0.0)
        if due is not None:
            for seat, reward in zip(seats.T.ravel().tolist(), due.ravel().tolist(), strict=True):
                rewards[self.possible_agents[seat]] = reward
        terminations = dict.fromkeys(self.agents, simulation.over and simulation.terminates)
        truncations = dict.fromkeys(self.agents, simulation.over and not simulation.terminates)
        if simulation.over:
            self.agents = []
        observations, infos = self._look()
        return observations, rewards, terminations, truncations, infos

    def _acting(self) -> dict[int, str]:
        """Return the agents that are to act, by their rows among the rounds at play."""
        simulation, active = self.simulation, self.simulation.rounds.active
        seats = [] if simulation.over else simulation.rounds.seats[:, simulation.side].tolist()
        return {row: self.possible_agents[seat] for row, seat in enumerate(seats) if active is None or active[row]}

    def _look(self) -> tuple[ByAgent, ByAgent]:
        acting = set(self._acting().values())
        # New dicts at each step, since vectorisers write into them.
        infos = {name: {**info, "acting": int(name in acting)} for name, info in self.simulation.infos.items()}
        self.viewer.refresh()
        return dict(zip(self.possible_agents, self.simulation.observe_all(), strict=True)), infos

    def _new_observation_space(self, role: str) -> Space:
        space: Any = super()._new_observation_space(role)
        if not (cues := self.game.n_cues):
            return space  # type: ignore[no-any-return]
        return Box(np.pad(space.low, (0, cues)), np.pad(space.high, (0, cues), constant_values=1), dtype=space.dtype)
