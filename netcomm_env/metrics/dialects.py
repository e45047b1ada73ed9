"""Which agents share a code."""

import numpy as np

from netcomm_env.core.arrays import Array, mean_of_known, shares
from netcomm_env.metrics.information import consistency, js_divergence

NO_DIALECT = -1
MIN_CONSISTENCY = 0.1
"""Below this, an agent's messages say too little about its actions to count as a code."""
MAX_DIVERGENCE = 0.1
"""In bits. Codes that differ in one of four equally used messages are about 0.18 apart at ε = 0.1."""


def assign_dialects(counts: Array) -> Array:
    """Return each agent's dialect, shape (n_agents,), from the `counts` of a `Tally`.

    Dialect 0 is the largest; `NO_DIALECT` marks an agent without a code. The most consistent agent
    that is left founds a dialect, and takes in those whose dictionaries are near its own. Roles are
    compared apart, since on a ring neighbours often speak one code and listen in another. Each
    message is weighted by how much the two agents use it.
    """
    dictionaries = counts.reshape(len(counts), -1, counts.shape[-1])
    strength = np.nan_to_num(mean_of_known(consistency(counts), axis=1))
    usage = shares(dictionaries.sum(axis=-1))
    labels = np.full(len(counts), NO_DIALECT)
    left = np.argsort(-strength, kind="stable")[: np.count_nonzero(strength >= MIN_CONSISTENCY)]
    sizes: list[int] = []
    while len(left):
        # A message that only one of the two uses counts as wholly different.
        by_message = np.nan_to_num(js_divergence(dictionaries[left], dictionaries[left[0]]), nan=1.0)
        near = (by_message * (usage[left] + usage[left[0]]) / 2).sum(axis=-1) <= MAX_DIVERGENCE
        labels[left[near]] = len(sizes)
        sizes.append(int(near.sum()))
        left = left[~near]
    ranks = np.argsort(np.argsort(-np.array(sizes), kind="stable"))
    return np.asarray(np.append(ranks, NO_DIALECT)[labels])
