"""The objects that agents speak of, and those kept from training."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from string import ascii_uppercase
from typing import Any, Self

import numpy as np

from netcomm_env.core import streams
from netcomm_env.core.arrays import Array, as_numbers
from netcomm_env.core.streams import Stream

MAX_NUMBERS = 50_000_000
"""Limit on the features of all objects together."""
_TRIES = 100


@dataclass(frozen=True, eq=False)
class Objects:
    """A table with a row for each object."""

    features: Array
    """What agents see: float32, shape (objects, features)."""
    attributes: Array
    """Each attribute's value, from 0: shape (objects, attributes). Without attributes it has no columns."""
    held_out: Array
    """The rows that training never shows, in order."""
    words: Mapping[str, Sequence[str]]
    """For each attribute, by name, the word for each of its values."""
    names: Array | None = None
    """What each object is called, if not by its attributes."""

    def __post_init__(self) -> None:
        for array in (self.features, self.attributes, self.held_out):
            array.flags.writeable = False

    def __len__(self) -> int:
        return len(self.features)

    @cached_property
    def training(self) -> Array:
        """The other rows, in order."""
        return np.setdiff1d(np.arange(len(self)), self.held_out)

    @cached_property
    def n_values(self) -> tuple[int, ...]:
        """The number of values of each attribute."""
        return tuple((self.attributes.max(axis=0) + 1).tolist())

    @cached_property
    def labels(self) -> Array:
        """A short text for each object, shape (objects,)."""
        if self.names is not None:
            return self.names
        return np.array(
            [" ".join(words) for words in zip(*self.values_in_words(self.attributes).values(), strict=True)]
        )

    def values_in_words(self, values: Array) -> dict[str, Array]:
        """Return the words for some `values` (n, attributes), by attribute."""
        return {name: np.array(words)[own] for (name, words), own in zip(self.words.items(), values.T, strict=True)}

    def described(self, rows: Array) -> dict[str, Array]:
        """Return the names of some objects if they have any, and their values in words."""
        return ({} if self.names is None else {"object": self.names[rows]}) | self.values_in_words(
            self.attributes[rows]
        )

    @classmethod
    def grid(cls, n_values: Sequence[int]) -> Self:
        """Return every combination of values, seen as one-hots. The last attribute changes fastest."""
        if not n_values:
            raise ValueError("attributes is empty: give the number of values of each attribute, as in (8, 4)")
        _check_size(math.prod(n_values), sum(n_values))
        attributes = np.indices(n_values).reshape(len(n_values), -1).T.copy()
        one_hots = [values[:, None] == np.arange(size) for values, size in zip(attributes.T, n_values, strict=True)]
        return cls(np.hstack(one_hots, dtype=np.float32), attributes, np.empty(0, int), _lettered(n_values))

    @classmethod
    def own(cls, features: Any, attributes: Any) -> Self:
        """Check a user's `features` (objects, features), and number their `attributes` in sorted order."""
        table = checked_features("objects", features)
        numbered, words = (
            (np.empty((len(table), 0), int), {}) if attributes is None else _numbered(attributes, len(table))
        )
        return cls(table, numbered, np.empty(0, int), words, np.arange(len(table)).astype(str))

    def named(self, names: Any = None, attributes: Any = None, values: Any = None) -> Self:
        """Return this table with names for its objects, for its attributes, and for each attribute's values."""
        kinds = [*self.words] if attributes is None else _distinct_texts("attribute_names", attributes, len(self.words))
        words = [*self.words.values()]
        if values is not None:
            if not isinstance(values, list | tuple) or len(values) != len(words):
                raise ValueError(f"value_names must have a list of names for each of the {len(words)} attributes")
            words = [
                _distinct_texts("each of value_names", own, len(old)) for own, old in zip(values, words, strict=True)
            ]
        own = self.names if names is None else np.array(_distinct_texts("object_names", names, len(self)))
        return replace(self, words=dict(zip(kinds, words, strict=True)), names=own)

    def holding_out(self, share: float, seed: int) -> Self:
        """Return this table with a share held out at random, such that training still shows every value."""
        if not share:
            return self
        count = round(share * len(self))
        if not count:
            raise ValueError(f"held_out={share:g} is none of the {len(self)} objects: use at least {1 / len(self):.3g}")
        rng, fewest = streams.generator(seed, Stream.TEST), max(self.n_values, default=1)
        if len(self) - count < fewest:
            cause = f"too few to show all {fewest} values of an attribute" if self.n_values else "which is none"
            raise ValueError(
                f"held_out={share:g} leaves {len(self) - count} of {len(self)} objects to train on, {cause}: "
                f"hold out at most {math.floor(1000 * (1 - fewest / len(self))) / 1000:g}"
            )
        for attempt in range(_TRIES):
            order = rng.permutation(len(self))
            needed = self._showing_every_value(order) if attempt else self._first_of_each_value(order)
            if len(spare := order[~np.isin(order, needed)]) >= count:
                return replace(self, held_out=np.sort(spare[len(spare) - count :]))
        raise ValueError(f"held_out={share:g} would hide a value of an attribute from training: hold out less")

    def _first_of_each_value(self, order: Array) -> list[int]:
        return [row for values in self.attributes[order].T for row in order[np.unique(values, return_index=True)[1]]]

    def _showing_every_value(self, order: Array) -> list[int]:
        """Return few objects that show every value: each is the first in `order` with the most new ones."""
        values = self.attributes[order]
        unseen, chosen = np.ones(values.shape, bool), []
        while unseen.any():
            chosen.append(best := unseen.sum(axis=1).argmax())
            unseen &= values != values[best]
        return list(order[chosen])


def checked_features(name: str, features: Any) -> Array:
    """Return a user's `features` as float32, shape (objects, features), or raise a ValueError that names the fault."""
    if len(shape := getattr(features, "shape", ())) == 2:  # Before any copy is made.
        _check_size(*shape)
    is_float32 = isinstance(features, np.ndarray) and features.dtype == np.float32
    with np.errstate(over="ignore"):
        table = (features if is_float32 else as_numbers(name, features)).astype(np.float32)
    if table.ndim != 2 or len(table) < 2 or not table.shape[1]:
        raise ValueError(
            f"{name} must have a row of features for each of two or more objects, not shape {table.shape}: "
            "use objects.reshape(len(objects), -1)"
        )
    _check_size(*table.shape)
    if not (finite := np.isfinite(table).all(axis=1)).all():
        raise ValueError(f"object {finite.argmin()} has a feature that is NaN, infinite or too large: remove it")
    firsts: dict[bytes, int] = {}
    for row, values in enumerate(table):  # Adding 0 makes -0.0 the same bytes as 0.0.
        if (first := firsts.setdefault(hashlib.sha1(values + np.float32(0)).digest(), row)) != row:
            raise ValueError(
                f"{name} {first} and {row} (counting from 0) have the same features, so no agent could tell them "
                "apart: keep one of each"
            )
    return table


def checked_weights(weights: Any, count: int) -> Array:
    """Return a weight for each of `count` objects as shares, shape (count,)."""
    table = as_numbers("object_weights", weights)
    if table.shape not in ((count,), (count, 1), (1, count)):
        raise ValueError(
            f"object_weights must have a number for each of the {count:,} objects, not shape {table.shape}"
        )
    if not (np.isfinite(table).all() and table.min() >= 0 and table.any()):
        raise ValueError("object_weights must be finite, none below 0, and not all 0")
    return np.asarray(table.ravel() / table.sum())


def _distinct_texts(what: str, names: Any, count: int) -> list[str]:
    texts = [] if isinstance(names, str) or not np.iterable(names) else [str(name) for name in names]
    if len(texts) != count or len(set(texts)) < count:
        raise ValueError(f"{what} must be a list of {count:,} different names, not {names!r:.60}")
    return texts


def _lettered(n_values: Sequence[int]) -> dict[str, list[str]]:
    """Call the attributes A, B and so on, and the values of A A1, A2 and so on."""
    names = [ascii_uppercase[place % 26] * (1 + place // 26) for place in range(len(n_values))]
    return {name: [f"{name}{value + 1}" for value in range(count)] for name, count in zip(names, n_values, strict=True)}


def _numbered(attributes: Any, count: int) -> tuple[Array, dict[str, list[str]]]:
    try:
        table = np.asarray(attributes)
    except ValueError:  # Rows of different lengths.
        raise ValueError("object_attributes must have equally many values for each object") from None
    table = table[:, None] if table.ndim == 1 else table
    if table.ndim != 2 or len(table) != count or not table.shape[1]:
        raise ValueError(
            f"object_attributes must have a row for each of the {count:,} objects, not shape {table.shape}"
        )
    columns, words = [], {}
    for index, column in enumerate(table.T.tolist()):
        if missing := [row for row, value in enumerate(column) if value is None or str(value) in ("", "nan", "<NA>")]:
            raise ValueError(
                f"object {missing[0]} has no value of attribute {index}: give it one, or remove the object"
            )
        if any(isinstance(value, float) and not value.is_integer() for value in column):
            raise ValueError(f"attribute {index} has fractions, but attributes are categories: put its values in bins")
        values, numbers = np.unique(column, return_inverse=True)
        if len(values) < 2:
            raise ValueError(f"attribute {index} is the same for all objects: leave it out of object_attributes")
        columns.append(numbers)
        words[f"attribute {index}"] = [
            f"{value:g}" if isinstance(value, float) else str(value) for value in values.tolist()
        ]
    return np.column_stack(columns), words


def _check_size(count: int, width: int) -> None:
    if count * width > MAX_NUMBERS:
        raise ValueError(
            f"{count:,} objects of {width:,} features are over the limit of {MAX_NUMBERS:,} numbers: use fewer"
        )
