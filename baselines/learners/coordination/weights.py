"""The first weights of the coordination game's networks."""

import itertools
from collections.abc import Sequence

import numpy as np

from netcomm_env.core.arrays import Array


def glorot_weights(sizes: Sequence[int], rng: np.random.Generator) -> dict[str, Array]:
    """Return Glorot-uniform weights, shape (outputs, inputs), and zero biases, under PyTorch's names."""
    weights = {}
    for layer, (inputs, outputs) in enumerate(itertools.pairwise(sizes)):
        limit = np.sqrt(6 / (inputs + outputs))
        weights[f"{2 * layer}.weight"] = rng.uniform(-limit, limit, (outputs, inputs)).astype(np.float32)
        weights[f"{2 * layer}.bias"] = np.zeros(outputs, np.float32)
    return weights
