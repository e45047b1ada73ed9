"""The two scores that frame a result: the best drawing with no message, and the exact copy."""

from weakref import WeakKeyDictionary

import numpy as np

from netcomm_env.core.arrays import Array
from pattern_env import rules
from pattern_env.config import GameOptions
from pattern_env.patterns import PatternSet
from pattern_env.policies import heights_at_dots
from pattern_env.supply import Supply

_blind_drawings: WeakKeyDictionary[PatternSet, dict[object, Array]] = WeakKeyDictionary()


def scores_of(game: GameOptions, supply: Supply, indices: Array, heights: Array) -> Array:
    """Return the scores of evenly spaced dots, once they are heights that this form of the game allows."""
    heights = np.clip(heights, 0, 1, dtype=np.float32)
    if _levels(game):
        heights = rules.height_levels(game.n_heights)[rules.nearest_level(game.n_heights, heights)]
    return supply.scorer.even(indices, heights)


def copy_scores(game: GameOptions, supply: Supply) -> Array:
    """Return each pattern's score for its own heights at the dots."""
    copies = heights_at_dots(supply.patterns.values, game.n_dots)
    return scores_of(game, supply, np.arange(len(copies)), copies)


def blind_drawing(game: GameOptions, training: Supply) -> Array:
    """Return the one drawing that scores best on average over the training patterns, shape (n_dots,).

    An evolution strategy finds it, since a reward need not have a gradient. There are many local
    optima, so it sets out from several waves and exact copies; the mean pattern is flat, and scores 0.
    The search is the same for every run, and smaller for rewards that are slower than `gp`.
    """
    known, key = _blind_drawings.setdefault(training.patterns, {}), (game.reward, game.n_dots, _levels(game))
    if not isinstance(game.reward, str):
        return _search(game, training)
    if key not in known:
        known[key] = _search(game, training)
    return known[key].copy()


def _levels(game: GameOptions) -> int | None:
    return game.n_heights if game.stepwise and not game.free_drawing else None


def _search(game: GameOptions, training: Supply) -> Array:
    rng, count = np.random.default_rng(0), len(training.patterns)
    sample, searches, generations = (4096, 4, 50) if game.reward == "gp" else (256, 2, 15)

    def mean_scores(candidates: Array) -> Array:
        indices = rng.choice(count, min(sample, count), replace=False)
        scores = [scores_of(game, training, indices, np.tile(drawing, (len(indices), 1))) for drawing in candidates]
        return np.asarray(np.mean(scores, axis=1))

    def improved(drawing: Array, spreads: Array) -> Array:
        for spread in spreads:
            steps = rng.normal(0, spread, (8, game.n_dots))
            candidates = np.clip(drawing + np.concatenate([steps, -steps]), 0, 1)
            drawing = candidates[np.argsort(mean_scores(candidates))[-4:]].mean(axis=0)
        return drawing

    angles = np.pi * np.outer(np.arange(1, 7), rules.dot_places(game))
    waves = np.concatenate([0.5 + 0.3 * np.cos(angles + quarter * np.pi / 2) for quarter in range(4)])
    starts = np.concatenate(
        [waves, heights_at_dots(training.patterns.values[rng.integers(count, size=24)], game.n_dots)]
    )
    best_starts = starts[np.argsort(mean_scores(starts))[-searches:]]
    found = np.array([improved(start, np.geomspace(0.06, 0.03, generations // 2)) for start in best_starts])
    return improved(found[mean_scores(found).argmax()], np.geomspace(0.04, 0.01, generations))


def share_of_gap(score: float, blind: float, copy: float) -> float:
    """Return how far `score` is from blind (0) to copy (1); NaN for a reward under which the copy is no better."""
    return (score - blind) / (copy - blind) if copy > blind else float("nan")
