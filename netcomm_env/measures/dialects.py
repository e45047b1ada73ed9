"""Which agents share a code."""

import numpy as np

from netcomm_env.core.arrays import Array, mean_of_known
from netcomm_env.core.compiling import compiled, jitable
from netcomm_env.measures.information import consistency, divergence
from netcomm_env.measures.structure import sampled_agents

NO_DIALECT = -1
MAX_GROUPED = 300
MIN_CONSISTENCY = 0.1
"""Below this, an agent's messages say too little about its actions to count as a code."""
MAX_DIVERGENCE = 0.1
"""In bits. Codes that differ in one of four equally used messages are about 0.18 apart at ε = 0.1."""


def assign_dialects(counts: Array) -> Array:
    """Return each agent's dialect, shape (n_agents,), from the `counts` of a `Tally`.

    Dialect 0 is the largest; `NO_DIALECT` marks an agent without a code. The most consistent agent
    that is left founds a dialect, and takes in those whose dictionaries are near its own. Roles are
    compared apart, since on a ring neighbours often speak one code and listen in another. Each
    message is weighted by the lesser of the two agents' use of it, so a private synonym makes no dialect.

    On a directed graph, an agent may play only one role. It founds a dialect last, since it shows only half of
    one. If two agents have no role in common, the code that one speaks is compared with the other's listening.
    """
    strength, roles = np.nan_to_num(mean_of_known(consistency(counts), axis=1)), counts.sum(axis=(2, 3)) > 0
    order, labels = np.lexsort((-strength, ~roles.all(axis=1))), np.full(len(counts), NO_DIALECT)
    _found_dialects(counts.astype(float, order="C"), roles, order[strength[order] >= MIN_CONSISTENCY], labels)
    ranks = np.argsort(np.argsort(-np.bincount(labels[labels >= 0]), kind="stable"))
    return np.asarray(np.append(ranks, NO_DIALECT)[labels])


@compiled
def _found_dialects(counts: Array, roles: Array, order: Array, labels: Array) -> None:
    n_dialects = 0
    for founder in order:
        if labels[founder] != NO_DIALECT:
            continue
        for agent in order:
            is_crossed = not ((roles[agent, 0] and roles[founder, 0]) or (roles[agent, -1] and roles[founder, -1]))
            if labels[agent] == NO_DIALECT and _is_near(counts[agent], counts[founder], is_crossed):
                labels[agent] = n_dialects
        n_dialects += 1


@jitable
def _is_near(own: Array, model: Array, is_crossed: bool) -> bool:
    totals, weight, bits = (own.sum(), model.sum()), 0.0, 0.0
    for role in range(len(own)):
        for message in range(own.shape[1]):
            first, second = own[role, message], model[1 - role if is_crossed else role, message]
            shared = min(first.sum() / totals[0], second.sum() / totals[1])
            if shared > 0:
                weight, bits = weight + shared, bits + shared * divergence(first, second)
    return bits < MAX_DIVERGENCE * weight


def assign_codes(counts: Array) -> Array:
    """Return the code that each agent speaks and the one that it understands, shape (n_agents, 2).

    They are grouped as dialects are, but across roles, so a speaker and those who understand it have one number.
    """
    return assign_dialects(counts.reshape(-1, 1, *counts.shape[2:])).reshape(len(counts), 2)


def dialect_metrics(counts: Array) -> dict[str, float]:
    """Return the number of dialects and the largest one's share of the agents, of `MAX_GROUPED` agents at most."""
    labels = assign_dialects(counts[sampled_agents(len(counts), MAX_GROUPED)])
    return {"n_dialects": float(labels.max() + 1), "largest_dialect_share": float(np.mean(labels == 0))}
