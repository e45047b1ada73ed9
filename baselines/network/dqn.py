"""A released path to `baselines.learners.coordination.dqn`."""

from baselines.learners.coordination.dqn import DQN, TwoHeadDQN
from baselines.learners.coordination.options import DQNOptions

__all__ = ["DQN", "DQNOptions", "TwoHeadDQN"]
