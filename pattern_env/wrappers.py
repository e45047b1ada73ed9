"""Wrappers that measure any algorithm. They are those of `netcomm_env`, which serve both games."""

from netcomm_env.wrappers import RecordMetrics, TensorBoard

__all__ = ["RecordMetrics", "TensorBoard"]
