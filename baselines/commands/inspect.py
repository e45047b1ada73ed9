"""`netcomm inspect`."""

import argparse
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from baselines.cli import Parser
from baselines.commands.flags import add_flags, flag, parse, read_value
from netcomm_env.core.arrays import Array
from netcomm_env.core.graph_arrays import components
from netcomm_env.core.words import printable
from netcomm_env.files.contacts import read_contacts
from netcomm_env.files.edges import Edges
from netcomm_env.files.graph_files import Reading, read_edges
from netcomm_env.files.mending import Mends, listing, mended, notes_on, pruned
from netcomm_env.files.round_files import read_rounds
from netcomm_env.files.tables import Spelling
from pattern_env.patterns.series_files import NamedSeries, read_named_series
from pattern_env.patterns.series_layout import SeriesReading

_GRAPH_FLAGS = Spelling(None, "graph-")
_SHOWN = 5


def main(arguments: Sequence[str]) -> None:
    """Print how a file is read as each kind of thing that it could be."""
    given = vars(parse(_parser(), arguments))
    path, kind = given.pop("file"), given.pop("kind", None)
    kinds = [kind] if kind else list(_READERS)
    for name in given:
        if not (kinds := [kind for kind in kinds if kind in _kinds_with(name)]):
            raise ValueError(f"{flag(name)} is for {' or '.join(_kinds_with(name))}, unlike the rest: leave it out")
    readings, refusals = {}, {}
    for kind in kinds:
        try:
            readings[kind] = list(_READERS[kind](path, given))
        except ValueError as error:
            refusals[kind] = str(error)
        if "log" in readings:  # Its header leaves no doubt.
            break
    if len(kinds) > 1:
        refusals.pop("log", None)
        if "contacts" in refusals and ("graph" in readings or refusals["contacts"] == refusals.get("graph")):
            del refusals["contacts"]
    if not readings:
        alike = len(set(refusals.values())) == 1
        each = (f"As {kind}: {text.removeprefix(str(path)).lstrip(',: ')}." for kind, text in refusals.items())
        raise ValueError(_one_line(refusals.popitem()[1] if alike else f"{path} cannot be read. {' '.join(each)}"))
    for kind, lines in readings.items():
        print(f"As {kind}:", *map(_one_line, lines), sep="\n  ")
    for kind, text in refusals.items():
        print(f"Not as {kind}:", _one_line(text), sep="\n  ")


def _kinds_with(option: str) -> list[str]:
    if option in SeriesReading.names():
        return ["series", "log"] if option in ("columns", "header") else ["series"]
    return ["graph"] if option == "graph_format" else ["graph", "contacts"]


def _one_line(text: str) -> str:
    return printable(text).replace("\n", r"\n")


def _graph(path: Path, given: dict[str, Any]) -> Iterator[str]:
    listed = read_edges(path, Reading.take(given), _GRAPH_FLAGS)
    edges, dropped = mended(listed, mends := Mends.take(given))
    weights, sign = edges.rows["weight"], "->" if mends.directed else "--"
    yield f"Format: {listed.form}"
    yield f"Nodes: {listing(edges.names)}"
    yield f"{'Arcs' if mends.directed else 'Edges'}: {len(weights):,} ({_first(edges, sign)})"
    if len(listed.rows) > len(weights):
        yield f"The file lists {len(listed.rows):,}, with any repeats, reverses and dropped ones."
    if np.isnan(weights).all():
        yield "Weights: none"
    else:
        yield f"Weights: {_span(weights := np.nan_to_num(weights, nan=1.0))}, in all {weights.sum():g}"
    sizes = np.bincount(components(len(edges.names), edges.rows["ends"]))
    yield f"Components: {len(sizes):,}" + f", the largest of {sizes.max():,} nodes" * (len(sizes) > 1)
    yield from notes_on(dropped)


def _contacts(path: Path, given: dict[str, Any]) -> Iterator[str]:
    listed = read_contacts(path, given.get("graph_header"), given.get("graph_columns"), _GRAPH_FLAGS)
    contacts, dropped = pruned(listed, mends := Mends.take(given))
    pairs = mended(contacts, Mends(mends.directed, sum_repeats=True))[0]
    yield f"Format: {listed.form}"
    yield f"Agents: {listing(contacts.names)}"
    yield f"Contacts, earliest first: {len(contacts.rows):,} ({_first(contacts, '->' if mends.directed else '--')})"
    yield f"Pairs that met: {len(pairs.rows):,}, from {_span(pairs.rows['weight'])} times each"
    yield from notes_on(dropped)


def _series(path: Path, given: dict[str, Any]) -> Iterator[str]:
    found = read_named_series(path, SeriesReading.take(given), Spelling(None, ""))
    yield f"Series: {len(found):,}"
    for number, series in enumerate(found[:_SHOWN], 1):
        start = ", ".join(f"{value:g}" for value in series.values[:_SHOWN])
        filled = f"; missing and filled in: {series.n_filled:,}" * bool(series.n_filled)
        name = repr(series.name[:40]) if series.name else f"Number {number}"
        yield f"{name}: {len(series.values):,} points ({start}, ...), {_span(series.values)}; {_times(series)}{filled}"


def _log(path: Path, given: dict[str, Any]) -> Iterator[str]:
    rounds = read_rounds(path, **given)
    yield f"Rounds: {len(rounds.pop('line')):,}"
    yield f"Agents: {listing(np.union1d(rounds.pop('speaker'), rounds.pop('listener')).tolist())}"
    yield from (f"{name}: {_span(values)}" for name, values in rounds.items())


def _first(edges: Edges, sign: str) -> str:
    pairs = (f" {sign} ".join(repr(name)[:40] for name in edges.ends(at)) for at in range(min(len(edges.rows), _SHOWN)))
    return ", ".join(pairs) + ", ..." * (len(edges.rows) > _SHOWN)


def _span(values: Array) -> str:
    return f"{values.min():g} to {values.max():g}"


def _times(series: NamedSeries) -> str:
    if (times := series.times) is None:
        return "no times"
    dates = times.dates and f"{times.dates[times.values.argmin()]} to {times.dates[times.values.argmax()]}"
    return f"times {dates or _span(times.values)}" + (f" in {times.name[:40]!r}" if times.name else "")


_READERS: dict[str, Callable[[Path, dict[str, Any]], Iterator[str]]] = {
    "log": _log,
    "graph": _graph,
    "contacts": _contacts,
    "series": _series,
}


def _parser() -> Parser:
    parser = Parser("inspect", argument_default=argparse.SUPPRESS)
    parser.add_argument("file", type=Path, metavar="FILE", help="A graph, contacts, series, or a log of rounds.")
    parser.add_argument("--as", dest="kind", choices=_READERS, help="What it is. Default: show each that it could be.")
    add_flags(group := parser.add_argument_group("graphs and contacts"), Reading)
    add_flags(group, Mends)
    add_flags(group := parser.add_argument_group("series; a log takes --columns and --header"), SeriesReading)
    for name in SeriesReading.names():  # So that the flags of `netcomm train` can be copied as they are.
        shape: dict[str, Any] = {"nargs": "+", "type": read_value}
        if name in ("layout", "max_gap", "header"):
            shape = {"action": argparse.BooleanOptionalAction} if name == "header" else {"type": read_value}
        group.add_argument(flag(f"patterns_{name}"), dest=name, help=f"The same as {flag(name)}.", **shape)
    return parser
