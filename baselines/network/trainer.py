"""What all trainers of the networked game share: the log, the metrics and the pictures."""

from abc import abstractmethod
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

import networkx as nx
import numpy as np
from typing_extensions import override

from baselines.runs.plan import Plan
from baselines.runs.trainer import Trainer
from netcomm_env.config import Config
from netcomm_env.core.arrays import Array
from netcomm_env.metrics.estimators import Analysis, MetricOptions, sampling_notes
from netcomm_env.metrics.structure import graph_statistics
from netcomm_env.metrics.tally import Log
from netcomm_env.pictures import population_pictures
from netcomm_env.rules import ROUND

if TYPE_CHECKING:
    from matplotlib.figure import Figure

GRAPH = "graph.json"


class NetworkTrainer(Trainer):
    """Subclasses play rounds into `log`, and offer frozen play."""

    log: Array

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self.log = np.empty(plan.rounds, ROUND)
        # Enough to fill an average agent's window, unless that would be long beside the run itself.
        filling = plan.run.window * plan.config.n_agents // 2
        self.greedy_rounds: int = max(1, min(filling, max(plan.rounds // 10, 2000)))
        # Frozen play goes on from the end of training, in the same episode.
        length = replace(plan.config.game, max_cycles=plan.rounds + self.greedy_rounds)
        self.config: Config = replace(plan.config, game=length)

    @property
    @abstractmethod
    def graph(self) -> nx.Graph:
        """The graph in force."""

    @abstractmethod
    def play_greedily(self) -> Array | None:
        """Play `greedy_rounds` with no learning and no exploration, and return them; None if impossible."""

    @override
    def measure(self) -> dict[str, float]:
        return self.analysis(self.log[: self.position]).metrics()

    @override
    def summarize(self) -> dict[str, Any]:
        greedy = self.play_greedily()
        return {"metrics": self.final_metrics(self.log[: self.position], greedy, self.graph), "notes": self.notes()}

    def final_metrics(self, rounds: Array, greedy: Array | None, graph: nx.Graph) -> dict[str, float]:
        """Return the metrics of one population's training and frozen play."""
        metrics = self.analysis(rounds).metrics()
        variants = {"published": self.analysis(rounds, "published")}
        if greedy is not None:
            variants["greedy"] = self.analysis(greedy)
        for variant, analysis in variants.items():
            metrics.update({f"{variant}_{name}": value for name, value in analysis.metrics().items()})
        return metrics | graph_statistics(graph)

    def notes(self) -> list[str]:
        """Return what a reader of the metrics should know."""
        return sampling_notes(self.config.n_agents)

    @override
    def records(self) -> dict[str, Any]:
        return {GRAPH: self.graph}

    @override
    def pictures(self) -> dict[str, "Figure"]:
        return population_pictures(self.graph, self.analysis(self.log[: self.position]).tally)

    def analysis(self, rounds: Array, estimator: Literal["paper", "published"] = "paper") -> Analysis:
        """Return the analysis of some rounds of this game."""
        log = Log(rounds, self.config.n_agents, self.config.game.n_messages, self.config.game.n_actions)
        return Analysis(log, MetricOptions(estimator, self.plan.run.window))
