"""The random kernels behind generated patterns. The ranges imitate the study's stimuli."""

import operator
from functools import reduce

import numpy as np

from pattern_env.gp import GRAMMAR, RBF, Kernel, Linear, Periodic, SpectralMixture

# Lengths are in canvas widths, and frequencies in cycles across the canvas.
PERIOD = (0.28, 0.55)
PERIODIC_WIDTH = (0.7, 1.1)
RBF_LENGTH = (0.05, 0.12)
LINEAR_OFFSET = (0.0, 1.0)
TREND_RATIO = (0.15, 8.0)
"""The sd of a line's rise across the canvas, where P and R have sd 1. Log-uniform."""

N_COMPONENTS = (2, 6)
WEIGHT = (0.1, 1.0)
FREQUENCY = (0.0, 4.0)
BANDWIDTH = (0.5, 2.2)


def compositional_kernel(rng: np.random.Generator) -> tuple[Kernel, int]:
    """Return a random kernel of the grammar, and its index in `GRAMMAR`."""
    structure = int(rng.integers(len(GRAMMAR)))
    trend = float(np.exp(rng.uniform(*np.log(TREND_RATIO))))
    bases: dict[str, Kernel] = {
        "L": Linear(rng.uniform(*LINEAR_OFFSET), trend**2),
        "P": Periodic(rng.uniform(*PERIOD), rng.uniform(*PERIODIC_WIDTH), 1.0),
        "R": RBF(rng.uniform(*RBF_LENGTH), 1.0),
    }
    terms = (reduce(operator.mul, (bases[letter] for letter in term)) for term in GRAMMAR[structure].split("+"))
    return reduce(operator.add, terms), structure


def spectral_kernel(rng: np.random.Generator) -> tuple[Kernel, int]:
    """Return a random spectral mixture of unit variance, and -1: it has no place in the grammar."""
    count = int(rng.integers(*N_COMPONENTS, endpoint=True))
    weights, frequencies, bandwidths = (rng.uniform(*bounds, size=count) for bounds in (WEIGHT, FREQUENCY, BANDWIDTH))
    return SpectralMixture(weights / weights.sum(), frequencies, bandwidths), -1
