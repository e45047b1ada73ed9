"""Scripted players, and adapters that let a whole-message policy play any form of the game."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.cluster.vq import kmeans2, vq

from netcomm_env.core.arrays import Array
from pattern_env import forms, language, rules
from pattern_env.config import Config, GameOptions
from pattern_env.supply import pattern_set

__all__ = ["Codebook", "Describer", "Drawer", "English"]

_FITTED_PATTERNS = 8192


class _Player:
    def act(self, observation: Any) -> Any:
        """Return the action for one observation."""
        return self.act_batch(np.asarray(observation)[None])[0]

    def act_batch(self, observations: Array) -> Array:
        """Return an action for each row of `observations`."""
        raise NotImplementedError


class Describer(_Player):
    """Plays `describe`, a function from patterns, shape (n, n_points), to tokens, shape (n, message_length)."""

    def __init__(self, config: Config[GameOptions], describe: Callable[[Array], Array]) -> None:
        self._game, self._n_points, self._describe = config.game, config.game.n_points, describe

    def act_batch(self, observations: Array) -> Array:
        """Return the messages, or in the stepwise form the next token of each."""
        tokens = self._describe(observations[:, : self._n_points])
        if not self._game.stepwise:
            return tokens
        sent = observations[:, self._n_points :].sum(axis=1).astype(int)
        return np.asarray(tokens[np.arange(len(tokens)), np.minimum(sent, self._game.message_length - 1)])


class Drawer(_Player):
    """Plays `draw`, a function from tokens, shape (n, message_length), to heights, shape (n, n_dots)."""

    def __init__(self, config: Config[GameOptions], draw: Callable[[Array], Array]) -> None:
        self._game, self._draw = config.game, draw

    def act_batch(self, observations: Array) -> Array:
        """Return the drawings, or where dots come one at a time the next dot of each."""
        game, count = self._game, len(observations)
        tokens = observations[:, : forms.message_size(game)].reshape(count, game.message_length, -1).argmax(axis=2)
        heights = np.clip(self._draw(tokens), 0, 1).astype(np.float32)
        if not forms.dot_features(game):
            return np.asarray(heights)
        dot = np.minimum(observations[:, -game.n_dots :].sum(axis=1).astype(int), game.n_dots - 1)
        height = heights[np.arange(count), dot]
        if game.free_drawing:
            return np.stack([rules.dot_places(game)[dot], height, np.zeros(count)], axis=1, dtype=np.float32)
        return rules.nearest_level(game.n_heights, height)


def heights_at_dots(patterns: Array, n_dots: int) -> Array:
    """Return the patterns' own heights at evenly spaced dots, shape (n, n_dots): the exact copy."""
    places = np.linspace(0, patterns.shape[1] - 1, n_dots)
    left = np.minimum(places.astype(int), patterns.shape[1] - 2)
    return np.asarray(patterns[:, left] * (1 - (places - left)) + patterns[:, left + 1] * (places - left))


class Codebook:
    """Residual k-means: each token picks the correction that best mends the drawing so far.

    `stages` has shape (message_length, vocab_size, n_dots). `describer` and `drawer` are the two players.
    """

    def __init__(self, config: Config[GameOptions], stages: Array) -> None:
        self.stages = stages
        self.describer, self.drawer = Describer(config, self._describe), Drawer(config, self._draw)

    @classmethod
    def fit(cls, config: Config[GameOptions], rng: np.random.Generator | None = None) -> "Codebook":
        """Fit to the training patterns of `config`, which is `env.unwrapped.config`."""
        game, rng = config.game, rng or np.random.default_rng(0)
        patterns = pattern_set(game, "train").values
        chosen = rng.permutation(len(patterns))[:_FITTED_PATTERNS]
        residuals = heights_at_dots(patterns[chosen], game.n_dots) - 0.5
        stages = []
        for _ in range(game.message_length):
            starts = residuals[np.resize(rng.permutation(len(residuals)), game.vocab_size)]
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "One of the clusters is empty")  # Few patterns, many tokens.
                centres, _ = kmeans2(residuals, starts, iter=20, minit="matrix")
            residuals = residuals - centres[vq(residuals, centres)[0]]
            stages.append(centres)
        return cls(config, np.stack(stages))

    def _describe(self, patterns: Array) -> Array:
        residuals, tokens = heights_at_dots(patterns, self.stages.shape[2]) - 0.5, []
        for centres in self.stages:
            tokens.append(vq(residuals, centres)[0])
            residuals = residuals - centres[tokens[-1]]
        return np.stack(tokens, axis=1).astype(int)

    def _draw(self, tokens: Array) -> Array:
        corrections = np.pad(self.stages, ((0, 0), (0, 1), (0, 0)))  # The end token corrects nothing.
        return np.asarray(0.5 + corrections[np.arange(len(corrections)), tokens].sum(axis=1))


class English:
    """The scripted players of the text channel: `describer` gives everyday words, and `drawer` reads them."""

    def __init__(self, config: Config[GameOptions]) -> None:
        self.describer = partial(language.describe, max_words=config.game.max_words)
        self.drawer = partial(language.draw, n_dots=config.game.n_dots)
