"""Finds the two columns of agents in a table of edges or contacts."""

import itertools
import re
from collections.abc import Sequence

from netcomm_env.files.columns import TIME_NAME, Column, by_role, columns_of, counts_up, header_or_data, is_word
from netcomm_env.files.tables import SAMPLE, Grid, Row, Table, column_key

WEIGHT_NAMES = ("weight", "weights", "edgeweight", "w", "value", "strength", "count")

_ENDS = [
    *itertools.product(
        ("source", "src", "from", "origin", "sender"),
        ("target", "tgt", "trg", "dst", "dest", "destination", "to", "receiver", "recipient"),
    ),
    *(("ego", "alter"), ("speaker", "listener"), ("head", "tail"), ("startnode", "endnode"), ("startid", "endid")),
]
_LETTERS = [("1", "2"), ("a", "b"), ("u", "v"), ("i", "j"), ("s", "t")]
_TIMESTAMP = re.compile(r"([3-9]\d{8}|[12]\d{9}|1\d{12}(\d{3}){0,2})(\.\d*)?|1\.\d+e\+09")


def edge_columns(table: Table, grid: Grid, header: bool | None) -> list[Column]:
    """Return the columns of a table with a row for each edge."""
    line, first = grid.row(0)
    if header is not False and _counts_graph(first, grid):
        if header is None:
            raise header_or_data(table, line, first, "the counts of nodes and edges")
        return columns_of(table, grid[1:], False)
    could_be_pandas = table.separator != " " and not any(table.comments())
    if header is None and counts_up(first, [0]) and not could_be_pandas and {"0", "1"} & {*grid.cells[1:, :2].flat}:
        header = False  # NetworkX and SNAP often start with this edge, while pandas names its columns so.

    def is_known(row: Row) -> bool:
        keys = [column_key(cell) for cell in row.cells]
        if not all(is_word(cell) for cell in row.cells if cell):
            return False
        if _named_pairs(keys, _ENDS):
            return True
        if row.line > line or not (pairs := _named_pairs(keys, _LETTERS)):
            return False
        # A row such as node1, node2 is a header, unless nodes are named in that way.
        alike = re.compile(re.escape(keys[pairs[0][0]][:-1]) + r"(\d+|\w)")
        nodes = (cell for cell in grid[:SAMPLE].below(row).cells.flat if is_word(cell))
        return any(key == "weight" or TIME_NAME.fullmatch(key) for key in keys if key[1:]) or not any(
            alike.fullmatch(column_key(node)) for node in nodes
        )

    return columns_of(table, grid, header, is_known)


def chosen_roles(table: Table, columns: list[Column], entries: Sequence[str]) -> dict[str, list[Column]]:
    """Return the columns that a user gives each role."""
    pairs = by_role(table, columns, entries, roles := ("source", "target", "weight", "time"))
    found = {role: [column for its, column in pairs if its == role] for role in roles}
    if not len(found["source"]) == len(found["target"]) == 1 >= len(found["weight"]):
        raise ValueError(f"columns must have one source, one target and at most one weight, not {list(entries)}")
    return found


def find_ends(columns: list[Column]) -> list[Column]:
    """Return the source and the target, or nothing if the table leaves a doubt."""
    free = [c for c in columns if c.kind in ("word", "whole") and not (c.is_time or are_timestamps(c) or c.name == "")]
    free = [column for column in free if column.key not in WEIGHT_NAMES]
    pairs = [[a, b] for a, b in itertools.pairwise(free[:SAMPLE]) if a.kind == b.kind or _overlap(a, b)]
    if columns[0].name is None:
        if len(columns) == 5 and _loops(*columns[3:]):  # SocioPatterns adds the class of each agent.
            pairs = [pair for pair in pairs if pair[1].position < 4]
        if len(pairs) == 2 and pairs[0][1] is pairs[1][0]:  # Three columns alike, as a time and two numbered agents.
            pairs = [pair for pair, rival in (pairs, pairs[::-1]) if _outweighs(pair, rival)]
        return pairs[0] if len(pairs) == 1 else []
    keys = [column.key for column in columns]
    if keys.count("source") == keys.count("target") == 1:
        return [columns[keys.index("source")], columns[keys.index("target")]]
    if named := _named_pairs(keys, _ENDS + _LETTERS):
        ends = [columns[at] for at in named[0]]
        has_rival = named[1:] or any(_overlap(*pair) and not _loops(*pair) for pair in pairs if not {*pair} & {*ends})
        return [] if has_rival or {end.kind for end in ends} - {"word", "whole"} else ends
    words = [column for column in free if column.kind == "word"]
    ends = free if len(free) == 2 else words
    return ends if len(ends) == 2 and (_overlap(*ends) or (pairs and len(columns) == 2)) else []


def are_timestamps(column: Column) -> bool:
    """Tell whether cells look like Unix times since 1980."""
    return all(map(_TIMESTAMP.fullmatch, column.cells[:SAMPLE]))


def as_roles(**columns: Column) -> list[str]:
    """Return the entries of the option `columns` that choose these."""
    return [f"{role}={column.label}" for role, column in columns.items()]


def _named_pairs(keys: list[str], words: list[tuple[str, str]]) -> list[tuple[int, int]]:
    """Return the columns whose names differ only by a pair of `words`, as from_user and to_user do."""
    pairs = set()
    for (at, key), (first, second) in itertools.product(enumerate(keys[:SAMPLE]), words):
        others = [key.removesuffix(first) + second] * (key.endswith(first) and (key == first or first not in "uis"))
        others += [second + key.removeprefix(first)] * (key.startswith(first) and len(first) > 1)
        for other in (keys.index(other) for other in others if other in keys and not key.isdecimal()):
            # An arc leaves its tail in graph theory, and its head in a knowledge graph. Both write that end first.
            pairs.add((min(at, other), max(at, other)) if first == "head" else (at, other))
    return sorted(pairs)


def _overlap(left: Column, right: Column) -> float:
    """Return the share of two columns' different cells that are in both. An edge's ends share many."""
    shared = len(left.distinct & right.distinct)
    return shared / (len(left.distinct) + len(right.distinct) - shared)


def _loops(left: Column, right: Column) -> float:
    return float((left.cells[:100_000] == right.cells[:100_000]).mean())


def _outweighs(pair: list[Column], rival: list[Column]) -> bool:
    """Tell whether only `pair` can be agents: it shares far more names, or only the rival has self-loops."""
    if counts_up(pair[0].cells, [0]) and pair[0].position == 1 and _overlap(*rival):
        return False  # These could be the numbers of the rows.
    shared, rivals = _overlap(*pair), _overlap(*rival)
    return shared > 2 * rivals + 0.1 or (shared > max(0.3, rivals / 2) and _loops(*rival) > 0 == _loops(*pair))


def _counts_graph(first: list[str], grid: Grid) -> bool:
    """Tell whether a first row is "nodes edges", or Matrix Market's "nodes nodes edges", of the rows below."""
    if len(first) not in (2, 3) or first[-1] != str(len(grid) - 1) or first[0] != first[-2]:
        return False
    nodes = {first[0], *grid.cells[1:, :2].flat}
    return all(map(str.isdecimal, nodes)) and max(map(int, nodes)) == int(first[0])
