"""Cross-play and causal influence for anyone's policies."""

from dataclasses import replace
from typing import Any

import numpy as np

from netcomm_env.core import streams
from netcomm_env.core.arrays import Array
from netcomm_env.core.options import checked
from netcomm_env.core.single import game_of, policy_of
from netcomm_env.metrics.probing import Probe, probe_population
from netcomm_env.metrics.structure import communities
from netcomm_env.metrics.tally import Log
from netcomm_env.rules import ROUND
from netcomm_env.table import Table
from netcomm_env.topology import Given


def probe(env: Any, policies: Any, *, rounds: int | None = None, seed: int = 0) -> Probe:
    """Return the cross-play of every pair of frozen policies, strangers included, and each one's causal influence.

    The policies, given as to `play`, first play `rounds` (by default 500 for each agent) on the present
    graph of `env`, in a game of their own: `env` is not touched, and its schedule does not apply. Turn
    exploration off first.
    """
    game = game_of(env, Table, view=object)
    config, graph = game.config, game.graph
    rounds = 250 * len(graph) if rounds is None else checked("rounds", rounds, int, low=1, high=10**8)
    table = Table(replace(config, topology=Given(graph), events=(), game=replace(config.game, max_cycles=rounds)))
    table.reset(seed)
    log = np.empty(rounds, ROUND)
    for index in range(rounds):
        for _ in range(2):
            table.act(policy_of(policies, table.names[table.acting])(table.observe(table.acting)))
        table.take_infos()
        log[index] = table.records[0]

    def choose(agent: int, observations: Array) -> Array:
        return np.array([table.checked_action(a) for a in map(policy_of(policies, table.names[agent]), observations)])

    sizes = len(graph), table.rules.n_messages, table.rules.n_actions
    rng = streams.generator(seed, streams.Stream.TEST)
    return probe_population(Log(log, *sizes), table.rules.history, graph, communities(graph), choose, rng)
