"""Large graphs and arrays in a run's folder. JSON holds an outline, and the rest is drawn again or read from a file."""

import base64
import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import networkx as nx
import numpy as np

from netcomm_env.core.arrays import Array
from netcomm_env.core.graph_arrays import clique, edge_arrays, edge_keys, from_arrays, is_implicit, node_values
from netcomm_env.core.graphs import MAX_EDGES, as_label, graph_traits
from netcomm_env.core.lazy_graphs import store_of
from netcomm_env.society.topology import TOPOLOGIES, Topology

ARRAYS = "$arrays"
"""Marks the outline of what is kept as arrays, and holds their SHA-256."""
DRAWN = "$drawn"
"""Marks the outline of a generated graph, and holds its settings."""
MOST_NUMBERS = 2000
"""An option with more is not listed in JSON."""


class Outline(dict[str, Any]):
    """What JSON holds of a large graph, a long list of contacts or a large array."""

    arrays: Callable[[], dict[str, Array]]
    """Gives what is to be written beside it."""

    @classmethod
    def of(cls, graph: nx.Graph) -> "Outline":
        """Return the outline of a graph that is kept as arrays. The order of its edges changes nothing."""
        return cls._of(partial(as_arrays, graph), _size(graph))

    @classmethod
    def of_contacts(cls, meetings: Array) -> "Outline":
        """Return the outline of the two nodes of each contact, shape (contacts, 2)."""
        return cls._of(partial(dict, meetings=meetings), {"n_contacts": len(meetings)})

    @classmethod
    def of_numbers(cls, value: Any) -> "Outline | None":
        """Return the outline of many numbers of one type: an array, a list, or a list of either. Else return None."""
        is_ragged = type(value) is list and {type(row) for row in value} in ({list}, {np.ndarray})
        rows = value if is_ragged else [value]
        if type(rows[0]) is list and {type(item) for row in rows for item in row} in ({int}, {float}):
            rows, of = [np.array(row) for row in rows], "lists"
        elif type(rows[0]) is np.ndarray and all(row.ndim == 1 or not is_ragged for row in rows):
            of = "arrays"
        else:
            return None
        size, kind = sum(row.size for row in rows), rows[0].dtype
        if size <= MOST_NUMBERS or kind.char not in "?bhilqBHILQefd" or any(row.dtype != kind.char for row in rows):
            return None
        arrays = {"values": np.concatenate(rows)} | ({"lengths": np.array(list(map(len, rows)))} if is_ragged else {})
        return cls._of(partial(dict, arrays), {"n_numbers": size, "of": of})

    @classmethod
    def _of(cls, arrays: Callable[[], dict[str, Array]], size: Mapping[str, Any]) -> "Outline":
        outline = cls({ARRAYS: _digest(arrays()), **size})
        outline.arrays = arrays
        return outline


def outlines_in(value: Any) -> Iterator[Outline]:
    """Yield the outlines anywhere in a JSON value."""
    if isinstance(value, Outline):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from outlines_in(part)


def outlined(value: Any) -> Any:
    """Return an option with an outline in place of each large array."""
    if outline := Outline.of_numbers(value):
        return outline
    if type(value) is dict:
        return {key: outlined(part) for key, part in value.items()}
    return type(value)(map(outlined, value)) if type(value) in (list, tuple) else value


def as_arrays(graph: nx.Graph) -> dict[str, Array]:
    """Return `names`, sorted `edges`, and any `weights` and `communities`. A clique past the limit has no `edges`."""
    names = zip(graph, node_values(graph, "name"), strict=True)
    arrays = {"names": np.array([as_label(node if name is None else name) for node, name in names], object)}
    if None not in (communities := node_values(graph, "community")):
        arrays["communities"] = np.array([as_label(label) for label in communities], object)
    if is_implicit(graph) and graph.number_of_edges() > MAX_EDGES:
        return arrays
    edges, weights = edge_arrays(graph)
    keys = edge_keys(len(graph), edges, directed=graph.is_directed())
    order = keys.argsort()
    arrays["edges"] = np.stack(np.divmod(keys[order], len(graph)), axis=1, dtype=np.int32)
    return arrays if weights is None or np.isnan(weights).all() else arrays | {"weights": weights[order]}


def from_stored_arrays(outline: Mapping[str, Any], arrays: Mapping[str, Array]) -> Any:
    """Return what was outlined, as its option takes it. Raise a ValueError unless these are the arrays of `outline`."""
    if _digest(arrays) != outline[ARRAYS]:
        raise ValueError("it does not match its checksum")
    if "values" in arrays:
        values = arrays["values"]
        parts = np.split(values, arrays["lengths"].cumsum()[:-1]) if "lengths" in arrays else None
        if outline["of"] == "arrays":
            return values if parts is None else parts
        return values.tolist() if parts is None else [part.tolist() for part in parts]
    if "meetings" in arrays:
        return {"meetings": base64.b64encode(arrays["meetings"].tobytes()).decode()}
    names, communities = arrays["names"], arrays.get("communities")
    if "edges" in arrays:
        listed = len(names), arrays["edges"], arrays.get("weights")
        graph = from_arrays(*listed, names=names, communities=communities, directed=outline.get("directed", False))
    else:
        graph = clique(len(names), names=names, communities=communities)
    graph.graph.update({"dropped": outline["dropped"]} if "dropped" in outline else {})
    return graph


def drawn_outline(graph: nx.Graph) -> dict[str, Any] | None:
    """Return the outline of a graph that a bundled topology drew, or None."""
    store = store_of(graph)
    if store is None or store.origin is None:
        return None
    topology, seeds = store.origin
    id = next(id for id, kind in TOPOLOGIES.items() if type(topology) is kind)
    drawn = {"id": id, "options": topology.as_dict(), "seed": seeds.entropy, "branch": list(seeds.spawn_key)}
    return {DRAWN: drawn, **_size(graph), "sha256": _edges_digest(graph)}


def drawn_again(outline: Mapping[str, Any]) -> nx.Graph:
    """Undo `drawn_outline`. Raise a ValueError unless it gives the very same edges."""
    drawn = outline[DRAWN]
    topology: Topology = TOPOLOGIES[drawn["id"]](**drawn["options"])
    graph = topology.playable(np.random.default_rng(np.random.SeedSequence(drawn["seed"], spawn_key=drawn["branch"])))
    if _edges_digest(graph) != outline["sha256"]:
        raise ValueError("its settings now draw another graph, perhaps under another version of NumPy")
    return graph


def _size(graph: nx.Graph) -> dict[str, Any]:
    return {"n_nodes": len(graph), "n_edges": graph.number_of_edges(), **graph_traits(graph)}


def _edges_digest(graph: nx.Graph) -> str:
    return _digest({"clique": np.array([len(graph)])} if is_implicit(graph) else {"edges": edge_arrays(graph)[0]})


def _digest(arrays: Mapping[str, Array]) -> str:
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.shape} {array.dtype}".encode())
        digest.update(json.dumps(array.tolist()).encode() if array.dtype == object else array.tobytes())
    return digest.hexdigest()
