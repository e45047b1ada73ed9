"""Settings and results as plain JSON values."""

import functools
import json
import math
import os
from collections.abc import Mapping
from typing import Any

import networkx as nx
import numpy as np

from netcomm_env.core.options import Options
from netcomm_env.graphs import graph_as_dict
from pattern_env.patterns import PatternSet

CODE = "$code"
"""Marks a setting that was a function. Only its name is kept, and a folder never causes an import."""


def code_name(function: Any) -> str:
    """Return "module:name" for a function, a class or a callable object."""
    while isinstance(function, functools.partial):
        function = function.func
    named = function if hasattr(function, "__qualname__") else type(function)
    return f"{named.__module__}:{named.__qualname__}"


def plain(value: Any) -> Any:
    """Return `value` in JSON's types. NaN becomes None, since strict JSON readers refuse it."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, nx.Graph):
        return graph_as_dict(value)
    if isinstance(value, PatternSet):
        return plain(value.values)
    if isinstance(value, Options):
        return plain(value.as_dict())
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return {CODE: code_name(value)}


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
