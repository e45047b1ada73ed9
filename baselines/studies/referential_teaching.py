"""Li and Bowling (2019): does replacing the listener make a language more compositional, and easier to teach?"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from typing_extensions import override

from baselines.learners.referential import LI_AND_BOWLING
from baselines.reports.intervals import estimate, mean_estimate, verdict
from baselines.reports.page import Report, Verdict
from baselines.reports.plots import by_group, mark_chance, panels, plot_means, words
from baselines.runs.measuring import Progress
from baselines.studies.referential_seeds import CHANCE, begin_on_populations, populations_table, stacked_sweep
from baselines.studies.study import Study
from baselines.sweeps.results import Sweep
from netcomm_env.core.options import Options, option
from netcomm_env.games.referential import Referential
from netcomm_env.measures.compositionality import topographic_similarity

PAPER_UPDATES = 300_000
RESETS, NO_RESETS = "resets", "no resets"
_BATCH: int = LI_AND_BOWLING["batch_size"]
_POINTS_A_LESSON, _MOST_POINTS, _POINTS_OF_TRAINING, _PASSES = 10, 10_000, 12, 50
_CLAIMS = {
    "topographic_similarity": "Resets raise topographic similarity",
    "ease_of_teaching": "Resets make the language easier to teach",
}


@dataclass(frozen=True)
class TeachingOptions(Options):
    """The size of the study. The lengths are the paper's."""

    seeds: int = option(8, "Pairs with resets, and as many without.", low=1)
    updates: int = option(PAPER_UPDATES, "Updates of training, each of 100 rounds.", low=2)
    reset_every: int = option(6000, "Updates between two resets of the listener.", low=1)
    lesson: int = option(1000, "Updates in which a fresh listener learns from the frozen speaker.", low=10)
    listeners: int = option(3, "Fresh listeners that each speaker teaches, one after another.", low=1, high=100)

    @property
    def step(self) -> int:
        """The updates between two tests of a fresh listener."""
        return self.lesson // _POINTS_A_LESSON

    @property
    def total(self) -> int:
        """The updates of training and all lessons."""
        return self.updates + self.listeners * self.lesson

    @override
    def check(self) -> None:
        if self.reset_every >= self.updates:
            raise ValueError(f"no listener would be reset in {self.updates:,} updates: make reset_every smaller")
        if self.lesson % _POINTS_A_LESSON or self.updates % self.step or self.total > _MOST_POINTS * self.step:
            raise ValueError(
                f"a run is measured at each tenth of a lesson, at most {_MOST_POINTS:,} times: make lesson a multiple "
                "of 10, and updates a multiple of its tenth"
            )


@dataclass(frozen=True)
class Examiner:
    """A callback that measures each population by itself, since a run's own curves are means over them."""

    options: TeachingOptions

    def __call__(self, progress: Progress) -> dict[str, float]:
        """Return `success/i` and `topographic_similarity/i` of population i: seldom in training, often in lessons."""
        options, update = self.options, progress.round // _BATCH
        spacing = options.step * max(1, options.updates // options.step // _POINTS_OF_TRAINING)
        if progress.final or (update < options.updates and update % spacing):
            return {}
        game, found = Referential(), {}
        speakers, listeners = progress.agents["speaker_0"], progress.agents["listener_0"]
        # Both conditions take the same test, so its luck does not enter their difference.
        dealt = game.deal_for(np.random.default_rng(update), np.tile(game.targets, _PASSES))
        for number in range(len(speakers.rows)):
            messages = speakers.in_population(number).act_batch(game.table.features)
            seen = game.listener_view(messages[dealt["target"]], dealt["candidates"])
            choices = listeners.in_population(number).act_batch(seen)
            found[f"success/{number}"] = game.is_right(choices, dealt["answer"]).mean()
            found[f"topographic_similarity/{number}"] = topographic_similarity(
                messages, game.table.attributes, vocab_size=game.vocab_size, meaning_distance="hamming"
            )
        return found


def teaching(options: TeachingOptions) -> dict[str, Any]:
    """Return pairs with resets and without, on the same seeds. Each run ends with the frozen speaker's lessons."""
    lessons = range(options.updates, options.total, options.lesson)
    resets = {RESETS: range(options.reset_every, options.updates, options.reset_every), NO_RESETS: range(0)}
    conditions = [
        {"label": label, "schedule": [{"round": at * _BATCH, "replace": ["listener_0"]} for at in (*times, *lessons)]}
        for label, times in resets.items()
    ]
    settings = {
        **LI_AND_BOWLING,
        "env": "referential-v0",
        "rounds": options.total * _BATCH,
        "frozen": {"speaker_0": options.updates * _BATCH},
        "reset_optimizers": True,
        "curve_points": options.total // options.step,
        "test_points": _POINTS_OF_TRAINING,
        "callback": Examiner(options),
    }
    return stacked_sweep("teaching", options.seeds, settings, conditions)


def teaching_report(sweep: Sweep, options: TeachingOptions) -> Report:
    """Compare the two conditions seed by seed."""
    table = populations_table(sweep)
    curves, pair = _curves(sweep, table), ["label", "seed", "population"]
    lessons = curves[curves["update"] > options.updates]
    lessons = lessons.assign(update=(lessons["update"] - options.updates - 1) % options.lesson + 1)
    lessons = lessons.groupby([*pair, "update"], sort=False).success.mean().reset_index()
    scores = {
        "success": curves[curves["update"] == options.updates].set_index(pair).success,
        "ease_of_teaching": lessons.groupby(pair).success.mean(),
        "success_after_a_tenth_of_a_lesson": lessons[lessons["update"] == options.step].set_index(pair).success,
        "success_after_a_lesson": lessons[lessons["update"] == options.lesson].set_index(pair).success,
    }
    # The speaker is frozen after training, so the final measures of its language are those of that moment.
    language = ["topographic_similarity", "positional_disentanglement_above_chance", "message_entropy"]
    table = table[[*pair, *language]].join(pd.DataFrame(scores), on=pair)

    report = begin_on_populations("Ease of teaching", sweep, table)
    report.text(
        f"Pairs train by Li and Bowling's recipe for {options.updates:,} updates, where the paper has "
        f"{PAPER_UPDATES:,}. With resets, the listener and both optimisers are made afresh every "
        f"{options.reset_every:,} updates. Then the greedy speaker is frozen, and teaches {options.listeners} fresh "
        f"listeners for {options.lesson:,} updates each. Ease of teaching is their mean greedy success at each tenth "
        "of a lesson. Both conditions use the same seeds, so differences are taken seed by seed."
    )
    if options.updates < PAPER_UPDATES:
        report.text(
            "This is shorter than the paper's training, so a claim that is not found may yet hold.", caution=True
        )
    rows = []
    for name in dict.fromkeys([*_CLAIMS, *scores, *language]):
        by_seed = table.pivot(index=pair[1:], columns="label", values=name).reindex(columns=[RESETS, NO_RESETS])
        lead = mean_estimate(by_seed[RESETS] - by_seed[NO_RESETS])
        judged = Verdict(verdict(lead, 1), _CLAIMS[name]) if name in _CLAIMS else None
        rows.append([words(name), *(estimate(by_seed[label], "mean") for label in by_seed), lead.with_p(), judged])
    caption = (
        "Success is at the end of training, and chance is 0.2. Topographic similarity is over pairs of different "
        "objects; the paper also sets each object against itself, which gives higher values."
    )
    report.table(["measure", RESETS, NO_RESETS, "difference", "the paper's claim"], rows, caption)

    training = curves[curves["update"] <= options.updates]
    figure, cells = panels(3)
    plots = [
        (training, "topographic_similarity", "update of training"),
        (training, "success", "update of training"),
        (lessons, "success", "update of a fresh listener"),
    ]
    for axes, (part, name, across) in zip(cells, plots, strict=True):
        plot_means(axes, by_group(part, "update", name, "label"), across, words(name), legend=axes is cells[-1])
        mark_chance(axes, CHANCE.get(name))
        axes.locator_params(axis="x", nbins=5)
    caption = "Training, then the lessons. Where those soon level off, ease of teaching is mostly the level reached."
    report.figure("teaching", figure, caption)
    return report


def _curves(sweep: Sweep, table: pd.DataFrame) -> pd.DataFrame:
    """Return what the `Examiner` found, with a row for each population and point."""
    parts = []
    for run, populations in table.groupby("run", sort=False):
        curves = sweep.read_run(str(run)).curves
        for row in populations.itertuples():
            own = {name: curves[f"{name}/{row.population}"] for name in ("success", "topographic_similarity")}
            place = {"label": row.label, "seed": row.seed, "population": row.population}
            parts.append(pd.DataFrame({"update": np.array(curves["round"], int) // _BATCH, **own, **place}))
    return pd.concat(parts, ignore_index=True).dropna(subset="success")


TEACHING = Study(teaching, teaching_report, TeachingOptions)
