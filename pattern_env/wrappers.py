"""Wrappers that measure any algorithm. They are those of `netcomm_env`, which serve every game."""

from netcomm_env.wrappers import RecordMetrics, TensorBoard

__all__ = ["RecordMetrics", "TensorBoard"]
