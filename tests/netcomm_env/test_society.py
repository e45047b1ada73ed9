from collections import Counter

import networkx as nx
import numpy as np
import pytest
from scipy import stats

from netcomm_env import make
from netcomm_env.core import streams
from netcomm_env.society.topology.drawn import Random, SmallWorld, random_pairs


def pairer(id="ring-v0", **options):
    env = make(id, **options)
    env.reset(seed=3)
    return env.unwrapped.simulation.society.pairer


def anyone(graph, rng, count):
    speakers = rng.integers(len(graph), size=count)
    return speakers, (speakers + rng.integers(1, len(graph), size=count)) % len(graph)


def test_the_stream_is_splitmix64():
    # The generator's well-known first outputs from the state 1234567.
    with np.errstate(over="ignore"):
        drawn = [streams.uniform(1234567, position) for position in range(2)]
    assert drawn == [(bits >> 11) / 2**53 for bits in (6457827717110365317, 3203168211198807973)]


@pytest.mark.parametrize("weighted", [False, True])
def test_speakers_are_uniform_and_listeners_follow_the_edges(weighted):
    graph = nx.Graph()
    graph.add_weighted_edges_from([(0, 1, 1), (0, 2, 3), (0, 3, 6), (1, 2, 1)])
    seen = Counter(map(tuple, pairer("graph-v0", graph=graph, weighted=weighted).pairs(0, 40_000)[:, 0].tolist()))
    weight = "weight" if weighted else None
    expected = {
        (speaker, listener): 10_000 * edge.get(weight, 1) / graph.degree(speaker, weight=weight)
        for speaker in graph
        for listener, edge in graph[speaker].items()
    }
    assert set(seen) == set(expected)
    assert stats.chisquare([seen[pair] for pair in expected], list(expected.values())).pvalue > 0.001


@pytest.mark.parametrize("pairing", [None, anyone])
def test_rounds_do_not_depend_on_the_block_size(pairing):
    whole, parts = pairer(pairing=pairing).pairs(0, 3000), pairer(pairing=pairing)
    assert (np.concatenate([parts.pairs(start, 300) for start in range(0, 3000, 300)]) == whole).all()
    assert (pairer(pairing=pairing).pairs(2047, 2) == whole[2047:2049]).all()


@pytest.mark.parametrize(
    ("pairing", "cause"),
    [
        (lambda graph, rng, count: ([0], [1]), "length count"),
        (lambda graph, rng, count: None, "two integer arrays"),
        (lambda graph, rng, count: ([0] * count, [10] * count), "agent 10"),
        (lambda graph, rng, count: ([3] * count, [3] * count), "agent 3 to play itself"),
    ],
)
def test_a_faulty_sampler_is_refused(pairing, cause):
    with pytest.raises(ValueError, match=cause):
        pairer(pairing=pairing)


def test_every_pair_can_be_drawn():
    pairs = random_pairs(30, 435, np.random.default_rng(0))
    assert set(map(tuple, pairs.tolist())) == set(nx.complete_graph(30).edges)


def test_random_graphs_are_distributed_as_networkx_draws_them():
    rng = np.random.default_rng(0)
    peers = [nx.gnp_random_graph(10, 0.2, seed=seed) for seed in range(2000)]
    cases = [
        (Random(), [graph for graph in peers if nx.is_connected(graph)]),
        (Random(connected=False), [graph for graph in peers if not list(nx.isolates(graph))]),
        (SmallWorld(), [nx.newman_watts_strogatz_graph(10, 2, 0.2, seed=seed) for seed in range(400)]),
    ]
    for topology, theirs in cases:
        ours = [topology.draw(rng) for _ in range(400)]
        assert not any(list(nx.isolates(graph)) for graph in ours)
        for measure in (nx.number_of_edges, nx.average_clustering):
            assert stats.ttest_ind(list(map(measure, ours)), list(map(measure, theirs))).pvalue > 0.001


def test_n_edges_and_connected_are_obeyed():
    rng = np.random.default_rng(0)
    graphs = [Random(n_edges=10, connected=True).draw(rng) for _ in range(30)]
    assert all(nx.is_connected(graph) and graph.number_of_edges() == 10 for graph in graphs)


def test_a_users_graph_is_numbered_in_node_order_and_left_alone():
    given = nx.Graph(["zb", "ba"])
    graph = make("graph-v0", graph=given).unwrapped.graph
    assert list(graph.nodes(data="name")) == [(0, "z"), (1, "b"), (2, "a")]
    assert list(graph.edges) == [(0, 1), (1, 2)]
    assert not nx.is_frozen(given) and not given.nodes["z"]
