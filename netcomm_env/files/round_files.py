"""`read_rounds`: a log of rounds, from a CSV that anyone's code wrote."""

from collections.abc import Sequence

import numpy as np

from netcomm_env.core.arrays import Array
from netcomm_env.files.columns import below_titles, by_role, columns_of, unclear
from netcomm_env.files.names import agent_numbers, two_spellings
from netcomm_env.files.tables import FilePath, Spelling, column_key, read_table

REQUIRED = ("speaker", "listener", "message", "speaker_action", "listener_action")
OPTIONAL = ("speaker_reward", "listener_reward", "heard_message")
MAX_ROUNDS_BYTES = 256_000_000
_NO_AGENT = ["", "NA", "NaN", "nan", "None", "null", "#N/A"]


def read_rounds(path: FilePath, columns: Sequence[str] | None = None, header: bool | None = None) -> dict[str, Array]:
    """Return the columns that `metrics.evaluate` takes, and `line`, each round's line in the file.

    The header names the columns, in any order and letter case, and others are ignored. `columns` gives roles to those
    that it calls otherwise, by name or by position from 1, as in ["speaker=sender", "message=4"]. `header` says
    whether the first row is one, if it could be a round.
    """
    table = read_table(path, MAX_ROUNDS_BYTES, say=Spelling(flag=""))
    known = {column_key(role): role for role in REQUIRED + OPTIONAL}
    found = columns_of(
        table, below_titles(table), header, lambda row: len(known.keys() & map(column_key, row.cells)) > 1
    )
    given = dict(by_role(table, found, columns or (), REQUIRED + OPTIONAL))
    roles = dict(given)
    for column in (column for column in found if column.key in known and column not in given.values()):
        if known[column.key] not in given and roles.setdefault(known[column.key], column) is not column:
            advice = table.say(columns=[f"{known[column.key]}={column.position}"])
            raise unclear(table, found, f"2 columns are named {known[column.key]!r}", f"{advice} or the like")
    if absent := [role for role in REQUIRED if role not in roles]:
        advice = f"{table.say(columns=[f'{role}=NAME' for role in absent])}, with each one's name or position"
        raise unclear(table, found, f"the table has no column {absent[0]!r}", advice)
    agents, lines = np.stack([roles.pop(side).cells for side in REQUIRED[:2]]), found[0].lines
    for side, row in np.argwhere(np.isin(agents, _NO_AGENT))[:1]:
        raise table.fault(lines[row], f"the {REQUIRED[side]} is missing: name an agent, or remove the row")
    numbers, labels = agent_numbers(path, agents)
    if both := two_spellings(map(str, labels)):
        raise ValueError(f"{path}: {both} could be one agent or two: spell them alike, or rename one")
    rounds = dict(zip(REQUIRED, np.array(labels)[numbers], strict=False))
    for role, column in roles.items():
        if role in REQUIRED or any(column.cells):
            values = table.numbers(column.cells, lines, role)
            is_whole = not role.endswith("reward") and (abs(values) < 2**53).all() and (values == values.round()).all()
            rounds[role] = values.astype(int) if is_whole else values
    return {**rounds, "line": lines}
