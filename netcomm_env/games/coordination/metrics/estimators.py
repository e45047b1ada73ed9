"""The first paper's metrics, as its text defines them and as its analysis scripts compute them."""

import math
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal

import numpy as np

from netcomm_env.core.arrays import Array, mean_of_known
from netcomm_env.core.options import option
from netcomm_env.games.coordination.metrics.tally import Log, Tally, tally_agents, tally_pairs
from netcomm_env.games.coordination.rules import LISTENER, SPEAKER
from netcomm_env.history import WindowOptions
from netcomm_env.measures.information import consistency, js_distance, js_divergence
from netcomm_env.society.topology.drawn import random_pairs

MAX_PAIRS = 5_000
"""Pairwise metrics use all pairs of up to 100 agents, and a fixed sample of this many beyond."""

KEYS = (
    "reward",
    "success",
    "speaking_consistency",
    "listening_consistency",
    "between_agent_divergence",
    "within_agent_divergence",
    "signaling_divergence",
    "action_predictability",
    "message_predictability",
)
_CONSISTENCIES = {"speaking_consistency": SPEAKER, "listening_consistency": LISTENER}


@dataclass(frozen=True)
class MetricOptions(WindowOptions):
    """How a log is measured."""

    estimator: Literal["paper", "published"] = option("paper", "The paper's text, or its scripts.")


@cache
def compared_pairs(n_agents: int) -> Array:
    """Return the pairs that pairwise metrics average over, shape (pairs, 2)."""
    count = min(math.comb(n_agents, 2), MAX_PAIRS)
    return random_pairs(n_agents, count, np.random.default_rng(0))


class Analysis:
    """One log, measured with one estimator."""

    def __init__(self, log: Log, options: MetricOptions) -> None:
        self.log, self._options = log, options
        self._published = options.estimator == "published"
        self._divergence = js_distance if self._published else js_divergence

    @cached_property
    def tally(self) -> Tally:
        """The counts of each agent's recent rounds."""
        return tally_agents(self.log, self._options.window)

    def until(self, count: int) -> "Analysis":
        """Return the analysis of the first `count` rounds."""
        return Analysis(self.log._replace(rounds=self.log.rounds[:count]), self._options)

    def metrics(self) -> dict[str, float]:
        """Return the population's value of each of `KEYS`."""
        if not len(self.log.rounds):
            return dict.fromkeys(KEYS, math.nan)
        values = {**self.per_agent(), **self._pair_divergences(compared_pairs(self.log.n_agents))}
        if self._published:
            values.update(self._published_consistency())
            values.update(self._pair_divergences(np.array([[-2, -1]]), only_between=True))
        return {key: float(mean_of_known(np.asarray(values[key]))) for key in KEYS}

    def per_agent(self) -> dict[str, Array]:
        """Return the metrics that belong to one agent, each of shape (n_agents,)."""
        counts, played, rewards, successes = self.tally
        within = self._divergence(counts[:, SPEAKER], counts[:, LISTENER])
        if self._published:
            within[within == 0] = np.nan
        actions, messages = counts.sum((1, 2)), counts[:, SPEAKER].sum(-1)
        with np.errstate(invalid="ignore"):
            values = {"reward": rewards / played, "success": successes / played}
        if not self._published:
            values.update({key: consistency(counts[:, role]) for key, role in _CONSISTENCIES.items()})
        return values | {
            "within_agent_divergence": mean_of_known(within, axis=-1),
            "action_predictability": self._divergence(actions, np.ones(self.log.n_actions)),
            "message_predictability": self._divergence(messages, np.ones(self.log.n_messages)),
        }

    def per_pair(self) -> dict[str, Array]:
        """Return `first` and `second`, and the metrics that belong to that pair, each of shape (pairs,)."""
        pairs = compared_pairs(self.log.n_agents)
        values = self._pair_divergences(pairs)
        values["between_agent_divergence"] = mean_of_known(values["between_agent_divergence"], axis=-1)
        if self._published:
            met, scores = self._pair_consistency()
            rows = {(first, second): row for row, (first, second) in enumerate(met.tolist())}
            scores = np.concatenate([scores, np.ones((1, 2))])
            chosen = scores[[rows.get((first, second), -1) for first, second in pairs.tolist()]]
            values.update({key: chosen[:, role] for key, role in _CONSISTENCIES.items()})
        return {"first": pairs[:, 0], "second": pairs[:, 1], **values}

    def _pair_divergences(self, pairs: Array, *, only_between: bool = False) -> dict[str, Array]:
        counts = self.tally.counts
        dictionaries = counts.sum(1, keepdims=True) if self._published else counts
        # In parts, since pairs x messages x actions can be large.
        parts = np.array_split(pairs, 1 + len(pairs) * counts[:1].size // 2**20)
        between = [mean_of_known(self._divergence(*dictionaries[part.T]), axis=-1) for part in parts]
        values = {"between_agent_divergence": np.concatenate(between)}
        if not only_between:
            values["signaling_divergence"] = self._divergence(*counts[:, SPEAKER].sum(-1)[pairs.T])
        return values

    def _pair_consistency(self) -> tuple[Array, Array]:
        """Return the pairs that met, and their consistency by role, shape (pairs, 2)."""
        pairs, scores = [], []
        for part, counts in tally_pairs(self.log, self._options.window):
            pairs.append(part)
            scores.append(np.nan_to_num(consistency(counts, when_constant=1.0), nan=1.0).mean(axis=1))
        return np.concatenate(pairs), np.concatenate(scores)

    def _published_consistency(self) -> dict[str, Array]:
        # A pair that never met counts as perfectly consistent, as in the authors' analysis.
        pairs, scores = self._pair_consistency()
        n_pairs = math.comb(self.log.n_agents, 2)
        means = (scores.sum(axis=0) + n_pairs - len(pairs)) / n_pairs
        return {key: means[role] for key, role in _CONSISTENCIES.items()}
