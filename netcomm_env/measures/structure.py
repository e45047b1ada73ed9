"""Measures of a graph, which runs record so that sweeps can regress on them."""

import math
from weakref import WeakKeyDictionary

import networkx as nx
import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from netcomm_env.core.arrays import Array
from netcomm_env.core.compiling import compiled
from netcomm_env.core.graph_arrays import arcs, degrees, is_implicit, node_values
from netcomm_env.core.lazy_graphs import Arcs
from netcomm_env.measures import louvain

MAX_SOURCES = 300
"""Clustering and path length are exact for this many agents, and beyond that come from a sample of as many."""
HUGE_AGENTS, HUGE_EDGES, HUGE_SOURCES = 100_000, 2_000_000, 30
"""A graph with more agents or edges is not split into communities, and its paths come from a smaller sample."""
UNKNOWN = -1
"""The community of each agent where none were sought."""


def graph_statistics(graph: nx.Graph, labels: Array | None = None) -> dict[str, float]:
    """Return the measures of a graph. Weights are ignored.

    `path_length` is the mean over pairs that some path joins. `modularity` is that of each
    agent's community in `labels`, from 0 and in node order; by default that of Louvain's split, even
    where communities were planted, so that it means the same on every kind of graph. It is NaN where the graph is
    too large to split. In a directed graph, degrees count outgoing arcs and paths follow arcs; the other measures
    ignore direction.
    """
    labels, n_agents = _louvain(graph) if labels is None else np.asarray(labels), len(graph)
    if is_implicit(graph):
        sizes = np.bincount(labels) / n_agents
        modularity = float(sizes @ ((sizes * n_agents - 1) / (n_agents - 1) - sizes))
        n_components, clustering, path_length = 1, 1.0, 1.0
    else:
        out = arcs(graph)
        table = _ties(graph, out)
        ties = np.diff(table.indptr).astype(float)
        sources = sampled_agents(n_agents, MAX_SOURCES)
        rows, pairs = table[sources], (ties * (ties - 1))[sources]
        n_components = csgraph.connected_components(table, connection="strong")[0]
        clustering = ((rows @ table * rows).sum(axis=1, dtype=float) / np.maximum(pairs, 1)).mean()
        path_length = _mean_steps(out, sampled_agents(n_agents, HUGE_SOURCES) if _is_huge(graph) else sources)
        modularity = math.nan if UNKNOWN in labels else _modularity(table, labels)
    return {
        "n_components": int(n_components),
        "mean_degree": float((counts := degrees(graph)).mean()),
        "degree_variance": float(counts.var()),
        "clustering": float(clustering),
        "path_length": float(path_length),
        "modularity": float(modularity),
    }


def graph_notes(graph: nx.Graph) -> list[str]:
    """Return what a reader of a graph's measures should know."""
    notes = []
    if graph.is_directed():
        silent = np.count_nonzero(degrees(graph) == 0)
        notes.append(
            "The graph is directed: neighbours, degrees and distances follow its arcs."
            + f" Agents that point to nobody only listen: {silent:,} of {len(graph):,}." * bool(silent)
        )
    if _is_huge(graph):
        notes.append(
            f"The graph is too large to split into communities, so modularity is left out. Its path length is from "
            f"{HUGE_SOURCES} agents, and its clustering from {MAX_SOURCES}."
        )
    return notes


def _is_huge(graph: nx.Graph) -> bool:
    return not is_implicit(graph) and (len(graph) > HUGE_AGENTS or graph.number_of_edges() > HUGE_EDGES)


def _ties(graph: nx.Graph, out: Arcs) -> sparse.csr_array:
    """Return the symmetric matrix with a 1 for each two agents that an edge joins, either way."""
    parts = np.ones(len(out.ends), np.int32), out.ends, out.starts.astype(np.int32)
    table = sparse.csr_array(parts, shape=(len(graph), len(graph)))
    return table.maximum(table.T) if graph.is_directed() else table


def _modularity(table: sparse.csr_array, labels: Array) -> float:
    ties = np.diff(table.indptr)
    within = np.count_nonzero(labels.repeat(ties) == labels[table.indices])
    return float(within / table.nnz - ((np.bincount(labels, ties) / table.nnz) ** 2).sum())


def _mean_steps(out: Arcs, sources: Array) -> float:
    total = count = 0.0
    for source in sources.tolist():
        steps = _steps(out, source)
        total, count = total + np.maximum(steps, 0).sum(dtype=float), count + np.count_nonzero(steps > 0)
    return total / count if count else math.nan


def sampled_agents(n_agents: int, most: int) -> Array:
    """Return all agents, or if there are more than `most` a fixed random sample, in order."""
    return np.arange(n_agents) if n_agents <= most else np.sort(np.random.default_rng(0).permutation(n_agents)[:most])


def distances_from(graph: nx.Graph, sources: Array, targets: Array | None = None) -> Array:
    """Return the number of steps from each of `sources` to each of `targets`, or to every agent.

    Steps follow the arcs of a directed graph. There are infinitely many where there is no path.
    """
    targets = np.arange(len(graph)) if targets is None else targets
    if is_implicit(graph):
        return np.asarray(np.not_equal.outer(sources, targets), float)
    out = arcs(graph)
    steps = np.array([_steps(out, int(source))[targets] for source in sources])
    return np.where(steps < 0, np.inf, steps)


def _steps(out: Arcs, source: int) -> Array:
    """Return the number of steps from `source` to each agent, or -1."""
    steps, queue = np.full(len(out.starts) - 1, -1, np.int32), np.empty(len(out.starts) - 1, np.int32)
    steps[source], queue[0] = 0, source
    _search(out.starts, out.ends, steps, queue)
    return steps


@compiled
def _search(starts: Array, ends: Array, steps: Array, queue: Array) -> None:
    done, reached = 0, 1
    while done < reached < len(queue):
        agent = queue[done]
        for other in ends[starts[agent] : starts[agent + 1]]:
            if steps[other] < 0:
                steps[other], queue[reached] = steps[agent] + 1, other
                reached += 1
        done += 1


def communities(graph: nx.Graph) -> Array:
    """Return each agent's community, from 0: the nodes' own `community` if all have one, else Louvain's.

    In a graph that is too large for that, all are `UNKNOWN`.
    """
    if None in (labels := node_values(graph, "community")):
        return _louvain(graph)
    return np.unique([str(label) for label in labels], return_inverse=True)[1]


_splits: WeakKeyDictionary[nx.Graph, Array] = WeakKeyDictionary()


def _louvain(graph: nx.Graph) -> Array:
    if graph in _splits:
        return _splits[graph]
    if _is_huge(graph):
        return np.full(len(graph), UNKNOWN)
    if is_implicit(graph) or ((degrees(graph) == len(graph) - 1).all() and not nx.number_of_selfloops(graph)):
        return np.zeros(len(graph), int)  # No split of a clique is better than none.
    # Sorted, since Louvain's answer depends on the order of the edges.
    ties, plain = sparse.triu(_ties(graph, arcs(graph))), nx.empty_graph(len(graph))
    plain.add_edges_from(sorted(zip(ties.row.tolist(), ties.col.tolist(), strict=True)))
    labels = np.empty(len(graph), int)
    for label, members in enumerate(louvain.split(plain)):
        labels[list(members)] = label
    if nx.is_frozen(graph):  # A run asks at each of its tests.
        _splits[graph] = labels
    return labels
