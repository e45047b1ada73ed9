"""What all trainers of the networked game share: the log, the metrics and the pictures."""

from abc import abstractmethod
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

import networkx as nx
import numpy as np
from typing_extensions import override

from baselines.runs.folder import CROSS_PLAY, GRAPH
from baselines.runs.plan import Plan
from baselines.runs.trainer import Trainer
from netcomm_env import pictures
from netcomm_env.batch import Batch
from netcomm_env.config import Config
from netcomm_env.core import streams
from netcomm_env.core.arrays import Array
from netcomm_env.metrics import change
from netcomm_env.metrics.dialects import dialect_metrics
from netcomm_env.metrics.estimators import Analysis, MetricOptions
from netcomm_env.metrics.probing import Probe, probe_population
from netcomm_env.metrics.sampling import sampling_notes
from netcomm_env.metrics.structure import communities, graph_statistics, has_communities
from netcomm_env.metrics.tally import Log, Tally
from netcomm_env.policies import FixedCode
from netcomm_env.rules import ROUND

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CONSENSUS_CHECKS = 40
_FRAMES = 24


class NetworkTrainer(Trainer):
    """Subclasses play rounds of `game` into `log`, and offer frozen play."""

    log: Array
    game: Batch

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self.log = np.empty(plan.rounds, ROUND)
        # Enough to fill an average agent's window, unless that would be long beside the run itself.
        filling = plan.run.window * plan.config.n_agents // 2
        self.greedy_rounds: int = max(1, min(filling, max(plan.rounds // 10, 2000)))
        # Frozen play goes on from the end of training, in the same episode.
        length = replace(plan.config.game, max_cycles=plan.rounds + self.greedy_rounds)
        self.config: Config = replace(plan.config, game=length)
        self._probes: dict[int, Probe] = {}

    @abstractmethod
    def play_greedily(self) -> Array | None:
        """Play `greedy_rounds` with no learning and no exploration, and return them; None if impossible."""

    @abstractmethod
    def greedy_choices(self, population: int, agent: int, observations: Array) -> Array:
        """Return an agent's choice for each row of `observations`, after `play_greedily`."""

    @override
    def measure(self) -> dict[str, float]:
        return self.running_metrics(self.log[: self.position])

    @override
    def summarize(self) -> dict[str, Any]:
        metrics = self.final_metrics(0, self.log[: self.position], self.play_greedily())
        return {"metrics": metrics, "notes": sampling_notes(self.config.n_agents)}

    def running_metrics(self, rounds: Array) -> dict[str, float]:
        """Return the values that have curves, after one population's `rounds`."""
        analysis = self.analysis(rounds)
        metrics = analysis.metrics() | dialect_metrics(analysis.tally.counts)
        # The curve follows the last code that anyone commits to, among those who never commit to it.
        if commitments := [event for event in self.config.events if event.code is not None]:
            code = commitments[-1].code
            assert code is not None
            committed = [agent for event in commitments if event.code == code for agent in event.commit]
            metrics["adoption"] = change.code_adoption(np.delete(analysis.tally.counts, committed, axis=0), code)
        return metrics

    def final_metrics(self, population: int, rounds: Array, greedy: Array | None) -> dict[str, float]:
        """Return the metrics of one population's training and frozen play."""
        metrics, graph = self.running_metrics(rounds), self.game.society.graphs[population]
        times = np.linspace(0, len(rounds), _CONSENSUS_CHECKS + 1)[1:].astype(int).tolist()
        metrics["rounds_to_consensus"] = change.consensus_round(self.analysis(rounds), times)
        if arrivals := [(event.round, agent) for event in self.config.events for agent in event.replace]:
            metrics |= change.newcomer_metrics(rounds, arrivals)
        variants, labels = {"published": self.analysis(rounds, "published")}, communities(graph)
        if greedy is not None:
            variants["greedy"] = self.analysis(greedy)
            rng, choose = streams.generator(self.plan.seed, streams.Stream.TEST), partial(self._choices, population)
            probe = probe_population(variants["greedy"].log, self.config.game.history, graph, labels, choose, rng)
            self._probes[population] = probe
            metrics |= probe.metrics()
        for variant, analysis in variants.items():
            metrics.update({f"{variant}_{name}": value for name, value in analysis.metrics().items()})
        return metrics | graph_statistics(graph, None if has_communities(graph) else labels)

    @override
    def records(self) -> dict[str, Any]:
        files: dict[str, Any] = {GRAPH: self.game.society.graphs[0]}
        if probe := self._probes.get(0):
            files[CROSS_PLAY] = probe.as_dict()
        return files

    @override
    def pictures(self) -> dict[str, "Figure"]:
        graph = self.game.society.graphs[0]
        drawn = pictures.population_pictures(graph, self._tally_at(self.position))
        if probe := self._probes.get(0):
            roles = ("speaker", "listener")
            drawn["cross_play"] = pictures.cross_play_picture(graph, probe, "success", roles)
        return drawn

    @override
    def animations(self) -> dict[str, bytes]:
        times = np.unique(np.ceil(np.linspace(0, self.position, _FRAMES + 1)[1:]).astype(int)).tolist()
        frames = [(time, self._graph_at(time), partial(self._tally_at, time)) for time in times]
        return {"dialects": pictures.dialect_animation(frames)}

    def analysis(self, rounds: Array, estimator: Literal["paper", "published"] = "paper") -> Analysis:
        """Return the analysis of some rounds of this game."""
        log = Log(rounds, self.config.n_agents, self.config.game.n_messages, self.config.game.n_actions)
        return Analysis(log, MetricOptions(estimator, self.plan.run.window))

    def _choices(self, population: int, agent: int, observations: Array) -> Array:
        code = self.game.seats.codes[agent]
        if code[0] < 0:
            return self.greedy_choices(population, agent, observations)
        committed = FixedCode(len(code), self.config.game.n_actions, code=code.tolist())
        return np.array([committed.act(observation) for observation in observations])

    def _tally_at(self, time: int) -> Tally:
        return self.analysis(self.log[:time]).tally

    def _graph_at(self, time: int) -> nx.Graph:
        return self.game.society.eras[sum(1 for event in self.config.events if event.graph and event.round < time)][0]
