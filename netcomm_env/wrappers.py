"""Wrappers that measure any algorithm, on any view of either game."""

import os
from typing import Any

from netcomm_env.core.monitor import Monitor, TensorBoardMonitor
from netcomm_env.core.monitored import games_behind, monitored

__all__ = ["RecordMetrics", "TensorBoard"]


def RecordMetrics(env: Any, **options: Any) -> Any:
    """Wrap `env` so that it keeps every round, and gives `.metrics()` and `.log` at any time.

    A seeded reset clears the record. An unseeded one keeps it, so metrics outlive automatic resets.
    `options` go to the game's `metrics.evaluate`: `window`, and for the networked game `estimator`.
    """
    return monitored(env, Monitor(games_behind(env), **options))


def TensorBoard(env: Any, log_dir: str | os.PathLike[str], *, every: int = 1000, **options: Any) -> Any:
    """Like `RecordMetrics`, and write the metrics to `log_dir` every `every` rounds.

    On a vector view the curves are means over the games. `close()` adds the pictures.
    """
    return monitored(env, TensorBoardMonitor(games_behind(env), log_dir, every, **options))
