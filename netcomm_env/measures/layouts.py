"""Where a picture puts the nodes of a large graph. Each function gives a point, shape (2,), for each node."""

import networkx as nx
import numpy as np
from scipy.spatial.distance import cdist

from netcomm_env.core.arrays import Array
from netcomm_env.measures.structure import distances_from


def spiral_layout(nodes: list[int], size: int) -> dict[int, Array]:
    """Wind a stretch of a long ring, around its node 0, into a spiral: on a circle the nodes would overlap."""
    order = sorted(nodes, key=lambda node: (node + size // 2) % size)
    angles = np.sqrt(8 * np.arange(len(order)) + 150)  # Equal steps along the spiral.
    return dict(zip(order, angles[:, None] * np.column_stack([np.cos(angles), np.sin(angles)]), strict=True))


def grid_layout(graph: nx.Graph, shown: nx.Graph) -> dict[int, Array] | None:
    """Return each shown node's column and row, if the graph is a grid that was filled row by row."""
    if graph.is_directed() or len(graph[0]) > 4:
        return None
    pairs, nodes = np.array(list(shown.edges)).reshape(-1, 2), np.array(list(shown))
    for columns in (node for node in graph[0] if node > 2 and len(graph) % node == 0):
        shape = np.array([len(graph) // columns, columns])
        steps = np.abs(np.diff(np.divmod(pairs, columns), axis=2))[..., 0].T
        if (np.minimum(steps, shape - steps).sum(axis=1) == 1).all():
            # The part of a periodic grid around node 0 reaches over its borders.
            shift = shape // 2 * (len(shown) < len(graph) and len(graph[0]) == 4)
            cells = (np.column_stack(np.divmod(nodes, columns)) + shift) % shape
            return dict(zip(shown, cells[:, ::-1] * [1.0, -1.0], strict=True))
    return None


def stress_layout(graph: nx.Graph) -> dict[int, Array]:
    """Place nodes about as far apart as they are on the graph. NetworkX takes seconds to do so for 400."""
    steps = distances_from(graph, np.arange(len(graph)))
    centred = steps**2 - (steps**2).mean(0)
    values, vectors = np.linalg.eigh(-(centred - centred.mean(1, keepdims=True)) / 2)
    places = vectors[:, -2:] * np.sqrt(np.maximum(values[-2:], 0))  # Classical scaling, as a start.
    places += np.random.default_rng(0).normal(0, 0.1, places.shape)
    weights = np.divide(1, steps**2, out=np.zeros_like(steps), where=steps > 0)
    for _ in range(30):  # Stress majorisation: each node goes where, on average, the others would have it.
        pull = weights * steps / np.maximum(cdist(places, places), 1e-9)
        places = ((weights - pull) @ places + pull.sum(1, keepdims=True) * places) / weights.sum(1, keepdims=True)
    return dict(zip(graph, places, strict=True))
