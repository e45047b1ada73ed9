"""How the size and the graph of a population shape its language in the referential game. No outcome is expected."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from typing_extensions import override

from baselines.reports.intervals import Estimate, estimate, regress
from baselines.reports.page import Report
from baselines.reports.plots import mark_chance, panels, plot_curves, plot_means, words
from baselines.studies.referential_seeds import (
    CHANCE,
    add_claims,
    begin_on_populations,
    populations_table,
    stacked_sweep,
)
from baselines.studies.study import Study
from baselines.sweeps.report import curves_table
from baselines.sweeps.results import Sweep
from netcomm_env.core.options import Options, option

GRAPHS = ("ring", "clique")
HELD_OUT = 0.2
_BATCH = 100
_OUTCOMES = ["success", "held_out_success", "topographic_similarity", "positional_disentanglement_above_chance"]
_OF_POPULATIONS = ["cross_play", "cross_play_self"]
_CLAIMS = [
    ("Larger populations are more compositional", "topographic_similarity", "doublings"),
    ("Larger populations do better on held-out objects", "held_out_success", "doublings"),
    ("Cliques are more compositional than rings", "topographic_similarity", "is_clique"),
    ("Cliques do better on held-out objects than rings", "held_out_success", "is_clique"),
    ("Cliques have better cross-play than rings", "cross_play", "is_clique"),
]


@dataclass(frozen=True)
class SocietyOptions(Options):
    """The size of the study."""

    seeds: int = option(8, "Populations of each size on each graph.", low=1)
    updates: int = option(10_000, "Updates, in each of which a speaker plays 100 rounds on average.", low=1)
    sizes: tuple[int, ...] = option((4, 8, 16), "Nodes of the rings and cliques. One pair plays too.", low=4)
    self_play: float = option(0.2, "Share of rounds within a node.", low=0, high=1)

    @override
    def check(self) -> None:
        if not self.sizes or len(set(self.sizes)) < len(self.sizes):
            raise ValueError(f"sizes must be one or more different numbers, as in 4 8 16, not {self.sizes}")


def societies(options: SocietyOptions) -> dict[str, Any]:
    """Return one pair, and rings and cliques of each size, with equal rounds for each agent."""

    def condition(kind: str, size: int, **more: Any) -> dict[str, Any]:
        label, rounds = f"{kind} of {size}" if size > 1 else kind, options.updates * _BATCH * size
        return {"label": label, "tags": {"society": kind, "nodes": size}, "rounds": rounds, **more}

    conditions = [condition("pair", 1, env="referential-v0")] + [
        condition(graph, size, env=f"referential-{graph}-v0", n_agents=size, self_play=options.self_play)
        for graph in GRAPHS
        for size in sorted(options.sizes)
    ]
    settings = {"held_out": HELD_OUT, "batch_size": _BATCH, "curve_points": 10}
    return stacked_sweep("societies", options.seeds, settings, conditions) | {"independent_seeds": True}


def societies_report(sweep: Sweep, options: SocietyOptions) -> Report:
    """Regress each outcome on the size of a population and its graph."""
    table, outcomes = populations_table(sweep), [*_OUTCOMES, *_OF_POPULATIONS]
    report = begin_on_populations("The size and graph of a society", sweep, table)
    report.text(
        f"Agents learn by reinforce, at its defaults, for {options.updates:,} "
        f"updates. In a population, {options.self_play:.0%} of rounds are self-play. {HELD_OUT:.0%} of the objects are "
        "held out, the same ones in every run. Chance success is 0.2; on held-out objects, see the muted score."
    )
    # One pair has nobody else to play with.
    table = table.reindex(columns=[*dict.fromkeys([*table, *_OF_POPULATIONS])])
    table.loc[table.nodes == 1, _OF_POPULATIONS] = math.nan
    shown = [*outcomes[:2], "held_out_muted_success", *outcomes[2:]]
    rows = [
        [label, len(part), *(estimate(part[name], "mean") for name in shown)]
        for label, part in table.groupby("label", sort=False)
    ]
    report.table(["society", "populations", *map(words, shown)], rows)
    if len(slow := table[table.success < table.muted_success + 0.1]):
        report.text(
            f"{len(slow)} of {len(table)} populations are within 0.1 of their muted score, so they have hardly a "
            f"language yet ({', '.join(slow.label.unique())}): raise updates.",
            caution=True,
        )
    _add_effects(report, table, outcomes)

    figure, cells = panels(len(outcomes))
    for axes, name in zip(cells, outcomes, strict=True):
        # Each line starts from the pair, which is the least population of either kind.
        parts = {graph: table[table.society.isin(["pair", graph])] for graph in GRAPHS}
        series = {graph: (part.nodes, part[name]) for graph, part in parts.items()}
        plot_means(axes, series, "nodes", words(name.removeprefix("positional_")), legend=axes is cells[0])
        mark_chance(axes, CHANCE.get(name))
        axes.set_xscale("log", base=2)
        axes.set_xticks(sorted(set(table.nodes)), map(str, sorted(set(table.nodes))))
        axes.yaxis.label.set_fontsize(9)
    report.figure("outcomes", figure, "At the end. One node is the pair.")
    _add_curves(report, sweep)
    return report


def _add_effects(report: Report, table: pd.DataFrame, outcomes: list[str]) -> None:
    # The pair is on neither graph, so it is left out.
    data = table[table.nodes > 1].assign(doublings=np.log2(table.nodes), is_clique=table.society == "clique")
    effects: dict[str, dict[str, Estimate]] = {
        name: regress(data, name, ["doublings", "is_clique"]) for name in outcomes
    }
    everyone, rows = table.assign(is_many=table.nodes > 1), list[list[Any]]()
    for name in outcomes:
        found = effects[name] | regress(everyone, name, ["is_many"])
        rows.append([words(name), *(each.with_p() for each in found.values())])
    caption = (
        "The first two effects are one regression over the rings and cliques, with robust errors, and the claims "
        "below are about those. The third sets all of them against the pairs."
    )
    causes = ["twice the nodes", "a clique in place of a ring", "a population in place of a pair"]
    report.table(["outcome", *causes], rows, caption)
    caution = (
        "All agents train equally long, so a society that learns more slowly is also measured earlier in its learning."
    )
    add_claims(report, {claim: effects[name][cause] for claim, name, cause in _CLAIMS}, caution)


def _add_curves(report: Report, sweep: Sweep) -> None:
    metrics = ["success", "topographic_similarity"]
    curves = curves_table(sweep, sweep.results, metrics, ["label", "nodes"])
    curves["update"] = curves["round"] / curves.nodes / _BATCH
    figure = plot_curves(curves, "update", metrics, "label", CHANCE)
    report.figure("curves", figure, "Means over the populations, during training. Intervals here are over runs.")


SOCIETIES = Study(societies, societies_report, SocietyOptions)
