"""Options that learners of both games share."""

from dataclasses import dataclass

from netcomm_env.core.options import Options, option


@dataclass(frozen=True)
class TorchOptions(Options):
    """A network trained by PyTorch."""

    hidden_sizes: tuple[int, ...] = option((64, 64), "Units in each hidden layer.", low=1, high=8192)
    learning_rate: float = option(1e-3, "Adam's step size.", low=0, high=10)
    device: str = option("cpu", "Where PyTorch computes: cpu, cuda, cuda:1, ...")
