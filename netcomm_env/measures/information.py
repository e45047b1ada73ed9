"""Information measures on tables of counts. Each gives NaN where a table is empty."""

import math

import numpy as np

from netcomm_env.core.arrays import Array
from netcomm_env.core.compiling import compiled, jitable


def entropy(counts: Array) -> Array:
    """Return the entropy in bits along the last axis."""
    out = np.empty(counts.shape[:-1])
    _entropies(_rows(counts), out.reshape(-1))
    return out


def mutual_information(joint: Array) -> Array:
    """Return the mutual information in bits between the last two axes."""
    return _information(joint)[0]


def consistency(joint: Array, *, when_constant: float = 0.0) -> Array:
    """Return the mutual information of the last two axes over the mean of their entropies, in [0, 1]."""
    shared, apart = _information(joint)
    is_constant = apart == 0
    return np.where(is_constant, when_constant, np.minimum(2 * shared / (apart + is_constant), 1.0))


def js_divergence(first: Array, second: Array) -> Array:
    """Return the Jensen–Shannon divergence in bits along the last axis: exactly 0 for equal shares."""
    if first.shape != second.shape:
        first, second = np.broadcast_arrays(first, second)
    out = np.empty(first.shape[:-1])
    _divergences(_rows(first), _rows(second), out.reshape(-1))
    return out


def js_distance(first: Array, second: Array) -> Array:
    """Return the Jensen–Shannon distance along the last axis: the root of the divergence in nats."""
    return np.asarray(np.sqrt(js_divergence(first, second) * np.log(2)))


def _information(joint: Array) -> tuple[Array, Array]:
    """Return the mutual information of the last two axes, and the sum of their entropies."""
    apart = entropy(joint.sum(-1)) + entropy(joint.sum(-2))
    together = entropy(joint.reshape(*joint.shape[:-2], joint.shape[-2] * joint.shape[-1]))
    return np.maximum(apart - together, 0.0), apart


def _rows(counts: Array) -> Array:
    return counts.astype(float, order="C").reshape(math.prod(counts.shape[:-1]), counts.shape[-1])


# These two are compiled because a run measures its small tables thousands of times.
@compiled
def _entropies(rows: Array, out: Array) -> None:
    for index in range(len(rows)):
        total, bits = rows[index].sum(), 0.0
        for count in rows[index]:
            if count > 0:
                bits -= count / total * math.log2(count / total)
        out[index] = bits if total > 0 else math.nan


@compiled
def _divergences(first: Array, second: Array, out: Array) -> None:
    for index in range(len(first)):
        out[index] = divergence(first[index], second[index])


@jitable
def divergence(first: Array, second: Array) -> float:
    """Return `js_divergence` for two rows of counts, in compiled code."""
    totals, bits = (first.sum(), second.sum()), 0.0
    if not (totals[0] > 0 and totals[1] > 0):
        return math.nan
    for column in range(len(first)):
        p, q = first[column] / totals[0], second[column] / totals[1]
        for side in (p, q):
            if side > 0:
                bits += side * math.log2(2 * side / (p + q))
    return max(bits / 2, 0.0)
