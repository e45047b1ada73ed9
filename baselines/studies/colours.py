"""Do agents name colours as efficiently as people, and does their network decide how far they agree?"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from typing_extensions import override

from baselines.reports.intervals import estimate, regress
from baselines.reports.page import Report
from baselines.studies.referential_seeds import add_claims
from baselines.studies.study import Study
from baselines.sweeps.report import begin_report
from baselines.sweeps.results import RUNS, Sweep
from baselines.training import load
from netcomm_env.core.arrays import Array
from netcomm_env.core.options import Options, option
from netcomm_env.games.colours import Colours, read_survey
from netcomm_env.games.colours.pictures import bound_picture, palettes_picture
from netcomm_env.games.colours.survey import N_CHIPS, chips

_MEASURES = ["complexity", "accuracy", "efficiency_loss"]
_WORDS, _NODES = 6, 8


@dataclass(frozen=True)
class ColourOptions(Options):
    """The size of the study, and people's data."""

    seeds: int = option(6, "Runs of each setting.", low=1)
    rounds: int = option(400_000, "Rounds of a pair. A population plays three times as many.", low=10)
    vocab_sizes: tuple[int, ...] = option((3, 6, 11), "The numbers of words that pairs have.", low=2)
    data: Any = option(None, "The folder of the World Color Survey's term.txt.", path=True)
    prior: Any = option(None, "A file with a weight for each chip. Default: uniform.", path=True)

    @cached_property
    def game(self) -> Colours:
        """The game, with the prior."""
        return Colours(object_weights=self.prior)

    @cached_property
    def languages(self) -> dict[int, Array]:
        """The survey's languages, if there is data."""
        return {} if self.data is None else read_survey(self.data)

    @override
    def check(self) -> None:
        _ = self.game, self.languages  # A fault in a file is to show before any training.


def colours(options: ColourOptions) -> dict[str, Any]:
    """Return pairs with each vocabulary, and a ring and a clique."""
    pairs = [
        {"label": f"pair, {size} words", "tags": {"society": "pair"}, "vocab_size": size, "rounds": options.rounds}
        for size in options.vocab_sizes
    ]
    population = {"vocab_size": _WORDS, "n_agents": _NODES, "self_play": 0.2, "rounds": 3 * options.rounds}
    graphs = [
        {"label": f"{graph}, {_WORDS} words", "tags": {"society": graph}, "env": f"colours-{graph}-v0", **population}
        for graph in ("ring", "clique")
    ]
    settings = {"object_weights": options.game.object_weights, "curve_points": 5}
    common = {"name": "colours", "env": "colours-v0", "seeds": options.seeds, "independent_seeds": True}
    return {**common, "settings": settings, "conditions": pairs + graphs}


def colours_report(sweep: Sweep, options: ColourOptions) -> Report:
    """Set agents beside the bound and the survey's languages, and rings beside cliques."""
    table, judge, report = sweep.results, options.game.bottleneck, begin_report("Colour words", sweep)
    report.text(
        f"Agents learn by gumbel, and then give their likeliest word for each chip. The prior is "
        f"{'uniform' if options.prior is None else 'that of your file'}. A language pools its speakers, who "
        "disagree at the borders of its words. That makes it less complex than one agent with as many words, and often "
        "nearer the bound."
    )
    people = pd.DataFrame([judge.measure(counts) for counts in options.languages.values()], columns=_MEASURES)
    namings = {label: _naming(sweep, part.run.iloc[0]) for label, part in table.groupby("label", sort=False)}
    rng = np.random.default_rng(0)
    shuffled = pd.DataFrame(
        [judge.measure(rng.permutation(np.eye(_WORDS)[np.arange(N_CHIPS) % _WORDS])) for _ in range(20)]
    )
    groups = dict(iter(table.groupby("label", sort=False))) | {f"{_WORDS} words, dealt at random": shuffled}
    groups |= {"the survey's languages": people} if len(people) else {}
    rows = [[label, len(part), *(estimate(part[name], "mean") for name in _MEASURES)] for label, part in groups.items()]
    report.table(["system", "count", "complexity", "accuracy", "efficiency loss"], rows, "In bits.")
    if not len(people):
        report.text("Give --data, the folder of the World Color Survey, to see its languages here.", caution=True)
    shown = {
        label: part.to_dict("records")
        for label, part in reversed(groups.items())
        if not label.startswith(("ring", "clique"))
    }
    report.figure("bound", bound_picture(judge, shown), "Each point is a run, or a language.")
    report.figure("palettes", palettes_picture(namings), "The first speaker of the first seed of each.")

    pairs, graphs = table[table.society == "pair"], table[table.society != "pair"]
    both = pd.concat([people.assign(is_agent=False), pairs[_MEASURES].assign(is_agent=True)])
    claims = (
        {"Agents lose more efficiency than languages do": regress(both, "efficiency_loss", ["is_agent"])["is_agent"]}
        if len(people)
        else {}
    )
    if len(graphs):
        graphs = graphs.assign(is_clique=graphs.society == "clique")
        report.means(graphs, "society", ["success", "neighbour_agreement"])
        report.text("Agreement is 1 where two speakers draw the same borders between colours, whatever their words.")
        claims["Neighbours agree more in a clique than in a ring"] = regress(
            graphs, "neighbour_agreement", ["is_clique"]
        )["is_clique"]
        if len(rings := graphs[~graphs.is_clique]):
            claims["In a ring, neighbours agree more than strangers"] = estimate(
                rings.neighbour_agreement - rings.stranger_agreement, "mean"
            )
    add_claims(report, claims)
    return report


def _naming(sweep: Sweep, run: str) -> Array:
    """Return the word that a run's first speaker has for each chip, shape (330, words)."""
    speaker = load(sweep.folder / RUNS / run)["speaker_0"]
    words = np.ravel([speaker.act(chip) for chip in chips().lab.astype(np.float32)])
    return np.eye(words.max() + 1)[words]


COLOURS = Study(colours, colours_report, ColourOptions)
