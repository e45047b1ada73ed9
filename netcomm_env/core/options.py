"""Options as frozen dataclasses that check themselves.

One class is at once the keyword arguments, the command's flags and the record in a run folder.
"""

import difflib
import inspect
import math
import numbers
import re
import sys
import types
import typing
from collections.abc import Callable, Iterable, Mapping
from dataclasses import MISSING, Field, dataclass, field, fields
from functools import lru_cache
from typing import Any, Literal, Self, TypeVar, dataclass_transform

import numpy as np

T = TypeVar("T")
MOST_LISTED = 8
"""An error lists no more names than this."""


def option(default: T, help: str, *, low: float | None = None, high: float | None = None, path: bool = False) -> T:
    """Declare an option with its help text and inclusive bounds. A `path` in a sweep file is read beside that file."""
    return field(default=default, metadata={"help": help, "low": low, "high": high, "path": path})


@dataclass(frozen=True)
class Options:
    """Base of all option classes: checks each field against its annotation and bounds."""

    def __post_init__(self) -> None:
        hints = annotations(type(self))
        for item in fields(self):
            bounds = {side: item.metadata.get(side) for side in ("low", "high")}
            value = checked(item.name, getattr(self, item.name), hints[item.name], **bounds)
            object.__setattr__(self, item.name, value)
        self.check()

    def check(self) -> None:
        """Refuse values that are valid alone but not together."""

    def _refuse_idle(self, names: Iterable[str], where: str) -> None:
        """Refuse any but the default for options that have no effect `where`."""
        for name in names:
            if getattr(self, name) != getattr(type(self), name):
                raise ValueError(f"{name} has no effect {where}: leave it out")

    @classmethod
    def names(cls) -> list[str]:
        """Return the names of the options."""
        return [item.name for item in fields(cls)]

    @classmethod
    def take(cls, given: Mapping[str, Any]) -> Self:
        """Build from those entries of `given` that belong to this class."""
        return cls(**{name: given[name] for name in cls.names() if name in given})

    def as_dict(self) -> dict[str, Any]:
        """Return the values by name, uncopied."""
        return {name: getattr(self, name) for name in self.names()}


@dataclass_transform(frozen_default=True)
class Declared(Options):
    """Options that need no decorator: every annotated field of a subclass is one."""

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        # A new default for an inherited option keeps its type, help and bounds, even with no annotation.
        own = set(vars(cls))
        for base in (base for base in cls.__bases__ if issubclass(base, Options)):
            for item in fields(base):
                # Among several bases, the default is the nearest class's own, as for any other attribute.
                is_set = item.name in own or (len(cls.__bases__) > 1 and item.default is not MISSING)
                if is_set and not isinstance(default := getattr(cls, item.name), Field):
                    cls.__annotations__.setdefault(item.name, annotations(base)[item.name])
                    setattr(cls, item.name, field(default=default, metadata=item.metadata))
        for name, kind in inspect.get_annotations(cls).items():
            if "ClassVar" in str(kind):
                continue
            if name not in vars(cls):
                raise ValueError(f"give the option {name} of {cls.__name__} a default")
            if any(hasattr(base, name) and name not in _field_names(base) for base in cls.__bases__):
                raise ValueError(
                    f"{name} is part of the interface of {cls.__name__}, not an option: do not annotate it"
                )
        dataclass(frozen=True)(cls)
        for name in vars(cls).keys() & set(cls.names()) - own:  # Or a subclass would take it for this one's own.
            delattr(cls, name)


def _field_names(cls: type) -> list[str]:
    return cls.names() if issubclass(cls, Options) else []


annotations: Callable[[Any], dict[str, Any]] = lru_cache(maxsize=256)(typing.get_type_hints)
"""The resolved annotation of each field of a class."""


def checked(name: str, value: Any, kind: Any, low: float | None = None, high: float | None = None) -> Any:
    """Return `value` as a plain value of the annotation `kind`, or raise a ValueError that names it."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        if value is None and types.NoneType in arguments:
            return None
        return checked(name, value, type(value) if type(value) in arguments else arguments[0], low, high)
    if origin is Literal:
        if not isinstance(value, str | int) or value not in arguments:
            choices = [str(choice) for choice in arguments]
            question = suggestion(value, choices) if isinstance(value, str) and value not in choices else ""
            raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}{question and ': '}{question}")
        return value
    if origin is tuple:
        any_length = arguments[-1] is Ellipsis
        is_sequence = isinstance(value, list | tuple | range) or (isinstance(value, np.ndarray) and value.ndim > 0)
        if not is_sequence or not (any_length or len(value) == len(arguments)):
            count = "" if any_length else f"{len(arguments)} "
            raise ValueError(
                f"{name} must be a list of {count}{'texts' if str in arguments else 'numbers'}, not {value!r}"
            )
        kinds = arguments[:1] * len(value) if any_length else arguments
        return tuple(checked(name, item, its_kind, low, high) for item, its_kind in zip(value, kinds, strict=True))
    if kind is bool:
        if not isinstance(value, bool | np.bool_):
            raise ValueError(f"{name} must be true or false, not {value!r}")
        return bool(value)
    if kind is str and not isinstance(value, str):
        raise ValueError(f"{name} must be text, not {value!r}")
    return _checked_number(name, value, kind, low, high) if kind in (int, float) else value


def _checked_number(name: str, value: Any, kind: Any, low: float | None, high: float | None) -> Any:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise ValueError(f"{name} must be a number, not {value!r}")
    if not isinstance(value, numbers.Integral):
        if not math.isfinite(value):
            raise ValueError(f"{name} must be a finite number, not {value}")
        if kind is int and not float(value).is_integer():
            raise ValueError(f"{name} must be a whole number, not {value}")
    elif kind is float and abs(int(value)) > sys.float_info.max:
        raise ValueError(f"{name} must be a finite number, and this one is too large")
    number = kind(value)
    if low is not None and number < low:
        raise ValueError(f"{name} must be at least {low:,}, not {number:,}")
    if high is not None and number > high:
        raise ValueError(f"{name} must be at most {high:,}, not {number:,}")
    return number


def nearest(name: object, known: Iterable[str]) -> list[str]:
    """Return up to three of `known` that `name` may have been meant for, the likeliest first."""

    def words(text: object) -> list[str]:
        return re.findall(r"[^\W_]+", re.sub(r"-v\d+$", "", str(text)[:200].lower()))

    typed, scores = words(name), {}
    for choice in known:
        own = words(choice)
        score = difflib.SequenceMatcher(None, "-".join(own), "-".join(typed)).ratio()
        # Whole words count in any order and among others, as "noise" does for "message_noise".
        scores[choice] = max(score, 0.7 + 0.25 * len(typed) / len(own)) if typed and {*typed} <= {*own} else score
    least = max(0.6, max(scores.values(), default=0) - 0.08)
    return sorted((choice for choice in scores if scores[choice] >= least), key=lambda choice: -scores[choice])[:3]


def suggestion(name: object, known: Iterable[str]) -> str:
    """Return a question that offers the `nearest` names, or nothing if none is near."""
    *others, last = [repr(choice) for choice in nearest(name, known)] or [""]
    return last and f"did you mean {', '.join(others)}{' or ' * bool(others)}{last}?"


def unknown(what: str, name: object, known: Iterable[str], listed_by: str = "") -> str:
    """Return the message for a name that is not among `known`: the nearest ones, and all if they are few.

    `listed_by` is the command that shows them all.
    """
    choices = list(dict.fromkeys(known))
    question = suggestion(name, choices)
    if len(choices) <= MOST_LISTED:
        rest = f"choose from {', '.join(choices)}" if choices else "there are none"
    elif listed_by:
        rest = f"`{listed_by}` shows them all"
    else:
        rest = "" if question else f"there are {len(choices):,}, such as {', '.join(choices[:MOST_LISTED])}"
    return " ".join(filter(None, [f"unknown {what} {name!r:.80}:", question, rest]))


def look_up(what: str, name: object, table: Mapping[str, T], listed_by: str = "") -> T:
    """Return `table[name]`, or raise a ValueError that suggests the nearest key."""
    if not isinstance(name, str) or name not in table:
        raise ValueError(unknown(what, name, table, listed_by))
    return table[name]


def refuse_unknown(given: Iterable[str], known: Iterable[str], owner: str, listed_by: str = "") -> None:
    """Raise a TypeError for the first option in `given` that `owner` does not have."""
    names = list(known)
    for name in given:
        if name not in names:
            raise TypeError(unknown(f"{owner} option", name, names, listed_by))
