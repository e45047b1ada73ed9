"""The runs of the naming study, and its report."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from typing_extensions import override

from baselines.reports.intervals import estimate, regress
from baselines.reports.page import Report
from baselines.reports.plots import COLOURS, panels, plot_curves
from baselines.studies.naming import mean_field
from baselines.studies.naming.people import LAST_ANSWERS, SOURCE, read_groups
from baselines.studies.naming.predicting import AGENTS, SAMPLES, replay_plan, score_agents
from baselines.studies.naming.steps import MOST_STEPS, steps_to_converge
from baselines.studies.study import Study
from baselines.sweeps.report import begin_report
from baselines.sweeps.results import Sweep
from netcomm_env.core.options import Options, option


class _Scaling(NamedTuple):
    sizes: tuple[int, ...]
    time_power: float
    """In theory, the time to consensus grows as this power of the size (Dall'Asta et al., 2006)."""
    names_power: float
    """Likewise for the peak of all names held."""
    patience: int
    """A run may take this many times the size to the `time_power`, which is far more than most need."""


_GRAPHS = {
    "clique": _Scaling((), 1.5, 1.5, 20),
    "scale-free": _Scaling((250, 1000, 4000), 1.4, 1.0, 400),
    "lattice": _Scaling((64, 144, 400), 2.0, 1.0, 100),
    "ring": _Scaling((32, 64, 128), 3.0, 1.0, 10),
}
_COMMITTED = (0.06, 0.08, 0.09, 0.095, 0.1, 0.11)
_PUBLISHED_STEPS = {
    24: {"threshold": 21.79, "majority": 14.58, "sample": 24.79, "minimal": 15.58},
    96: {"threshold": 24.49, "majority": 15.06, "sample": 40.54, "minimal": 16.84},
}
_OUTCOMES = {
    "consensus_round": "rounds to consensus",
    "peak_total_names": "peak of all names held",
    "peak_distinct_names": "peak of different names",
}


@dataclass(frozen=True)
class NamingOptions(Options):
    """The size of the study, and the people's data."""

    seeds: int = option(200, "Runs on each clique. Other graphs and the tipping point get a tenth.", low=1)
    sizes: tuple[int, ...] = option((250, 1000, 4000), "The sizes of the cliques.", low=2, high=40_000)
    tipping_agents: int = option(10_000, "Agents that a committed minority has to win over.", low=20, high=100_000)
    data: Any = option(None, f"A clone of {SOURCE}, to replay people's meetings too.", path=True)
    agents: Any = option(None, "Your own agents, to be scored on those meetings: module:factory, or a list of them.")

    @override
    def check(self) -> None:
        if not self.sizes or len(set(self.sizes)) < len(self.sizes):
            raise ValueError(f"sizes must be one or more different numbers, as in 250 1000, not {self.sizes}")
        if self.agents is not None and self.data is None:
            raise ValueError(f"agents are scored on people's meetings, so give data too: a clone of {SOURCE}")
        # A fault is to show before the runs, and not after them.
        for group in read_groups(str(self.data))[:1] if self.data is not None else ():
            for algo in self.own_agents:
                replay_plan(algo, group, {})

    @property
    def own_agents(self) -> list[Any]:
        """The user's agents, as a list."""
        return list(self.agents) if isinstance(self.agents, list | tuple) else [self.agents] * bool(self.agents)


def definition(options: NamingOptions) -> dict[str, Any]:
    """Return runs of minimal agents to consensus on four graphs, and against committed minorities."""
    few, crowd = math.ceil(options.seeds / 10), options.tipping_agents
    conditions: list[dict[str, Any]] = [
        {
            "label": f"{graph} of {size}",
            "tags": {"society": graph},
            "env": f"naming-{graph}-v0",
            "n_agents": size,
            "rounds": int(patience * size**power),
            "curve_points": 1,
            "seeds": few if sizes else options.seeds,
        }
        for graph, (sizes, power, _, patience) in _GRAPHS.items()
        for size in sizes or options.sizes
    ]
    conditions += [
        {
            "label": f"{share:.1%} committed",
            "tags": {"society": "tipping", "committed": round(share * crowd) / crowd},
            "env": "naming-clique-v0",
            "n_agents": crowd,
            "n_names": 2,
            "first_name": 0,
            "schedule": [{"commit": list(range(round(share * crowd))), "code": 1}],
            "rounds": 1000 * crowd,
            "seeds": few,
        }
        for share in _COMMITTED
    ]
    settings = {"algo": "minimal", "stop_at_consensus": True}
    return {"name": "naming", "independent_seeds": True, "settings": settings, "conditions": conditions}


def report(sweep: Sweep, options: NamingOptions) -> Report:
    """Set the runs beside theory, play the matching form, and replay people's meetings."""
    page, table = begin_report("The naming game", sweep), sweep.results
    _add_scaling(page, table[table.society != "tipping"])
    _add_tipping(page, sweep, table[table.society == "tipping"], options)
    _add_steps(page, options)
    if options.data is not None:
        _add_people(page, options)
    return page


def _add_scaling(page: Report, table: pd.DataFrame) -> None:
    page.heading("How long agreement takes")
    page.text("Minimal agents begin with no names, and play the speaker form until all have the same one.")
    if unfinished := int(table.consensus_round.isna().sum()):
        page.text(f"{unfinished} runs reached no consensus, so their societies have no mean time.", caution=True)
    rows = [
        [label, len(part), *(_mean_and_sd(part[name], ",.0f") for name in _OUTCOMES)]
        for label, part in table.groupby("label", sort=False)
    ]
    page.table(["society", "runs", *_OUTCOMES.values()], rows, "Means, with standard deviations.")

    grown, rows = list(_OUTCOMES)[:2], []
    logs = np.log(table[["n_agents", *grown]].astype(float))
    for graph, part in logs.groupby(table.society, sort=False):
        slopes = [regress(part, name, ["n_agents"])["n_agents"] for name in grown]
        rows.append([graph, slopes[0], f"{_GRAPHS[graph].time_power:g}", slopes[1], f"{_GRAPHS[graph].names_power:g}"])
    caption = (
        "The power of the number of agents by which each grows: the slope of a line through the logarithms, with its "
        "95% interval. Theory is for very large populations, so small ones need not meet it."
    )
    page.table(["graph", "time", "theory", "peak of all names", "theory"], rows, caption)
    figure = plot_curves(table, "n_agents", grown, "society")
    for axes in figure.axes:
        axes.set(xscale="log", yscale="log")
    page.figure("scaling", figure, "Means with 95% intervals.")


def _add_tipping(page: Report, sweep: Sweep, table: pd.DataFrame, options: NamingOptions) -> None:
    if table.empty:
        return
    page.heading("The tipping point")
    curves = (sweep.read_run(run).curves["only_first_name"] for run in table.run)
    table = table.assign(flipped=table.consensus_round.notna(), loyal=[np.mean(c[len(c) // 2 :]) for c in curves])
    page.text(
        f"In a clique of {options.tipping_agents:,}, all hold one name, but a committed minority keeps to another. "
        f"In theory the minority wins from a share of {mean_field.TIPPING_POINT}."
    )
    rows = []
    for share, part in table.groupby("committed"):
        held = None if part.flipped.all() else estimate(part.loyal[~part.flipped], "mean")
        theory = abs(mean_field.share_with_only_the_old_name(share))
        rows.append([f"{share:g}", f"{part.flipped.sum()} of {len(part)}", held, theory])
    caption = (
        "A run has 1,000 rounds for each agent. The third column is the mean over the second half of those that held."
    )
    page.table(["committed share", "runs that flipped", "share with only the old name", "theory"], rows, caption)
    figure, (axes,) = panels(1, size=(5.6, 3.5))
    grid = np.linspace(0.05, 0.12, 141)
    axes.plot(grid, [*map(mean_field.share_with_only_the_old_name, grid)], color="0.5", label="mean-field theory")
    axes.plot(table.committed, table.loyal.where(~table.flipped, 0), "o", color=COLOURS[0], alpha=0.5, label="runs")
    axes.set(xlabel="committed share", ylabel="share with only the old name")
    axes.legend(frameon=False)
    page.figure("tipping", figure, "A dot for each run. One that flipped stands at 0.")


def _add_steps(page: Report, options: NamingOptions) -> None:
    page.heading("Four rules in the matching form")
    runs = [
        {"agent": algo, "n_agents": size, "seed": seed, "steps": steps_to_converge(algo, size, seed)}
        for size in _PUBLISHED_STEPS
        for algo in AGENTS
        for seed in range(options.seeds)
    ]
    page.csv("steps", runs)
    rows = []
    for (size, algo), steps in pd.DataFrame(runs).groupby(["n_agents", "agent"], sort=False).steps:
        found = f"{steps.count()} of {len(steps)}", _mean_and_sd(steps.dropna(), ".2f")
        rows.append([size, algo, *found, f"{_PUBLISHED_STEPS[size][algo]}"])
    caption = (
        "In each step all agents are paired at random. A group has converged once at most two say anything but the top "
        f"name. Means and standard deviations are of the groups that did so within {MOST_STEPS} steps, as are the "
        "means that Caplan, Guilbeault and Yang published."
    )
    page.table(["agents", "rule", "converged", "steps", "published"], rows, caption)


def _add_people(page: Report, options: NamingOptions) -> None:
    page.heading("People")
    page.text(
        "The groups are those of Centola and Baronchelli (2015) and of Centola, Becker, Brackbill and Baronchelli "
        f"(2018), as Spencer Caplan, Douglas Guilbeault and Charles Yang gathered them at {SOURCE}."
    )
    groups = read_groups(str(options.data))
    free = sorted((group for group in groups if not group.committed.any()), key=lambda group: group.mean_degree)
    rows = [[group.label, len(group.committed), f"{group.mean_degree:.1f}", *group.top_name()] for group in free]
    caption = f"Groups with no committed players. The share is of each player's last {LAST_ANSWERS} answers."
    page.table(["group", "players", "mean degree", "top name", "its share"], rows, caption)
    pressed = sorted((group for group in groups if group.committed.any()), key=lambda group: group.committed.mean())
    outcomes = {True: "flipped", False: "held", None: "not known"}
    rows = [[group.label, len(group.committed), group.committed.mean(), outcomes[group.flipped]] for group in pressed]
    page.table(
        ["group", "players", "committed share", "outcome"], rows, "The outcomes are as the data's authors judged."
    )

    scores = score_agents(str(options.data), [*AGENTS, *options.own_agents])
    page.csv("predictions", scores.to_dict("records"))
    caption = (
        "Each agent lives through one person's meetings, and foresees the next name. All get the same choices. "
        "Accuracy is the mean chance given to the name that was said. The log loss, in nats, is after mixing in the "
        f"share of uniform guesses (the lapse) that makes it least. An agent with no probabilities is asked {SAMPLES} "
        "times, which raises its loss a little."
    )
    rows = [[agent, f"{count:,}", *values] for agent, count, *values in scores.itertuples(index=False)]
    page.table(["agent", "choices", "accuracy", "log loss", "lapse"], rows, caption)


def _mean_and_sd(values: pd.Series, form: str) -> str:
    sd = f" ({values.std():{form}})" if values.count() > 1 else ""
    return f"{values.mean():{form}}{sd}" if 0 < values.count() == len(values) else "no data"


NAMING = Study(definition, report, NamingOptions, code_options=("agents",))
