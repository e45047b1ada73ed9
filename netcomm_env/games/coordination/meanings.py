"""What the coordination game's main numbers mean, and the values that frame them."""

import math

import networkx as nx
import numpy as np

from netcomm_env.core.arrays import Array
from netcomm_env.core.graph_arrays import degrees, is_large
from netcomm_env.core.meanings import CHANNEL_GAIN, Meaning
from netcomm_env.games.coordination.rules import Rules
from netcomm_env.history import History


def meanings(rules: Rules) -> dict[str, Meaning]:
    """Return the meanings of a run's main numbers. Chance is that of agents whose histories are full."""
    chance, match = _payoffs(rules).mean() + _penalty(rules, 1 / rules.n_actions), 1 / rules.n_actions
    most_gain = (1 - rules.message_noise) * perfect_gain(rules.n_messages, rules.n_actions)
    return {
        "reward": Meaning("mean reward", chance, _best_reward(rules)),
        "success": Meaning("share of actions that match; always playing the same one gives 1 too", match, 1),
        "channel_gain": Meaning(CHANNEL_GAIN, 0, most_gain),
        "cross_play_strangers": Meaning("matches of agents who are not neighbours", match, 1),
        "n_working_dialects": Meaning("different codes that work"),
    }


def perfect_gain(n_messages: int, n_actions: int) -> float:
    """Return the `channel_gain`, without noise, of a code that uses as many actions as it can, all equally often."""
    return 1 - 1 / min(n_messages, n_actions)


def _payoffs(rules: Rules) -> Array:
    size = rules.n_actions
    return rules.payoffs.reshape(size, size) if len(rules.payoffs) else rules.coordination_reward * np.eye(size)


def _penalty(rules: Rules, share: float) -> float:
    """Return the mean overuse penalty, at most 0, for an action that an agent picks in this `share` of its rounds."""
    earlier = rules.history - 1
    counts = np.arange(earlier + 1)
    ways = np.array([math.lgamma(earlier + 1) - math.lgamma(k + 1) - math.lgamma(earlier - k + 1) for k in counts])
    if share == 1:
        chances = counts == earlier
    else:
        chances = np.exp(ways + counts * math.log(share) + (earlier - counts) * math.log1p(-share))
    return float(rules.penalty_weight * chances @ np.minimum(0, 1 / rules.n_actions - (counts + 1) / rules.history))


def _best_reward(rules: Rules) -> float | None:
    """Return the highest payoff, if both players can have it round after round with no penalty to speak of."""
    payoffs = _payoffs(rules)
    is_best = payoffs.diagonal() == payoffs.max()
    can_vary = not rules.message_noise and min(rules.n_messages, rules.history) >= rules.n_actions
    is_reached = is_best.all() and can_vary if rules.penalty_weight else is_best.any()
    return float(payoffs.max()) if is_reached else None


def two_sided_notes(rules: Rules, history: History) -> list[str]:
    """Say what a graph with two sides earns if each speaks with one action and listens with another.

    That is known only if every agent is as often a speaker as a listener, and it beats one action for all. Agents that
    see their partner can do better still.
    """
    graph, log = history.graph, history.log[-100_000:]
    is_plain = not (len(rules.payoffs) or rules.n_partners)
    if not is_plain or rules.coordination_reward <= 0 or not rules.penalty_weight or rules.n_actions < 2:
        return []
    if is_large(graph) or graph.is_directed() or np.ptp(degrees(graph)) or not nx.is_bipartite(graph):
        return []
    spoken, heard = (np.bincount(log[role], minlength=len(graph)) for role in ("speaker", "listener"))
    if (abs(spoken - heard) > 5 * np.sqrt(spoken + heard)).any():  # Weights or a sampler have tilted the roles.
        return []
    muted = rules.coordination_reward + _penalty(rules, 0.5)
    return [f"This graph has two sides, so agents can earn a reward of {muted:.2f} with no channel."]
