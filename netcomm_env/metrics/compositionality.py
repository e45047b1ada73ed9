"""Measures of a language. Each gives NaN where it has no data.

`messages` is (n, length) integers, in which the value `vocab_size` ends a message. `attributes` is
(n, attributes): what each message is about, as categories.
"""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import rankdata

from netcomm_env.core.arrays import Array, as_numbers, mean_of_known
from netcomm_env.metrics.information import entropy, mutual_information
from netcomm_env.metrics.messages import as_messages, edit_distances, labels, lengths, token_counts

MAX_PAIRS = 10_000


def message_length(messages: ArrayLike, *, vocab_size: int = 8) -> float:
    """Return the mean number of tokens before a message's end."""
    return float(mean_of_known(lengths(as_messages(messages, vocab_size), vocab_size)))


def message_entropy(messages: ArrayLike, *, vocab_size: int = 8) -> float:
    """Return the entropy in bits of the shares of whole messages. It cannot exceed log2(n)."""
    tokens = as_messages(messages, vocab_size)
    return float(entropy(np.bincount(labels(tokens)))) if len(tokens) else math.nan


def lexical_diversity(messages: ArrayLike, *, vocab_size: int = 8) -> float:
    """Return a message's different tokens over all its tokens, averaged over the messages that have any."""
    counts = token_counts(as_messages(messages, vocab_size), vocab_size)
    spoken = counts[counts.any(1)]
    return float(mean_of_known((spoken > 0).sum(1) / spoken.sum(1)))


def topographic_similarity(messages: ArrayLike, meanings: ArrayLike, *, vocab_size: int = 8) -> float:
    """Return Spearman's correlation, over pairs, of the distance between messages with that between meanings.

    Messages are compared by edit distance, and `meanings` (n, features) by the sum of absolute differences, which
    for features of 0 and 1 is the Hamming distance. Above 10,000 pairs, a fixed sample of that many is used. The
    result is NaN if either distance never varies.
    """
    tokens, features = _paired(messages, "meanings", meanings, vocab_size)
    first, second = _pairs(len(tokens))
    # In blocks, so that long curves stay in the cache.
    blocks = np.array_split(np.arange(len(first)), 20)
    apart = np.concatenate([np.abs(features[first[rows]] - features[second[rows]]).sum(1) for rows in blocks])
    distances = [edit_distances(tokens[first], tokens[second], vocab_size), apart]
    if len(first) < 2 or not np.ptp(distances, axis=1).all():
        return math.nan
    return float(np.corrcoef(rankdata(distances, axis=1))[0, 1])


def positional_disentanglement(messages: ArrayLike, attributes: ArrayLike, *, vocab_size: int = 8) -> float:
    """Return how far each position is about one attribute alone, from 0 to 1 (Chaabouni et al., 2020)."""
    return _information_gap(*_paired(messages, "attributes", attributes, vocab_size))


def bag_disentanglement(messages: ArrayLike, attributes: ArrayLike, *, vocab_size: int = 8) -> float:
    """Return how far each token's count is about one attribute alone, from 0 to 1 (Chaabouni et al., 2020)."""
    tokens, categories = _paired(messages, "attributes", attributes, vocab_size)
    return _information_gap(token_counts(tokens, vocab_size), categories)


def information(messages: ArrayLike, attributes: ArrayLike, *, vocab_size: int = 8) -> Array:
    """Return a low estimate of the bits that a message carries about each attribute, shape (attributes,).

    Counting whole messages would give full marks to noise, since nearly every message is unique. So each round's
    attribute is predicted from the *other* rounds that share a cue with it. The result is the attribute's entropy
    less the log loss with the best cue, and at least 0. The cues are each position, each two neighbouring positions,
    each token's count, and the whole message.
    """
    tokens, categories = _paired(messages, "attributes", attributes, vocab_size)
    if not len(tokens):
        return np.full(categories.shape[1], np.nan)
    neighbours = [tokens[:, start : start + 2] for start in range(tokens.shape[1] - 1)]
    cues = [labels(cue) for cue in (*tokens.T, *neighbours, *token_counts(tokens, vocab_size).T, tokens)]
    return np.array([max(0.0, *(_bits_saved(cue, category) for cue in cues)) for category in map(labels, categories.T)])


def _bits_saved(cue: Array, category: Array) -> float:
    joint = _joint_counts(cue, category)
    prior = joint.sum(0)[category] / len(category)
    # The round itself is left out, and one imagined round that follows the prior is put in.
    predicted = (joint[cue, category] - 1 + prior) / joint.sum(1)[cue]
    return float(np.log2(predicted / prior).mean())


def _information_gap(symbols: Array, attributes: Array) -> float:
    """Average, over the columns of `symbols` that vary, the lead of the best attribute over the next."""
    if not len(symbols):
        return math.nan
    categories = [labels(attribute) for attribute in attributes.T]
    gaps = []
    for symbol in map(labels, symbols.T):
        if symbol.any():
            bits = sorted([0.0, *(float(mutual_information(_joint_counts(symbol, other))) for other in categories)])
            gaps.append((bits[-1] - bits[-2]) / entropy(np.bincount(symbol)))
    return float(mean_of_known(np.array(gaps)))


def _joint_counts(first: Array, second: Array) -> Array:
    rows, columns = first.max() + 1, second.max() + 1
    return np.bincount(first * columns + second, minlength=rows * columns).reshape(rows, columns)


def _pairs(count: int) -> tuple[Array, Array]:
    if math.comb(count, 2) <= MAX_PAIRS:
        first, second = np.triu_indices(count, 1)
        return first, second
    rng = np.random.default_rng(0)
    first = rng.integers(count, size=MAX_PAIRS)
    return first, (first + rng.integers(1, count, size=MAX_PAIRS)) % count


def _paired(messages: ArrayLike, name: str, values: ArrayLike, vocab_size: int) -> tuple[Array, Array]:
    tokens, table = as_messages(messages, vocab_size), as_numbers(name, values)
    table = table[:, None] if table.ndim == 1 else table
    if table.ndim != 2 or len(table) != len(tokens) or not table.shape[1]:
        raise ValueError(f"{name} must have a row for each of the {len(tokens):,} messages, not shape {table.shape}")
    if not np.isfinite(table).all():
        raise ValueError(f"{name} must not be NaN or infinite: leave those rounds out")
    return tokens, table
