"""The Louvain method, which gives NetworkX's split with seed 0 wherever that ends.

In NetworkX 3.6, rounding can turn a tie between two communities into a tiny gain. Nodes then swap for ever, as they do
on a ring of 1,000. Here the passes are limited.
"""

import random
from collections import Counter

import networkx as nx

_MOST_PASSES, _FREE_VISITS = 100, 250_000
"""Random graphs settle in 30 to 60 passes. Small rings may take more, and can be given the time."""


def split(graph: nx.Graph) -> list[set[int]]:
    """Return the communities of an unweighted graph of the nodes 0 to n - 1."""
    rng, n_edges, parts = random.Random(0), graph.number_of_edges(), [{node} for node in graph]
    while n_edges:
        homes = _moved(graph, n_edges, rng)
        numbers = {home: number for number, home in enumerate(sorted(set(homes)))}
        if len(numbers) == len(parts):
            break
        # Each community becomes one node, and the search goes on among those.
        merged, graph_of_parts = [set[int]() for _ in numbers], nx.empty_graph(len(numbers))
        for part, home in zip(parts, homes, strict=True):
            merged[numbers[home]] |= part
        weights = Counter[tuple[int, ...]]()
        for *ends, weight in graph.edges(data="weight", default=1):
            weights[tuple(sorted(numbers[homes[end]] for end in ends))] += weight
        graph_of_parts.add_weighted_edges_from((*ends, weight) for ends, weight in weights.items())
        graph, parts = graph_of_parts, merged
    return parts


def _moved(graph: nx.Graph, n_edges: int, rng: random.Random) -> list[int]:
    """Return each node's community, once no node can raise the modularity by joining a neighbour's."""
    homes, order, scale = list(graph), list(graph), 2 * n_edges**2
    rng.shuffle(order)
    degrees = [degree for _, degree in graph.degree(weight="weight")]
    ties = [[(end, tie.get("weight", 1)) for end, tie in graph[node].items() if end != node] for node in graph]
    totals = degrees.copy()
    for _ in range(_MOST_PASSES + _FREE_VISITS // len(graph)):
        before = homes.copy()
        for node in order:
            degree, links, most = degrees[node], dict[int, int](), 0.0
            for end, weight in ties[node]:
                links[homes[end]] = links.get(homes[end], 0) + weight
            totals[homes[node]] -= degree
            of_leaving = totals[homes[node]] * degree / scale - links.get(homes[node], 0) / n_edges
            for home, weight in links.items():
                if (gain := of_leaving + weight / n_edges - totals[home] * degree / scale) > most:
                    most, homes[node] = gain, home
            totals[homes[node]] += degree
        if homes == before:
            break
    return homes
