"""The functions that make environments."""

from typing import Any

from netcomm_env.config import Config
from netcomm_env.core.aec import AECView
from netcomm_env.table import Table


def make(id: str, *, render_mode: str | None = None, **options: Any) -> AECView:
    """Return the PettingZoo AEC environment `id`, such as "ring-v0".

    Observation: float32 in [0, 1], shape (1 + n_messages + n_actions,). Action: an integer,
    `message * n_actions + action`. `netcomm list ID` shows the options.
    """
    return AECView(Table(Config.of(id, **options), rendered=render_mode is not None), render_mode)
