"""Graphs that are held as arrays or as a rule behave as the ordinary ones that they stand for."""

import copy
import itertools
import pickle
import tracemalloc

import networkx as nx
import numpy as np
import pytest

import netcomm_env
from netcomm_env.core import graph_arrays
from netcomm_env.core.graph_arrays import clique, degrees, edge_arrays, from_arrays, is_implicit
from netcomm_env.core.graphs import check_graph, check_weights, numbered
from netcomm_env.core.lazy_graphs import store_of
from netcomm_env.measures import structure
from netcomm_env.simulation import Simulation
from netcomm_env.society.pairing import Pairer
from netcomm_env.society.topology import TOPOLOGIES, drawn


@pytest.fixture
def lazily(monkeypatch):
    """Make even the smallest graph lazy."""
    monkeypatch.setattr(graph_arrays, "LARGE", 0)


def contents(graph):
    sides = [graph.adj, graph.pred] if graph.is_directed() else [graph.adj]
    return list(graph.nodes(data=True)), [[(node, list(row.items())) for node, row in side.items()] for side in sides]


def both(kind, monkeypatch):
    """Return an ordinary graph and the lazy one of the same arrays, among which some edges are repeated."""
    rng = np.random.default_rng(0)
    edges = rng.integers(20, size=(90, 2))
    edges = edges[edges[:, 0] != edges[:, 1]]
    weights, names = rng.random(len(edges)), [f"n{number}" for number in range(20)]

    def build():
        if kind == "clique":
            return clique(9)
        return from_arrays(20, edges, weights, names=names, directed=kind == "directed")

    ordinary = build()
    monkeypatch.setattr(graph_arrays, "LARGE", 0)
    lazy = build()
    assert store_of(ordinary) is None and store_of(lazy) is not None
    return ordinary, lazy


@pytest.mark.parametrize("kind", ["clique", "undirected", "directed"])
def test_a_lazy_graph_is_the_ordinary_one_to_networkx(kind, monkeypatch):
    ordinary, lazy = both(kind, monkeypatch)
    assert type(lazy) is type(ordinary) and nx.is_frozen(lazy) and nx.utils.graphs_equal(lazy, ordinary)
    for twin in (lazy, copy.deepcopy(lazy), pickle.loads(pickle.dumps(lazy))):
        assert contents(twin) == contents(ordinary) and store_of(twin)
    for use in (
        str,
        nx.pagerank,
        nx.clustering,
        nx.betweenness_centrality,
        lambda graph: contents(graph.copy()),
        lambda graph: contents(graph.to_undirected()),
        lambda graph: contents(type(graph)(graph)),
        lambda graph: sorted(graph.subgraph([7, 1, 2, 5, 99]).edges(data="weight")),
        lambda graph: nx.to_numpy_array(graph, [5, 1, 2]).tolist(),
        lambda graph: (graph.size("weight"), graph.number_of_edges(0, 1), list(graph.degree)),
        lambda graph: [node in graph for node in (np.int64(3), 3.0, -1, 20, "3", [3], None)],
        lambda graph: degrees(graph).tolist(),
    ):
        assert use(lazy) == use(ordinary)
    assert structure.graph_statistics(lazy) == pytest.approx(structure.graph_statistics(ordinary), abs=1e-12)
    np.testing.assert_equal(
        structure.distances_from(lazy, np.arange(9)), nx.floyd_warshall_numpy(ordinary, weight=None)[:9]
    )
    with pytest.raises(nx.NetworkXError, match="Frozen"):
        lazy.add_edge(0, 1)
    (own := lazy.copy()).remove_node(0)
    assert len(own) == len(lazy) - 1


@pytest.mark.parametrize("kind", ["clique", "undirected", "directed"])
def test_a_lazy_graph_draws_the_same_pairs_and_loses_no_write_in_silence(kind, monkeypatch):
    ordinary, lazy = graphs = both(kind, monkeypatch)
    np.testing.assert_equal(*(Pairer([g], [0], 0, weighted=True, pairing=None).pairs(0, 500) for g in graphs))
    for write in (nx.set_node_attributes, nx.set_edge_attributes):
        with pytest.raises(TypeError, match="read-only"):
            write(lazy, 2, "weight")
        write(lazy.copy(), 2, "weight")
    assert contents(lazy) == contents(ordinary)


def test_a_view_of_a_lazy_graph_is_not_taken_for_it(lazily):
    graph = from_arrays(3, [[0, 1], [0, 2]], directed=True)
    assert degrees(graph.reverse(copy=False)).tolist() == [0, 1, 1]
    assert degrees(graph.to_undirected(as_view=True)).tolist() == [2, 1, 1]
    assert edge_arrays(graph.subgraph([0, 2]))[0].tolist() == [[0, 1]]


@pytest.mark.parametrize(
    ("edges", "weights", "cause"),
    [
        ([[0, 1], [2, 2]], None, "'c' has a self-loop"),
        ([[0, 1]], None, "'c' is isolated"),
        ([[0, 1], [1, 2]], [1, -2], "'b' and 'c' has weight -2"),
        ([[0, 1], [1, 2]], [1, 0], "'c' is isolated, as all its edges have weight 0"),
        ([[0, 3]], None, "nodes are 0 to 2"),
        ([[0.5, 1]], None, "whole numbers"),
        ([[0, 1]], [1, 2], "one number for each"),
    ],
)
def test_a_faulty_lazy_graph_is_refused(edges, weights, cause, lazily):
    with pytest.raises(ValueError, match=cause):
        check_weights(numbered(from_arrays(3, edges, weights, names="abc")))


def plain_matching(graph, rng, sit_out):
    while True:
        free, pairs = set(graph), []
        for speaker in rng.permutation(len(graph)).tolist():
            if speaker in free and (others := sorted(free & set(graph[speaker]))):
                pairs.append([speaker, others[int(rng.random() * len(others))]])
                free -= set(pairs[-1])
        if kept := list(itertools.compress(pairs, rng.random(len(pairs)) >= sit_out)):
            return kept


@pytest.mark.parametrize("n_agents", [2, 3, 8, 33])
def test_a_clique_by_rule_gives_the_pairs_of_a_stored_one(n_agents, lazily):
    graphs = nx.complete_graph(n_agents), clique(n_agents)
    assert is_implicit(graphs[1])
    for weighted in (False, True):
        stored, by_rule = (Pairer([g, g], [4, 5], 0, weighted=weighted, pairing=None) for g in graphs)
        np.testing.assert_equal(by_rule.pairs(7, 3000), stored.pairs(7, 3000))
        for number in range(20):
            rng = np.random.default_rng(np.random.SeedSequence(4, spawn_key=(1, 0, number)))
            expected = plain_matching(graphs[0], rng, 0.6)
            assert by_rule.matching(number, 0.6).tolist() == stored.matching(number, 0.6).tolist() == expected


def draw(id, rng, **options):
    return TOPOLOGIES[id](**options).playable(rng)


@pytest.mark.parametrize(("n_agents", "n_links"), [(2, 1), (300, 1), (300, 3), (60, 45)])
def test_compiled_attachment_draws_what_a_plain_loop_does(n_agents, n_links):
    own, rng = np.random.default_rng(1), np.random.default_rng(1)
    ends = [end for leaf in range(1, n_links + 1) for end in (0, leaf)]
    for agent in range(n_links + 1, n_agents):
        targets = set()
        while len(targets) < n_links:
            targets.add(ends[rng.integers(len(ends))])
        ends += [end for target in sorted(targets) for end in (target, agent)]
    expected = nx.empty_graph(n_agents)
    expected.add_edges_from(zip(ends[::2], ends[1::2], strict=True))
    assert contents(draw("scale-free-v0", own, n_agents=n_agents, n_links=n_links)) == contents(expected)
    assert own.random() == rng.random()


@pytest.mark.parametrize(("rows", "columns", "periodic"), [*itertools.product([2, 3], [2, 5], [True, False])])
def test_a_lattice_is_networkx_s_grid(rows, columns, periodic, lazily):
    grid = nx.convert_node_labels_to_integers(nx.grid_2d_graph(rows, columns, periodic=periodic))
    graph = draw("lattice-v0", np.random.default_rng(0), n_agents=rows * columns, n_rows=rows, periodic=periodic)
    assert contents(graph) == contents(grid)


def test_edges_that_are_drawn_part_by_part_are_even_and_different(monkeypatch):
    monkeypatch.setattr(drawn, "_DRAWN_AT_ONCE", 0)
    rng, counts = np.random.default_rng(0), np.zeros((20, 20))
    for _ in range(100):
        pairs = drawn.random_pairs(20, 95, rng)
        assert len(np.unique(pairs, axis=0)) == 95
        counts[*pairs.T] += 1
    assert counts[np.triu_indices(20, 1)].std() == pytest.approx(5, rel=0.2)  # Binomial(100, 1/2).


def test_statistics_agree_with_networkx():
    graph = nx.disjoint_union(nx.karate_club_graph(), nx.cycle_graph(5))
    labels = structure.communities(graph)
    steps = nx.floyd_warshall_numpy(graph, weight=None)
    groups = [np.flatnonzero(labels == label).tolist() for label in set(labels)]
    assert structure.graph_statistics(graph) == pytest.approx(
        {
            "n_components": 2,
            "mean_degree": 2 * 83 / 39,
            "degree_variance": np.var([degree for _, degree in graph.degree]),
            "clustering": nx.average_clustering(graph),
            "path_length": steps[np.isfinite(steps) & (steps > 0)].mean(),
            "modularity": nx.community.modularity(graph, groups, weight=None),
        }
    )


@pytest.mark.parametrize("n_agents", [2, 3, 4, 10, 61])
def test_a_clique_is_one_community_as_louvain_finds(n_agents):
    assert len(nx.community.louvain_communities(clique(n_agents), seed=0)) == 1
    assert structure.communities(clique(n_agents)).tolist() == [0] * n_agents


@pytest.mark.parametrize("n_agents", [777, 1000, 3000])
def test_a_ring_on_which_louvain_never_settles_is_split_into_arcs(n_agents):
    # The best split has about √n arcs of one length, each of which loses one edge: 1 - 2 / √n.
    modularity = structure.graph_statistics(nx.cycle_graph(n_agents))["modularity"]
    assert 1 - 2.2 / n_agents**0.5 < modularity <= 1 - 2 / n_agents**0.5


def test_the_split_is_networkxs_own_where_that_settles():
    graph = nx.cycle_graph(300)
    plain = nx.empty_graph(300)
    plain.add_edges_from(sorted(graph.edges))
    labels = structure.communities(graph)
    found = [set(np.flatnonzero(labels == label).tolist()) for label in range(labels.max() + 1)]
    assert found == nx.community.louvain_communities(plain, seed=0)


def test_a_huge_graph_is_not_split_and_says_so():
    graph = draw("ring-v0", np.random.default_rng(0), n_agents=100_001)
    check_graph(graph)
    found = structure.graph_statistics(graph)
    assert (found["path_length"], found["mean_degree"], found["n_components"]) == (25_000.5, 2, 1)
    assert np.isnan(found["modularity"]) and "modularity is left out" in structure.graph_notes(graph)[0]


def test_a_clique_of_100_000_takes_no_memory_for_its_edges():
    tracemalloc.start()
    simulation = Simulation(netcomm_env.Config.of("clique-v0", n_agents=100_000))
    simulation.reset(0)
    matched = simulation.society.pairer.matching(0, 0.0)
    found, (_, peak) = structure.graph_statistics(simulation.graph), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert np.array_equal(np.sort(matched, axis=None), np.arange(100_000))
    assert (simulation.graph.number_of_edges(), found["mean_degree"]) == (4_999_950_000, 99_999)
    assert peak < 10**8
    with pytest.raises(ValueError, match="would list the 4,999,950,000 edges"):
        edge_arrays(simulation.graph)
