"""Gymnasium spaces, and batches of their members: arrays with a row for each."""

import math
import operator
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Text

from netcomm_env.core.arrays import Array, rows_of

Space = gymnasium.spaces.Space[Any]
MESSAGE, HEARD, MASK = "message", "heard", "action_mask"
"""The keys of a `Dict` that the platform knows: the first in an action, and the others in an observation."""


class ResetNeeded(gymnasium.error.ResetNeeded, ValueError):
    """The environment was used before its first reset, or after its end."""


def message_of(actions: Any) -> Any:
    """Return what may pass through the channel: the key "message" of `Dict` actions, and all of any others."""
    return actions[MESSAGE] if isinstance(actions, dict) else actions


def unit_box(size: int) -> Box:
    """Return the space of `size` float32 values in [0, 1]."""
    return Box(0.0, 1.0, (size,), np.float32)


class Batches:
    """Makes, checks and takes apart batches from one space. `what` names a member in messages.

    Rules and agents know a batch from a `Dict` space as a dict of arrays. `packed` makes one structured array of it,
    whose rows can be picked and set like any other's. Its `shape`, `low` and `high` are those of its parts end to end.
    `masks` are the batches of the key "action_mask", which is the one part that may be a `Dict` itself.
    """

    def __init__(self, space: Space, what: str, masks: "Batches | None" = None) -> None:
        self.space, self.what = space, what
        self.is_text, self.is_scalar = isinstance(space, Text), isinstance(space, Discrete)
        self.is_continuous = isinstance(space, Box) and space.dtype is not None and space.dtype.kind == "f"
        self.shape: tuple[int, ...] = space.shape or ()
        self.dtype = np.dtype(object if self.is_text else space.dtype)
        self.parts: dict[str, Batches] = {}
        """The batches of each key of a `Dict`."""
        self.low: Any
        self.high: Any
        """The least and the greatest value of each entry, both allowed."""
        match space:
            case Discrete():
                self.low, self.high = int(space.start), int(space.start + space.n) - 1
            case MultiDiscrete():
                self.low, self.high = space.start, space.start + space.nvec - 1
            case MultiBinary():
                self.low, self.high = 0, 1
            case Box():
                self.low, self.high = space.low, space.high
            case Text():
                self.low = self.high = 0
            case Dict() if space.spaces and not any(
                isinstance(part, Dict | Text) for key, part in space.items() if not (masks and key == MASK)
            ):
                known = {MASK: masks} if masks else {}
                self._join({key: known.get(key) or Batches(part, f"{what}[{key!r}]") for key, part in space.items()})
            case _:
                raise ValueError(
                    f"{what} must be from a Discrete, MultiDiscrete, MultiBinary, Box or Text space, "
                    f"or a flat Dict of any but Text, not {space!r}"
                )
        self._safe = np.max(self.low), np.min(self.high)
        if not self.parts:
            self._blank = np.full((1, *self.shape), "" if self.is_text else np.clip(0, self.low, self.high), self.dtype)

    def _join(self, parts: dict[str, "Batches"]) -> None:
        self.parts, self.is_continuous = parts, any(part.is_continuous for part in parts.values())
        self._blank = rows_of({key: part._blank for key, part in parts.items()})
        self.low = np.concatenate([np.broadcast_to(part.low, part.shape).ravel() for part in parts.values()])
        self.high = np.concatenate([np.broadcast_to(part.high, part.shape).ravel() for part in parts.values()])
        self.shape, self.dtype = self.low.shape, self._blank.dtype

    @cached_property
    def counts(self) -> list[int]:
        """How many values each entry of a discrete space can take."""
        return [int(count) for count in np.broadcast_to(np.int64(1) + self.high - self.low, self.shape).ravel()]

    @cached_property
    def is_bounded(self) -> bool:
        """Whether members are numbers between finite ends, so that `uniform` can draw them."""
        return not self.is_text and bool(np.isfinite([self.low, self.high]).all())

    def packed(self, batch: Any) -> Array:
        """Return a batch as one new array of the space's own type."""
        if self.parts:
            return rows_of({key: part.packed(batch[key]) for key, part in self.parts.items()})
        return np.array(batch, self.dtype)

    def unpacked(self, rows: Array) -> Any:
        """Return `packed` rows as rules and agents know them."""
        return {key: part.unpacked(rows[key].copy()) for key, part in self.parts.items()} if self.parts else rows

    def joined(self, members: Sequence[Any]) -> Any:
        """Return single members as a batch, unchecked."""
        if self.parts:
            return {key: part.joined([member[key] for member in members]) for key, part in self.parts.items()}
        return np.asarray(members)

    def entries(self, member: Any) -> Array:
        """Return the numbers of one member end to end, shape (entries,)."""
        return np.concatenate([np.ravel(member[key]) for key in self.parts]) if self.parts else np.ravel(member)

    def from_entries(self, entries: Any) -> Any:
        """Undo `entries`."""
        if not self.parts:
            return self.member([np.reshape(entries, self.shape)], 0)
        return {key: self.parts[key].from_entries(piece) for key, piece in self._pieces(entries).items()}

    def _pieces(self, entries: Any) -> dict[str, Array]:
        """Cut entries that lie end to end along the last axis into those of each key."""
        ends = np.cumsum([math.prod(part.shape) for part in self.parts.values()])
        return dict(zip(self.parts, np.split(entries, ends[:-1], axis=-1), strict=True))

    def blank(self, count: int) -> Any:
        """Return `count` members that say nothing: zeros, as near as the space allows, or empty texts."""
        return self.unpacked(self._blank.repeat(count, axis=0))

    def no_actions(self, count: int) -> Array:
        """Return `blank` members in the wide type that `checked` gives, in which the rules get all actions."""
        if self.parts:
            return rows_of({key: part.no_actions(count) for key, part in self.parts.items()})
        return self._blank.repeat(count, axis=0).astype(object if self.is_text else self._stored)

    def uniform(self, draws: Array) -> Array:
        """Turn draws from [0, 1), shape (n, *shape), into members that are uniform over a bounded space."""
        if self.parts:
            pieces = self._pieces(draws)
            return rows_of(
                {key: part.uniform(pieces[key].reshape(-1, *part.shape)) for key, part in self.parts.items()}
            )
        if self.is_continuous:
            return np.asarray(self.low + draws * (self.high - self.low), self.dtype)
        return np.asarray(self.low + np.floor(draws * (self.high - np.int64(1) * self.low + 1)), self.dtype)

    def member(self, batch: Any, row: int) -> Any:
        """Return one row of a batch, as a new object of the space's own type."""
        if self.is_scalar:
            return self.dtype.type(batch[row])
        if self.is_text:
            return batch[row]
        if self.parts:
            return {key: part.member(batch[key], row) for key, part in self.parts.items()}
        value = batch[row]
        return value.copy() if type(value) is np.ndarray and value.dtype is self.dtype else np.array(value, self.dtype)

    def members(self, rows: Array) -> Iterable[Any]:
        """Return each of some `packed` rows."""
        return (self.member(rows, row) for row in range(len(rows))) if self.parts else rows

    def checked_one(self, value: Any) -> Array:
        """Return one member as a batch, or raise a ValueError that names the fault."""
        if self.parts:
            return rows_of({key: part.checked_one(own) for key, part, own in self._paired(value)})
        if not self.is_scalar:
            return self.checked([value], 1)
        try:
            number = operator.index(value)
        except TypeError:
            number = None
        if number is None or not self.low <= number <= self.high:
            raise ValueError(
                f"{self.what} {value!r} is out of range: it must be an integer from {self.low} to {self.high}"
            )
        return np.array((number,))

    def checked(self, values: Any, count: int) -> Array:
        """Return `count` members as a new, packed array, or raise a ValueError that names the fault."""
        if self.parts:
            if isinstance(values, list) and len(values) == count:
                return np.concatenate([self.checked_one(value) for value in values])
            return rows_of({key: part.checked(own, count) for key, part, own in self._paired(values)})
        if self.is_text:
            return self._checked_texts(values, count)
        try:
            batch = np.asarray(values)
        except ValueError:  # Rows of different lengths.
            batch = np.empty(0)
        if batch.shape != (count, *self.shape) or batch.dtype.kind not in ("iuf" if self.is_continuous else "biu"):
            kind = "numbers" if self.is_continuous else "integers"
            if count == 1 and batch.shape[:1] == (1,):
                raise ValueError(
                    f"{self.what} must be {kind} of shape {self.shape}, not {batch.dtype} of shape {batch.shape[1:]}"
                )
            raise ValueError(
                f"{self.what}s must be {count} {'rows of ' if self.shape else ''}{kind}, with shape "
                f"{(count, *self.shape)}, not {batch.dtype} of shape {batch.shape}"
            )
        least, most = batch.min(), batch.max()
        # Comparing each entry with its own bounds is slower, and mostly needless.
        if not (self._safe[0] <= least and most <= self._safe[1] and math.isfinite(least) and math.isfinite(most)):
            self._check_range(batch)
        return batch.astype(float if self.is_continuous and batch.dtype != np.float32 else self._stored)

    def _paired(self, values: Any) -> list[tuple[str, "Batches", Any]]:
        """Return each key with its part and its values, given a dict or packed rows."""
        keys = values if isinstance(values, Mapping) else isinstance(values, np.ndarray) and values.dtype.names
        if set(keys or ()) != self.parts.keys():
            found = f"the keys {list(keys)}" if keys else type(values).__name__
            raise ValueError(f"{self.what} must be a dict with the keys {list(self.parts)}, not {found}")
        return [(key, part, values[key]) for key, part in self.parts.items()]

    @property
    def _stored(self) -> type:
        return np.float32 if self.is_continuous else np.int64

    def _check_range(self, batch: Array) -> None:
        outside = ~((batch >= self.low) & (batch <= self.high) & np.isfinite(batch))
        if outside.any():
            place = tuple(np.argwhere(outside)[0])
            low, high = (np.broadcast_to(bound, batch.shape)[place] for bound in (self.low, self.high))
            row = f" in row {place[0]}" if len(batch) > 1 else ""
            raise ValueError(f"{self.what}: {batch[place]}{row} is out of range: use {low:g} to {high:g}")

    def _checked_texts(self, values: Any, count: int) -> Array:
        if isinstance(values, str) or not hasattr(values, "__len__") or len(values) != count:
            raise ValueError(f"{self.what}s must be {count} texts, one for each game")
        for value in values:
            if not isinstance(value, str):
                raise ValueError(f"{self.what} must be text, not {type(value).__name__}")
            if len(value) > (most := self.space.max_length):  # type: ignore[attr-defined]
                raise ValueError(f"{self.what} has {len(value):,} characters, and the limit is {most:,}: shorten it")
        return np.array(list(values), object)
