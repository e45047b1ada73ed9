"""The coordination game on the platform's interface."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from gymnasium.spaces import Discrete
from typing_extensions import override

from netcomm_env.core.arrays import Array
from netcomm_env.core.compiling import compiled, jitable, prefetch
from netcomm_env.core.glosses import Gloss
from netcomm_env.core.meanings import Meaning
from netcomm_env.core.options import checked, option
from netcomm_env.core.spaces import Space, unit_box
from netcomm_env.core.streams import Stream
from netcomm_env.game import Game
from netcomm_env.games.coordination import measures, render, rules
from netcomm_env.games.coordination.meanings import meanings, two_sided_notes
from netcomm_env.games.coordination.metrics.estimators import MetricOptions
from netcomm_env.games.coordination.metrics.sampling import sampling_notes
from netcomm_env.games.coordination.policies import FixedCode, checked_code
from netcomm_env.games.coordination.rules import IDLE, LISTENER, MAX_SYMBOLS, ROUND, SPEAKER, Histories, Rules
from netcomm_env.history import History
from netcomm_env.rounds import COPY, NUMBER, Memory, Rounds, Scene

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CHANNEL = Stream.CHANNEL
_NOTHING = np.zeros(0, int)
_AHEAD = 16
"""How many games before its turn a game's memory is fetched."""


class Coordination(Game):
    """The speaker sends a message and picks an action, the listener picks one too, and both are paid if they match.

    Observation: float32 in [0, 1], shape (1 + n_messages + n_actions,), and with `see_partner` n_agents more.
    Action: `message * n_actions + action`.
    """

    turns = ("speaker", "listener")
    messages = (SPEAKER,)
    one_agent_per_node = True
    infos: ClassVar[Mapping[str, float]] = {"success": 0}
    log_dtype = ROUND
    score_name, metric_options, window_per_agent = "success", MetricOptions, True

    n_actions: int = option(4, "Number of actions.", low=1, high=MAX_SYMBOLS)
    n_messages: int = option(4, "Number of messages.", low=1, high=MAX_SYMBOLS)
    history: int = option(100, "Actions that the overuse penalty looks back on.", low=1, high=10_000)
    coordination_reward: float = option(1.0, "Reward for matching actions.", low=-1e6, high=1e6)
    penalty_weight: float = option(1.0, "Weight of the overuse penalty.", low=0, high=1e6)
    message_noise: float = option(0.0, "Chance that the listener hears a random message.", low=0, high=1)
    max_cycles: int = option(120_000, "Rounds until truncation.", low=1)
    payoffs: Any = option(
        None, "What each action (row) earns against each of the partner's (column), such as [[4, 0], [3, 2]]."
    )
    see_partner: bool = option(False, "End each player's observation with its partner's number, one-hot.")

    _n_nodes: ClassVar[int] = 2

    @override
    def check(self) -> None:
        if self.payoffs is None:
            return
        self._refuse_idle(["coordination_reward"], "beside payoffs, whose diagonal pays the matches")
        rows = checked("payoffs", self.payoffs, tuple[Any, ...])
        rows = tuple(checked("each row of payoffs", row, tuple[float, ...], low=-1e6, high=1e6) for row in rows)
        if any(len(row) != len(rows) for row in rows):
            raise ValueError(f"payoffs must be square, but its rows have lengths {[len(row) for row in rows]}")
        if len(rows) != self.n_actions:
            raise ValueError(
                f"payoffs has {len(rows)} rows, and needs one for each of {self.n_actions} actions: "
                f"give n_actions={len(rows)}"
            )
        object.__setattr__(self, "payoffs", rows)

    @cached_property
    def rules(self) -> Rules:
        """The options that the compiled rules take."""
        plain = (getattr(self, name) for name in Rules._fields[:-2])
        return Rules(*plain)._replace(n_partners=self._n_nodes * self.see_partner, payoffs=np.ravel(self.payoffs or ()))

    @cached_property
    def observation_size(self) -> int:
        """The length of an observation."""
        return 1 + self.n_messages + self.n_actions + self.rules.n_partners

    @override
    def observation_space(self, role: str) -> Space:
        return unit_box(self.observation_size)

    @override
    def action_space(self, role: str) -> Space:
        return Discrete(self.n_messages * self.n_actions)

    @override
    def new_memory(self, count: int) -> dict[str, Array]:
        recent, counts = np.zeros((count, self.history), np.uint8), np.zeros((count, self.n_actions), np.int32)
        return Histories(recent, counts, np.zeros(count, np.int64))._asdict()

    @override
    def observe(self, turn: int, rounds: Rounds) -> Array:
        index = rounds.index
        out, heard = np.empty((len(index), self.observation_size), np.float32), rounds.heard[0] if turn else _NOTHING
        _observe(out, self._fields, index, rounds.keys[_CHANNEL], rounds.memory["counts"], turn, heard)
        return out

    @override
    def observe_idle(self, role: str, memory: Memory, seats: Array) -> Array:
        out = np.empty((len(seats), self.observation_size), np.float32)
        _observe_idle(out, self._fields, memory["counts"], seats)
        return out

    @override
    def observe_waiting(self, role: str, turn: int, rounds: Rounds) -> Array:
        return self.observe(SPEAKER, rounds) if role == "speaker" else super().observe_waiting(role, turn, rounds)

    @override
    def transmit(self, turn: int, rounds: Rounds) -> Array:
        if not self.message_noise:
            return np.asarray(self._messages_sent[rounds.actions[SPEAKER]])
        heard: Array = rounds.actions[SPEAKER].copy()
        _hear(heard, self._fields, rounds.index, rounds.keys[_CHANNEL])
        return heard

    @override
    def rewards(self, rounds: Rounds) -> Array:
        index, memory, (said, answered) = rounds.index, rounds.memory, rounds.actions
        out, success = np.empty((2, len(index))), np.empty(len(index), np.int64)
        _settle(out, success, self._fields, index, said, answered, memory.n_seats, *memory.values())
        rounds.columns["success"] = success
        return out

    @override
    def score(self, rounds: Rounds) -> Array:
        return rounds["success"]

    @override
    def metrics(self, rounds: Rounds) -> dict[str, float]:
        return measures.metrics(self.rules, rounds.history)

    @override
    def metric_meanings(self) -> Mapping[str, Meaning]:
        return self.framed_for(Coordination, meanings(self.rules))

    @override
    def gloss(self, turn: int, rounds: Rounds) -> Gloss:
        """A message stands for the action that its speaker takes with it."""
        return Gloss({"action": self.effect_of(turn, rounds.actions[turn])})

    @override
    def probe(self, agents: Any) -> dict[str, float]:
        return measures.working_dialects(self.rules, agents.rounds.history)

    @override
    def effect_of(self, turn: int, actions: Array) -> Array:
        return actions % self.n_actions

    @override
    def rewards_differ(self, rewards: Array) -> bool:
        """By these rules the roles are paid alike, but for each agent's own penalty."""
        return type(self) is not Coordination and super().rewards_differ(rewards)

    @override
    def notes(self, history: History) -> list[str]:
        partners = (
            "Agents see who their partner is. Consistency, divergence and dialects pool all of an agent's partners, "
            "so a private code with each looks like none: read cross_play_neighbours and channel_gain."
        )
        notes = sampling_notes(len(history.graph)) + [partners] * self.see_partner
        return notes + two_sided_notes(self.rules, history) * (type(self) is Coordination)

    @override
    def pictures(self, rounds: Rounds) -> dict[str, "Figure"]:
        return measures.figures(self.rules, rounds.history)

    @override
    def animations(self, history: History) -> dict[str, bytes]:
        return {"dialects": measures.animation(self.rules, history)}

    @property
    @override
    def n_cues(self) -> int:
        return self.observation_size - self.rules.n_partners

    @override
    def cues(self, turn: int, rounds: Rounds) -> Array:
        """Return a 1 for whose turn it is, then for the waiting speaker its own message and action, one-hot."""
        cues, rows = np.zeros((2, len(rounds), self.n_cues), np.float32), np.arange(len(rounds))
        cues[turn, :, 0] = 1
        if turn == LISTENER:
            message, action = np.divmod(rounds.actions[SPEAKER], self.n_actions)
            cues[SPEAKER, rows, 1 + message] = cues[SPEAKER, rows, 1 + self.n_messages + action] = 1
        return cues

    @override
    def checked_code(self, code: Any) -> tuple[int, ...]:
        return checked_code(code, self.n_messages, self.n_actions)

    @override
    def committed_actions(self, role: str, observations: Array, codes: Array) -> Array:
        out = np.empty(len(codes), np.int64)
        _keep_to_codes(out, observations, codes, self.n_actions)
        return out

    @override
    def default_partner(self, role: str) -> FixedCode:
        return FixedCode(self.n_messages, self.n_actions)

    @override
    def for_population(self, n_nodes: int) -> Self:
        rules.check_cells(n_nodes, self.n_messages, self.n_actions)
        if not self.rules.n_partners:
            return self
        if n_nodes > rules.MAX_PARTNERS:
            raise ValueError(f"see_partner tells {rules.MAX_PARTNERS:,} agents apart at most, not {n_nodes:,}")
        return self.changed()._among(n_nodes)

    @override
    def changed(self, **options: Any) -> Self:
        return super().changed(**options)._among(self._n_nodes)

    @override
    def record(self, rounds: Rounds) -> Array:
        log = np.empty(len(rounds.index), ROUND)
        _record(
            log, self._fields, rounds.index, rounds.actions[0], rounds.actions[1], rounds.heard[SPEAKER], rounds.rewards
        )
        return log

    @override
    def state_space(self, n_nodes: int) -> Space:
        return unit_box(n_nodes * (self.observation_size + 1) + self.n_cues - 1)

    @override
    def state(self, scene: Scene) -> Array:
        """Return every agent's observation, the listener one-hot, and the waiting speaker's message and action."""
        rounds, agents = scene.rounds, np.arange(len(scene.names))
        seen = self.observe_idle("speaker", rounds.memory, agents)
        for turn in range(scene.turn + 1):
            seen[rounds.players[:, turn]] = self.observe(turn, rounds)
        echo = self.cues(scene.turn, rounds)[SPEAKER, :, 1:].mean(axis=0)
        return np.concatenate([seen.ravel(), np.isin(agents, rounds.players[:, LISTENER]), echo], dtype=np.float32)

    @override
    def text(self, scene: Scene) -> str:
        return render.text(scene, self.rules)

    @override
    def draw(self, figure: "Figure", scene: Scene) -> None:
        render.draw(figure, scene, self.rules)

    def _among(self, n_nodes: int) -> Self:
        """Tell a new game the size of its population, which is the graph's option and not its own."""
        vars(self)["_n_nodes"] = n_nodes
        return self

    @cached_property
    def _fields(self) -> Array:
        # Numba takes some microseconds to recognise a named tuple, on every call. An array is quick.
        return np.append(np.array(self.rules[:-1], float), self.rules.payoffs)

    @cached_property
    def _messages_sent(self) -> Array:
        return np.arange(self.n_messages).repeat(self.n_actions)


@jitable
def _rules(fields: Array) -> Rules:
    n_messages, n_actions, history, n_partners = int(fields[0]), int(fields[1]), int(fields[2]), int(fields[6])
    return Rules(n_messages, n_actions, history, fields[3], fields[4], fields[5], n_partners, fields[7:])


@jitable
def _seat(index: Array, row: int, side: int, n_seats: int) -> int:
    seat: int = index[row, COPY] * n_seats + index[row, side]
    return seat


@compiled
def _observe(out: Array, fields: Array, index: Array, keys: Array, counts: Array, turn: int, heard: Array) -> None:
    n_seats = len(counts) // len(keys)
    for row in range(len(out)):
        if row + _AHEAD < len(out):
            prefetch(counts, _seat(index, row + _AHEAD, turn, n_seats) * counts.shape[1])
        own, message = counts[_seat(index, row, turn, n_seats)], heard[row] if turn else -1
        rules.observe(out[row], _rules(fields), own, turn, message, keys[index[row, COPY]], index[row, NUMBER])
        rules.show_partner(out[row], _rules(fields), index[row, 1 - turn])


@compiled
def _observe_idle(out: Array, fields: Array, counts: Array, seats: Array) -> None:
    for row in range(len(out)):
        rules.observe(out[row], _rules(fields), counts[seats[row]], IDLE, -1, 0, 0)
        rules.show_partner(out[row], _rules(fields), -1)


@compiled
def _hear(choices: Array, fields: Array, index: Array, keys: Array) -> None:
    for row in range(len(choices)):
        choices[row] = rules.hear(_rules(fields), choices[row], keys[index[row, COPY]], index[row, NUMBER])


@compiled
def _settle(
    out: Array,
    success: Array,
    fields: Array,
    index: Array,
    said: Array,
    answered: Array,
    n_seats: int,
    recent: Array,
    counts: Array,
    played: Array,
) -> None:
    for row in range(len(index)):
        # Many games' histories do not fit in the cache. An agent's count of actions says which part will be needed.
        for side in range(2 * (row + 2 * _AHEAD < len(index))):
            far, near = _seat(index, row + 2 * _AHEAD, side, n_seats), _seat(index, row + _AHEAD, side, n_seats)
            prefetch(played, far)
            prefetch(counts, far * counts.shape[1])
            prefetch(recent, near * recent.shape[1] + played[near] % recent.shape[1])
        seats = _seat(index, row, SPEAKER, n_seats), _seat(index, row, LISTENER, n_seats)
        settled = rules.settle(_rules(fields), Histories(recent, counts, played), seats, (said[row], answered[row]))
        out[SPEAKER, row], out[LISTENER, row], success[row] = settled


@compiled
def _keep_to_codes(out: Array, observations: Array, codes: Array, n_actions: int) -> None:
    for row in range(len(out)):
        out[row] = rules.coded_choice(observations[row], codes[row], n_actions)


@compiled
def _record(
    log: Array, fields: Array, index: Array, said: Array, answered: Array, heard: Array, rewards: Array
) -> None:
    for row in range(len(log)):
        pair, paid = (index[row, SPEAKER], index[row, LISTENER]), (rewards[SPEAKER, row], rewards[LISTENER, row])
        rules.enter(log[row], _rules(fields), pair, (said[row], answered[row]), heard[row], paid)
