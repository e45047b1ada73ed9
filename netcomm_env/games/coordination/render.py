"""One moment of a coordination game, as text and as a picture."""

from functools import lru_cache
from typing import TYPE_CHECKING

from netcomm_env.core.arrays import Array
from netcomm_env.games.coordination.metrics.tally import Log, tally_agents
from netcomm_env.games.coordination.rules import SPEAKER, Rules
from netcomm_env.measures.dialects import NO_DIALECT, assign_dialects
from netcomm_env.measures.pictures import GraphPicture
from netcomm_env.rounds import Scene

if TYPE_CHECKING:
    from matplotlib.figure import Figure

WINDOW = 200
"""Dialects are shown from each agent's last rounds."""
_MAX_LINES = 40
_picture_of = lru_cache(maxsize=4)(GraphPicture)


def text(scene: Scene, rules: Rules) -> str:
    """Return the pair at play, then a line for each agent with its dialect and neighbours."""
    lines = [_headline(scene)]
    marks = {node: mark for pair in scene.rounds.players.tolist() for node, mark in zip(pair, "SL", strict=True)}
    for agent, dialect in enumerate(assign_dialects(_counts(scene, rules)[:_MAX_LINES])):
        code = "no code" if dialect == NO_DIALECT else f"dialect {dialect}"
        neighbours = sorted(scene.graph[agent])
        listed = " ".join(map(str, neighbours[:12])) + (" ..." if len(neighbours) > 12 else "")
        lines.append(f"{marks.get(agent, ' ')} {scene.names[agent]:<9} {code:<11} neighbours {listed}")
    if len(scene.names) > _MAX_LINES:
        lines.append(f"  and {len(scene.names) - _MAX_LINES:,} more agents")
    return "\n".join(lines)


def draw(figure: "Figure", scene: Scene, rules: Rules) -> None:
    """Draw the graph coloured by dialect, with an arrow from each speaker to its listener."""
    picture, axes = _picture_of(scene.graph), figure.add_subplot()
    picture.draw(axes, assign_dialects(_counts(scene, rules)[picture.nodes]))
    arrow = {"arrowstyle": "-|>", "color": "black", "linewidth": 2, "shrinkA": 11, "shrinkB": 11}
    for speaker, listener in scene.rounds.players.tolist():
        if speaker in picture.positions and listener in picture.positions:
            axes.annotate("", picture.positions[listener], picture.positions[speaker], arrowprops=arrow)
    figure.suptitle(_headline(scene))


def _counts(scene: Scene, rules: Rules) -> Array:
    assert scene.log is not None
    return tally_agents(Log(scene.log, len(scene.names), rules.n_messages, rules.n_actions), WINDOW).counts


def _headline(scene: Scene) -> str:
    number, (speaker, listener) = scene.rounds.number[0], scene.players
    if scene.over:
        return f"Over after {number + len(scene.rounds) * (scene.turn != SPEAKER):,} rounds"
    if scene.turn == SPEAKER:
        return f"Round {number:,}: {speaker} speaks to {listener}"
    return f"Round {number:,}: {listener} hears message {scene.rounds.heard[SPEAKER][0]} from {speaker}"
