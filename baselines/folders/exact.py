"""Options in JSON with their types, so that a folder gives back what it was given, or says that it cannot.

A value of a listed type is written in full. Any other is written as `CODE`: its name, and a digest of what it holds.
The user's code that such values lead to gets digests of its own, by name.
"""

import argparse
import base64
import copyreg
import dataclasses
import datetime
import decimal
import enum
import fractions
import functools
import hashlib
import inspect
import io
import json
import math
import pathlib
import random
import sys
import threading
import types
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import Any

import networkx as nx
import numpy as np

from baselines.folders import source
from baselines.folders.outlines import Outline
from baselines.folders.private import CODE, is_secret
from netcomm_env.core.lazy_graphs import store_of

UNSEEN = "$unseen"
"""Beside `CODE`: some of what the value holds is hidden, as in a generator or a connection."""
SOURCE = "$source"
"""Beside `CODE`: its digest covers the source of a function."""
MOST_LISTED_EDGES = 2_000_000
"""Digests and sweeps' seeds come from the list of a graph's edges up to this size, so it must not change."""
_TYPE = "$type"
_OF_THE_CALL = ("rounds", "seed", "seeds", "out", "resume", "workers", "accept_changes")
"""In a table of the user's, these count only if their code mentions them."""
_HOLD_NOTHING = (type(threading.Lock()), type(threading.RLock()))
_GLOBAL_GENERATORS = [getattr(draw, "__self__", None) for draw in (random.random, np.random.random)]
"""Each process has its own, and `from random import choice` leads to it."""


@dataclasses.dataclass(frozen=True)
class Named:
    """Code that was given as "module:name"."""

    name: str


def code_name(function: Any) -> str:
    """Return "module:name" for a function, a class or a callable object."""
    if isinstance(function, Named):
        return function.name
    while isinstance(function, functools.partial):
        function = function.func
    named = function if hasattr(function, "__qualname__") else type(function)
    return f"{getattr(named, '__module__', None)}:{named.__qualname__}"


def digest(form: Any) -> str:
    """Return the SHA-256 of a JSON value. Unlike `==`, it tells 1 from 1.0 and from true."""
    return hashlib.sha256(json.dumps(form).encode()).hexdigest()


def holds(mark: str, form: Any) -> bool:
    """Return whether any table within a JSON value has the key `mark`."""
    if isinstance(form, dict):
        return mark in form or any(holds(mark, part) for part in form.values())
    return isinstance(form, list) and any(holds(mark, part) for part in form)


def _array_parts(array: Any) -> list[Any]:
    return [array.dtype.str, list(array.shape), array.tobytes()]


def _array(parts: list[Any]) -> Any:
    return np.frombuffer(parts[2], parts[0]).reshape(parts[1]).copy()


def _moment(kind: Any) -> tuple[Any, Callable[[Any], Any], Callable[[Any], Any]]:
    # Text would keep only the offset of a time zone.
    return (
        kind,
        lambda value: [value.replace(tzinfo=None).isoformat(), value.tzinfo, value.fold],
        lambda parts: kind.fromisoformat(parts[0]).replace(tzinfo=parts[1], fold=parts[2]),
    )


_KINDS: dict[str, tuple[Any, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "float": (float, repr, float),
    "complex": (complex, lambda value: [value.real, value.imag], lambda parts: complex(*parts)),
    "bytes": (bytes, lambda value: base64.b64encode(value).decode(), base64.b64decode),
    "tuple": (tuple, list, tuple),
    "set": (set, list, set),
    "frozenset": (frozenset, list, frozenset),
    "dict": (dict, lambda value: [list(pair) for pair in value.items()], dict),
    "range": (range, lambda value: [value.start, value.stop, value.step], lambda parts: range(*parts)),
    "array": (np.ndarray, _array_parts, _array),
    "scalar": (np.generic, lambda value: _array_parts(np.asarray(value)), lambda parts: _array(parts)[()]),
    "path": (type(pathlib.Path()), str, pathlib.Path),
    "date": (datetime.date, str, datetime.date.fromisoformat),
    "datetime": _moment(datetime.datetime),
    "time": _moment(datetime.time),
    "timezone": (datetime.timezone, lambda value: value.utcoffset(None), datetime.timezone),
    "timedelta": (
        datetime.timedelta,
        lambda value: [value.days, value.seconds, value.microseconds],
        lambda parts: datetime.timedelta(*parts),
    ),
    "decimal": (decimal.Decimal, str, decimal.Decimal),
    "fraction": (fractions.Fraction, str, fractions.Fraction),
}
"""By tag: a type, how to take a value of it apart, and how to put it together. A subclass is another type."""
_TAGS = {kind: tag for tag, (kind, _, _) in _KINDS.items()}


def decode(form: Any) -> Any:
    """Return the value of a form that holds no `CODE`."""
    if isinstance(form, list):
        return [decode(part) for part in form]
    if not isinstance(form, dict):
        return form
    if _TYPE in form:
        return _KINDS[form[_TYPE]][2](decode(form["value"]))
    return {key: decode(part) for key, part in form.items()}


class Encoder:
    """Gives the forms of values, and notes the user's code that they lead to."""

    def __init__(self) -> None:
        self._seen: dict[int, tuple[Any, Any]] = {}
        self._reached: dict[str, Any] = {}
        self._packages: set[str] = set()
        self._names: set[str] = set()

    def encode(self, value: Any) -> Any:
        """Return the JSON form of `value`, which `decode` undoes unless it holds `CODE`."""
        self._seen = {}
        try:
            return self._encode(value)
        except RecursionError:
            return {CODE: code_name(value), UNSEEN: True}

    def include(self, code: Any) -> None:
        """Note a factory, a game or a topology. It was written for netcomm, so it counts even if it is installed."""
        if not source.is_bundled(module := code_name(code).partition(":")[0]):
            self._packages.add(module.partition(".")[0])
        if not _is_found_by_name(code):
            self._reached.setdefault(f"{code_name(code)}()", code)
        self.encode(code)

    def code(self, *, objects: bool = True) -> dict[str, str]:
        """Return a digest of each function, class and variable that was noted, and of those that they use in turn.

        Without `objects`, leave out the variables that hold more than plain data, such as a generator.
        """
        forms: dict[str, Any] = {}
        of_the_call: dict[str, Any] = {}
        while waiting := sorted(self._reached.keys() - forms.keys()):
            for name in waiting:
                value = self._reached[name]
                entries = vars(value) if isinstance(value, argparse.Namespace | types.SimpleNamespace) else value
                if code_name(value) == name:
                    forms[name] = self.encode(_Inside(value))
                    del forms[name][CODE]
                elif type(entries) is dict:  # A script's arguments, perhaps.
                    forms[name] = self.encode({key: entries[key] for key in entries if key not in _OF_THE_CALL})
                    of_the_call |= {f"{name}.{key}": entries[key] for key in _OF_THE_CALL if key in entries}
                else:
                    forms[name] = self.encode(value)
        forms |= {name: self.encode(value) for name, value in of_the_call.items() if name.split(".")[-1] in self._names}
        kept = sorted(name for name, form in forms.items() if objects or not holds(CODE, form))
        return {name: digest(forms[name])[:16] + UNSEEN * holds(UNSEEN, forms[name]) for name in kept}

    def _is_own(self, module: str) -> bool:
        return module.partition(".")[0] in self._packages or source.is_own(module)

    def _encode(self, value: Any) -> Any:
        kind = type(value)
        if value is None or kind in (bool, int, str, Outline) or (kind is float and math.isfinite(value)):
            return value
        if id(value) not in self._seen:  # Each object is walked once, and is held so that its ID is not used again.
            self._seen[id(value)] = value, {CODE: code_name(value), "cycle": True}
            self._seen[id(value)] = value, self._walk(value)
        return self._seen[id(value)][1]

    def _walk(self, value: Any) -> Any:
        kind = type(value)
        if kind is list:
            return [self._encode(item) for item in value]
        if kind is dict and all(type(key) is str and not key.startswith("$") for key in value):
            return {key: self._encode(item) for key, item in value.items() if not is_secret(key, item)}
        tag = _TAGS.get(np.generic if isinstance(value, np.generic) else kind)
        if tag and not (tag in ("array", "scalar") and value.dtype.kind not in "biufcmMSU"):
            parts = self._encode(_KINDS[tag][1](value))
            return {_TYPE: tag, "value": sorted(parts, key=json.dumps) if kind in (set, frozenset) else parts}
        name, is_named = {CODE: code_name(value)}, _is_found_by_name(value)
        if self._is_own(code_name(code := value if is_named else kind).partition(":")[0]):
            self._reached.setdefault(code_name(code), code)
        if is_named or kind is Named:
            return name
        try:
            content = self._encode(self._content(value.value if kind is _Inside else value))
        except RecursionError:
            raise
        except Exception:  # Each kind of object has its own way to refuse a look inside.
            return {**name, UNSEEN: True}
        marks = {UNSEEN: holds(UNSEEN, content), SOURCE: kind is types.FunctionType or holds(SOURCE, content)}
        return {**name, "digest": digest(content)[:32], **{mark: True for mark, is_set in marks.items() if is_set}}

    def _content(self, value: Any) -> Any:
        """Return what tells an object from others of its name. Nothing in it may depend on the process."""
        match value:
            case enum.Enum():
                return [value.name, value.value]
            case types.ModuleType():
                self._follow("", value, ())
                return value.__name__
            case functools.partial():
                return [value.func, value.args, value.keywords]
            case types.MethodType():
                return [value.__func__, value.__self__]
            case types.FunctionType():
                return self._function(value)
            case staticmethod() | classmethod():
                return value.__func__
            case functools.cached_property():
                return value.func
            case property():
                return [value.fget, value.fset]
            case type():
                return [value.__bases__, _members(value)]
            case io.IOBase() if value.closed or not value.readable():  # What is written there changes no run.
                return None
            case nx.Graph() if store_of(value) and value.number_of_edges() > MOST_LISTED_EDGES:
                return [value.graph, dict(Outline.of(value))]
            case nx.Graph():  # Without the views that it caches, and with a lazy graph's attributes as plain dicts.
                parts = value.nodes(data=True), value.edges(data=True)
                return [value.graph, *([(*ends, dict(data)) for *ends, data in part] for part in parts)]
            case np.ndarray() | np.generic():
                return [str(value.dtype), value.tolist()]
            case set() | frozenset():
                return [set(value), getattr(value, "__dict__", None)]
        if isinstance(value, _HOLD_NOTHING) or any(value is generator for generator in _GLOBAL_GENERATORS):
            return None
        if "__wrapped__" in getattr(value, "__dict__", ()):  # As under functools.cache or numba.njit.
            return value.__wrapped__
        if dataclasses.is_dataclass(value):
            return {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}
        if hasattr(value, "__array__"):  # A tensor, or a table with its labels.
            array = np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)
            return [array, [list(axis) for axis in getattr(value, "axes", ())]]
        # What `copy` would take from it.
        reducer: Any = copyreg.dispatch_table.get(type(value))
        parts = reducer(value) if reducer else value.__reduce_ex__(4)
        return parts if isinstance(parts, str) else [list(p) if isinstance(p, Iterator) else p for p in parts]

    def _function(self, function: types.FunctionType) -> list[Any]:
        code, module, names = function.__code__, function.__globals__.get("__name__", ""), source.names_in(function)
        if "__file__" not in function.__globals__ or self._is_own(module):
            self._names |= names
            for name, value in source.used_by(function):
                self._follow(f"{module}:{name}", value, names)
        parameters = reversed(code.co_varnames[: code.co_argcount])
        held = dict(zip(parameters, reversed(function.__defaults__ or ()), strict=False))
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # It has no value yet.
                held[name] = cell.cell_contents
            if isinstance(held.get(name), types.ModuleType):
                self._follow("", held.pop(name), names)
        return [source.source_of(function), held, function.__kwdefaults__, vars(function)]

    def _follow(self, path: str, value: Any, names: Collection[str], above: Collection[Any] = ()) -> None:
        """Note a variable. Of a module of the user's, note what has one of these `names`, or all if that is unclear."""
        name = path.partition(":")[2]
        if not isinstance(value, types.ModuleType):
            if not (name.startswith("__") or is_secret(name, value)):
                self._reached.setdefault(path, value)
        elif value not in above and self._is_own(value.__name__):
            used = [] if "getattr" in names else [each for each in vars(value) if each in names]
            for each in used or list(vars(value)):
                self._follow(f"{value.__name__}:{each}", vars(value)[each], names, [*above, value])


@dataclasses.dataclass(frozen=True)
class _Inside:
    """A function or a class, to be encoded by what it holds and not by its name."""

    value: Any


def _members(kind: type) -> dict[str, Any]:
    """Return what was written in the body of a class, and not what Python or `dataclass` has added."""
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    members = {field.name: field.default_factory for field in fields if callable(field.default_factory)}
    for name, member in sorted(vars(kind).items()):
        code = getattr(inspect.unwrap(member), "__code__", None) if inspect.isfunction(member) else None
        if not code.co_qualname.startswith("__create_fn__") if code else not name.startswith(("__", "_abc")):
            members[name] = member
    return members


def _is_found_by_name(value: Any) -> bool:
    """Return whether `value` is a function or a class that its name alone stands for."""
    module, _, path = code_name(value).partition(":")
    found: Any = sys.modules.get(module)
    for part in path.split("."):
        found = getattr(found, part, None)
    return found is value
