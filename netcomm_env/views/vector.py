"""The vector view: many independent games, stepped with arrays."""

from typing import Any

import networkx as nx
import numpy as np
from gymnasium import vector
from gymnasium.vector.utils import batch_space

from netcomm_env.core.arrays import Array
from netcomm_env.core.spaces import MASK
from netcomm_env.simulation import Simulation
from netcomm_env.views.base import View, observed_space

MAX_GAMES = 1_000_000
Step = tuple[Any, Array, Array, Array, dict[str, Any]]


class VectorView(View[Simulation], vector.VectorEnv[Any, Any, Any]):
    """Independent games that all take their turns, and end, together. The step after the end resets.

    The four space attributes are those of the role to act. A step returns the reward of the role that acted,
    and has each role's in its info as `<role>_reward`, and `round_ended`. The rest of the info goes with the
    observations: `turn`, `role` (0 or 1), `agent` and `partner` (nodes), `generation`, `committed`, the game's own
    `infos` of the last round, and `active`, which is 0 where a game skips this turn and its action is ignored.
    Every round takes a step for each of the game's turns, even for one that all games skip.
    """

    def __init__(
        self, simulation: Simulation, render_mode: str | None = None, max_episode_steps: int | None = None
    ) -> None:
        super().__init__(simulation, render_mode)
        simulation.skips_turns = False
        self.num_envs, self._max_steps = simulation.n_games, max_episode_steps
        self.metadata["autoreset_mode"] = vector.AutoresetMode.NEXT_STEP
        self._present = np.ones(self.num_envs, bool)
        self._present.flags.writeable = False
        self._ended = False
        singles = [(observed_space(self.game, role), self.game.action_space(role)) for role in self.game.roles]
        self._spaces = [(*single, *(batch_space(space, self.num_envs) for space in single)) for single in singles]
        self._show_spaces(0)

    @property
    def graphs(self) -> list[nx.Graph]:
        """Each game's graph."""
        return self.simulation.society.graphs

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Start all games. With a seed, game i is the AEC game of `seed + i`."""
        if options and "reset_mask" in options:
            raise ValueError("these games move in step, so reset_mask is not possible: reset them all")
        self.simulation.reset(seed)
        super().reset(seed=None if seed is None else int(seed))
        self._ended, self._steps = False, 0
        return self._look(np.zeros((2, self.num_envs)), round_ended=False)

    def step(self, actions: Any) -> Step:
        """Play one turn of every game. `actions` has a row for each game's acting agent."""
        simulation, side = self.simulation, self.simulation.side
        simulation.require_started()
        terminated, truncated = np.zeros((2, self.num_envs), bool)
        if self._ended:
            observations, infos = self.reset()
            return observations, np.zeros(self.num_envs), terminated, truncated, infos
        before = simulation.round
        due = simulation.step(self.game.action_batches[side].checked(actions, self.num_envs))
        rewards = np.zeros((2, self.num_envs)) if due is None else due.copy()
        self._steps += 1
        self._ended = simulation.over or self._steps == self._max_steps
        (terminated if simulation.over and simulation.terminates else truncated)[:] = self._ended
        observations, infos = self._look(rewards, round_ended=simulation.round > before)
        return observations, rewards[side].copy(), terminated, truncated, infos

    def render(self, *_: Any) -> Any:
        """Return a frame or a text for each game. `human` shows the first."""
        if self.render_mode in (None, "human"):
            return self.viewer.render()
        return tuple(map(self.viewer.render, range(self.num_envs)))

    def close(self, **_: Any) -> None:
        """Close the window, if there is one."""
        super().close()
        self.closed = True

    def _look(self, rewards: Array, *, round_ended: bool) -> tuple[Any, dict[str, Array]]:
        simulation, game, count = self.simulation, self.game, self.num_envs
        side, rounds, last = simulation.side, simulation.rounds, simulation.last_rounds
        self._show_spaces(side)
        nodes = rounds.index[:, side].copy()
        agents = nodes + simulation.memory.offsets[side] if simulation.config.events else None
        infos = {
            "turn": np.full(count, simulation.turn),
            "round_ended": np.full(count, int(round_ended)),
            "role": np.full(count, side),
            "agent": nodes,
            "partner": rounds.index[:, 1 - side].copy(),
            "generation": np.zeros(count, int) if agents is None else simulation.generations[agents],
            "committed": np.zeros(count, int) if agents is None else simulation.committed[agents].astype(int),
            "active": np.full(count, int(not simulation.over)) if rounds.active is None else rounds.active.astype(int),
            **{f"{role}_reward": reward for role, reward in zip(game.roles, rewards, strict=True)},
            **{k: np.full(count, v) if last is None else last[k].astype(type(v)) for k, v in game.infos.items()},
        }
        self.viewer.refresh()
        has_ended = simulation.over and simulation.terminates
        seen: Any = (
            game.observe_waiting(game.roles[side], simulation.turn, rounds) if has_ended else simulation.observations()
        )
        batches = game.observation_batches[side]
        seen = tuple(seen) if batches.is_text else batches.unpacked(batches.packed(seen))
        if masks := game.mask_batches[side]:
            seen[MASK] = masks.completed(seen[MASK], count)
        return seen, {**infos, **{f"_{name}": self._present for name in infos}}

    def _show_spaces(self, side: int) -> None:
        spaces = self._spaces[side]
        self.single_observation_space, self.single_action_space, self.observation_space, self.action_space = spaces
