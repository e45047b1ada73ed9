"""People's drawings beside those of the scripted English describer and drawer."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from baselines.reports.page import Report
from baselines.reports.plots import panels, plot_means
from baselines.studies.humans.tables import CLASSES
from netcomm_env.core.arrays import Array
from pattern_env import language
from pattern_env.config import Config
from pattern_env.humans import N_POINTS, HumanData
from pattern_env.references import blind_drawing, copy_scores, scores_of, share_of_gap
from pattern_env.supply import Supply

REWARDS = ("gp", "perceptual")
PLAYERS = {
    "blind": "blind",
    "drawer_on_people": "scripted drawer, people's words",
    "people": "people",
    "memory": "people, from memory",
    "english_pair": "English pair",
    "copy": "copy",
}


def player_scores(data: HumanData, texts: Sequence[str]) -> pd.DataFrame:
    """Return the `score` of each drawing, with its `reward`, `player` and `pattern`. `texts` describe the stimuli."""
    people, everything = data.descriptions, np.arange(len(data.series))
    written = dict(zip(zip(people.describer, people.pattern, strict=True), people.text, strict=True))
    given = [written[key] for key in zip(data.drawings.describer, data.drawings.pattern, strict=True)]
    scripted = {"drawer_on_people": (data.drawings.pattern, _drawn(given)), "english_pair": (everything, _drawn(texts))}
    parts = []
    for reward in REWARDS:
        # None is held out: the blind drawing is to be the best one for the very patterns that people drew.
        config = Config.of(
            "pattern-v0", patterns=data.stimuli, test_patterns=data.stimuli, n_points=N_POINTS, reward=reward
        )
        game, supply = config.game, Supply(config)
        even = scripted | {"blind": (everything, np.tile(blind_drawing(game, supply), (len(everything), 1)))}
        rounds = {player: (rows, scores_of(game, supply, rows, heights)) for player, (rows, heights) in even.items()}
        rounds["copy"] = everything, copy_scores(game, supply)
        for player in ("people", "memory"):
            log = data.log(reward, memory=player == "memory")
            rounds[player] = log["index"], log["score"]
        for player in PLAYERS:
            patterns, scores = rounds[player]
            parts.append(pd.DataFrame({"reward": reward, "player": player, "pattern": patterns, "score": scores}))
    table = pd.concat(parts, ignore_index=True)
    return table.assign(kind=data.stimuli.kinds[table.pattern])


def measure_english(scores: pd.DataFrame, texts: Sequence[str]) -> dict[str, Any]:
    """Return each player's means over patterns, and how often the blind drawing beats a person's."""
    summary: dict[str, Any] = {"mean_words": float(np.mean([len(text.split()) for text in texts]))}
    for reward, rounds in scores.groupby("reward"):
        means = rounds.pivot_table("score", ["kind", "pattern"], "player")
        people, shared = rounds[rounds.player == "people"], means.dropna()
        overall, blind = shared.mean(), means.blind.droplevel("kind")
        players = {
            player: {
                "score": overall[player],
                "share_of_gap": share_of_gap(overall[player], overall["blind"], overall["copy"]),
                **{name: shared[player][kind].mean() for kind, name in CLASSES.items()},
                "all_stimuli": means[player].mean(skipna=False),
            }
            for player in PLAYERS
        }
        summary[reward] = {"blind_beats_people": (people.pattern.map(blind) > people.score).mean(), **players}
        summary["shared_patterns"] = len(shared)
    return summary


def add_english(report: Report, scores: pd.DataFrame, english: dict[str, Any]) -> None:
    """Add the section."""
    report.heading("People, and the English pair")
    report.text(
        f"The scripted describer writes {english['mean_words']:.1f} words on average about a stimulus, and the "
        "scripted drawer draws from that text alone. The drawer is also given the descriptions that people drew from. "
        "Blind is the one drawing found to score best on these stimuli, and copy is each pattern's own heights at the "
        "dots. Pattern 20 counts as compositional."
    )
    beaten = " and ".join(f"{english[reward]['blind_beats_people']:.0%} under {reward}" for reward in REWARDS)
    report.text(
        'Claim "better than people" from none of these scores. Of people\'s drawings, the blind drawing, made with no '
        f"message at all, beats {beaten}. People described from memory and placed as few dots as they liked, which "
        "both rewards charge for; the scripted pair sees the numbers, shares a fixed language and places every dot.",
        caution=True,
    )
    for reward in REWARDS:
        rows = [
            [label, *(None if np.isnan(value) else float(value) for value in english[reward][player].values())]
            for player, label in PLAYERS.items()
        ]
        report.table(
            ["drawn by", f"{reward} score", "share of the gap", *CLASSES.values(), "on all stimuli"],
            rows,
            f"The {reward} reward. All but the last column are means over the {english['shared_patterns']} patterns "
            "that people drew, each counted once. The gap runs from blind to copy.",
        )
    means = scores.pivot_table("score", ["reward", "kind", "pattern"], "player").dropna()
    figure, cells = panels(len(REWARDS), size=(5.4, 3.8))
    for axes, reward in zip(cells, REWARDS, strict=True):
        long = {name: means.loc[(reward, kind), list(PLAYERS)].melt() for kind, name in CLASSES.items()}
        series = {name: (part.player.map(PLAYERS), part.value) for name, part in long.items()}
        plot_means(axes, series, "", f"{reward} score", legend=axes is cells[0])
        axes.set_ylim(0, 1.03)
    report.figure("english", figure, "Means over the patterns that people drew, with 95% intervals over patterns.")


def _drawn(texts: Sequence[str]) -> Array:
    heights = {text: language.draw(text) for text in set(texts)}
    return np.array([heights[text] for text in texts])
