"""`start_from`: the agents of a finished run, as the beginning of another."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import networkx as nx

from baselines.agent import grouped
from baselines.folders import layout
from baselines.folders.files import checksum
from netcomm_env import Config
from netcomm_env.core.arrays import Array


class WarmStart(NamedTuple):
    """A finished run's agents. They are read when the new run is planned, so that a worker needs no files."""

    record: dict[str, str]
    """The `folder`, or only its name if it was given as an absolute path, and the `sha256` of its weights."""
    states: dict[str, dict[str, Array]]
    """By agent."""
    algos: dict[str, str]
    """The name of each agent's learner."""
    description: str


def read_warm_start(source: Any, config: Config[Any]) -> WarmStart:
    """Read the run in a folder, or in a `record` of one, for the population of `config`."""
    wanted = source if isinstance(source, Mapping) else {"folder": source}
    if not isinstance(wanted.get("folder"), str | os.PathLike):
        raise ValueError(f"start_from must be a run folder, not {source!r}")
    folder = Path(wanted["folder"])
    try:
        run = layout.read_run(folder)
    except FileNotFoundError as error:
        raise FileNotFoundError(f"start_from needs a finished run: {error}") from error
    if not (folder / layout.WEIGHTS).exists():
        raise ValueError(f"start_from needs weights, and the agents in {folder} had no `state` and `restore` methods")
    digest = checksum(folder / layout.WEIGHTS)
    if wanted.get("sha256", digest) != digest:
        raise ValueError(f"the weights in {folder} are not those that this run started from: give start_from again")
    stored, names = run.config, config.roster.names
    # An agent with nothing to save, such as a scripted partner, is in the record alone.
    states: dict[str, dict[str, Array]] = {name: {} for name in stored.get("seats", ())}
    states |= grouped(layout.read_weights(folder))
    if odd := sorted(states.keys() ^ set(names)):
        lacks = "this run" if odd[0] in states else "that run"
        raise ValueError(f"start_from needs the same seats as the run in {folder}, but {lacks} has no {odd[0]}")
    nodes = _former_nodes(run, config)
    former = {name: names[at - at % len(nodes) + nodes[at % len(nodes)]] for at, name in enumerate(names)}
    algos = {name: stored.get("seats", {}).get(old, stored["algo"]) for name, old in former.items()}
    description = f"{stored['algo']} on {stored['env']}, seed {stored['seed']}, {run.summary['rounds']:,} rounds"
    record = {"folder": folder.name if folder.is_absolute() else str(folder), "sha256": digest}
    return WarmStart(record, {name: states[old] for name, old in former.items()}, algos, description)


def _former_nodes(run: layout.Run, config: Config[Any]) -> list[int]:
    """Return each node's number in `run`. Between two graphs of the user's, people are matched by name."""
    same = list(range(config.n_agents))
    graph = getattr(config.topology, "graph", None)
    if not isinstance(graph, nx.Graph) or "graph" not in run.config["settings"]:
        return same
    then, now = (
        [str(node if name is None else name) for node, name in each.nodes(data="name")] for each in (run.graph(), graph)
    )
    numbers = {name: number for number, name in enumerate(then)}
    if strangers := [name for name in now if name not in numbers]:
        raise ValueError(
            f"start_from gives each person their own agent, but the run in {run.folder} has nobody called "
            f"{strangers[0]!r}: give the people the same names in both graphs"
        )
    if then != now and run.config["settings"].get("see_partner"):
        raise ValueError("with see_partner, agents know each other by number: list the people in the same order")
    return same if then == now else [numbers[name] for name in now]


def check_shapes(start: WarmStart, states: Mapping[str, Mapping[str, Array]], fresh: Mapping[str, Array]) -> None:
    """Refuse `states`, by agent, whose arrays do not fit those of `fresh` agents, which are named `agent/key`."""
    for path, array in fresh.items():
        agent, _, key = path.partition("/")
        old = states.get(agent, {}).get(key)
        if old is not None and array.size and old.shape != array.shape:
            raise ValueError(
                f"start_from does not fit: in {start.record['folder']}, {path} has shape {old.shape}, and here "
                f"{array.shape}: give the game and the learner the same sizes as there"
            )
