"""Makes a playable graph of listed edges: drops and merges what the user asks for, and refuses what is left."""

from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np
from typing_extensions import override

from netcomm_env.core.graph_arrays import bad_weight, components, edge_keys
from netcomm_env.core.graphs import as_label, check_size
from netcomm_env.core.options import Declared, option
from netcomm_env.files.edges import BOTH_WAYS, ONE_WAY, Edges
from netcomm_env.files.tables import Spelling

_SAY = Spelling(flag="")
Dropped = dict[str, Any]
"""The number of `self_loops` and `one_way_arcs`, and the names of `isolated` and `outside_largest_component` nodes."""


class Mends(Declared):
    """What to make of a graph that cannot be played as it is."""

    directed: bool | None = option(None, "A speaker addresses only those whom its arcs point to.")
    symmetrise: bool = option(False, "Make each arc an edge. If its reverse is there too, the larger weight counts.")
    sum_repeats: bool = option(False, "Add up the rows of each pair into its weight. A row with no weight adds 1.")
    drop_self_loops: bool = option(False, "Leave out the edges from a node to itself.")
    drop_isolated: bool = option(False, "Leave out the nodes that have no edge.")
    largest_component: bool = option(False, "Keep only the largest connected part of the graph.")

    @override
    def check(self) -> None:
        if self.directed and self.symmetrise:
            raise ValueError("give directed or symmetrise, not both")


def mended(edges: Edges, mends: Mends) -> tuple[Edges, Dropped]:
    """Return the edges of a playable graph, each once, and a record of what was dropped."""
    edges, dropped = pruned(edges, mends)
    rows = edges.rows
    for at in np.flatnonzero((rows["weight"] < 0) | np.isinf(rows["weight"]))[:1]:
        raise edges.fault(rows["line"][at], bad_weight(*edges.ends(at), float(rows["weight"][at])))
    if mends.directed:
        reverses = rows[rows["way"] == BOTH_WAYS]
        reverses["ends"] = reverses["ends"][:, ::-1].copy()
        edges = replace(edges, rows=np.concatenate([rows, reverses]))
    elif (rows["way"] == ONE_WAY).any():
        keys, turned = (edge_keys(len(edges.names), rows["ends"][:, ::way], directed=True) for way in (1, -1))
        if len(one_way := np.flatnonzero((rows["way"] == ONE_WAY) & ~np.isin(turned, keys))) and not mends.symmetrise:
            source, target = edges.ends(one_way[0])
            mend = f"pass {_SAY(directed=True)} to play it so, or {_SAY(symmetrise=True)} to make each arc an edge"
            fault = f"the graph is directed (node {source!r} points to {target!r}): {mend}"
            raise edges.fault(rows["line"][one_way[0]], fault)
        dropped["one_way_arcs"] = len(np.unique(keys[one_way]))
    edges = _merged(edges, mends)
    check_size(len(edges.names), len(edges.rows))
    return edges, {kind: what for kind, what in dropped.items() if what}


def pruned(edges: Edges, mends: Mends) -> tuple[Edges, Dropped]:
    """Return the edges, in their order, less the self-loops and nodes that are to be dropped. Refuse any others."""
    rows, names = edges.rows, edges.names
    loops = rows["ends"][:, 0] == rows["ends"][:, 1]
    if loops.any() and not mends.drop_self_loops:
        fault = f"node {edges.ends(int(loops.argmax()))[0]!r} has a self-loop, and no agent plays itself"
        raise edges.fault(rows["line"][loops.argmax()], f"{fault}: pass {_SAY(drop_self_loops=True)}")
    rows = rows[~loops]
    if not len(rows):
        lonely = f", so node {names[0]!r} is isolated" if names else ""
        raise edges.fault(0, f"the graph has no edges{lonely}: it needs at least two connected agents")
    kept = connected = np.bincount(rows["ends"].ravel(), minlength=len(names)) > 0
    if mends.largest_component:
        parts = components(len(names), rows["ends"])
        kept = parts == np.bincount(parts).argmax()
    elif not (kept.all() or mends.drop_isolated):
        name = names[kept.argmin()]
        fault = f"node {name!r} is isolated, with no neighbour to play: connect it, or pass {_SAY(drop_isolated=True)}"
        raise edges.fault(edges.lone.get(str(name), 0), fault)
    dropped: Dropped = {"self_loops": int(loops.sum())}
    for kind, gone in {"isolated": ~connected, "outside_largest_component": connected & ~kept}.items():
        dropped[kind] = [as_label(names[at]) for at in np.flatnonzero(gone)]
    if not kept.all():
        rows, names = rows[kept[rows["ends"][:, 0]]], [names[at] for at in np.flatnonzero(kept)]
        rows["ends"] = (np.cumsum(kept) - 1)[rows["ends"]]
    return replace(edges, names=names, rows=rows), {kind: what for kind, what in dropped.items() if what}


def named_graph(edges: Edges, dropped: Dropped, directed: bool | None) -> nx.Graph:
    """Return mended edges as an ordinary graph, whose nodes are their names."""
    graph = nx.empty_graph(edges.names, nx.DiGraph if directed else nx.Graph)
    sources, targets = (map(edges.names.__getitem__, ends.tolist()) for ends in edges.rows["ends"].T)
    weights = ({"weight": weight} if weight >= 0 else {} for weight in edges.rows["weight"].tolist())
    graph.add_edges_from(zip(sources, targets, weights, strict=True))
    graph.graph.update({"dropped": dropped} if dropped else {})
    return graph


def notes_on(dropped: Dropped) -> list[str]:
    """Return a sentence for each kind of thing that was dropped."""
    kinds = {
        "self_loops": "Self-loops dropped",
        "isolated": "Isolated nodes dropped",
        "outside_largest_component": "Nodes dropped outside the largest component",
        "one_way_arcs": "One-way arcs made into edges",
    }
    return [f"{text}: {listing(dropped[kind])}." for kind, text in kinds.items() if kind in dropped]


def listing(things: int | list[Any]) -> str:
    """Return a count, or that of some names with the first few of them."""
    if isinstance(things, int):
        return f"{things:,}"
    return f"{len(things):,} ({', '.join(repr(name)[:40] for name in things[:5])}{', ...' * (len(things) > 5)})"


def _merged(edges: Edges, mends: Mends) -> Edges:
    """Keep the first row of each pair, or of each arc, with the weight of them all."""
    rows, weights = edges.rows, np.nan_to_num(edges.rows["weight"], nan=1.0)
    keys = edge_keys(len(edges.names), rows["ends"], directed=bool(mends.directed))
    groups = np.unique(keys, return_inverse=True)[1]
    np.minimum.at(firsts := np.full(groups.max() + 1, len(rows)), groups, np.arange(len(rows)))
    merged, is_weighted = rows[firsts], not np.isnan(rows["weight"]).all()
    if mends.sum_repeats:
        merged["weight"] = np.bincount(groups, weights)
    elif mends.symmetrise and is_weighted:
        _merged(edges, Mends(directed=True))  # Two weights for one arc are still a fault.
        merged["weight"] = 0
        np.maximum.at(merged["weight"], groups, weights)
    elif (differs := weights != weights[firsts][groups]).any():
        at = int(differs.argmax())
        first, (source, target) = firsts[groups[at]], edges.ends(at)
        kind, mend = "is listed twice", f"{_SAY(sum_repeats=True)} to add them up"
        if edges.ends(first)[0] != source:
            kind = "is directed"
            mend = f"{_SAY(directed=True)} to keep both, {_SAY(symmetrise=True)} for the larger, or {mend}"
        fault = f"the edge between nodes {source!r} and {target!r} {kind}, with weights {weights[first]:g} and"
        raise edges.fault(rows["line"][at], f"{fault} {weights[at]:g}: pass {mend}")
    return replace(edges, rows=merged[groups[np.sort(firsts)]])
