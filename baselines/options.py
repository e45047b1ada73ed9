"""Options that learners of both games share."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from netcomm_env.core.options import Options, option


def network_size(layers: Sequence[int], rows: int) -> int:
    """Return the bytes of a network's weights, slopes and two moments, and of a pass over `rows` there and back."""
    return 16 * sum((inputs + 1) * outputs for inputs, outputs in itertools.pairwise(layers)) + 8 * rows * sum(layers)


@dataclass(frozen=True)
class LearnerOptions(Options):
    """The options of a learner that takes memory."""

    def size(self, config: Any) -> int:
        """Return roughly how many bytes the learners take in the environment of `config`."""
        raise NotImplementedError


@dataclass(frozen=True)
class TorchOptions(LearnerOptions):
    """A network trained by PyTorch."""

    hidden_sizes: tuple[int, ...] = option((64, 64), "Units in each hidden layer.", low=1, high=8192)
    learning_rate: float = option(1e-3, "Adam's step size.", low=0, high=10)
    device: str = option("cpu", "Where PyTorch computes: cpu, cuda, cuda:1, ...")
