"""The metrics of the coordination game, as plain functions of a log of rounds.

`rounds` is any mapping of columns, such as a DataFrame: `speaker`, `listener`, `message`,
`speaker_action`, `listener_action`, and optionally `speaker_reward`, `listener_reward` and
`heard_message`. Agents may have any labels. Messages and actions count from 0, and their numbers are
never inferred: a population that sends one message would look uniform.
"""

from typing import Any, Literal

import numpy as np

from netcomm_env.core.arrays import Array
from netcomm_env.core.options import checked, refuse_unknown
from netcomm_env.games.coordination.metrics import chance, change
from netcomm_env.games.coordination.metrics.columns import as_log
from netcomm_env.games.coordination.metrics.estimators import Analysis, MetricOptions
from netcomm_env.measures.dialects import assign_dialects
from netcomm_env.measures.structure import graph_statistics

__all__ = [
    "above_chance",
    "dialect_sizes",
    "evaluate",
    "graph_statistics",
    "per_agent",
    "per_pair",
    "rounds_to_consensus",
    "rounds_to_learn",
]


def evaluate(
    rounds: Any,
    *,
    estimator: Literal["paper", "published"] = "paper",
    window: int = 2000,
    n_messages: int = 4,
    n_actions: int = 4,
    n_agents: int | None = None,
) -> dict[str, float]:
    """Return the population's metrics, each agent judged on the last `window` rounds that it played.

    `estimator` is "paper" for the definitions in the paper's text (divergences in bits), or
    "published" for what its scripts compute. `n_agents` counts agents that never played, which
    matters only to the latter; labels must then be 0..n_agents-1. A metric with no data is NaN.
    """
    log, _ = as_log(rounds, n_messages, n_actions, n_agents)
    return Analysis(log, MetricOptions(window, estimator)).metrics()


def above_chance(rounds: Any, **options: Any) -> dict[str, float]:
    """Return the paper's measures less their values with the link that each measures cut, as `<key>_above_chance`.

    Noise scores about 0 here at any size, which it does not in `evaluate`, whose `options` these are.
    """
    return chance.above_chance(_analyse(rounds, options)[0])


def per_agent(rounds: Any, **options: Any) -> dict[str, Array]:
    """Return columns with a row for each agent: `agent`, its metrics, and its `dialect` (-1 for none).

    `options` are those of `evaluate`.
    """
    analysis, agents = _analyse(rounds, options)
    return {"agent": agents, **analysis.per_agent(), "dialect": assign_dialects(analysis.tally.counts)}


def per_pair(rounds: Any, **options: Any) -> dict[str, Array]:
    """Return columns with a row for each pair of agents: `first`, `second`, and the pair's metrics.

    Above 100 agents the rows are a fixed sample of 5,000 pairs. `options` are those of `evaluate`.
    """
    analysis, agents = _analyse(rounds, options)
    columns = analysis.per_pair()
    return {**columns, "first": agents[columns["first"]], "second": agents[columns["second"]]}


def dialect_sizes(rounds: Any, **options: Any) -> list[int]:
    """Return the number of agents in each dialect, largest first. `options` are those of `evaluate`."""
    labels = assign_dialects(_analyse(rounds, options)[0].tally.counts)
    return np.bincount(labels[labels >= 0]).tolist()  # type: ignore[no-any-return]


def rounds_to_consensus(
    rounds: Any, *, every: int = 1000, share: float = change.CONSENSUS_SHARE, **options: Any
) -> float:
    """Return the rounds after which one dialect holds `share` of the agents for good; NaN if it never does.

    The log is measured every `every` rounds and at its end. `options` are those of `evaluate`.
    """
    analysis, _ = _analyse(rounds, options)
    count, every = len(analysis.log.rounds), checked("every", every, int, low=1)
    times = [*range(every, count, every), count]
    return change.consensus_round(analysis, times, checked("share", share, float, low=0, high=1))


def rounds_to_learn(
    rounds: Any,
    agent: Any,
    *,
    start: int = 0,
    span: int = change.NEWCOMER_SPAN,
    success: float = change.NEWCOMER_SUCCESS,
    **options: Any,
) -> float:
    """Return how many rounds `agent` plays, from round `start`, until its last `span` reach `success`; NaN if never.

    `agent` is a label in the log. `options` are those of `evaluate`.
    """
    analysis, agents = _analyse(rounds, options)
    if agent not in (labels := agents.tolist()):
        raise ValueError(f"agent {agent!r} is not in the log, whose agents include {labels[:3]}")
    since = analysis.log.rounds[checked("start", start, int, low=0) :]
    success = checked("success", success, float, low=0, high=1)
    return change.learning_rounds(since, labels.index(agent), checked("span", span, int, low=1), success)


def _analyse(rounds: Any, options: dict[str, Any]) -> tuple[Analysis, Array]:
    sizes: dict[str, Any] = {"n_messages": 4, "n_actions": 4, "n_agents": None}
    refuse_unknown(options, [*MetricOptions.names(), *sizes], "metrics")
    log, agents = as_log(rounds, **{name: options.get(name, default) for name, default in sizes.items()})
    return Analysis(log, MetricOptions.take(options)), agents
