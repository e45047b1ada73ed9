"""One networked game, played a turn at a time."""

import operator
from collections import deque
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np
from gymnasium import spaces
from typing_extensions import override

from netcomm_env import render
from netcomm_env.batch import Batch
from netcomm_env.config import Config
from netcomm_env.core.arrays import Array
from netcomm_env.core.compiling import compiled
from netcomm_env.core.game import Space, TurnGame, unit_box
from netcomm_env.graphs import agent_names
from netcomm_env.pairing import BLOCK
from netcomm_env.rules import IDLE, LISTENER, SPEAKER, Rules, Seats, observe, settle, speak

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_Fields = tuple[tuple[Any, ...], tuple[Array, ...]]
"""The fields of `Rules` and of `Seats`."""


class Table(Batch, TurnGame):
    """The game behind the AEC, Parallel and Gymnasium views.

    With `focus`, only that agent's rounds are played, and only those count.
    """

    terminates = False
    _changed: list[int]
    choices: tuple[int, int]
    """The speaker's and the listener's choice that counted, in the round at play or just settled."""

    def __init__(self, config: Config, *, focus: int | None = None, rendered: bool = False) -> None:
        super().__init__(config)
        self.names = agent_names(config.n_agents)
        self.focus = focus
        self._size = config.observation_size
        self._echo_size = self.rules.n_messages + self.rules.n_actions
        self.state_space = unit_box(config.n_agents * (self._size + 1) + self._echo_size)
        self._shown = self.new_recorder(window=render.WINDOW) if rendered else None
        if self._shown:
            self.recorders.append(self._shown)

    @property
    def graph(self) -> nx.Graph:
        """The graph in force."""
        return self.society.graphs[0]

    @override
    def observation_space(self, agent: int) -> Space:
        return unit_box(self._size)

    @override
    def parallel_observation_space(self, agent: int) -> Space:
        return unit_box(self._size + 1 + self._echo_size)

    @override
    def action_space(self, agent: int) -> Space:
        return spaces.Discrete(self.rules.n_messages * self.rules.n_actions)

    @override
    def reset(self, seed: int | None) -> None:
        super().reset(seed)
        self._key = int(self.keys[0])
        # Numba takes some microseconds to recognise a named tuple, on every call. Plain ones are quick.
        self._fields: _Fields = tuple(self.rules), tuple(self.seats)
        self._partners = [-1] * len(self.names)
        self._successes = [0] * len(self.names)
        self._deal_from(0)

    @override
    def restore(self, snapshot: Mapping[str, Array]) -> None:
        super().restore(snapshot)
        self._deal_from(self.round)

    @override
    def observe(self, agent: int) -> Array:
        role = SPEAKER if agent == self.speaker else LISTENER if agent == self.acting else IDLE
        out = np.empty(self._size, np.float32)
        _observe(out, self._fields, agent, role, self.heard, self._key, self.round)
        return out

    @override
    def parallel_observations(self) -> Sequence[Any]:
        out = np.zeros((len(self.names), self._size + 1 + self._echo_size), np.float32)
        out[:, 1 + self.rules.n_messages : self._size] = self.seats.counts / np.float32(self.rules.history)
        for agent in (self.speaker, self.listener):
            out[agent, : self._size] = self.observe(agent)
        out[self.acting, self._size] = 1
        out[self.speaker, self._size + 1 :] = self._echo()
        return list(out)

    @override
    def state(self) -> Array:
        observations = np.array(self.parallel_observations())[:, : self._size]
        listening = np.arange(len(self.names)) == self.listener
        return np.concatenate([observations.ravel(), listening, self._echo()], dtype=np.float32)

    @override
    def act(self, action: Any) -> Sequence[tuple[int, float]]:
        choice = self.checked_action(action)
        if self.acting == self.speaker:
            self.choices = (self._speak(choice), 0)
            self.acting = self.listener
            return ()
        speaker, listener = self.speaker, self.listener
        choice, speaker_reward, listener_reward = _settle(self.records, self._fields, choice)
        self.choices = (self.choices[SPEAKER], choice)
        matched = (choice - self.choices[SPEAKER]) % self.rules.n_actions == 0
        self._successes[speaker] = self._successes[listener] = int(matched)
        self._changed += (speaker, listener)
        self.round += 1
        self.announce(self.records)
        if self.round >= self._quiet_until:
            self.follow_schedule()
            self._deal_from(self.round if self.focus is None else self._dealt)
        else:
            self._begin_round()
        return (speaker, speaker_reward), (listener, listener_reward)

    @override
    def take_infos(self) -> Sequence[tuple[int, dict[str, float]]]:
        changed, self._changed = self._changed, []
        return [(agent, self.info(agent)) for agent in changed]

    def info(self, agent: int) -> dict[str, float]:
        """Return an agent's info, which is all numbers.

        It has the present or last `partner` (-1 if none), the last round's `success`, how many newcomers
        have taken this seat (`generation`), and whether the agent is `committed`, and its choices overruled.
        """
        generation, committed = self._standing[agent]
        return {
            "partner": self._partners[agent],
            "success": self._successes[agent],
            "generation": generation,
            "committed": committed,
        }

    def is_committed(self, agent: int) -> bool:
        """Return whether the agent's choices are overruled by a code."""
        return bool(self._standing[agent][1])

    def checked_action(self, action: Any) -> int:
        """Return `action` as an int, or raise a ValueError unless it is in the action space."""
        try:
            choice = operator.index(action)
        except TypeError:
            choice = -1
        count = self.rules.n_messages * self.rules.n_actions
        if not 0 <= choice < count:
            raise ValueError(
                f"action {action!r} of {self.names[self.acting]} is out of range: it must be an integer "
                f"from 0 to {count - 1}, message * {self.rules.n_actions} + action"
            )
        return choice

    @override
    def text(self) -> str:
        assert self._shown is not None
        return render.text(self, self._shown.tally(0))

    @override
    def draw(self, figure: "Figure") -> None:
        assert self._shown is not None
        render.draw(figure, self, self._shown.tally(0))

    def _speak(self, choice: int) -> int:
        pair = self.speaker, self.listener
        choice, self.heard = _speak(self.records, self._fields, pair, choice, self._key, self.round)
        return choice

    def _echo(self) -> Array:
        """Return the waiting speaker's message and action, one-hot; zeros before it has chosen."""
        echo = np.zeros(self._echo_size, np.float32)
        if self.acting == self.listener:
            message, action = divmod(self.choices[SPEAKER], self.rules.n_actions)
            echo[message] = echo[self.rules.n_messages + action] = 1
        return echo

    def _deal_from(self, position: int) -> None:
        """Start dealing afresh, after a reset or a change to the population."""
        self._dealt, self._quiet_until = position, self.next_change
        self._changed = list(range(len(self.names)))
        self._standing = list(
            zip(self.generations.tolist(), (self.seats.codes[:, 0] >= 0).astype(int).tolist(), strict=True)
        )
        self._upcoming: deque[list[int]] = deque()
        self._begin_round()

    def _begin_round(self) -> None:
        if not self._upcoming:
            self._deal_block()
        self.speaker, self.listener = self._upcoming.popleft()
        self.acting, self.heard = self.speaker, -1
        self.over = self.round >= self.max_cycles
        self._partners[self.speaker], self._partners[self.listener] = self.listener, self.speaker
        self._changed += (self.speaker, self.listener)

    def _deal_block(self) -> None:
        dealer = self.society.dealer
        if self.focus is None:
            pairs, self._dealt = dealer.deal(self._dealt, BLOCK)[:, 0], self._dealt + BLOCK
        else:
            pairs, self._dealt = dealer.deal_to(self.focus, [SPEAKER, LISTENER], self._dealt)
        self._upcoming.extend(pairs.tolist())


@compiled
def _observe(out: Array, fields: _Fields, agent: int, role: int, heard: int, key: int, round_number: int) -> None:
    observe(out, Rules(*fields[0]), Seats(*fields[1]), agent, role, heard, key, round_number)


@compiled
def _speak(
    records: Array, fields: _Fields, pair: tuple[int, int], choice: int, key: int, round_number: int
) -> tuple[int, int]:
    record = records[0]
    record["speaker"], record["listener"] = pair
    choice = speak(record, Rules(*fields[0]), Seats(*fields[1]), choice, key, round_number)
    return choice, int(record["heard_message"])


@compiled
def _settle(records: Array, fields: _Fields, choice: int) -> tuple[int, float, float]:
    return settle(records[0], Rules(*fields[0]), Seats(*fields[1]), 0, choice)
