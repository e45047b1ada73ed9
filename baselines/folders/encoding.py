"""Settings and results as plain JSON values, for people to read. `exact` keeps their types."""

import dataclasses
import datetime
import enum
import functools
import json
import math
import numbers
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import networkx as nx
import numpy as np

from baselines.folders.exact import MOST_LISTED_EDGES, Encoder, Named, digest
from baselines.folders.exact import code_name as code_name
from baselines.folders.outlines import Outline, outlined
from baselines.folders.private import CODE, TEXT, shareable
from netcomm_env.core.graph_arrays import is_large
from netcomm_env.core.graphs import graph_as_dict


def plain(value: Any, *, as_setting: bool = False) -> Any:
    """Return `value` in JSON's types.

    Strict JSON readers refuse NaN and infinity. In a result they become None, which would be another setting.
    A large graph in a setting becomes its `Outline`.
    """
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        return {CODE: f"math:{value}"} if as_setting else None
    if value is None or isinstance(value, str | int | float | Outline):
        return value
    if isinstance(value, nx.Graph):
        with suppress(TypeError, ValueError):  # A learner's own graph may have nodes that cannot be ordered.
            is_outlined = is_large(value) if as_setting else value.number_of_edges() > MOST_LISTED_EDGES
            return Outline.of(value) if is_outlined else graph_as_dict(value)
    if isinstance(value, Mapping):
        return {str(key): plain(item, as_setting=as_setting) for key, item in value.items()}
    if isinstance(value, list | tuple | range | set | frozenset):
        items = [plain(item, as_setting=as_setting) for item in value]
        return sorted(items, key=repr) if isinstance(value, set | frozenset) else items
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    marker: dict[str, Any] = {CODE: code_name(value)}
    if (content := _content(value)) is not None:
        return marker | {"content": plain(outlined(content) if as_setting else content, as_setting=as_setting)}
    return marker | ({TEXT: text} if as_setting and (text := _text(value)) else {})


def readable(setting: Any) -> Any:
    """Return the text of a plain setting that has one, and any other as it is."""
    return setting.get(TEXT, setting) if isinstance(setting, dict) else setting


def recorded(name: str, value: Any, encoder: Encoder) -> tuple[Any, Any]:
    """Return an option as a folder holds it: its plain setting, and its exact form, or None if the first says all."""
    value = outlined(value)
    setting, form = plain(value, as_setting=True), encoder.encode(value)
    if digest(shown := shareable(setting, name)) != digest(setting):
        return shown, None
    return setting, None if digest(form) == digest(setting) else form


def outward(form: Any, *, texts: bool = True) -> Any:
    """Return a setting or an exact form without the digests of its objects or, unless `texts`, their texts either."""
    if isinstance(form, list):
        return [outward(part, texts=texts) for part in form]
    if not isinstance(form, dict):
        return form
    if CODE in form:
        text = re.sub(r".* #\w{8}$", "", form.get(TEXT, ""), flags=re.DOTALL) if texts else ""
        form = {key: form[key] for key in (CODE, "content") if key in form} | ({TEXT: text} if text else {})
    return {key: outward(part, texts=texts) for key, part in form.items()}


def _text(value: Any) -> str | None:
    if isinstance(value, enum.Enum | datetime.date | datetime.time | datetime.timedelta | numbers.Number | bytes):
        return str(value)
    form = Encoder().encode(value)
    return f"{form[CODE]} #{form['digest'][:8]}" if "digest" in form else None


def _content(value: Any) -> Any:
    """Return what tells an object from others of its name, as far as that can be seen."""
    if isinstance(value, type | Named):
        return None
    if isinstance(value, functools.partial):
        return [*value.args, value.keywords]
    if hasattr(value, "__array__"):
        return np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)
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
