"""Changes to a population during an episode: a new graph, newcomers, and agents committed to a code."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import networkx as nx
import numpy as np

from netcomm_env.core.graph_arrays import edge_arrays, from_arrays, is_large, node_values
from netcomm_env.core.graphs import agent_number, graph_as_dict
from netcomm_env.core.options import checked, look_up, refuse_unknown, unknown
from netcomm_env.society.roster import Roster
from netcomm_env.society.topology import TOPOLOGIES, Given, Topology
from netcomm_env.society.topology.regular import Clique

MAX_EVENTS, MAX_IMITATION = 10_000, 10**7
_KEYS = ("round", "graph", "replace", "imitation", "commit", "code", "release")
CodeCheck = Callable[[Any], tuple[int, ...]]


@dataclass(frozen=True)
class Event:
    """What changes just before round number `round`, counted from 0."""

    round: int
    graph: Topology | None
    replace: tuple[int, ...]
    release: tuple[int, ...]
    commit: tuple[int, ...]
    code: tuple[int, ...] | None
    """What the agents in `commit` keep to, in the game's own terms."""
    imitation: int = 0
    """How many of its predecessor's messages each newcomer who speaks first is to learn from."""

    def as_dict(self, roster: Roster, first: Topology | None = None) -> dict[str, Any]:
        """Return the event as it could be written in the schedule of a game that begins on `first`."""
        record: dict[str, Any] = {"round": self.round}
        if isinstance(self.graph, Given):
            record["graph"] = graph if is_large(graph := self.graph.graph) else graph_as_dict(graph)
        elif self.graph:
            id = next(id for id, kind in TOPOLOGIES.items() if type(self.graph) is kind)
            record["graph"] = {"id": id, **self.graph.as_dict()}
            is_directed = bool(first and _is_directed(first))
            if is_directed and _has_no_direction(type(self.graph)):
                record["graph"]["directed"] = False
            elif record["graph"].get("directed") is is_directed:  # It is inherited.
                del record["graph"]["directed"]
        record |= {name: roster.labels(agents) for name in ("replace", "release") if (agents := getattr(self, name))}
        record |= {"imitation": self.imitation} if self.imitation else {}
        record |= {} if self.code is None else {"commit": roster.labels(self.commit), "code": list(self.code)}
        return record if len(record) > 1 else {**record, "replace": []}  # A round alone would be refused.


def read_schedule(
    schedule: Any, topology: Topology, roster: Roster, *, rounds: int | None, checked_code: CodeCheck
) -> tuple[Event, ...]:
    """Check a list of events against the game, and return them in order of time."""
    if schedule is None:
        return ()
    if not isinstance(schedule, list | tuple) or not all(isinstance(entry, Mapping) for entry in schedule):
        raise ValueError("schedule must be a list of events, such as [{'round': 5000, 'replace': [0]}]")
    if len(schedule) > MAX_EVENTS:
        raise ValueError(f"the schedule has {len(schedule):,} events, and the limit is {MAX_EVENTS:,}")
    events = []
    for number, entry in enumerate(schedule, start=1):
        try:
            events.append(_event(entry, topology, roster, rounds, checked_code))
        except (ValueError, TypeError) as error:
            raise ValueError(f"event {number} of the schedule: {error}") from error
    return tuple(sorted(events, key=lambda event: event.round))


def _event(
    entry: Mapping[str, Any], topology: Topology, roster: Roster, rounds: int | None, checked_code: CodeCheck
) -> Event:
    for key in entry:
        if key not in _KEYS:
            raise ValueError(unknown("key", key, _KEYS))
    if not set(entry) - {"round", "code"}:
        raise ValueError("it changes nothing: give graph, replace, commit or release")
    if "code" in entry and "commit" not in entry:
        raise ValueError("code needs commit, the agents that keep to it")
    if "imitation" in entry and "replace" not in entry:
        raise ValueError("imitation needs replace, the agents whose successors imitate them")
    when = checked("round", entry.get("round", 0), int)
    check_round(when, rounds)
    replace, release, commit = (roster.numbers(entry.get(key, ())) for key in ("replace", "release", "commit"))
    graph = _replacement(entry["graph"], topology) if "graph" in entry else None
    code = checked_code(entry.get("code")) if "commit" in entry else None
    imitation = checked("imitation", entry.get("imitation", 0), int, low=0, high=MAX_IMITATION)
    return Event(when, graph, replace, release, commit, code, imitation)


def check_round(when: int, rounds: int | None) -> None:
    """Refuse an event that would never happen in `rounds` rounds. With None, play has no set end."""
    if when < 0 or (rounds is not None and when >= rounds):
        span = "count from 0" if rounds is None else f"are 0 to {rounds - 1:,}"
        raise ValueError(f"round {when:,} lies outside the run, whose rounds {span}")


def _replacement(source: Any, first: Topology) -> Topology:
    if isinstance(source, str) and source in TOPOLOGIES:
        source = {"id": source}
    if isinstance(source, Mapping) and "id" in source:
        kind = look_up("environment", source["id"], TOPOLOGIES)
        options = {name: value for name, value in source.items() if name != "id"}
        if _is_directed(first) and _has_no_direction(kind) and options.pop("directed", None) is not False:
            raise ValueError(
                f"the first graph is directed, and {source['id']} has no directed form: "
                f'to play it both ways, write {{"id": "{source["id"]}", "directed": false}}'
            )
        refuse_unknown(options, kind.names(), source["id"])
    else:
        kind, options = Given, {"graph": source}
    # A NetworkX graph says itself whether it is directed.
    inherits = _is_directed(first) and (kind is not Given or isinstance(options.get("graph"), str | os.PathLike))
    if options.get("contacts") is not None and kind is Given:
        raise ValueError("contacts can only be given for a whole run: give this event a graph")
    topology = kind.take({"n_agents": first.size, **({"directed": True} if inherits else {}), **options})
    if isinstance(topology, Given):
        return Given(_aligned(topology.graph, first))
    if topology.size != first.size:
        raise ValueError(f"its graph has {topology.size} agents, but the game has {first.size}")
    return topology


def _has_no_direction(kind: type[Topology]) -> bool:
    """Return whether a kind of graph cannot follow a directed one as it is. A clique has every arc anyway."""
    return "directed" not in kind.names() and kind is not Clique


def _is_directed(topology: Topology) -> bool:
    return bool(topology.graph.is_directed() if isinstance(topology, Given) else vars(topology).get("directed") is True)


def _aligned(graph: nx.Graph, first: Topology) -> nx.Graph:
    """Put a user's graph in the agents' order: by the first graph's node names, or else by number."""
    own_names = node_values(first.graph, "name") if isinstance(first, Given) else range(first.size)
    numbers = {str(name): number for number, name in enumerate(own_names)}
    places = np.empty(len(graph), np.int32)
    for node, name in enumerate(node_values(graph, "name")):
        if isinstance(first, Given) and str(name) not in numbers:
            raise ValueError(f"its graph has the node {name!r}, which the game's graph lacks")
        places[node] = numbers[str(name)] if isinstance(first, Given) else agent_number(name, first.size)
    for number in np.setdiff1d(np.arange(first.size), places).tolist():
        raise ValueError(f"its graph leaves node {own_names[number]!r} isolated: give every agent a neighbour")
    communities = np.empty(first.size, object)
    communities[places] = np.fromiter(node_values(graph, "community"), object)
    edges, weights = edge_arrays(graph)
    known = None if all(label is None for label in communities) else communities
    aligned = from_arrays(
        first.size, places[edges], weights, names=own_names, communities=known, directed=graph.is_directed()
    )
    for source, target, data in () if is_large(graph) else graph.edges(data=True):
        aligned.edges[places[source], places[target]].update(data)
    return aligned
