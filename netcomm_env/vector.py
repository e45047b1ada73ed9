"""The vector view of the networked game."""

from typing import Any

import networkx as nx
import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import batch_space
from typing_extensions import override

from netcomm_env.batch import Batch
from netcomm_env.core.arrays import Array
from netcomm_env.core.compiling import compiled
from netcomm_env.core.game import unit_box
from netcomm_env.core.vector import VectorView
from netcomm_env.rules import LISTENER, SPEAKER, Rules, Seats, observe, settle, speak


class NetworkVectorView(VectorView):
    """Steps alternate: all speakers choose, then all listeners.

    The second step returns the listeners' rewards, and has both players' in its info as
    `speaker_reward` and `listener_reward`. The rest of the info goes with the observations.
    """

    game: Batch
    _role: int

    def __init__(self, game: Batch) -> None:
        super().__init__(game)
        self._n_choices = game.rules.n_messages * game.rules.n_actions
        self.single_observation_space = unit_box(game.config.observation_size)
        self.single_action_space = spaces.Discrete(self._n_choices)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    @property
    def graphs(self) -> list[nx.Graph]:
        """Each game's graph."""
        return self.game.society.graphs

    @override
    def _begin(self) -> tuple[Array, dict[str, Array]]:
        self._deal()
        return self._look(np.zeros((2, self.num_envs)))

    @override
    def _turn(self, actions: Any) -> tuple[Array, Array, bool, bool, dict[str, Array]]:
        game, choices, rewards = self.game, self._checked(actions), np.zeros((2, self.num_envs))
        if self._role == SPEAKER:
            _speak(game.records, game.rules, game.seats, self._pairs, choices, game.keys, game.round)
            self._role = LISTENER
        else:
            _settle(game.records, game.rules, game.seats, choices, rewards)
            game.round += 1
            game.announce(game.records)
            game.follow_schedule()
            self._deal()
        observations, infos = self._look(rewards)
        return observations, rewards[LISTENER].copy(), False, game.round >= game.max_cycles, infos

    def _deal(self) -> None:
        self._pairs, self._role = self.game.society.dealer.deal(self.game.round, 1)[0], SPEAKER

    def _look(self, rewards: Array) -> tuple[Array, dict[str, Array]]:
        game = self.game
        observations = np.empty((self.num_envs, game.config.observation_size), np.float32)
        _observe(observations, game.records, game.rules, game.seats, self._pairs, self._role, game.keys, game.round)
        agents = self._pairs[:, self._role].astype(int)
        return observations, {
            "agent": agents,
            "generation": game.generations[agents],
            "committed": (game.seats.codes[:, 0] >= 0).astype(int)[agents],
            "partner": self._pairs[:, 1 - self._role].astype(int),
            "speaker_reward": rewards[SPEAKER],
            "listener_reward": rewards[LISTENER],
        }

    def _checked(self, actions: Any) -> Array:
        choices = np.asarray(actions)
        if choices.shape != (self.num_envs,) or choices.dtype.kind not in "iu":
            raise ValueError(
                f"actions must be {self.num_envs} integers, one for each game, "
                f"not {choices.dtype} of shape {choices.shape}"
            )
        if choices.min() < 0 or choices.max() >= self._n_choices:
            game = int(((choices < 0) | (choices >= self._n_choices)).argmax())
            raise ValueError(
                f"action {choices[game]} in game {game} is out of range: it must be from 0 to {self._n_choices - 1}"
            )
        return choices.astype(np.int64)


@compiled
def _observe(
    out: Array, records: Array, rules: Rules, seats: Seats, pairs: Array, role: int, keys: Array, round_number: int
) -> None:
    n_agents = len(seats.played) // len(pairs)
    for game in range(len(pairs)):
        seat = game * n_agents + pairs[game, role]
        observe(out[game], rules, seats, seat, role, records[game]["heard_message"], keys[game], round_number)


@compiled
def _speak(
    records: Array, rules: Rules, seats: Seats, pairs: Array, choices: Array, keys: Array, round_number: int
) -> None:
    for game in range(len(pairs)):
        record = records[game]
        record["speaker"], record["listener"] = pairs[game, 0], pairs[game, 1]
        speak(record, rules, seats, choices[game], keys[game], round_number)


@compiled
def _settle(records: Array, rules: Rules, seats: Seats, choices: Array, rewards: Array) -> None:
    n_agents = len(seats.played) // len(records)
    for game in range(len(records)):
        _, rewards[SPEAKER, game], rewards[LISTENER, game] = settle(
            records[game], rules, seats, game * n_agents, choices[game]
        )
