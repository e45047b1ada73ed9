"""Reads series from a user's text table."""

import os
from collections.abc import Sequence
from typing import Literal

from netcomm_env.core.arrays import Array

Layout = Literal["columns", "rows"]


def read_series(
    path: str | os.PathLike[str], *, layout: Layout | None = None, columns: Sequence[str] | None = None
) -> list[Array]:
    """Return the series in a file."""
    return []
