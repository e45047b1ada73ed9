"""From the text that stands for an agent in a file to its name or number."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

import numpy as np

from netcomm_env.core.arrays import Array
from netcomm_env.core.graphs import MAX_AGENTS
from netcomm_env.files.tables import FilePath

# Spreadsheets write 12 as 12.0, R writes 100000 as 1e+05, and NumPy does both.
_NUMBER = re.compile(r"[-+]?\d{1,30}(\.\d*)?([eE][-+]\d\d?)?")
_NO_AGENT = re.compile(r"#?n/?a|nan|none|null|inf|total|#\S+[!?]", re.IGNORECASE)


def two_spellings(names: Iterable[str], shortest: int = 2) -> str | None:
    """Return, in words, two of the names that differ only in letter case, spacing or a last dot."""
    seen: dict[str, str] = {}
    for name in names:
        other = seen.setdefault(" ".join(unicodedata.normalize("NFKC", name).casefold().rstrip(".").split()), name)
        if other != name and len(name) >= shortest:
            return f"{other!r} and {name!r}"
    return None


def agent_numbers(path: FilePath, cells: Array) -> tuple[Array, list[Any]]:
    """Return the number of the agent in each of `cells`, int32 of the same shape, and the agents' labels by number.

    The labels are ints in numeric order if all are whole numbers, and otherwise names in the order that they come.
    """
    import pandas as pd

    codes, distinct = pd.factorize(cells.ravel())
    if len(distinct) > MAX_AGENTS:
        raise ValueError(f"{path} names {len(distinct):,} agents, and the limit is {MAX_AGENTS:,}: use a part of it")
    labels: dict[str, Any] = {cell: unicodedata.normalize("NFC", cell.strip()) for cell in distinct}
    words = [name for name in labels.values() if not _NUMBER.fullmatch(name)]
    if 0 < len(words) < len(labels) and all(map(_NO_AGENT.fullmatch, words)):
        raise ValueError(f"{path}: {words[0]!r} stands among numbered agents: give its number, or remove its rows")
    if not words and all(Decimal(name) == int(Decimal(name)) for name in labels.values()):
        labels = dict(sorted(((cell, int(Decimal(name))) for cell, name in labels.items()), key=lambda item: item[1]))
    numbers = {label: number for number, label in enumerate(dict.fromkeys(labels.values()))}
    return np.array([numbers[labels[cell]] for cell in distinct], np.int32)[codes].reshape(cells.shape), list(numbers)
