"""What the PyTorch learners share: devices, isolation from global state, and checkpoints as arrays."""

import random
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from baselines.agent import global_generators_kept
from netcomm_env.core.arrays import Array

_ONE_AT_A_TIME = threading.RLock()  # A Dask worker runs its tasks on threads, which share the global generators.


@contextmanager
def isolated() -> Iterator[None]:
    """Compute on one thread, and put the global generators back afterwards.

    Small networks are fastest on one thread, and sums then come in one order on any number of cores.
    SB3 reseeds the global generators, which are the caller's.
    """
    with _ONE_AT_A_TIME:
        threads = torch.get_num_threads()
        try:
            with global_generators_kept(), threadpool_limits(1):
                torch.set_num_threads(1)
                yield
        finally:
            torch.set_num_threads(threads)


def seed_generators(seed: int) -> None:
    """Seed the global generators of Python, NumPy and PyTorch's CPU, from which a user's code may draw."""
    torch.default_generator.manual_seed(seed)
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002


def checked_device(name: str) -> torch.device:
    """Return the device `name`, or raise a ValueError if this PyTorch cannot compute on it."""
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0][:120]
        raise ValueError(f"device {name!r} cannot be used ({cause}): try cpu") from error
    return device


def module_state(module: torch.nn.Module) -> dict[str, Array]:
    """Return a copy of a module's weights."""
    return {name: tensor.cpu().numpy().copy() for name, tensor in module.state_dict().items()}


def restore_module(module: torch.nn.Module, state: Mapping[str, Array]) -> None:
    """Set a module's weights."""
    module.load_state_dict({name: torch.tensor(array) for name, array in state.items()})


def optimizer_state(optimizer: torch.optim.Optimizer) -> dict[str, Array]:
    """Return a copy of an optimiser's moments and step counts."""
    return {
        f"{parameter}.{name}": tensor.cpu().numpy().copy()
        for parameter, tensors in optimizer.state_dict()["state"].items()
        for name, tensor in tensors.items()
    }


def restore_optimizer(optimizer: torch.optim.Optimizer, state: Mapping[str, Array]) -> None:
    """Set an optimiser's moments and step counts."""
    tensors: dict[int, dict[str, torch.Tensor]] = {}
    for path, array in state.items():
        parameter, name = path.split(".")
        tensors.setdefault(int(parameter), {})[name] = torch.tensor(array)
    optimizer.load_state_dict({**optimizer.state_dict(), "state": tensors})
