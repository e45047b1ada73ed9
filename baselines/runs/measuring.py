"""When a run is measured, and at what cost. What is measured is up to the game."""

import math
from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np

from baselines.agent import global_generators_kept
from baselines.folders.behaviour import society_of, without_blanks
from baselines.folders.layout import CROSS_PLAY, GRAPH
from baselines.runs.plan import Plan
from baselines.runs.trainer import Trainer
from netcomm_env import FrozenAgents
from netcomm_env.checking import checked_metrics
from netcomm_env.core.arrays import Array
from netcomm_env.core.meanings import Meaning
from netcomm_env.evaluation.base import Evaluation, Findings
from netcomm_env.evaluation.behaviour import Sampler
from netcomm_env.measures.cross_play import probed_agents
from netcomm_env.measures.structure import graph_notes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LEGEND = {
    "value": "over the last rounds played, exploration included; cross-play and the gains are of frozen agents",
    "greedy": "after training, with learning and exploration off",
    "published": "the same rounds, by the formulas in the scripts of Dubova et al., where value follows their paper's "
    "text: use it only to compare with their figures",
}
"""What a metric is under its plain key, and under each prefix."""
_TEST_POINTS = 10
_SHARE_ALONG, _FEWEST_ALONG, _MOST_ALONG = 0.1, 200, 2000
"""Tests along the way play this share of a run's rounds together, and each between these numbers."""
_SAMPLED_ALONG, _SAMPLED_AT_END, _MOST_SAMPLES = 10_000, 6400, 50
"""The real rounds in all samples of behaviour along the way, and in the last; and how many samples there may be."""
_MOST_UNTESTED = 40


def key_numbers(
    plan: Plan, metrics: Mapping[str, float], called_back: Collection[str] = ()
) -> dict[str, dict[str, Any]]:
    """Return the `meaning`, `chance` and `ceiling` of the few `metrics` that matter most. What is unknown is None."""
    found = Evaluation(plan.config).key_numbers({k: v for k, v in metrics.items() if k not in called_back})
    found |= {name: Meaning("from your callback") for name in called_back}
    if plan.run.wrapper:  # It may have changed what agents see, do and earn.
        found = {name: Meaning(meaning.text) for name, meaning in found.items()}
    return {
        name: {"meaning": each.text, "chance": each.chance, "ceiling": each.ceiling} for name, each in found.items()
    }


def _over_populations(each: list[dict[str, float]]) -> dict[str, float]:
    """Return each metric's mean. It is NaN if one population's is, since a mean of the others would be biased."""
    if len(each) == 1:
        return each[0]
    names = dict.fromkeys(name for metrics in each for name in metrics)
    return {name: float(np.mean([metrics[name] for metrics in each if name in metrics])) for name in names}


class Progress:
    """What a `callback` is given, at each point of the curves and once more at the end.

    Attributes:
        round: The rounds played so far.
        metrics: The values at this point or, at the end, all of the summary's.
        final: Whether this is the call at the end.
    """

    def __init__(self, measurer: "Measurer", metrics: Mapping[str, float], final: bool) -> None:
        self._measurer, self._trainer = measurer, measurer.trainer
        self.round, self.metrics, self.final = measurer.trainer.position, dict(metrics), final

    @cached_property
    def log(self) -> dict[str, Array]:
        """The rounds so far, as columns by name. In a game that is scored by a test, those of the last test."""
        return self._measurer.log_columns()

    @property
    def graph(self) -> nx.Graph | None:
        """The graph in force, or None for one fixed pair."""
        return self._trainer.simulation.graph if self._trainer.config.has_graph else None

    @cached_property
    def agents(self) -> dict[str, Any]:
        """Copies of the agents by name, with exploration off. Nothing that is done to them reaches the run."""
        return self._trainer.copy_of_agents()

    def stop(self) -> None:
        """End the run at this round. It is then measured and saved like any other."""
        self._measurer.is_stopped |= self.round < self._trainer.plan.rounds


class Measurer:
    """Gives the points of a run's curves, its summary and its pictures."""

    def __init__(self, trainer: Trainer) -> None:
        self.trainer, self.evaluation, self.is_stopped = trainer, trainer.evaluation, False
        self._findings = Findings()
        """Of the first population's latest test."""
        self.behaviour: dict[str, Any] | None = None
        """The sample of the first population's behaviour, if one is to be kept."""
        self.samples_briefly = False
        """Whether all samples but the last are small. Full ones would slow a sweep's short runs by a quarter."""
        self._sampler: Sampler | None = None
        plan, by_test = trainer.plan, not self.evaluation.reports_training
        self._is_costly = any(learner.is_costly for learner in plan.learners)
        usual = (
            plan.curve_points if by_test else min(_TEST_POINTS, int(_SHARE_ALONG * plan.rounds / _FEWEST_ALONG) or 1)
        )
        wanted = usual * (not self._is_costly) if plan.run.test_points is None else plan.run.test_points
        self._n_tests = min(wanted, plan.curve_points, plan.rounds)
        self._along = int(np.clip(_SHARE_ALONG * plan.rounds / max(self._n_tests, 1), _FEWEST_ALONG, _MOST_ALONG))
        self._final: int | None = None
        """The rounds of the final test, if it is cut short."""
        if self._is_costly:  # Where the test is all that a run reports, it and its muted twin cost as much as the run.
            self._along = self._final = max(1, plan.rounds // (2 if by_test else 10))

    def point(self, before: int) -> dict[str, float]:
        """Return the values for the curves. The point before this one was at round `before`."""
        trainer, rounds = self.trainer, self.trainer.plan.rounds
        trainer.check_finite()
        is_tested = trainer.position * self._n_tests // rounds > before * self._n_tests // rounds
        metrics = _over_populations(self._measure(is_tested, final=False))
        metrics |= {f"learner/{name}": value for name, value in trainer.diagnostics().items()}
        return metrics | self._call_back(metrics, final=False)

    def summary(self, curves: Mapping[str, list[float]]) -> dict[str, Any]:
        """Return the summary, with the final values under "metrics". Nothing is trained after this."""
        trainer, evaluation = self.trainer, self.evaluation
        trainer.check_finite()
        tested = zip(self._measure(True, final=True), trainer.histories(), strict=True)
        each = [metrics | evaluation.graph_statistics(history) for metrics, history in tested]
        metrics = _over_populations(each)
        own = self._call_back(metrics, final=True)
        if trainer.plan.run.callback:  # What it gave only along the way counts with its last value.
            earlier = {name: [v for v in values if not math.isnan(v)] for name, values in curves.items()}
            own = {
                k: v[-1]
                for k, v in earlier.items()
                if v and k not in {"round", *metrics} and not k.startswith("learner/")
            } | own
        metrics = metrics | own
        numbers = key_numbers(trainer.plan, metrics, own)
        headlines = [key for name in numbers for key in (name.removeprefix("greedy_"), name)] + ["cross_play"]
        summary = {
            "metrics": metrics,
            "notes": self._notes(metrics),
            "headlines": list(dict.fromkeys(name for name in headlines if name in metrics)),
            "key_numbers": numbers,
        }
        return summary | ({"populations": each} if trainer.trains_many else {})

    def log_columns(self) -> dict[str, Array]:
        """Return the first population's rounds, as users get them."""
        if self.evaluation.reports_training or self._findings.log is None:
            return self.evaluation.game.columns(self.trainer.histories()[0].log)
        return self.evaluation.tested_game.columns(self._findings.log)

    def records(self) -> dict[str, Any]:
        """Return further JSON files for the run folder, by name."""
        files: dict[str, Any] = {GRAPH: self.trainer.simulation.graph} if self.trainer.config.has_graph else {}
        return files | (
            {CROSS_PLAY: self._findings.cross_play.as_dict()} if files and self._findings.cross_play else {}
        )

    def pictures(self) -> dict[str, "Figure"]:
        """Return the pictures of the first population, by name."""
        return self.evaluation.pictures(self.trainer.histories()[0], self._findings)

    def _notes(self, metrics: Mapping[str, float]) -> list[str]:
        trainer, simulation = self.trainer, self.trainer.simulation
        notes = self.evaluation.notes(trainer.histories()[0], metrics) + self._findings.notes
        notes += [*simulation.notes(), *trainer.notes()]
        if self._is_costly:
            notes.append(f"To spare calls, the test had {self._final:,} rounds, and no cross-play or channel gain.")
        notes += graph_notes(simulation.graph) if trainer.config.has_graph else []
        if trainer.has_ended:
            notes.append(f"The run ended at {trainer.config.game.stop_column}, after {trainer.position:,} rounds.")
            if missed := [event.round for event in trainer.config.events if event.round >= trainer.position]:
                notes.append(f"It ended before round {missed[0]:,}, so the events from there on never happened.")
        return notes

    def _measure(self, is_tested: bool, *, final: bool) -> list[dict[str, float]]:
        """Return each population's metrics."""
        evaluation, histories = self.evaluation, [each._replace(is_final=final) for each in self.trainer.histories()]
        each = [evaluation.metrics(history) if evaluation.reports_training else {} for history in histories]
        each[0] |= self.trainer.metrics()
        is_scored = final or self.trainer.is_tested_along
        if is_tested and (is_scored or self.behaviour is not None):
            # Along the way, the cross-play of one fixed pair would only repeat its test.
            probes = not self._is_costly and (final or evaluation.reports_training or self.trainer.config.has_graph)
            rounds = self._final if final else self._along
            with self.trainer.frozen(final=final) as frozen:
                agents = frozen and FrozenAgents(*frozen)
                tests = evaluation.test(agents, histories, rounds, probes=probes) if agents and is_scored else []
                self._findings = tests[0] if tests else Findings()
                if agents and self.behaviour is not None and not self._is_costly:
                    self._sample(agents, self.behaviour, final=final)
            for metrics, findings in zip(each, tests, strict=False):
                metrics |= findings.metrics
        if "round" in each[0]:
            raise ValueError("a metric cannot be called 'round', which is the curves' own axis: rename it")
        return each

    def _sample(self, agents: FrozenAgents, behaviour: dict[str, Any], *, final: bool) -> None:
        position, rounds, found = self.trainer.position, self.trainer.plan.rounds, self._findings.cross_play
        points = [point for point in behaviour.get("points", []) if point["round"] < position]
        is_due = not points or points[-1]["round"] * _MOST_SAMPLES // rounds < position * _MOST_SAMPLES // rounds
        if not (final or (is_due and position < rounds)):
            return
        self._sampler = self._sampler or Sampler(agents, self.evaluation.tested_games)
        size = _SAMPLED_AT_END if final else min(self._along, _SAMPLED_ALONG // min(self._n_tests, _MOST_SAMPLES))
        is_brief = self.samples_briefly and not final
        size //= 4 if agents.team.plays_in_order or is_brief else 1
        nodes = (
            found.agents if found else probed_agents(agents.graph, _MOST_UNTESTED, np.random.default_rng(agents.seed))
        )
        point: dict[str, Any] = {"round": position, "agents": nodes}
        point |= {"cross_play": found.cross_play, "rounds_each": found.rounds_each} if found else {"cross_play": None}
        point |= self._sampler.sample(agents, nodes, size, is_brief=is_brief)
        for part in (point, *point["tries"]):
            part["rounds"] = without_blanks(part["rounds"])
        society = society_of(agents.graph, nodes)
        if society != next((each["society"] for each in reversed(points) if "society" in each), None):
            point["society"] = society
        behaviour.update(self._sampler.header, points=[*points, point])

    def _call_back(self, metrics: Mapping[str, float], *, final: bool) -> dict[str, float]:
        callback: Callable[[Progress], Any] | None = self.trainer.plan.run.callback
        if callback is None:
            return {}
        with global_generators_kept():
            returned = callback(Progress(self, metrics, final))
        own = {} if returned is None else checked_metrics(returned, "callback")
        if taken := sorted(own.keys() & {"round", "run", *metrics}):
            raise ValueError(f"callback returned {taken[0]!r}, which the run already measures: choose another name")
        return own
