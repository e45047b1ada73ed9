"""The paper's measures, less what counting alone would give.

With few rounds for each message and action, noise looks consistent, and equal agents look different. So each
measure is set against the same rounds with the link that it measures cut.
"""

import numpy as np

from netcomm_env.core.arrays import Array, mean_of_known, means
from netcomm_env.games.coordination.metrics.estimators import Analysis, compared_pairs
from netcomm_env.games.coordination.rules import LISTENER, SPEAKER
from netcomm_env.measures.information import consistency, js_divergence
from netcomm_env.measures.structure import sampled_agents

MAX_AGENTS, MAX_PAIRS = 50, 100
_SHUFFLED_ROUNDS = 20_000


def above_chance(analysis: Analysis) -> dict[str, float]:
    """Return `<key>_above_chance` for the consistencies, the divergences and the predictabilities."""
    rng, everyone = np.random.default_rng(0), analysis.tally.counts
    counts = everyone[sampled_agents(len(everyone), MAX_AGENTS)]
    # A short log is shuffled more often, so that the shuffles add little noise of their own.
    return means([_gaps(counts, rng) for _ in range(np.clip(_SHUFFLED_ROUNDS // max(1, counts.sum()), 1, 10))])


def _gaps(counts: Array, rng: np.random.Generator) -> dict[str, float]:
    pairs = compared_pairs(len(counts))
    first, second = counts[pairs[sampled_agents(len(pairs), MAX_PAIRS)].T]
    said = [side[:, SPEAKER].sum(-1) for side in (first, second)]
    gaps = {
        "speaking_consistency": _consistency_gap(counts[:, SPEAKER], rng),
        "listening_consistency": _consistency_gap(counts[:, LISTENER], rng),
        "between_agent_divergence": mean_of_known(_divergence_gap(first, second, rng), axis=-1),
        "within_agent_divergence": mean_of_known(
            _divergence_gap(counts[:, SPEAKER], counts[:, LISTENER], rng), axis=-1
        ),
        "signaling_divergence": _divergence_gap(said[0], said[1], rng),
        "action_predictability": _uniformity_gap(counts.sum((1, 2)), rng),
        "message_predictability": _uniformity_gap(counts[:, SPEAKER].sum(-1), rng),
    }
    return {f"{name}_above_chance": float(mean_of_known(gap)) for name, gap in gaps.items()}


def _consistency_gap(joint: Array, rng: np.random.Generator) -> Array:
    """Compare with each agent's actions shuffled among its rounds."""
    tables = joint.reshape(len(joint), -1)
    cells = np.repeat(np.arange(tables.size), tables.ravel())
    agents, actions = cells // tables.shape[1], cells % joint.shape[-1]
    mixed = cells - actions + actions[np.lexsort((rng.random(len(cells)), agents))]
    return np.asarray(consistency(joint) - consistency(np.bincount(mixed, minlength=joint.size).reshape(joint.shape)))


def _divergence_gap(first: Array, second: Array, rng: np.random.Generator) -> Array:
    """Compare with the rounds of both sides pooled, and dealt out again in the same numbers."""
    pooled = first + second
    left, wanted, dealt = pooled.sum(-1), first.sum(-1), np.empty_like(first)
    for column in range(pooled.shape[-1]):
        left = left - pooled[..., column]
        dealt[..., column] = rng.hypergeometric(pooled[..., column], left, wanted)
        wanted = wanted - dealt[..., column]
    return np.asarray(js_divergence(first, second) - js_divergence(dealt, pooled - dealt))


def _uniformity_gap(counts: Array, rng: np.random.Generator) -> Array:
    """Compare with as many uniform draws."""
    uniform = np.full(counts.shape[-1], 1 / counts.shape[-1])
    return np.asarray(js_divergence(counts, uniform) - js_divergence(rng.multinomial(counts.sum(-1), uniform), uniform))
