"""The options of the stacked trainer. This file does not import PyTorch, so flags come at once."""

from dataclasses import dataclass

from baselines.learners.options import TorchOptions
from netcomm_env.core.options import option


@dataclass(frozen=True)
class StackedOptions(TorchOptions):
    """What every learner on the stacked trainer takes."""

    populations: int = option(1, "Independent populations, trained at once and each listed.", low=1, high=10**5)
    reset_optimizers: bool = option(False, "Start every agent's Adam afresh whenever a newcomer arrives.")
