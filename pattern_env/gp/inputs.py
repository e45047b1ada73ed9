"""Checks on the numbers that users hand to kernels, processes and fits."""

import numpy as np
from numpy.typing import ArrayLike

from netcomm_env.core.arrays import Array, as_numbers


def as_vector(name: str, values: ArrayLike) -> Array:
    """Return `values` as finite floats of shape (n,), or raise a ValueError that names them."""
    vector = as_numbers(name, values)
    if vector.ndim != 1:
        raise ValueError(f"{name} must be one-dimensional, not of shape {vector.shape}")
    if not np.isfinite(vector).all():
        position = np.argmin(np.isfinite(vector))
        raise ValueError(f"{name} has NaN or infinity at position {position}: drop or fill such points")
    return vector


def as_series(x: ArrayLike, y: ArrayLike, *, min_points: int = 1) -> tuple[Array, Array]:
    """Return `x` and `y` as finite floats of one shape (n,), with n at least `min_points`."""
    x, y = as_vector("x", x), as_vector("y", y)
    if len(x) != len(y):
        raise ValueError(f"x and y must have the same length, not {len(x)} and {len(y)}")
    if len(x) < min_points:
        raise ValueError(f"too few points: need at least {min_points}, not {len(x)}")
    return x, y
