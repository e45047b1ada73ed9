"""Matplotlib figures that need no screen. Matplotlib is imported only when one is made."""

from typing import TYPE_CHECKING

import numpy as np

from netcomm_env.core.arrays import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def new_figure(width: float, height: float) -> "Figure":
    """Return a figure, sized in inches, that needs no screen and that pyplot does not know of."""
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), dpi=100, layout="constrained")


def pixels(figure: "Figure") -> Array:
    """Return `figure` as uint8 RGB, shape (height, width, 3)."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3].copy()
