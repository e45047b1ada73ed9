"""The metrics and pictures of rounds that are already played: a run folder's, or a CSV's."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np

from baselines.folders import layout
from baselines.folders.files import DamagedFile
from baselines.folders.layout import GRAPH
from netcomm_env import registry
from netcomm_env.core.arrays import Array
from netcomm_env.core.graphs import graph_from_dict
from netcomm_env.core.options import refuse_unknown
from netcomm_env.files.graph_files import Reading, read_edges
from netcomm_env.files.mending import Mends, mended, named_graph, notes_on
from netcomm_env.files.round_files import read_rounds
from netcomm_env.games.coordination import Coordination
from netcomm_env.games.coordination.metrics.columns import BadRound, as_log, natural_key
from netcomm_env.games.coordination.metrics.estimators import Analysis, MetricOptions
from netcomm_env.games.coordination.metrics.sampling import sampling_notes
from netcomm_env.games.coordination.metrics.tally import Log
from netcomm_env.games.coordination.pictures import population_pictures

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Findings:
    """What an analysis gives."""

    metrics: dict[str, float]
    """The paper's estimator, and the published one as `published_<key>`."""
    notes: list[str]
    settings: dict[str, int] = field(default_factory=dict)
    """The sizes and window behind the metrics. Empty for a stored summary."""
    pictures: dict[str, "Figure"] = field(default_factory=dict)
    variants: tuple[str, ...] = ("published", "greedy")


def analyze_run(folder: Path, *, window: int | None = None) -> Findings:
    """Measure a run's log again, or return its stored summary if it kept no log or no graph."""
    run = layout.read_run(folder)
    entry = registry.entries().get(run.config["env"])
    if entry is None or entry.game is not Coordination:
        if window is not None:
            raise ValueError(
                f"the run in {folder} is not of the coordination game, so it cannot be measured with another window"
            )
        return Findings(run.metrics, [*run.summary.get("notes", []), "This is the stored summary."])
    if absent := [name for name in (layout.LOG, GRAPH) if not (folder / name).exists()]:
        if window is not None:
            raise ValueError(f"the run in {folder} has no {absent[0]} to measure with another window: leave it out")
        note = f"This is the stored summary, with no new pictures: the run has no {absent[0]}."
        return Findings(run.metrics, [*run.summary.get("notes", []), note])
    graph = run.graph()
    try:
        n_messages, n_actions, own = (run.config["settings"][key] for key in ("n_messages", "n_actions", "window"))
    except KeyError as error:
        raise DamagedFile(f"{folder / layout.CONFIG} is damaged: it lacks {error}") from error
    notes = ["These are the first population's values: the log is its own."] if "populations" in run.summary else []
    log, _ = as_log(run.log(), n_messages, n_actions, len(graph))
    found = _measure(log, graph, own if window is None else window, notes)
    return found if window or notes else replace(found, metrics=run.metrics | found.metrics)


def analyze_csv(
    path: Path,
    *,
    window: int = MetricOptions.window,
    n_messages: int | None = None,
    n_actions: int | None = None,
    columns: Sequence[str] | None = None,
    header: bool | None = None,
    graph: Path | None = None,
    **graph_options: Any,
) -> Findings:
    """Measure a CSV of rounds. Without a `graph` file, the graph is that of the pairs that met.

    The numbers of messages and actions must be given, since the agents may not have used them all. `columns` and
    `header` are those of `read_rounds`. `graph_options` are those of the `graph` IDs that read and mend a graph.
    """
    refuse_unknown(graph_options, [*Reading.names(), *Mends.names()], "graph")
    rounds = read_rounds(path, columns, header)
    if n_messages is None or n_actions is None:
        sent, played = rounds["message"].max(), max(rounds[f"{side}_action"].max() for side in ("speaker", "listener"))
        raise ValueError(
            f"{path} does not say how many messages and actions its game has, and the metrics depend on both: pass "
            f"--n-messages and --n-actions. Its highest message is {sent:g}, and its highest action {played:g}"
        )
    try:
        log, agents = as_log(rounds, n_messages, n_actions)
    except BadRound as error:
        raise ValueError(f"{path}, line {rounds['line'][error.row]}: {error.fault}") from None
    notes = []
    if "speaker_reward" not in rounds:
        notes.append("There is no reward without the columns speaker_reward and listener_reward.")
    if graph is None:
        network = graph_from_dict({"nodes": agents.tolist(), "edges": _pairs_that_met(log)})
        return _measure(log, network, window, [*notes, "The graph shown is that of the pairs that met."])

    mends = Mends.take(graph_options)
    given = named_graph(*mended(read_edges(graph, Reading.take(graph_options)), mends), mends.directed)
    notes += notes_on(given.graph.get("dropped", {}))
    network, nodes, by_position = _match_agents(agents.tolist(), given, graph)
    for side in ("speaker", "listener"):
        log.rounds[side] = nodes[log.rounds[side]]
    if by_position:
        notes.append(f"The agents' numbers are taken as positions among the nodes of {graph}, from 0.")
    directed = network.is_directed()
    if strangers := sum(not network.has_edge(*pair) for pair in _pairs_that_met(log, directed=directed)):
        tie = "arc from the speaker to the listener" if directed else "edge"
        notes.append(f"Pairs that met but have no {tie} in {graph}: {strangers:,}.")
    return _measure(log._replace(n_agents=len(network)), network, window, notes)


def _pairs_that_met(log: Log, *, directed: bool = False) -> list[list[int]]:
    pairs = np.stack([log.rounds["speaker"], log.rounds["listener"]]).astype(np.int64)
    if not directed:
        pairs.sort(axis=0)
    distinct = np.unique(pairs[0] * log.n_agents + pairs[1])
    return list(np.stack(np.divmod(distinct, log.n_agents), axis=1).tolist())


def _match_agents(agents: list[Any], graph: nx.Graph, path: Path) -> tuple[nx.Graph, Array, bool]:
    """Return the graph on 0..n-1, each agent's node, and whether agents were matched by position, not by name."""
    # In the order that `evaluate` gives agents, since the published estimator depends on it.
    order = sorted(graph, key=lambda node: natural_key(node) if isinstance(node, str) else node)
    nodes = {str(node): number for number, node in enumerate(order)}
    unknown = [agent for agent in agents if str(agent) not in nodes]
    if unknown:  # This suite's own logs give an agent's position, as 3 or agent_3.
        order = list(graph)
        nodes = {f"{prefix}{number}": number for number in range(len(graph)) for prefix in ("", "agent_")}
        if any(str(agent) not in nodes for agent in agents):
            raise ValueError(f"agent {unknown[0]!r} is not a node of {path}: name the agents alike in both files")
    numbers = {node: number for number, node in enumerate(order)}
    edges = [[numbers[source], numbers[target]] for source, target in graph.edges]
    numbered = graph_from_dict({"nodes": order, "edges": edges, "directed": graph.is_directed()})
    return numbered, np.array([nodes[str(agent)] for agent in agents]), bool(unknown)


def _measure(log: Log, graph: nx.Graph, window: int, notes: list[str]) -> Findings:
    paper = Analysis(log, MetricOptions(window, "paper"))
    published = Analysis(log, MetricOptions(window, "published")).metrics()
    sizes = {"n_agents": log.n_agents, "n_messages": log.n_messages, "n_actions": log.n_actions}
    return Findings(
        metrics=paper.metrics() | {f"published_{name}": value for name, value in published.items()},
        notes=[*notes, *sampling_notes(log.n_agents, pairs_only=True)],
        settings={"rounds": len(log.rounds), **sizes, "window": window},
        pictures=population_pictures(graph, paper.tally, rounds=log.rounds),
    )
