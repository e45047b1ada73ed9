"""The sample of behaviour that a run's log allows, where it kept none: in formats 1 to 3, and for language models."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import networkx as nx
import numpy as np

from baselines.folders.behaviour import society_of, without_blanks
from netcomm_env.core.arrays import Array
from netcomm_env.core.glosses import Things
from netcomm_env.measures.structure import sampled_agents

_POINTS, _ROUNDS, _AGENTS = 10, 1500, 20
_PLATFORMS = re.compile(r"round|(action|heard)_\d+(_.*)?|.*_reward")


def sample_of_log(
    log: Mapping[str, Array], graph: nx.Graph | None, played: int, turns: Sequence[str], cross_play: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the sample of a run of `played` rounds. `turns` are its game's, if that is known."""
    roles, sides, parts, score = _layout(log, turns)
    players = np.column_stack([log[role] for role in roles])
    graph = nx.empty_graph(int(players.max()) + 1) if graph is None else graph
    agents = np.array(cross_play.get("agents") or sampled_agents(len(graph), _AGENTS))
    is_training = len(players) == played and "reward" not in log  # A game with one reward column logs its test.
    ends = np.unique(np.arange(1, _POINTS + 1) * played // _POINTS) if is_training else [len(players)]
    points, theirs = [], np.flatnonzero(np.isin(players, agents).any(axis=1))
    for end in ends:
        if len(rows := theirs[theirs < end][-_ROUNDS:]):
            things = Things()
            table = {"players": players[rows], "score": score[rows].astype(float), "situation": rows}
            for name, each in parts.items():
                if isinstance(each, dict):
                    table[name] = things.of_values({key: column[rows] for key, column in each.items()}, len(rows))
                else:
                    table[name] = things.of_messages(each[rows])
            point = {
                "round": int(end) if is_training else played,
                "agents": agents,
                "things": things.shown,
                "tries": [],
            }
            points.append(point | {"rounds": without_blanks(table)})
    points[0]["society"], points[-1]["cross_play"] = society_of(graph, agents), cross_play.get("cross_play")
    spoken = [int(name.partition("/")[0]) for name in parts if name.endswith("/said")]
    replies = {turn: turn + 1 for turn in spoken if f"{turn}/heard" in parts and turn + 1 < len(sides)}
    exchanges = [
        {"turn": turn, "side": side, "reply": replies.get(turn)}
        for turn in spoken
        for side in (range(len(roles)) if sides[turn] is None else [sides[turn]])
    ]
    source = "rounds of training, with any exploration" if is_training else "the rounds of the last test"
    notes = [f"This run kept no sample of its frozen agents, so the page shows its log: {source}."]
    if None in sides:
        notes.append("The log does not say which role has which turn, so each message is listed under both.")
    return {
        "roles": roles,
        "sides": sides,
        "exchanges": exchanges,
        "score_name": "score",
        "notes": notes,
        "points": points,
    }


def _layout(log: Mapping[str, Array], turns: Sequence[str]) -> tuple[list[str], list[Any], dict[str, Any], Array]:
    """Return the roles, each turn's side, the columns of each turn's parts, and the scores."""
    if "speaker_action" in log:
        parts = {"0/meaning": {"action": log["speaker_action"]}, "0/said": log["message"]}
        parts |= {"0/heard": log.get("heard_message", log["message"]), "1/move": {"action": log["listener_action"]}}
        return ["speaker", "listener"], [0, 1], parts, log["speaker_action"] == log["listener_action"]
    if "describer" in log and "pattern" in log:
        said = "text" if "text" in log else "message"
        parts = {"0/meaning": {"pattern": log["index"], "curve": log["pattern"]}, "0/said": log[said]}
        parts |= {"0/heard": log.get(f"heard_{said}", log[said]), "1/move": {"heights": log["y"]}}
        return ["describer", "drawer"], [0, 1], parts, log["score"]
    if "heard_message" in log and "choice" in log:
        picked = (
            np.take_along_axis(log["candidates"], log["choice"][:, None], 1) if "candidates" in log else log["choice"]
        )
        parts = {"0/meaning": {"object": log["target"]}, "0/said": log["message"], "0/heard": log["heard_message"]}
        return ["speaker", "listener"], [0, 1], parts | {"1/move": {"object": picked}}, log["success"]
    roles = list(dict.fromkeys(turns)) or [name for name in sorted(log) if f"{name}_reward" in log]
    if len(roles) < 2 or not any(name.startswith("action_0") for name in log):
        raise ValueError("the run kept no sample of its agents, and its game has a log of its own: train it again")
    outcomes = {*roles, "success", "consensus"}
    parts = {"0/meaning": {k: v for k, v in sorted(log.items()) if k not in outcomes and not _PLATFORMS.fullmatch(k)}}
    count = 1 + max(int(name.split("_")[1]) for name in log if re.match(r"action_\d", name))
    for turn in range(count):
        moves = {
            name[len(f"action_{turn}_") :]: log[name] for name in log if re.fullmatch(rf"action_{turn}(_.*)?", name)
        }
        key = "message" if "message" in moves else ""
        if key in moves and (f"heard_{turn}" in log or not (turn or any(name.startswith("heard_") for name in log))):
            parts[f"{turn}/said"] = moves.pop(key)
        parts |= {f"{turn}/move": moves} | ({f"{turn}/heard": log[f"heard_{turn}"]} if f"heard_{turn}" in log else {})
    score = log.get("success", np.mean([log[f"{role}_reward"] for role in roles], axis=0))
    return roles, [roles.index(role) for role in turns] or [None] * count, parts, score
