"""Information measures on tables of counts. Each gives NaN where a table is empty."""

import numpy as np

from netcomm_env.core.arrays import Array, shares


def entropy(counts: Array) -> Array:
    """Return the entropy in bits along the last axis."""
    p = shares(counts)
    return np.asarray(0.0 - (p * np.log2(np.where(p > 0, p, 1.0))).sum(-1))


def mutual_information(joint: Array) -> Array:
    """Return the mutual information in bits between the last two axes."""
    together = entropy(joint.reshape(*joint.shape[:-2], joint.shape[-2] * joint.shape[-1]))
    return np.asarray(np.maximum(entropy(joint.sum(-1)) + entropy(joint.sum(-2)) - together, 0.0))


def consistency(joint: Array, *, when_constant: float = 0.0) -> Array:
    """Return the mutual information of the last two axes over the mean of their entropies, in [0, 1]."""
    mean_entropy = (entropy(joint.sum(-1)) + entropy(joint.sum(-2))) / 2
    with np.errstate(invalid="ignore", divide="ignore"):
        ratio = np.minimum(mutual_information(joint) / mean_entropy, 1.0)
    return np.where(mean_entropy == 0, when_constant, ratio)


def js_divergence(first: Array, second: Array) -> Array:
    """Return the Jensen–Shannon divergence in bits along the last axis: exactly 0 for equal shares."""
    p, q = np.broadcast_arrays(shares(first), shares(second))
    middle = (p + q) / 2
    with np.errstate(invalid="ignore", divide="ignore"):
        terms = sum(side * np.log2(np.where(side > 0, side / middle, 1.0)) for side in (p, q))
    return np.asarray(np.maximum(np.sum(terms, axis=-1) / 2, 0.0))


def js_distance(first: Array, second: Array) -> Array:
    """Return the Jensen–Shannon distance along the last axis: the root of the divergence in nats."""
    return np.asarray(np.sqrt(js_divergence(first, second) * np.log(2)))
