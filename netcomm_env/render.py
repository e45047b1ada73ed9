"""One moment of a networked game, as text and as a picture."""

from functools import lru_cache
from typing import TYPE_CHECKING

from netcomm_env.metrics.dialects import NO_DIALECT, assign_dialects
from netcomm_env.metrics.tally import Tally
from netcomm_env.pictures import GraphPicture

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from netcomm_env.table import Table

WINDOW = 200
"""Dialects are shown from each agent's last rounds."""
_MAX_LINES = 40
_picture_of = lru_cache(maxsize=4)(GraphPicture)


def text(table: "Table", tally: Tally) -> str:
    """Return the pair at play, then a line for each agent with its dialect and neighbours."""
    lines = [_headline(table)]
    for agent, dialect in enumerate(assign_dialects(tally.counts[:_MAX_LINES])):
        mark = {table.speaker: "S", table.listener: "L"}.get(agent, " ")
        code = "no code" if dialect == NO_DIALECT else f"dialect {dialect}"
        neighbours = sorted(table.graph[agent])
        listed = " ".join(map(str, neighbours[:12])) + (" ..." if len(neighbours) > 12 else "")
        lines.append(f"{mark} {table.names[agent]:<9} {code:<11} neighbours {listed}")
    if len(table.names) > _MAX_LINES:
        lines.append(f"  and {len(table.names) - _MAX_LINES:,} more agents")
    return "\n".join(lines)


def draw(figure: "Figure", table: "Table", tally: Tally) -> None:
    """Draw the graph coloured by dialect, with an arrow from the speaker to the listener."""
    picture, axes = _picture_of(table.graph), figure.add_subplot()
    picture.draw(axes, assign_dialects(tally.counts[picture.nodes]))
    if table.speaker in picture.positions and table.listener in picture.positions:
        arrow = {"arrowstyle": "-|>", "color": "black", "linewidth": 2, "shrinkA": 11, "shrinkB": 11}
        axes.annotate("", picture.positions[table.listener], picture.positions[table.speaker], arrowprops=arrow)
    figure.suptitle(_headline(table))


def _headline(table: "Table") -> str:
    if table.over:
        return f"Over after {table.round:,} rounds"
    speaker, listener = table.names[table.speaker], table.names[table.listener]
    if table.acting == table.speaker:
        return f"Round {table.round:,}: {speaker} speaks to {listener}"
    return f"Round {table.round:,}: {listener} hears message {table.heard} from {speaker}"
