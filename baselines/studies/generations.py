"""Does passing a language on give it structure? The design follows Ren, Guo, Labeau, Cohen and Kirby (2020)."""

from dataclasses import dataclass
from typing import Any

from baselines.reports.intervals import regress
from baselines.reports.page import Report
from baselines.reports.plots import plot_curves
from baselines.studies.referential_seeds import add_claims, begin_on_populations, populations_table, stacked_sweep
from baselines.studies.study import Study
from baselines.sweeps.report import curves_table
from baselines.sweeps.results import Sweep
from netcomm_env.core.options import Options, option

_GAME = {"attributes": [8, 8], "n_candidates": 15, "held_out": 0.2}
_LEARNER = {"network": "mlp", "batch_size": 128, "learning_rate": 0.01}
_OUTCOMES = ["success", "held_out_success", "topographic_similarity"]
_ONE, _ALONE, _TAUGHT = "one generation", "generations", "generations that imitate"


@dataclass(frozen=True)
class GenerationOptions(Options):
    """The size of the study."""

    seeds: int = option(8, "Pairs in each condition.", low=1)
    rounds: int = option(768_000, "Rounds of all generations together.", low=10)
    generations: int = option(20, "Generations in a run.", low=2)
    imitation: int = option(1920, "Examples from which a new speaker learns.", low=1)


def generations(options: GenerationOptions) -> dict[str, Any]:
    """Return one generation, and as many rounds in several, with imitation and without."""
    conditions: list[dict[str, Any]] = [
        {"label": _ONE},
        {"label": _ALONE, "generations": options.generations},
        {"label": _TAUGHT, "generations": options.generations, "imitation": options.imitation},
    ]
    settings = {**_GAME, **_LEARNER, "rounds": options.rounds, "curve_points": options.generations}
    sweep = stacked_sweep("generations", options.seeds, settings, conditions)
    return sweep | {"env": "referential-v0", "algo": "gumbel", "independent_seeds": True}


def generations_report(sweep: Sweep, options: GenerationOptions) -> Report:
    """Set the generations that imitate against each of the other conditions."""
    table = populations_table(sweep)
    report = begin_on_populations("Generations", sweep, table)
    report.text(
        f"A pair plays {options.rounds:,} rounds, with 8 × 8 objects and 15 candidates. A fifth of the objects are "
        f"held out. With {options.generations} generations both agents are replaced at equal intervals, and a speaker "
        f"that imitates first learns from {options.imitation:,} of its predecessor's messages."
    )
    report.means(table, "label", _OUTCOMES)
    claims = {}
    for other, against in {_ONE: "one generation", _ALONE: "generations that start afresh"}.items():
        part = table[table.label.isin([other, _TAUGHT])].assign(is_taught=table.label == _TAUGHT)
        for name, words in {
            "topographic_similarity": "are more compositional",
            "held_out_success": "generalise better",
        }.items():
            claims[f"Generations that imitate {words} than {against}"] = regress(part, name, ["is_taught"])["is_taught"]
    add_claims(report, claims)
    chances = dict.fromkeys(_OUTCOMES[:2], 1 / 15) | {"topographic_similarity": 0}
    figure = plot_curves(curves_table(sweep, sweep.results, _OUTCOMES, ["label"]), "round", _OUTCOMES, "label", chances)
    report.figure("curves", figure, "Means over the pairs, at the end of each generation.")
    return report


GENERATIONS = Study(generations, generations_report, GenerationOptions)
