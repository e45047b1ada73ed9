"""Studies of populations that go beyond the first paper. No outcome is expected of them."""

import itertools
from typing import Any

from baselines.reports.intervals import regress
from baselines.reports.page import Report
from baselines.reports.plots import plot_curves, words
from baselines.studies.study import SizeOptions, Study
from baselines.sweeps.report import begin_report, curves_table
from baselines.sweeps.results import Sweep
from netcomm_env.games.coordination.metrics.sampling import sampling_notes

ROUNDS_FOR_TEN = 120_000
"""The paper's length. A larger population plays longer, so that each agent has as many rounds."""
CHANCE = dict.fromkeys(["success", "cross_play"], 0.25) | {
    f"cross_play_{pairs}": 0.25 for pairs in ("strangers", "within_community", "between_communities")
}
"""What random agents score in the coordination game with its four actions."""
_OUTCOMES = ["success", "between_agent_divergence", "n_dialects", "cross_play_strangers"]


def _sweep(name: str, options: SizeOptions, seeds: int, conditions: list[dict[str, Any]]) -> dict[str, Any]:
    shared = {"penalty_weight": 4.0, "supervision": 0.5}
    return {
        "name": name,
        "seeds": options.seeds or seeds,
        "independent_seeds": True,
        "settings": shared,
        "conditions": conditions,
    }


def _size(options: SizeOptions, n_agents: int, phases: int = 1) -> dict[str, int]:
    return {"n_agents": n_agents, "rounds": phases * (options.rounds or ROUNDS_FOR_TEN) * n_agents // 10}


def _report(title: str, sweep: Sweep, method: str, factor: str, outcomes: list[str]) -> Report:
    """Return a report with the means of `outcomes` at the end, for each value of `factor`."""
    report, runs = begin_report(title, sweep), sweep.results
    report.text(f"{method} The learner is dqn, with supervision 0.5 and the published penalty weight of 4.")
    report.means(runs, factor, outcomes)
    if factor != "label":
        figure = plot_curves(runs, factor, outcomes, chances=CHANCE)
        for axes in figure.axes:
            axes.set_xscale("log" if factor == "n_agents" else "linear")
        report.figure("outcomes", figure, "At the end.")
    return report


def _add_curves(report: Report, sweep: Sweep, group: str, metrics: list[str], events: dict[str, int]) -> None:
    curves = curves_table(sweep, sweep.results, metrics, [group])
    figure = plot_curves(curves, "round", metrics, group, CHANCE)
    for axes, time in itertools.product(figure.axes, events.values()):
        axes.axvline(time, color="#999999", linestyle="--", linewidth=1)
    report.figure("curves", figure, f"During training. The upright lines mark {', then '.join(events)}.")


def structure(options: SizeOptions) -> dict[str, Any]:
    """Return graphs of 24 agents and a mean degree near 4, which differ in modularity and variance of degree."""
    graphs: dict[str, dict[str, Any]] = {
        "lattice": {"env": "lattice-v0"},
        "random": {"env": "random-v0", "n_edges": 48, "connected": True},
        "scale-free": {"env": "scale-free-v0"},
    }
    for outside in (0.3, 0.6, 1.2, 2.4):  # An agent's mean number of edges to the 18 agents of other communities.
        graphs[f"communities, {outside} ties out"] = {
            "env": "communities-v0",
            "n_communities": 4,
            "within_probability": (4 - outside) / 5,
            "between_probability": outside / 18,
            "connected": True,
        }
    conditions = [{"label": label, **graph, **_size(options, 24)} for label, graph in graphs.items()]
    return _sweep("structure", options, 15, conditions)


def structure_report(sweep: Sweep, options: SizeOptions) -> Report:
    """Regress the outcomes on each run's own graph."""
    method = "Connected graphs of 24 agents with a mean degree near 4 differ in modularity and in variance of degree."
    predictors, runs = ["modularity", "degree_variance", "mean_degree"], sweep.results
    report = _report("Modularity and variance of degree", sweep, method, "label", [*predictors[:2], *_OUTCOMES])
    rows = [
        [words(name), *(effect.with_p() for effect in regress(runs, name, predictors).values())] for name in _OUTCOMES
    ]
    caption = (
        "Each row is one regression on all three measures of a run's graph, with robust errors. The lattice alone has "
        "no variance of degree, but it also has two sides, which can keep two codes: the two effects are confounded."
    )
    report.table(["outcome", *map(words, predictors)], rows, caption)
    return report


def contact(options: SizeOptions) -> dict[str, Any]:
    """Return two cliques of eight that learn apart, and are joined at half time."""
    size, apart = _size(options, 16, phases=2), {"within_probability": 1.0, "between_probability": 0.0}
    conditions = []
    for chance in (0.0, 0.05, 0.1, 0.25, 0.5, 1.0):
        joined = {"id": "communities-v0", **apart, "between_probability": chance, "connected": False}
        schedule = [{"round": size["rounds"] // 2, "graph": joined}]
        conditions.append(
            {"label": f"contact {chance}", "tags": {"contact": chance}, "env": "communities-v0", "schedule": schedule}
            | apart
            | size
        )
    return _sweep("contact", options, 15, conditions)


def contact_report(sweep: Sweep, options: SizeOptions) -> Report:
    """Show how much contact it takes for two codes to become one."""
    method = (
        "Two cliques of eight agents learn apart. At half time, each pair of agents from different cliques becomes "
        "neighbours with the chance given as contact."
    )
    outcomes = ["success", "cross_play_within_community", "cross_play_between_communities", "n_dialects"]
    report, half = _report("Two communities meet", sweep, method, "contact", outcomes), sweep.rows[0]["rounds"] // 2
    _add_curves(report, sweep, "contact", ["between_agent_divergence", "success"], {"the contact": half})
    return report


def tipping(options: SizeOptions) -> dict[str, Any]:
    """Return a clique of twenty that is taught one code, and then meets a minority committed to another."""
    size, teachers = _size(options, 20, phases=2), list(range(10))
    conditions = []
    for count in (0, 1, 2, 3, 4, 5, 6, 8):
        schedule = [
            {"round": 0, "commit": teachers, "code": [0, 1, 2, 3]},
            {"round": size["rounds"] // 4, "release": teachers},
            {"round": size["rounds"] // 2, "commit": list(range(count)), "code": [1, 2, 3, 0]},
        ]
        tags = {"committed_share": count / 20}
        conditions.append(
            {"label": f"{count} committed", "tags": tags, "env": "clique-v0", "schedule": schedule} | size
        )
    return _sweep("tipping", options, 15, conditions)


def tipping_report(sweep: Sweep, options: SizeOptions) -> Report:
    """Show the share of committed agents that turns the rest."""
    method = (
        "In a clique of twenty, half the agents keep to one code for the first quarter of the run, so that the "
        "convention is known. All are free in the second quarter. From half time, a minority keeps to a code that "
        "differs in every message. Adoption is the share of the other agents' recent rounds that follow the "
        "minority's code. Exploration keeps it below about 0.93."
    )
    outcomes, runs = ["adoption", "success"], sweep.results
    report = _report("The minority that turns a population", sweep, method, "committed_share", outcomes)
    turned = (runs.adoption > 0.5).groupby(runs.committed_share)
    rows = [[f"{share:.0%}", f"{each.sum()} of {len(each)}"] for share, each in turned]
    report.table(["committed", "runs turned"], rows, "A run has turned if its adoption is above 0.5.")
    events = {"the release of the teachers": runs.rounds[0] // 4, "the minority's start": runs.rounds[0] // 2}
    _add_curves(report, sweep, "committed_share", outcomes, events)
    return report


def scale(options: SizeOptions) -> dict[str, Any]:
    """Return small worlds of 10 to 1,000 agents."""
    sizes = (10, 30, 100, 300, 1000)
    return _sweep(
        "scale", options, 5, [{"label": f"{n} agents", "env": "small-world-v0", **_size(options, n)} for n in sizes]
    )


def scale_report(sweep: Sweep, options: SizeOptions) -> Report:
    """Show how the outcomes change with the size of the population."""
    # Not the number of dialects, which a sample would understate.
    outcomes = [name.replace("n_dialects", "largest_dialect_share") for name in _OUTCOMES]
    method = "Small worlds, with equal rounds for each agent."
    report = _report("From ten agents to a thousand", sweep, method, "n_agents", outcomes)
    report.text(f"At the largest size: {' '.join(sampling_notes(int(sweep.results.n_agents.max())))}", caution=True)
    return report


STRUCTURE = Study(structure, structure_report)
CONTACT = Study(contact, contact_report)
TIPPING = Study(tipping, tipping_report)
SCALE = Study(scale, scale_report)
