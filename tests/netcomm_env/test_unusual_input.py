import networkx as nx
import numpy as np
import pytest

import netcomm_env
import pattern_env
from netcomm_env import metrics
from netcomm_env.games.coordination.metrics import tally


def test_graph_statistics_do_not_depend_on_the_names_of_nodes():
    graph = nx.barbell_graph(4, 0)
    nx.set_node_attributes(graph, {node: node // 4 for node in graph}, "community")
    for names in ([0, 4, 1, 5, 2, 6, 3, 7], "hgfedcba"):
        renamed = nx.relabel_nodes(graph, dict(enumerate(names)))
        assert metrics.graph_statistics(renamed) == metrics.graph_statistics(graph)


def test_pairs_counted_in_parts_give_the_same_values(monkeypatch):
    rng = np.random.default_rng(0)
    rounds = {name: rng.integers(4, size=3000) for name in ("message", "speaker_action", "listener_action")}
    rounds["speaker"] = rng.integers(12, size=3000)
    rounds["listener"] = (rounds["speaker"] + rng.integers(1, 12, size=3000)) % 12
    whole = metrics.per_pair(rounds, estimator="published", window=20)
    monkeypatch.setattr(tally, "_PART_CELLS", 100)
    np.testing.assert_equal(metrics.per_pair(rounds, estimator="published", window=20), whole)


def test_too_many_random_graphs_are_refused_after_the_first():
    env = netcomm_env.make_vec("random-v0", 10_000, n_agents=100, edge_probability=0.9)
    with pytest.raises(ValueError, match="graph_seed"):
        env.reset(seed=0)


@pytest.mark.parametrize(
    ("make", "id"),
    [(netcomm_env.make_parallel, "ring-v0"), (netcomm_env.make_vec, "ring-v0"), (pattern_env.make_gym, "pattern-v0")],
)
def test_play_names_the_environment_that_it_needs(make, id):
    with pytest.raises(ValueError, match="netcomm_env.make"):
        next(netcomm_env.play(make(id), lambda _: 0))
