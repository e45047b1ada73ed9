"""Checks a user's columns of rounds, and turns them into a `Log`."""

import re
from typing import Any

import numpy as np

from netcomm_env.core.arrays import Array
from netcomm_env.core.graphs import check_size
from netcomm_env.core.options import checked
from netcomm_env.files.round_files import OPTIONAL, REQUIRED
from netcomm_env.games.coordination.metrics.tally import Log
from netcomm_env.games.coordination.rules import MAX_SYMBOLS, ROUND, check_cells


class BadRound(ValueError):
    """A fault in one round. A reader of files turns `row`, from 0, into a line."""

    def __init__(self, row: int, fault: str) -> None:
        super().__init__(row, fault)
        self.row, self.fault = row, fault

    def __str__(self) -> str:
        return f"row {self.row}: {self.fault}"


def as_log(rounds: Any, n_messages: int, n_actions: int, n_agents: int | None = None) -> tuple[Log, Array]:
    """Return the log of a mapping of columns, and its agents' labels in order."""
    n_messages = checked("n_messages", n_messages, int, low=1, high=MAX_SYMBOLS)
    n_actions = checked("n_actions", n_actions, int, low=1, high=MAX_SYMBOLS)
    if missing := [name for name in REQUIRED if name not in rounds]:
        raise ValueError(f"the rounds lack the column {missing[0]!r}: they need {', '.join(REQUIRED)}")
    columns = {name: np.asarray(rounds[name]) for name in REQUIRED + OPTIONAL if name in rounds}
    count = columns["speaker"].size
    for name, column in columns.items():
        if column.shape != (count,):
            raise ValueError(f"column {name!r} has shape {column.shape}, but there are {count} speakers")
    columns.setdefault("heard_message", columns["message"])
    if ("speaker_reward" in columns) != ("listener_reward" in columns):
        raise ValueError("give both speaker_reward and listener_reward, or neither")

    records = np.zeros(count, ROUND)
    agents, records["speaker"], records["listener"] = _number_agents(columns, n_agents)
    check_size(len(agents), 0)
    check_cells(len(agents), n_messages, n_actions)
    _refuse(records["speaker"] == records["listener"], columns["speaker"], "speaker", "is also the listener")
    for name in ("message", "heard_message"):
        records[name] = _symbols(name, columns[name], n_messages, "n_messages")
    for name in ("speaker_action", "listener_action"):
        records[name] = _symbols(name, columns[name], n_actions, "n_actions")
    for name in ("speaker_reward", "listener_reward"):
        records[name] = _numbers(name, columns[name]) if name in columns else np.nan
    return Log(records, len(agents), n_messages, n_actions), agents


def _number_agents(columns: dict[str, Array], n_agents: int | None) -> tuple[Array, Array, Array]:
    sides = ("speaker", "listener")
    if n_agents is not None:
        n_agents = checked("n_agents", n_agents, int, low=2)
        check_size(n_agents, 0)
        speakers, listeners = (_symbols(side, columns[side], n_agents, "n_agents") for side in sides)
        return np.arange(n_agents), speakers, listeners
    for side in sides:
        column = columns[side]
        if column.dtype.kind not in "iu":
            _refuse(np.isin(column.astype(str), ["", "nan", "None", "<NA>"]), column, side, "is missing")
    labels = np.concatenate([columns[side] for side in sides])
    agents, numbers = np.unique(labels if labels.dtype.kind in "iuf" else labels.astype(str), return_inverse=True)
    if agents.dtype.kind == "U":  # agent_2 comes before agent_10.
        order = sorted(range(len(agents)), key=lambda index: natural_key(agents[index]))
        agents, numbers = agents[order], np.argsort(order)[numbers]
    speakers, listeners = np.split(numbers, 2)
    return agents, speakers, listeners


def natural_key(name: str) -> list[Any]:
    """Return a sort key under which the numbers within names count by value."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d{1,18})", name))]


def _numbers(name: str, column: Array) -> Array:
    try:
        values = column.astype(float)
    except (TypeError, ValueError):
        import pandas as pd

        values = pd.to_numeric(column.astype(str), errors="coerce")
    _refuse(~np.isfinite(values), column, name, "is not a finite number")
    return values


def _symbols(name: str, column: Array, size: int, option: str) -> Array:
    values = _numbers(name, column)
    _refuse((values < 0) | (values != np.floor(values)), column, name, "is not a whole number from 0 up")
    fault = f"is outside 0 to {size - 1}: count from 0, and pass the game's real {option}"
    _refuse(values >= size, column, name, fault)
    return values


def _refuse(bad: Array, column: Array, name: str, fault: str) -> None:
    if bad.any():
        row = int(bad.argmax())
        raise BadRound(row, f"{name} {column[row : row + 1].tolist()[0]!r} {fault}")
