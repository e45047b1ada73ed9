"""The algorithms with options that are tuned for the coordination game."""

from baselines.algorithms.policy import PolicyAlgorithm
from baselines.algorithms.ppo import PPO
from baselines.algorithms.reinforce import Reinforce


class _Preset(PolicyAlgorithm):
    """With more entropy, or less, agents more often settle on matches that need no channel."""

    hidden_sizes, batch_size, entropy_weight, entropy_falls = (64,), 16, 0.05, False


class CoordinationPPO(_Preset, PPO):
    """PPO."""

    learning_rate, epochs = 0.02, 4


class CoordinationReinforce(_Preset, Reinforce):
    """REINFORCE."""
