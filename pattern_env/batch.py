"""A batch of pattern games. With one game it is the core of the AEC, Parallel and Gymnasium views."""

from typing import Any

import numpy as np
from scipy.special import ndtri
from typing_extensions import override

from netcomm_env.core import streams
from netcomm_env.core.arrays import Array
from netcomm_env.core.game import Game
from netcomm_env.core.streams import Stream
from netcomm_env.pairing import Dealer
from netcomm_env.society import Society
from pattern_env import forms, rules, text
from pattern_env.config import MIN_FREE_DOTS, Config
from pattern_env.recorder import DrawingRecorder, round_dtype
from pattern_env.rules import DESCRIBER, DRAWER
from pattern_env.supply import Supply

MAX_BATCH_NUMBERS = 200_000_000


class Batch(Game):
    """All games describe, then all draw. One that ends its message or drawing early waits for the rest."""

    def __init__(self, config: Config, n_games: int = 1, supply: Supply | None = None) -> None:
        super().__init__()
        self.id, self.config, self.n_games, self.rules = config.id, config, n_games, config.game
        self.max_cycles = config.game.max_cycles
        size = n_games * (config.supply.n_points + forms.message_size(self.rules) + 3 * self.rules.n_dots)
        if size > MAX_BATCH_NUMBERS:
            raise ValueError(
                f"a step would hold {size:,} numbers, and the limit is {MAX_BATCH_NUMBERS:,}: use fewer games"
            )
        self.supply = supply or Supply(config)
        self.society = Society(config.topology, config.meeting, n_games) if config.topology else None
        self._action_spaces = [self.role_action_space(role) for role in (DESCRIBER, DRAWER)]

    def role_observation_space(self, role: int) -> Any:
        """Return a new observation space for `role`."""
        return forms.observation_space(self.config, role)

    def role_action_space(self, role: int) -> Any:
        """Return a new action space for `role`."""
        return forms.action_space(self.rules, role)

    @override
    def reset(self, seed: int | None) -> None:
        if seed is not None or not self.started:
            self._seed(streams.checked_seed(seed))
        self.started, self.over, self.played = True, False, 0
        self._begin_round()

    @override
    def new_recorder(self, **options: Any) -> DrawingRecorder:
        return DrawingRecorder(self.config, self.supply.patterns, self.n_games, **options)

    @override
    def settings(self) -> dict[str, Any]:
        return self.config.settings()

    def observations(self, role: int) -> Any:
        """Return what `role` sees in each game, as a new float32 array with a row for each, or a tuple of texts."""
        game = self.rules
        if role == DESCRIBER:
            return np.hstack([self.view, rules.one_hot(game, self.tokens)]) if game.stepwise else self.view.copy()
        if game.channel == "text":
            return self.heard_texts
        message = rules.one_hot(game, self.heard)
        if not (features := forms.dot_features(game)):
            return message
        dots = [np.nan_to_num(self.x), np.nan_to_num(self.y), ~np.isnan(self.y)][-features:]
        return np.hstack([message, *dots], dtype=np.float32)

    def turn(self, actions: Any) -> Array:
        """Play one action of the acting role in each game, and return what both its players are paid."""
        if self.role == DESCRIBER:
            (self._write if self.rules.channel == "text" else self._describe)(actions)
            return np.zeros(self.n_games)
        rewards = self._draw(forms.checked_actions(self._action_spaces[DRAWER], DRAWER, actions, self.n_games))
        if not self.active.any():
            self._end_round()
        return rewards

    def _seed(self, first: int) -> None:
        seeds = range(first, first + self.n_games)
        self._pattern_keys = np.array([streams.key(seed, Stream.PATTERNS) for seed in seeds])
        self._channel_keys = np.array([streams.key(seed, Stream.CHANNEL) for seed in seeds])
        self._first_tests = np.array([seed % len(self.supply.patterns) for seed in seeds])
        self.round = -1  # Rounds are counted across episodes, so that each gets new draws.
        self.last_scores = np.zeros(self.n_games)
        self.pairs = np.zeros((self.n_games, 2), np.int32)
        if self.society:
            self.society.reset(first)
        for recorder in self.recorders:
            recorder.clear()

    def _begin_round(self) -> None:
        self.round += 1
        if self.society:
            self.pairs = self._deal(self.society.dealer)
        game, patterns, count = self.rules, self.supply.patterns, self.n_games
        # A round's draws: one for its pattern, then one for each point that the describer sees.
        points = self.config.supply.n_points
        draws = streams.uniforms(self._pattern_keys, self.round * (1 + points), 1 + points * (game.view_noise > 0))
        if self.supply.split == "test":
            self.indices = (self._first_tests + self.round) % len(patterns)
        else:
            self.indices = (draws[:, 0] * len(patterns)).astype(int)
        self.view = patterns.values[self.indices]
        if game.view_noise:
            self.view = rules.blurred(game, self.view, ndtri(draws[:, 1:]))
        self.tokens, self.heard = np.full((2, count, game.message_length), -1)
        self.x, self.y = np.full((2, count, game.n_dots), np.nan, np.float32)
        self.scores, self.costs = np.zeros((2, count))
        self.texts = self.heard_texts = ("",) * count
        self._begin_phase(DESCRIBER)

    def _deal(self, dealer: Dealer) -> Array:
        """Return this round's describer and drawer in each game: the networked game's speaker and listener."""
        return np.asarray(dealer.deal(self.round, 1)[0])

    def _begin_phase(self, role: int) -> None:
        self.role, self.step = role, 0
        self.active = np.ones(self.n_games, bool)

    def _describe(self, actions: Any) -> None:
        game = self.rules
        tokens = forms.checked_actions(self._action_spaces[DESCRIBER], DESCRIBER, actions, self.n_games)
        if game.stepwise:
            self.tokens[self.active, self.step] = tokens[self.active]
            self.step += 1
            self.active &= (tokens < game.vocab_size) & (self.step < game.message_length)
            if self.active.any():
                return
        self.heard = self.tokens = rules.ended(game, self.tokens if game.stepwise else tokens)
        self.costs = rules.cost(game, self.tokens)
        if game.message_noise:
            self.heard = rules.transmit(game, self.tokens, self._channel_draws(2 * game.message_length))
        self._begin_phase(DRAWER)

    def _write(self, actions: Any) -> None:
        messages = text.sent_words(self.rules, actions, self.n_games)
        self.texts = tuple(map(" ".join, messages))
        self.heard_texts = text.transmit(self.rules, messages, self._channel_draws(self.rules.max_words))
        self.costs = self.rules.length_cost * np.array([len(words) for words in messages])
        self._begin_phase(DRAWER)

    def _channel_draws(self, count: int) -> Array:
        return streams.uniforms(self._channel_keys, self.round * count, count)

    def _draw(self, actions: Array) -> Array:
        game, drawing, before = self.rules, self.active.copy(), self.scores.copy()
        if game.free_drawing:
            self.x[drawing, self.step], self.y[drawing, self.step] = actions[drawing, :2].T
            self.step += 1
            self.active &= (actions[:, 2] <= 0.5) | (self.step < MIN_FREE_DOTS)
        elif game.stepwise:
            self.x[:, self.step] = rules.dot_places(game)[self.step]
            self.y[:, self.step] = rules.height_levels(game.n_heights)[actions]
            self.step += 1
        else:
            self.x[:], self.y[:], self.step = rules.dot_places(game), actions, game.n_dots
        self.active &= self.step < game.n_dots

        finished = drawing & ~self.active
        if self.step == game.n_dots and not game.free_drawing:
            self.scores = self.supply.scorer.even(self.indices, self.y)
        else:
            for row in np.flatnonzero(drawing if game.dot_rewards else finished):
                dots = self.x[row, : self.step], self.y[row, : self.step]
                self.scores[row] = self.supply.scorer.free(self.indices[row], *dots)
        return np.asarray(self.scores - before - finished * self.costs)

    def _end_round(self) -> None:
        self.last_scores = self.scores
        if self.recorders:
            self.announce(self._records())
        self.played += 1
        self.over = self.played >= self.max_cycles
        if not self.over:
            self._begin_round()

    def _records(self) -> Array:
        records = np.empty(self.n_games, round_dtype(self.rules))
        records["index"], (records["describer"], records["drawer"]) = self.indices, self.pairs.T
        if self.rules.channel == "text":
            records["text"], records["heard_text"] = self.texts, self.heard_texts
        else:
            records["message"], records["heard_message"] = self.tokens, self.heard
        records["x"], records["y"] = self.x, self.y
        records["score"], records["reward"] = self.scores, self.scores - self.costs
        return records
