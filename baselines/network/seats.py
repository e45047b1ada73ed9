"""The seats of a population, and the first weights of whoever takes one."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from baselines.agent import Seat, agent_generator
from baselines.runs.plan import Plan
from netcomm_env.core.arrays import Array
from netcomm_env.table import Table


def seats_of(plan: Plan, peers: Mapping[str, Any]) -> Iterator[Seat]:
    """Yield each agent's seat."""
    table = Table(plan.config)
    rates = plan.run.rates(len(table.names))
    for number, name in enumerate(table.names):
        spaces = table.observation_space(number), table.action_space(number)
        yield Seat(
            name,
            number,
            *spaces,
            agent_generator(plan.seed, number),
            plan.env_options,
            peers,
            plan.config,
            rates.get(number),
        )


def glorot_weights(sizes: Sequence[int], rng: np.random.Generator) -> dict[str, Array]:
    """Return Glorot-uniform weights, shape (outputs, inputs), and zero biases, under PyTorch's names."""
    weights = {}
    for layer, (inputs, outputs) in enumerate(itertools.pairwise(sizes)):
        limit = np.sqrt(6 / (inputs + outputs))
        weights[f"{2 * layer}.weight"] = rng.uniform(-limit, limit, (outputs, inputs)).astype(np.float32)
        weights[f"{2 * layer}.bias"] = np.zeros(outputs, np.float32)
    return weights
