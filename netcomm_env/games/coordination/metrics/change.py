"""Measures of change: consensus in a population, a newcomer's learning, and the spread of a code."""

import math
from collections.abc import Sequence

import numpy as np

from netcomm_env.core.arrays import Array, mean_of_known
from netcomm_env.games.coordination.metrics.estimators import Analysis
from netcomm_env.measures.dialects import dialect_metrics

CONSENSUS_SHARE = 0.9
NEWCOMER_SPAN, NEWCOMER_SUCCESS = 100, 0.7
MAX_NEWCOMERS = 200


def consensus_round(analysis: Analysis, times: Sequence[int], share: float = CONSENSUS_SHARE) -> float:
    """Return the first of `times` from which one dialect holds `share` of the agents at them all; NaN if none."""
    reached = math.nan
    for time in reversed(times):
        if dialect_metrics(analysis.until(time).tally.counts)["largest_dialect_share"] < share:
            break
        reached = float(time)
    return reached


def learning_rounds(rounds: Array, agent: int, span: int = NEWCOMER_SPAN, success: float = NEWCOMER_SUCCESS) -> float:
    """Return how many of `rounds` the agent plays until its last `span` first reach `success`; NaN if never."""
    own = rounds[(rounds["speaker"] == agent) | (rounds["listener"] == agent)]
    matches = np.concatenate([[0], np.cumsum(own["speaker_action"] == own["listener_action"])])
    reached = (matches[span:] - matches[:-span]) / span >= success
    return float(span + reached.argmax()) if reached.any() else math.nan


def newcomer_metrics(rounds: Array, arrivals: Sequence[tuple[int, int]]) -> dict[str, float]:
    """Return how fast newcomers, given as (round, agent) in order, learned, and the share of them that did.

    Of more than `MAX_NEWCOMERS`, an evenly spread sample is measured.
    """
    times = []
    for start, agent in arrivals[:: math.ceil(len(arrivals) / MAX_NEWCOMERS)]:
        leaves = next((later for later, successor in arrivals if successor == agent and later > start), None)
        times.append(learning_rounds(rounds[start:leaves], agent))
    return {
        "newcomer_rounds": float(mean_of_known(np.array(times))),
        "newcomers_learned": float(np.isfinite(times).mean()),
    }


def code_adoption(counts: Array, code: Sequence[int]) -> float:
    """Return the share of the rounds in `counts` (agents, roles, messages, actions) that follow `code`."""
    total = counts.sum()
    return float(counts[:, :, np.arange(len(code)), list(code)].sum() / total) if total else math.nan
