"""Timed meetings, from a file or a table."""

import csv
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from netcomm_env.files.columns import Column, are_one_time, below_titles, counts_up, goes_round, times_in, unclear
from netcomm_env.files.edge_columns import are_timestamps, as_roles, chosen_roles, edge_columns, find_ends
from netcomm_env.files.edge_lists import edges_in
from netcomm_env.files.edges import UNSAID, Edges
from netcomm_env.files.graph_files import GRAPH_OPTIONS, MAX_GRAPH_BYTES, MAX_GRAPH_LINES
from netcomm_env.files.tables import Spelling, Table, read_table


def read_contacts(
    source: Any, header: bool | None = None, chosen: Sequence[str] | None = None, say: Spelling = GRAPH_OPTIONS
) -> Edges:
    """Return an edge for each meeting, in order of time. Meetings at one time keep their order.

    `source` is the path of a file, a DataFrame, an array or a list of rows.
    """
    if isinstance(source, str | os.PathLike):
        table = read_table(source, MAX_GRAPH_BYTES, MAX_GRAPH_LINES, say)
    else:
        table, header = _as_table(source, say)
    columns = edge_columns(table, below_titles(table), header)
    found = chosen_roles(table, columns, chosen) if chosen else _find_roles(table, columns)
    ends, parts = {"source": found["source"][0], "target": found["target"][0]}, found["time"]
    edges = edges_in(table, ends)
    for line in edges.lone.values():
        raise table.fault(line, "the row does not name two agents: remove it")
    edges.rows["way"] = UNSAID
    times = [times_in(table, [part]) for part in parts]
    if not chosen and goes_round(parts, times[0]):
        row = int(np.diff(times[0]).argmin()) + 1
        in_order, by_time = say(columns=as_roles(**ends)), say(columns=as_roles(**ends, time=parts[0]))
        advice = f"{in_order} if the rows are in order, or {by_time} to sort them"
        raise unclear(table, columns, "the clock goes back, and may have passed midnight or a new year", advice, row)
    form = edges.form + "".join(f", time ({part.label[:40]!r})" for part in parts)
    return replace(edges, rows=edges.rows[np.lexsort(times[::-1])] if times else edges.rows, form=form)


def _as_table(source: Any, say: Spelling) -> tuple[Table, bool]:
    """Return rows as the table that they would be saved as, and whether it has a header. So one reader serves all."""
    import pandas as pd

    try:
        frame = pd.DataFrame(source)
    except (TypeError, ValueError) as error:
        raise ValueError(f"contacts must be a file, a DataFrame, an array or a list of rows ({error})") from error
    if not 0 < len(frame) <= MAX_GRAPH_LINES:
        raise ValueError(f"contacts has {len(frame):,} rows: give from 1 to {MAX_GRAPH_LINES:,}")
    frame = frame.reset_index() if frame.index.name or isinstance(frame.index, pd.DatetimeIndex) else frame
    has_header = any(isinstance(name, str) for name in frame.columns)
    table = Table("contacts", frame.to_csv(index=False, header=has_header, sep=";", quoting=csv.QUOTE_ALL), say)
    return table, has_header


def _find_roles(table: Table, columns: list[Column]) -> dict[str, list[Column]]:
    """Return the agents and the times, or refuse a table that does not show which they are."""
    ends = find_ends(columns)
    rest = [column for column in columns if column not in ends]
    times = [column for column in rest if column.is_time or (are_timestamps(column) and not column.is_id)]
    times = [column for column in times if column.key != "terminus"]  # A contact counts from its onset.
    if columns[0].name is None:
        times = [column for column in rest if column.is_numeric or column.is_time]
        times = times[1:] if times[1:] and counts_up(times[0].cells) and times[1].kind == "date" else times
    if ends and are_one_time(times):
        return {"source": ends[:1], "target": ends[1:], "time": times}
    pairs = [ends] if ends else [columns[at : at + 2] for at in (1, 0) if len(columns) > at + 1]
    offers = []
    for source, target in pairs:
        others = [column for column in [*times, *columns] if column not in (source, target) and column.kind != "word"]
        offers += [table.say(columns=as_roles(source=source, target=target, time=time)) for time in others[:1]]
    offers += [table.say(columns=as_roles(source=source, target=target)) for source, target in pairs[-1:]]
    advice = f"{' or '.join(offers) or 'a wider table'} or the like. With no time, the rows are replayed in their order"
    raise unclear(table, columns, "it is not plain which columns hold the times and the agents", advice)
