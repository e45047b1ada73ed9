"""A run's sample of behaviour, and the dictionary that follows from it.

A sample has the `header` of a `Sampler`, and `points`. Each point has its `round`, the `agents` that were tested, their
`cross_play`, the `society` if that has changed, and what `Sampler.sample` gives.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from netcomm_env.core.arrays import Array
from netcomm_env.measures.pictures import MAX_NODES

Point = dict[str, Any]
_MOST_EDGES, _LEAST_KAPPA, _LEAST_AGREEMENT = 3000, 0.25, 0.75


def as_json(sample: Mapping[str, Any]) -> bytes:
    """Return a sample without a space to spare, and with three decimals."""

    def listed(array: Array) -> Any:
        is_float = array.dtype.kind == "f"
        return (np.where(np.isfinite(array), array.astype(float).round(3), None) if is_float else array).tolist()  # type: ignore[call-overload]

    return json.dumps(sample, default=listed, separators=(",", ":")).encode()


def without_blanks(table: Mapping[str, Array]) -> dict[str, Array]:
    """Return some rounds without the parts that no turn has."""
    return {name: column for name, column in table.items() if "/" not in name or (column >= 0).any()}


def society_of(graph: nx.Graph, agents: Iterable[int]) -> dict[str, Any]:
    """Return the `nodes`, `names` and `edges` to draw: all of a small graph, and otherwise those of `agents`."""
    nodes = list(range(len(graph))) if len(graph) <= MAX_NODES else sorted(map(int, agents))
    is_small = len(graph) <= MAX_NODES and graph.number_of_edges() <= _MOST_EDGES
    among = [*map(int, agents)]
    edges = graph.edges if is_small else [(a, b) for a in among for b in among if graph.has_edge(a, b)]
    return {
        "n_nodes": len(graph),
        "nodes": nodes,
        "names": [str(graph.nodes[node].get("name", node)) for node in nodes],
        "edges": [[int(a), int(b)] for a, b in edges if a < b or (a > b and (is_small or graph.is_directed()))],
        "is_directed": graph.is_directed(),
        "has_all_edges": is_small,
    }


class Code(NamedTuple):
    """What one agent says at one turn."""

    counts: dict[int, Counter[int]]
    """For each meaning, how often each message was sent. Both are numbers of a point's `things`."""
    has_code: bool | None
    """Whether its messages follow their meanings more than by chance. None if no meaning came twice."""
    is_erratic: bool
    """Whether it has no code, and does not even repeat itself."""

    @classmethod
    def of(cls, counts: dict[int, Counter[int]]) -> "Code":
        """Set the chance that two rounds have one message against that chance where they have one meaning."""
        pairs = _pairs(said.total() for said in counts.values())
        same = sum(_pairs(said.values()) for said in counts.values())
        if not pairs:
            return cls(counts, None, False)
        overall = sum(counts.values(), Counter[int]())
        within, chance = same / pairs, _pairs(overall.values()) / _pairs([overall.total()])
        least = max(_LEAST_KAPPA * (1 - chance), 3 * (chance * (1 - chance) / pairs) ** 0.5)
        has_code = within > 0.9 if len(counts) == 1 else within - chance > least  # One meaning needs only a name.
        return cls(counts, has_code, not has_code and within <= 0.9)


def _pairs(counts: Iterable[int]) -> int:
    return sum(count * (count - 1) // 2 for count in counts)


def codes_of(point: Point, exchange: Mapping[str, Any]) -> dict[int, Code]:
    """Return the code of each tested agent that speaks in an exchange, by node."""
    rounds, turn, agents = point["rounds"], exchange["turn"], set(point["agents"])
    counts: dict[int, dict[int, Counter[int]]] = defaultdict(lambda: defaultdict(Counter))
    meanings, messages = (rounds.get(f"{turn}/{part}", [-1] * len(rounds["players"])) for part in ("meaning", "said"))
    for pair, meaning, message in zip(rounds["players"], meanings, messages, strict=True):
        if message >= 0 and pair[exchange["side"]] in agents:
            counts[pair[exchange["side"]]][meaning][message] += 1
    return {node: Code.of(dict(counts[node])) for node in sorted(counts)}


def dialects_of(point: Point, codes: Mapping[int, Code], founders: list[dict[str, Any]]) -> dict[int, int]:
    """Return the dialect of each agent that has a code: the first whose founder agrees on three meanings in four.

    An agent that agrees with none is added to the `founders`, which may come from other points.
    """
    things, dialects = point["things"], {}
    for node, code in codes.items():
        if code.has_code:
            own = {
                repr(things[meaning]): [
                    repr(things[message]) for message, count in said.items() if 4 * count > said.total()
                ]
                for meaning, said in code.counts.items()
            }
            dialects[node] = next((number for number, each in enumerate(founders) if _agree(own, each)), len(founders))
            if dialects[node] == len(founders):
                founders.append(own)
    return dialects


def _agree(first: Mapping[str, Any], second: Mapping[str, Any]) -> bool:
    shared = first.keys() & second.keys()
    alike = sum(not set(first[meaning]).isdisjoint(second[meaning]) for meaning in shared)
    return 2 * len(shared) > min(len(first), len(second)) and alike >= _LEAST_AGREEMENT * len(shared)


def text_of(thing: Any) -> str:
    """Return a message or a meaning in words. A number comes after its name, and a curve shows its first heights."""
    if isinstance(thing, list):
        return " ".join(filter(None, thing))
    texts = [
        f"{name} {value}".strip() if value[:1] in "-0123456789" else value
        for name, value in thing.items()
        if isinstance(value, str)
    ]
    return ", ".join(texts) or " ".join(str(each) for value in thing.values() for each in value[:12])


def lexicon_rows(sample: Mapping[str, Any], at: int) -> list[dict[str, Any]]:
    """Return a row for each agent, turn, meaning and message of the point numbered `at`."""
    point, rows = sample["points"][at], []
    society = next(each["society"] for each in sample["points"][at::-1] if "society" in each)
    names = dict(zip(society["nodes"], society["names"], strict=True))
    things: list[Any] = [*point["things"], {}]
    for exchange in sample["exchanges"]:
        for node, code in codes_of(point, exchange).items():
            who = {"agent": names[node], "role": sample["roles"][exchange["side"]], "turn": exchange["turn"]}
            for meaning, said in code.counts.items():
                for message, count in said.most_common():
                    entry = {"meaning": text_of(things[meaning]), "message": text_of(things[message])}
                    rows.append(
                        {**who, **entry, "share": count / said.total(), "rounds": count, "has_code": code.has_code}
                    )
    return rows
