"""Which measures of a large population come from a sample."""

import math

from netcomm_env.games.coordination.metrics.estimators import MAX_PAIRS
from netcomm_env.measures.dialects import MAX_GROUPED
from netcomm_env.measures.structure import MAX_SOURCES


def sampling_notes(n_agents: int, *, pairs_only: bool = False) -> list[str]:
    """Return a sentence on each measure that a population of this size gets from a fixed sample."""
    limits = [("Between-agent and signaling divergence", MAX_PAIRS, math.comb(n_agents, 2), "pairs")]
    if not pairs_only:
        limits += [
            ("Dialects", MAX_GROUPED, n_agents, "agents"),
            ("Clustering and path length", MAX_SOURCES, n_agents, "agents"),
        ]
    return [
        f"{what} use a fixed sample of up to {most:,} of {count:,} {unit}."
        for what, most, count, unit in limits
        if count > most
    ]
