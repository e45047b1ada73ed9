"""Messages as rows of tokens, in which the value `vocab_size` ends a message and pads it."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from netcomm_env.core.arrays import Array, as_numbers
from netcomm_env.core.options import checked

USUAL_VOCAB_SIZE = 8
"""What is assumed when no `vocab_size` is given."""


def as_integers(name: str, values: ArrayLike, low: int, high: int) -> Array:
    """Return `values` as whole numbers from `low` to `high` inclusive, or raise a ValueError that names them."""
    numbers = as_numbers(name, values)
    valid = (numbers >= low) & (numbers <= high) & (numbers == np.rint(numbers))
    if not valid.all():
        raise ValueError(f"{name} must be whole numbers from {low} to {high}, not {numbers[~valid][0]:g}")
    return numbers.astype(np.int64)


def vocab_size_of(messages: ArrayLike, given: int | None) -> int:
    """Return `given`, or else `USUAL_VOCAB_SIZE`, unless a token has that value: it could be a symbol or an end."""
    if given is not None:
        return given
    size, tokens = USUAL_VOCAB_SIZE, as_numbers("messages", _padded(messages, 0))
    if tokens.max(initial=0) == size:  # `as_messages` refuses larger ones.
        raise ValueError(
            f"the messages hold the token {size}: pass vocab_size={size} if it ends a message, "
            f"or vocab_size={size + 1} if it is a symbol"
        )
    return size


def as_messages(messages: ArrayLike, vocab_size: int) -> Array:
    """Return `messages` as integers (n, length), with padding in place of all that follows an end token."""
    vocab_size = checked("vocab_size", vocab_size, int, low=1)
    tokens = as_integers(f"with vocab_size={vocab_size}, tokens", _padded(messages, vocab_size), 0, vocab_size)
    if not tokens.size:
        return np.full((len(tokens), 1), vocab_size)
    if tokens.ndim != 2:
        raise ValueError(f"messages must have shape (n, length), not {tokens.shape}")
    return np.where(np.logical_or.accumulate(tokens == vocab_size, axis=1), vocab_size, tokens)


def _padded(messages: Any, end: int) -> Any:
    """Fill up lists of tokens to one length, since other tools store a message without its end token."""
    if not (isinstance(messages, list | tuple) and all(np.ndim(message) == 1 for message in messages)):
        return messages
    width = max(map(len, messages), default=0)
    return [[*message, *[end] * (width - len(message))] for message in messages]


def lengths(messages: Array, vocab_size: int) -> Array:
    """Return the number of tokens before the end of each message, shape (n,)."""
    return np.asarray((messages != vocab_size).sum(1))


def token_counts(messages: Array, vocab_size: int) -> Array:
    """Return how often each message holds each token that any of them uses, shape (n, tokens used)."""
    used, index = np.unique(messages, return_inverse=True)
    cells = np.arange(len(messages))[:, None] * len(used) + index.reshape(messages.shape)
    counts = np.bincount(cells.ravel(), minlength=len(messages) * len(used)).reshape(len(messages), len(used))
    return counts[:, used != vocab_size]


def labels(values: Array) -> Array:
    """Number the different entries of `values` (n,), or its different rows (n, m), from 0. Shape (n,)."""
    numbered, *others = (np.unique(column, return_inverse=True)[1] for column in np.atleast_2d(values.T))
    for index in others:
        _, numbered = np.unique(numbered * len(values) + index, return_inverse=True)
    return numbered


def edit_distances(first: Array, second: Array, vocab_size: int) -> Array:
    """Return the Levenshtein distance from each row of `first` (n, length) to that of `second`, shape (n,)."""
    first_lengths, second_lengths = lengths(first, vocab_size), lengths(second, vocab_size)
    count, length = first.shape
    # One row of the usual table at a time, for all pairs at once.
    row = np.repeat(np.arange(length + 1, dtype=np.min_scalar_type(length + 1))[:, None], count, axis=1)
    first, second = (np.ascontiguousarray(side.T, np.min_scalar_type(vocab_size)) for side in (first, second))
    distances = second_lengths.copy()
    for done, token in enumerate(first, start=1):
        row[1:] = np.minimum(row[1:] + 1, row[:-1] + (token != second))
        row[0] = done
        for column in range(length):
            np.minimum(row[column + 1], row[column] + 1, out=row[column + 1])
        ended = np.flatnonzero(first_lengths == done)
        distances[ended] = row[second_lengths[ended], ended]
    return distances
