"""A released path to `baselines.learners.coordination.options`."""

from baselines.learners.coordination.options import DQNOptions, TwoHeadOptions

__all__ = ["DQNOptions", "TwoHeadOptions"]
