"""A released path to `baselines.learners.coordination.weights`."""

from baselines.learners.coordination.weights import glorot_weights

__all__ = ["glorot_weights"]
