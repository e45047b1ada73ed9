"""Cross-play and causal influence for anyone's policies."""

from typing import Any

import numpy as np
from pettingzoo import AECEnv

from netcomm_env.core.options import checked
from netcomm_env.evaluation.base import Evaluation
from netcomm_env.evaluation.frozen import FrozenAgents, seated_alike
from netcomm_env.evaluation.probing import PROBED_ROUNDS, probe_agents
from netcomm_env.evaluation.teams import Policies
from netcomm_env.measures.cross_play import CrossPlay, sampled_edges
from netcomm_env.simulation import Simulation
from netcomm_env.views.base import is_wrapped, simulation_of


def probe(env: Any, policies: Any, *, rounds: int | None = None, seed: int = 0) -> CrossPlay:
    """Return the cross-play of every pair of frozen policies, strangers included, and each one's causal influence.

    The policies are given as to `play`, with their exploration off. They play on the present graph of `env`, in a game
    of their own: `env` is not touched, and its schedule does not apply. They see the game through copies of the
    wrappers of an AEC environment. In a game with memory, they first fill it in `rounds` (by default 500 each).
    """
    simulation = simulation_of(env)
    agents = frozen_policies(simulation, policies, env, seed=seed)
    count = 250 * agents.config.n_agents if rounds is None else checked("rounds", rounds, int, low=1, high=10**8)
    if simulation.game.new_memory(1):
        agents.play_on(count)
    game = Evaluation(agents.config).tested_game
    edges = sampled_edges(agents.graph, 16, np.random.default_rng(seed))
    # Policies that sample play the same deals in another way each time, and only more rounds average that out.
    first, again = (agents.play(game, edges, 4).actions for _ in range(2))
    samples = not all(map(np.array_equal, first, again))
    return probe_agents(agents, game, PROBED_ROUNDS * (10 if samples else 1), final=True)


def frozen_policies(simulation: Simulation, policies: Any, env: Any, *, seed: int, copy: int = 0) -> FrozenAgents:
    """Return policies in a new game of `seed`, on the present graph of one of the games of `env`."""
    if not isinstance(env, AECEnv) and is_wrapped(env):
        raise ValueError("policies are tested through the wrappers of an AEC environment only: wrap one from make()")
    return FrozenAgents(seated_alike(simulation, seed, copy), Policies(simulation.config, policies, env))
