"""The attributes of a pattern: which components its structure has."""

import numpy as np
from numpy.typing import ArrayLike

from netcomm_env.core.arrays import Array
from netcomm_env.metrics.messages import as_integers
from pattern_env.gp import COMPONENTS, GRAMMAR

_HAS_COMPONENT = np.array([[component in structure for component in COMPONENTS] for structure in GRAMMAR], np.int64)


def components_of(structures: ArrayLike) -> Array:
    """Return whether each of `structures` (n,), as indices into `GRAMMAR`, has L, P and R: 0 or 1, shape (n, 3)."""
    return np.asarray(_HAS_COMPONENT[as_integers("structures", structures, 0, len(GRAMMAR) - 1)])
