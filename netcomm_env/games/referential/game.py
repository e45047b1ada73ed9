"""The rules of the referential game."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete
from scipy.special import ndtri
from typing_extensions import override

from netcomm_env.core import tokens
from netcomm_env.core.arrays import Array, rows_of
from netcomm_env.core.glosses import Gloss
from netcomm_env.core.meanings import Meaning
from netcomm_env.core.spaces import Space
from netcomm_env.core.streams import Stream
from netcomm_env.core.words import Question
from netcomm_env.games.referential import words
from netcomm_env.games.referential.distractors import any_others
from netcomm_env.games.referential.meanings import meanings
from netcomm_env.games.referential.metrics import MAX_SPEAKERS, DistanceOptions, MetricOptions, above_chance, evaluate
from netcomm_env.games.referential.options import ReferentialOptions
from netcomm_env.history import History
from netcomm_env.rounds import Rounds

SPEAKER, LISTENER = 0, 1
_MOST_LISTED = 16


class Referential(ReferentialOptions):
    """A speaker names an object, and a listener picks it from among others.

    The speaker sees the target's features and sends `message_length` tokens. The listener sees them one-hot, then
    each candidate's features, and gives a candidate's place. Both get 1 if that is the target, less the message's cost.
    Objects are known by their rows in `table`.
    """

    turns = ("speaker", "listener")
    messages = (SPEAKER,)
    terminates = True
    infos: ClassVar[Mapping[str, float]] = {"success": 0.0}
    reward_columns = ("reward", "reward")
    score_name, metric_options = "success", MetricOptions

    @override
    def observation_space(self, role: str) -> Space:
        features = self.table.features if role == "speaker" else self.seen_by_listener
        message = self.message_length * tokens.n_symbols(self)
        size = features.shape[1] if role == "speaker" else message + self.n_shown * features.shape[1]
        if role == "speaker" and self.view_noise:
            return Box(-np.inf, np.inf, (size,), np.float32)
        return Box(float(features.min(initial=0)), float(features.max(initial=1)), (size,), np.float32)

    @override
    def action_space(self, role: str) -> Space:
        if role == "speaker":
            return MultiDiscrete([tokens.n_symbols(self)] * self.message_length)
        return Discrete(self.n_candidates) if self.task == "choose" else MultiDiscrete([*self.table.n_values])

    @override
    def observation_parts(self, role: str) -> Space | None:
        if role == "speaker":
            return None
        candidates = Box(-np.inf, np.inf, (self.n_shown, self.seen_by_listener.shape[1]), np.float32)
        return Dict([("heard", self.action_space("speaker")), ("candidates", candidates)])

    @override
    def answers(self, turn: int, rounds: Rounds) -> Array | None:
        return rounds["answer"] if turn == LISTENER else None

    @override
    def deal(self, rng: np.random.Generator, count: int) -> dict[str, Array]:
        """Return `target` (count,), `candidates` (count, n_shown), and the listener's right action, `answer`."""
        shares, size = self.target_shares, len(self.targets)
        return self.deal_for(
            rng, self.targets[rng.integers(size, size=count) if shares is None else rng.choice(size, count, p=shares)]
        )

    def deal_for(self, rng: np.random.Generator, targets: Array) -> dict[str, Array]:
        """Return what `deal` does, for given `targets` of shape (n,)."""
        if self.task == "reconstruct":
            nothing = np.empty((len(targets), 0), int)
            return {"target": targets, "candidates": nothing, "answer": self.table.attributes[targets]}
        count = self.n_candidates - 1
        others = self.allowed.draw(rng, targets, count) if self.allowed else any_others(rng, self.pool, targets, count)
        candidates = rng.permuted(np.column_stack([targets, others]), axis=1)
        return {"target": targets, "candidates": candidates, "answer": (candidates == targets[:, None]).argmax(axis=1)}

    @override
    def observe(self, turn: int, rounds: Rounds) -> Array:
        if turn == SPEAKER:
            seen: Array = self.table.features[rounds["target"]]
            if self.view_noise:
                seen += self.view_noise * ndtri(rounds.draws("view", seen.shape[1]).clip(1e-12))
            return seen
        return self.listener_view(rounds.heard[SPEAKER], rounds["candidates"])

    def listener_view(self, heard: Array, candidates: Array) -> Array:
        """Return the listener's observations, given tokens (n, message_length) and `candidates` (n, n_shown)."""
        return np.hstack([tokens.one_hot(self, heard), self.seen_by_listener[candidates].reshape(len(heard), -1)])

    @override
    def transmit(self, turn: int, rounds: Rounds) -> Array:
        if not self.message_noise:
            return tokens.ended(self, rounds.actions[turn])
        return tokens.transmit(self, rounds.actions[turn], rounds.draws(Stream.CHANNEL, 2 * self.message_length))

    def picked(self, rounds: Rounds) -> Array:
        """Return the object that the listener chose in each round."""
        return np.asarray(rounds["candidates"][np.arange(len(rounds)), rounds.actions[LISTENER]])

    def is_right(self, choices: Array, answers: Array) -> Array:
        """Return which of the listener's actions equal their `answers`. To reconstruct, every attribute must."""
        return np.asarray(choices == answers if self.task == "choose" else (choices == answers).all(axis=-1))

    @override
    def rewards(self, rounds: Rounds) -> tuple[Array, Array]:
        rounds["success"] = self.is_right(rounds.actions[LISTENER], rounds["answer"]).astype(float)
        reward = rounds["success"] - tokens.cost(self, rounds.actions[SPEAKER])
        return reward, reward

    @override
    def score(self, rounds: Rounds) -> Array:
        return rounds["success"]

    @override
    def tests(self) -> dict[str, Self]:
        held_out = {"held_out_": self.changed(split="held_out")} if self.held_out else {}
        return {"": self.changed(split="train"), **held_out}

    @override
    def check_run(self) -> None:
        if self.split != "train":
            raise ValueError("a run trains on the training objects and is tested on both parts: leave split as it is")

    @override
    def metrics(self, rounds: Rounds) -> dict[str, float]:
        history = rounds.history
        log = self.columns(history.log[-len(rounds) :])
        options = {"features": self.table.features, **DistanceOptions.take(history.options.as_dict()).as_dict()}
        if history.is_frozen:  # A test has one part of the objects, and gives the keys their prefix.
            log.pop("held_out", None)
        is_shuffled = history.is_final and self.split == "train"
        return evaluate(log, **options) | (above_chance(log, shuffles=19, **options) if is_shuffled else {})

    @override
    def metric_meanings(self) -> Mapping[str, Meaning]:
        return self.framed_for(Referential, meanings(self))

    @override
    def notes(self, history: History) -> list[str]:
        note = f"Measures of language are means over a sample of {MAX_SPEAKERS} speakers."
        return [note] * (len(history.graph) > MAX_SPEAKERS)

    @override
    def gloss(self, turn: int, rounds: Rounds) -> Gloss:
        table, choices = self.table, rounds.actions[LISTENER]
        if turn == SPEAKER:
            return Gloss(
                table.described(rounds["target"]), words=[*(self.word_list or map(str, range(self.vocab_size))), ""]
            )
        if self.task == "reconstruct":
            return Gloss(table.values_in_words(choices))
        return Gloss(
            table.described(self.picked(rounds)),
            among=table.labels[rounds["candidates"]] if self.n_shown <= _MOST_LISTED else None,
        )

    @override
    def changed(self, **options: Any) -> Self:
        if not options.keys() <= {"split", "message_noise", "max_cycles"}:
            return super().changed(**options)
        game = object.__new__(type(self))
        # Large ones take seconds to make, and these options leave them as they are.
        vars(game).update(table=self.table, seen_by_listener=self.seen_by_listener, _by_split=self._by_split)
        game.__init__(**(self.as_dict() | options))  # type: ignore[misc]
        return game

    @override
    def in_words(self, role: str, observation: Any) -> Question:
        return (words.speaker_question if role == "speaker" else words.listener_question)(self, observation)

    @override
    def record(self, rounds: Rounds) -> Array:
        numbers = {
            **dict(zip(self.roles, rounds.players.T, strict=True)),
            "target": rounds["target"],
            **({"candidates": rounds["candidates"]} if self.n_shown else {}),
            "message": tokens.ended(self, rounds.actions[SPEAKER]),
            "heard_message": rounds.heard[SPEAKER],
            "choice": rounds.actions[LISTENER],
        }
        columns = {name: column.astype(np.int32) for name, column in numbers.items()}
        success = self.is_right(rounds.actions[LISTENER], rounds["answer"])
        return rows_of(columns | {"success": success, "reward": rounds.rewards.mean(axis=0)})

    @override
    def columns(self, log: Array) -> dict[str, Array]:
        """Return the log's columns, with each message's `length`, and the target's `attributes` and `held_out`."""
        columns = super().columns(log) | {"length": (log["message"] < self.vocab_size).sum(axis=1)}
        if self.object_names:
            columns["target_name"] = self.table.labels[log["target"]].astype(object)
        if self.table.n_values:
            columns["attributes"] = self.table.attributes[log["target"]]
        return columns | ({"held_out": np.isin(log["target"], self.table.held_out)} if self.held_out else {})
