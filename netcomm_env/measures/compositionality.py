"""Measures of a language. Each gives NaN where it has no data.

`messages` is (n, length) integers, in which the value `vocab_size` ends a message. `attributes` is
(n, attributes): what each message is about, as categories. Without `vocab_size`, 8 is assumed, and messages that
hold an 8 give a warning or a ValueError.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal, NamedTuple

import numpy as np
import scipy  # It loads scipy.stats, which is slow to import, on first use.
from numpy.typing import ArrayLike

from netcomm_env.core.arrays import Array, as_numbers, mean_of_known
from netcomm_env.core.options import checked
from netcomm_env.measures.information import entropy, mutual_information
from netcomm_env.measures.messages import as_messages, edit_distances, labels, lengths, token_counts, vocab_size_of

MAX_PAIRS = 10_000
_MAX_CELLS = 2**20
"""Tables of counts are made in blocks of about this size, which bounds their memory."""

MeaningDistance = Literal["manhattan", "hamming", "cosine"]
MessageDistance = Literal["edit", "relative_edit", "hamming"]
Pairs = Literal["distinct", "all"]


def message_length(messages: ArrayLike, *, vocab_size: int | None = None) -> float:
    """Return the mean number of tokens before a message's end."""
    end = vocab_size_of(messages, vocab_size)
    return float(mean_of_known(lengths(as_messages(messages, end), end)))


def message_entropy(messages: ArrayLike, *, vocab_size: int | None = None) -> float:
    """Return the entropy in bits of the shares of whole messages. It cannot exceed log2(n)."""
    tokens = as_messages(messages, vocab_size_of(messages, vocab_size))
    return float(entropy(np.bincount(labels(tokens)))) if len(tokens) else math.nan


def lexical_diversity(messages: ArrayLike, *, vocab_size: int | None = None) -> float:
    """Return a message's different tokens over all its tokens, averaged over the messages that have any."""
    end = vocab_size_of(messages, vocab_size)
    counts = token_counts(as_messages(messages, end), end)
    spoken = counts[counts.any(1)]
    return float(mean_of_known((spoken > 0).sum(1) / spoken.sum(1)))


def topographic_similarity(
    messages: ArrayLike,
    meanings: ArrayLike,
    *,
    vocab_size: int | None = None,
    meaning_distance: MeaningDistance | None = None,
    message_distance: MessageDistance = "edit",
    pairs: Pairs = "distinct",
    max_pairs: int | None = MAX_PAIRS,
) -> float:
    """Return Spearman's correlation, over pairs, of the distance between messages with that between meanings.

    The result is NaN if either distance never varies.

    Args:
        messages: Tokens, shape (n, length).
        meanings: What each message is about, shape (n, features).
        vocab_size: The token that ends a message.
        meaning_distance: "manhattan", the sum of absolute differences, suits amounts. "hamming", the number of
            features that differ, suits categories, and is EGG's. "cosine" suits embeddings. By default, whole
            numbers are categories, as in the other measures, and any others are amounts.
        message_distance: "edit" is Levenshtein's distance. "relative_edit" divides it by the two messages' mean
            length, as EGG does. "hamming" is the number of positions that differ, with padding as a token.
        pairs: "distinct" takes each two different rows once. "all" takes all n * n ordered pairs, each row with
            itself too, as Li and Bowling do. That gives noise a positive value.
        max_pairs: Above this many pairs, a fixed sample of that many is used. None uses them all.
    """
    checked("message_distance", message_distance, MessageDistance)
    tokens, features, end = _paired(messages, "meanings", meanings, vocab_size)
    usual: MeaningDistance = "hamming" if (features == np.rint(features)).all() else "manhattan"
    distance = checked("meaning_distance", meaning_distance, MeaningDistance | None) or usual
    first, second = _pairs(
        len(tokens), checked("pairs", pairs, Pairs), checked("max_pairs", max_pairs, int | None, low=2)
    )
    distances = np.empty((2, len(first)))
    for start in range(0, len(first), MAX_PAIRS):
        rows = slice(start, start + MAX_PAIRS)
        distances[0, rows] = _message_distances(tokens[first[rows]], tokens[second[rows]], end, message_distance)
    # In smaller blocks, so that long curves stay in the cache.
    for start in range(0, len(first), 500):
        rows = slice(start, start + 500)
        distances[1, rows] = _meaning_distances(features[first[rows]], features[second[rows]], distance)
    if len(first) < 2 or not np.ptp(distances, axis=1).all():
        return math.nan
    return float(np.corrcoef(scipy.stats.rankdata(distances, axis=1))[0, 1])


def positional_disentanglement(messages: ArrayLike, attributes: ArrayLike, *, vocab_size: int | None = None) -> float:
    """Return how far each position is about one attribute alone, from 0 to 1 (Chaabouni et al., 2020)."""
    tokens, categories, _ = _paired(messages, "attributes", attributes, vocab_size)
    return _information_gap(_numbered(tokens.T), categories)


def bag_disentanglement(messages: ArrayLike, attributes: ArrayLike, *, vocab_size: int | None = None) -> float:
    """Return how far each token's count is about one attribute alone, from 0 to 1 (Chaabouni et al., 2020)."""
    tokens, categories, end = _paired(messages, "attributes", attributes, vocab_size)
    return _information_gap(token_counts(tokens, end).T, categories)


def information(messages: ArrayLike, attributes: ArrayLike, *, vocab_size: int | None = None) -> Array:
    """Return an estimate of the bits that a message carries about each attribute, shape (attributes,).

    Counting whole messages would give full marks to noise, since nearly every message is unique. So each round's
    attribute is predicted from the *other* rounds that share a cue with it. The result is the attribute's entropy
    less the log loss with the best cue, and at least 0. The cues are each position, each two neighbouring positions,
    each token's count, and the whole message. With few rounds, the best of many cues does well by luck: see
    `against_shuffled`.
    """
    tokens, categories, end = _paired(messages, "attributes", attributes, vocab_size)
    if not len(tokens):
        return np.full(categories.shape[1], np.nan)
    neighbours = [tokens[:, start : start + 2] for start in range(tokens.shape[1] - 1)]
    # Apart, since a token's count has far fewer values than a position may have, and so a smaller table.
    families = _numbered([*tokens.T, *neighbours]), token_counts(tokens, end).T, _numbered([tokens])
    return np.array(
        [
            max(0.0, *(_bits_saved(joint).max() for cues in families for joint in _joint_counts(cues, category)))
            for category in _numbered(categories.T)
        ]
    )


class Comparison(NamedTuple):
    """A measure beside its values under shuffling. Each field is a float, or an array if the measure gives one."""

    value: Any
    chance: Any
    """The mean over the shuffles."""
    above_chance: Any
    """`value` less `chance`. Its expectation is 0, at any size, if messages are independent of meanings."""
    p: Any
    """The share of arrangements, the true one among them, that score at least `value`."""


def against_shuffled(
    measure: Callable[..., Any],
    messages: ArrayLike,
    meanings: ArrayLike,
    *,
    shuffles: int = 99,
    seed: int = 0,
    **options: Any,
) -> Comparison:
    """Compare `measure(messages, meanings, **options)` with its values when the meanings are dealt out at random.

    `messages` is (n, length) and `meanings` (n, features). This is a permutation test, whose `p` is at least
    1 / (shuffles + 1). Where the measure is NaN, so are `above_chance` and `p`.
    """
    shuffles = checked("shuffles", shuffles, int, low=1)
    rng = np.random.default_rng(checked("seed", seed, int, low=0))
    value, table = measure(messages, meanings, **options), np.asarray(meanings)
    shuffled = np.array([measure(messages, rng.permutation(table), **options) for _ in range(shuffles)])
    chance = mean_of_known(shuffled, axis=0)
    # A tie counts against the language, and rounding must not break one.
    share = (1 + (shuffled >= value - 1e-12).sum(0)) / (1 + (~np.isnan(shuffled)).sum(0))
    return Comparison(value, chance, value - chance, np.where(np.isnan(value), np.nan, share)[()])


def _meaning_distances(first: Array, second: Array, kind: MeaningDistance) -> Array:
    if kind != "cosine":
        return np.asarray((first != second if kind == "hamming" else np.abs(first - second)).sum(1))
    norms = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
    # A row of zeros has no direction, so it is like only itself. Rounding keeps equal angles tied.
    alike = np.divide((first * second).sum(1), norms, out=(first == second).all(1).astype(float), where=norms > 0)
    return np.asarray(np.round(1 - alike, 12))


def _message_distances(first: Array, second: Array, end: int, kind: MessageDistance) -> Array:
    if kind == "hamming":
        return np.asarray((first != second).sum(1))
    edits = edit_distances(first, second, end)
    # Two empty messages are the same, so their distance is 0.
    return edits if kind == "edit" else 2 * edits / np.maximum(lengths(first, end) + lengths(second, end), 1)


def _bits_saved(joint: Array) -> Array:
    """Return the mean bits that each cue saves, shape (cues,), given counts of shape (cues, values, categories)."""
    count = joint[0].sum()
    cue, value, category = cells = np.nonzero(joint)
    prior = joint[0].sum(0)[category] / count
    # The round itself is left out, and one imagined round that follows the prior is put in.
    predicted = (joint[cells] - 1 + prior) / joint.sum(2)[cue, value]
    return np.asarray(np.bincount(cue, joint[cells] * np.log2(predicted / prior)) / count)


def _information_gap(symbols: Array, attributes: Array) -> float:
    """Average, over the rows of `symbols` (m, n) that vary, the lead of the best attribute over the next."""
    symbols = symbols[(symbols != symbols[:, :1]).any(1)]
    if not len(symbols):
        return math.nan
    shares = [
        np.concatenate([mutual_information(joint) / entropy(joint.sum(2)) for joint in _joint_counts(symbols, other)])
        for other in _numbered(attributes.T)
    ]
    *_, second, best = np.sort([np.zeros(len(symbols)), *shares], axis=0)
    return float((best - second).mean())


def _numbered(variables: Iterable[Array]) -> Array:
    return np.array([labels(variable) for variable in variables])


def _joint_counts(cues: Array, category: Array) -> Iterator[Array]:
    """Yield the counts of `cues` (m, n) with `category` (n,), in blocks of shape (some cues, values, categories)."""
    rows, columns = cues.max(initial=0) + 1, category.max() + 1
    step = max(1, _MAX_CELLS // (rows * columns))
    for start in range(0, len(cues), step):
        block = cues[start : start + step]
        cells = (np.arange(len(block))[:, None] * rows + block) * columns + category
        yield np.bincount(cells.ravel("K"), minlength=len(block) * rows * columns).reshape(-1, rows, columns)


def _pairs(count: int, kind: Pairs, most: int | None) -> tuple[Array, Array]:
    if most is None or (count**2 if kind == "all" else math.comb(count, 2)) <= most:
        first, second = np.indices((count, count)).reshape(2, -1) if kind == "all" else np.triu_indices(count, 1)
        return first, second
    rng = np.random.default_rng(0)
    first = rng.integers(count, size=most)
    return first, (first + rng.integers(0 if kind == "all" else 1, count, size=most)) % count


def _paired(messages: ArrayLike, name: str, values: ArrayLike, vocab_size: int | None) -> tuple[Array, Array, int]:
    """Return the tokens (n, length), the values (n, features) and the end token."""
    end = vocab_size_of(messages, vocab_size)
    tokens, table = as_messages(messages, end), as_numbers(name, values)
    table = table[:, None] if table.ndim == 1 else table
    if table.ndim != 2 or len(table) != len(tokens) or not table.shape[1]:
        raise ValueError(f"{name} must have a row for each of the {len(tokens):,} messages, not shape {table.shape}")
    if not np.isfinite(table).all():
        raise ValueError(f"{name} must not be NaN or infinite: leave those rounds out")
    return tokens, table, end
