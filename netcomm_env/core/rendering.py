"""The render modes, for any game that can describe and draw itself."""

from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np

from netcomm_env.core.arrays import Array
from netcomm_env.core.game import TurnGame
from netcomm_env.core.options import unknown

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RENDER_MODES = ["ansi", "rgb_array", "human"]
RENDER_FPS = 4
_INCHES = (6.4, 4.8)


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


class Viewer:
    """Renders one game in one mode."""

    def __init__(self, game: TurnGame, mode: str | None) -> None:
        if mode is not None and mode not in RENDER_MODES:
            raise ValueError(unknown("render_mode", mode, RENDER_MODES))
        self.game, self.mode = game, mode
        self._window: Figure | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_window": None}

    def render(self) -> Any:
        """Return text for `ansi` and pixels for `rgb_array`; update the window for `human`."""
        if self.mode is None:
            gymnasium.logger.warn("render() does nothing unless the environment has a render_mode")
            return None
        self.game.require_started()
        if self.mode == "ansi":
            return self.game.text()
        if self.mode == "rgb_array":
            figure = new_figure(*_INCHES)
            self.game.draw(figure)
            return pixels(figure)
        from matplotlib import pyplot

        self._window = self._window or pyplot.figure(figsize=_INCHES, layout="constrained")
        self._window.clear()
        self.game.draw(self._window)
        if self._window.canvas.required_interactive_framework:
            pyplot.pause(1 / RENDER_FPS)
        else:  # There is no screen to show the figure on.
            print(self.game.text())
        return None

    def refresh(self) -> None:
        """Show a new state in `human` mode, where nobody calls `render`."""
        if self.mode == "human":
            self.render()

    def close(self) -> None:
        """Close the window, if there is one."""
        if self._window is not None:
            from matplotlib import pyplot

            pyplot.close(self._window)
            self._window = None
