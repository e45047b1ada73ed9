"""Settings and results as plain JSON values."""

import dataclasses
import functools
import json
import math
import os
from collections.abc import Mapping
from typing import Any

import networkx as nx
import numpy as np

from netcomm_env.core.graphs import graph_as_dict

CODE = "$code"
"""Marks a setting that its record cannot bring back, such as a function: a folder never causes an import."""


def code_name(function: Any) -> str:
    """Return "module:name" for a function, a class or a callable object."""
    while isinstance(function, functools.partial):
        function = function.func
    named = function if hasattr(function, "__qualname__") else type(function)
    return f"{named.__module__}:{named.__qualname__}"


def plain(value: Any, *, as_setting: bool = False) -> Any:
    """Return `value` in JSON's types.

    Strict JSON readers refuse NaN and infinity. In a result they become None, which would be another setting.
    """
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        return {CODE: f"math:{value}"} if as_setting else None
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, nx.Graph):
        return graph_as_dict(value)
    if isinstance(value, Mapping):
        return {str(key): plain(item, as_setting=as_setting) for key, item in value.items()}
    if isinstance(value, list | tuple | range | set | frozenset):
        items = [plain(item, as_setting=as_setting) for item in value]
        return sorted(items, key=repr) if isinstance(value, set | frozenset) else items
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    content = _content(value)
    return {CODE: code_name(value)} | ({} if content is None else {"content": plain(content, as_setting=as_setting)})


def _content(value: Any) -> Any:
    """Return what tells an object from others of its name, as far as that can be seen."""
    if isinstance(value, type):
        return None
    if isinstance(value, functools.partial):
        return [*value.args, value.keywords]
    if hasattr(value, "__array__"):
        return np.asarray(value)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.init}
    return None


def to_json(value: Any) -> bytes:
    """Return the content of a JSON file, with a line for each entry of the top two levels."""

    def lines(item: Any, depth: int) -> str:
        if not isinstance(item, dict) or not item or depth == 2:
            return json.dumps(item)
        indent = "\n" + "  " * depth
        entries = (f"{indent}  {json.dumps(key)}: {lines(part, depth + 1)}" for key, part in item.items())
        return "{" + ",".join(entries) + indent + "}"

    return (lines(plain(value), 0) + "\n").encode()


def with_nan(values: Mapping[str, Any]) -> dict[str, float]:
    """Return stored metrics as floats, with NaN for None."""
    return {name: math.nan if value is None else value for name, value in values.items()}
