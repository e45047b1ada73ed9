"""Tests of frozen agents. Rounds are independent, so each agent is asked about all of its rounds at once."""

import math
from functools import cached_property

import numpy as np
from typing_extensions import override

from netcomm_env.core import streams, tokens
from netcomm_env.core.arrays import Array, shares
from netcomm_env.core.streams import Stream
from netcomm_env.evaluation.frozen import FrozenAgents
from netcomm_env.evaluation.probing import MAX_MESSAGES, Prober, Questions
from netcomm_env.game import Game
from netcomm_env.games.referential.game import LISTENER, SPEAKER, Referential

_MAX_NUMBERS = 2**22
"""Observations are made in blocks of about this size, which bounds their memory."""
_BYPASSED = ("deal", "start", "observe", "after_turn", "transmit", "rewards", "score", "record")


def check_rules(game: Referential) -> None:
    """Refuse a subclass with rules that `Trials` would not play by, since its scores would be another game's."""
    for name in _BYPASSED:
        if getattr(type(game), name) is not getattr(Referential, name):
            raise ValueError(
                f"{type(game).__name__} has its own {name}, which the referential game's tests do not call: override "
                "deal_for, listener_view or is_right instead, or give the game an Evaluation of its own"
            )


class Trials:
    """Lets any pairs of frozen agents play. A speaker is asked once about each object."""

    def __init__(self, agents: FrozenAgents, branch: int = 0) -> None:
        assert isinstance(agents.game, Referential)
        check_rules(agents.game)
        self.agents, self._spoken = agents, dict[int, Array]()
        # Each population has rounds of its own, so that the luck of a test averages out over seeds.
        seed = agents.simulation.keys.first_seed + agents.copy
        self.rng = streams.generator(seed, Stream.TEST, branch)

    def play(self, game: Referential, pairs: Array, count: int, *, scrambled: bool = False) -> Array:
        """Return the log of `count` rounds of each of `pairs` of nodes (n, 2), shape (n, count).

        A pair goes through all targets before any comes again. If `scrambled`, each message is about a target that
        was drawn apart from the round's own.
        """
        pool, players = game.targets, pairs.repeat(count, axis=0)
        passes, rest = divmod(count, len(pool))
        targets = [np.append(np.tile(pool, passes), self.rng.choice(pool, rest, replace=False)) for _ in pairs]
        dealt = game.deal_for(self.rng, np.array(targets, int).ravel())
        meant = self.rng.choice(pool, len(players)) if scrambled else dealt["target"]

        sent = np.empty((len(players), game.message_length), int)
        for node in np.unique(pairs[:, SPEAKER]).tolist():
            rows = players[:, SPEAKER] == node
            sent[rows] = self._messages(game, node, meant[rows])
        heard = tokens.transmit(game, sent, self.rng.random((len(sent), 2 * game.message_length)))

        choices = np.empty_like(dealt["answer"])
        for node in np.unique(pairs[:, LISTENER]).tolist():
            for rows in _blocks(game, LISTENER, np.flatnonzero(players[:, LISTENER] == node)):
                choices[rows] = self._ask(node, LISTENER, game.listener_view(heard[rows], dealt["candidates"][rows]))
        return game.as_log(players, dealt, sent, heard, choices).reshape(len(pairs), count)

    def _messages(self, game: Referential, node: int, objects: Array) -> Array:
        if node not in self._spoken:
            self._spoken[node] = np.full((len(game.table), game.message_length), -1, np.int16)
        spoken = self._spoken[node]
        for new in _blocks(game, SPEAKER, np.unique(objects[spoken[objects, 0] < 0])):
            spoken[new] = self._ask(node, SPEAKER, game.table.features[new])
        return np.asarray(spoken[objects])

    def _ask(self, node: int, side: int, observations: Array) -> Array:
        return self.agents.ask(self.agents.agent(node, side), side, observations)


class ReferentialProber(Prober[Referential]):
    """Cross-play is `success` on the training objects. Causal influence holds the candidates fixed."""

    samples_two_steps = True
    rounds_in_all = 12_800
    """About how many rounds all pairs play together, if the calls allow."""

    @override
    def played_game(self, game: Referential) -> Referential:
        is_plain = not game.message_noise and game.split == "train"
        return game if is_plain else game.changed(message_noise=0.0, split="train")

    @override
    def most_rounds(self) -> int:
        return self.rounds_in_all // len(self.nodes) ** 2

    @override
    def pair_scores(self, game: Game, pairs: Array, count: int, *, scrambled: bool) -> Array:
        assert isinstance(game, Referential)
        game = game if game.split == "train" else game.changed(split="train")
        return np.asarray(self._trials.play(game, pairs, count, scrambled=scrambled)["success"].mean(axis=1))

    @override
    def questions(self, node: int) -> Questions | None:
        game, log = self.game, self.frozen.log
        if not len(heard := log["heard_message"][log["listener"] == node]):
            return None
        messages, counts = np.unique(heard, axis=0, return_counts=True)
        common = np.argsort(-counts, kind="stable")[:MAX_MESSAGES]
        count = min(self.affordable_situations(len(common)), math.ceil(_block_size(game, LISTENER) / len(common)))
        candidates = game.deal(self._trials.rng, count)["candidates"]
        seen = game.listener_view(np.tile(messages[common], (count, 1)), candidates.repeat(len(common), axis=0))
        return Questions(LISTENER, seen.reshape(count, len(common), -1), shares(counts[common]))

    @cached_property
    def _trials(self) -> Trials:
        return Trials(self.agents, branch=1)


def _block_size(game: Referential, side: int) -> int:
    return max(1, _MAX_NUMBERS // game.observation_batches[side].shape[0])


def _blocks(game: Referential, side: int, rows: Array) -> list[Array]:
    size = _block_size(game, side)
    return [rows[start : start + size] for start in range(0, len(rows), size)]
