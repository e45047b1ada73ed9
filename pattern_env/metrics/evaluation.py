"""Every metric of a log of rounds, in one dictionary."""

import string
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from netcomm_env.core.arrays import Array, as_numbers, mean_of_known
from netcomm_env.core.options import checked
from netcomm_env.measures import compositionality as language
from netcomm_env.measures.messages import as_integers, vocab_size_of
from pattern_env.curves import absolute_error, curves_through, wavelet_distance
from pattern_env.gp import COMPONENTS, GRAMMAR

_DIMENSIONS = {"score": 1, "reward": 1, "kind": 1, "structure": 1, "pattern": 2, "x": 2, "y": 2, "message": 2}
_HAS_COMPONENT = np.array([[component in structure for component in COMPONENTS] for structure in GRAMMAR], np.int64)


def components_of(structures: ArrayLike) -> Array:
    """Return whether each of `structures` (n,), as indices into `GRAMMAR`, has L, P and R: 0 or 1, shape (n, 3)."""
    return np.asarray(_HAS_COMPONENT[as_integers("structures", structures, 0, len(GRAMMAR) - 1)])


def evaluate(rounds: Mapping[str, ArrayLike], *, vocab_size: int | None = None, window: int = 2000) -> dict[str, float]:
    """Return the metrics of the last `window` rounds. The keys are always the same; one with no data is NaN.

    `rounds` maps these names to arrays:

    - `pattern` (n, points): heights on the canvas, at evenly spaced x from 0 to 1
    - `kind` (n,): 1 for compositional, 0 for spectral, -1 for unknown
    - `structure` (n,): an index into `GRAMMAR`, or -1
    - `message` (n, length): tokens, of which `vocab_size` (8 by default) ends a message; may be absent
    - `text` (n,): in its place on the text channel, where only length and lexical diversity are measured
    - `x`, `y` (n, dots): the drawing, padded with NaN
    - `score` (n,), and `reward` (n,): the score less the cost of tokens
    """
    log = _recent(rounds, window)
    score, kind, structure, messages = log["score"], log["kind"], log["structure"], log["message"]
    end = vocab_size_of(messages, vocab_size)
    metrics = {
        "reward": mean_of_known(log["reward"]),
        "score": mean_of_known(score),
        "score_compositional": mean_of_known(score[kind == 1]),
        "score_spectral": mean_of_known(score[kind == 0]),
        **{f"score_structure/{name}": mean_of_known(score[structure == index]) for index, name in enumerate(GRAMMAR)},
        **_errors(log["pattern"], log["x"], log["y"]),
        "message_length": language.message_length(messages, vocab_size=end),
        "message_entropy": language.message_entropy(messages, vocab_size=end),
        "lexical_diversity": language.lexical_diversity(messages, vocab_size=end),
    }
    for names, measure, data in _measures_of_meaning(log):
        metrics.update(zip(names, np.atleast_1d(measure(*data, vocab_size=end)), strict=True))
    if "text" in rounds:
        metrics.update(_words([str(text) for text in np.asarray(rounds["text"], object)[-window:]]))
    return {name: float(value) for name, value in metrics.items()}


def above_chance(
    rounds: Mapping[str, ArrayLike],
    *,
    vocab_size: int | None = None,
    window: int = 2000,
    shuffles: int = 99,
    seed: int = 0,
) -> dict[str, float]:
    """Return two values for each key of `evaluate` that relates messages to patterns, to tell language from noise.

    `<key>_above_chance` is the metric less its mean when the patterns are shuffled among the messages, in the
    metric's units. `<key>_p` is the p-value of that permutation test. `rounds` is as for `evaluate`.
    """
    log, metrics = _recent(rounds, window), dict[str, float]()
    end = vocab_size_of(log["message"], vocab_size)
    for names, measure, data in _measures_of_meaning(log):
        found = language.against_shuffled(measure, *data, shuffles=shuffles, seed=seed, vocab_size=end)
        for name, lead, p in zip(names, np.atleast_1d(found.above_chance), np.atleast_1d(found.p), strict=True):
            metrics |= {f"{name}_above_chance": float(lead), f"{name}_p": float(p)}
    return metrics


def _recent(rounds: Mapping[str, ArrayLike], window: int) -> dict[str, Array]:
    window = checked("window", window, int, low=1)
    if missing := [name for name in _DIMENSIONS if name not in rounds and name != "message"]:
        raise ValueError(f"the rounds have no column {missing[0]!r}: they need {', '.join(_DIMENSIONS)}")
    log, count = {}, np.size(rounds["score"])
    for name, dimensions in _DIMENSIONS.items():
        if name in rounds:
            column = rounds[name]
            # A long log is cut before it is converted.
            column = column if isinstance(column, np.ndarray) else as_numbers(name, column)
            if column.shape[:1] != (count,) or (count and column.ndim != dimensions):
                expected = f"({count},)" if dimensions == 1 else f"({count}, any)"
                raise ValueError(f"the column {name!r} must have shape {expected}, a row a score, not {column.shape}")
            log[name] = as_numbers(name, column[-window:]) if count else np.empty((0, 1)[:dimensions])
    if log["x"].shape != log["y"].shape:
        raise ValueError(f"x and y must have equally many dots, not {log['x'].shape[1]} and {log['y'].shape[1]}")
    log["kind"] = as_integers("kind", log["kind"], -1, 1)
    log["structure"] = as_integers("structure", log["structure"], -1, len(GRAMMAR) - 1)
    log.setdefault("message", np.empty((0, 1)))
    return log


def _errors(patterns: Array, x: Array, y: Array) -> dict[str, float]:
    distances = {"absolute_error": absolute_error, "wavelet_distance": wavelet_distance}
    drawn = (~np.isnan(x + y)).any(1)
    if not drawn.any():
        return dict.fromkeys(distances, np.nan)
    curves = curves_through(x[drawn], y[drawn], np.linspace(0, 1, patterns.shape[1]))
    return {name: distance(patterns[drawn], curves).mean() for name, distance in distances.items()}


def _words(texts: list[str]) -> dict[str, float]:
    messages = [[word.strip(string.punctuation).lower() for word in text.split()] for text in texts]
    return {
        "message_length": mean_of_known(np.array([len(words) for words in messages])),
        "lexical_diversity": mean_of_known(np.array([len(set(words)) / len(words) for words in messages if words])),
    }


def _measures_of_meaning(log: dict[str, Array]) -> Iterator[tuple[list[str], Callable[..., Any], tuple[Array, Array]]]:
    """Yield each measure that relates messages to patterns: its keys, its function, and its messages and meanings."""
    messages = log["message"]
    # Without messages, no round has a language to measure.
    patterns, structures = log["pattern"][: len(messages)], log["structure"][: len(messages)]
    known = structures >= 0
    described = messages[known], components_of(structures[known])
    yield ["topographic_similarity"], language.topographic_similarity, described
    yield ["topographic_similarity_curves"], language.topographic_similarity, (messages, patterns)
    yield ["positional_disentanglement"], language.positional_disentanglement, described
    yield ["bag_disentanglement"], language.bag_disentanglement, described
    yield [f"information_{component}" for component in COMPONENTS], language.information, described
