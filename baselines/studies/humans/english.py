"""People's drawings beside those of the scripted English describer and drawer."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from netcomm_env.core.arrays import Array
from pattern_env import language
from pattern_env.config import Config
from pattern_env.humans import N_POINTS, HumanData
from pattern_env.references import blind_drawing, copy_scores, scores_of, share_of_gap
from pattern_env.supply import Supply

REWARDS = ("gp", "perceptual")


def measure_english(data: HumanData, texts: Sequence[str]) -> dict[str, Any]:
    """Return each player's mean over the patterns that all drew, by reward. `texts` describe the stimuli."""
    people, everything = data.descriptions, np.arange(len(data.series))
    written = dict(zip(zip(people.describer, people.pattern, strict=True), people.text, strict=True))
    given = [written[key] for key in zip(data.drawings.describer, data.drawings.pattern, strict=True)]
    scripted = {"drawer_on_people": (data.drawings.pattern, _drawn(given)), "english_pair": (everything, _drawn(texts))}
    summary: dict[str, Any] = {"mean_words": float(np.mean([len(text.split()) for text in texts]))}
    for reward in REWARDS:
        # None is held out: the blind drawing is to be the best one for the very patterns that people drew.
        config = Config.of(
            "pattern-v0", patterns=data.stimuli, test_patterns=data.stimuli, n_points=N_POINTS, reward=reward
        )
        game, supply = config.game, Supply(config)
        even = scripted | {"blind": (everything, np.tile(blind_drawing(game, supply), (len(everything), 1)))}
        scores = {name: pd.Series(scores_of(game, supply, rows, dots), rows) for name, (rows, dots) in even.items()}
        scores["copy"] = pd.Series(copy_scores(game, supply))
        for name in ("people", "memory"):
            log = data.log(reward, memory=name == "memory")
            scores[name] = pd.Series(log["score"], log["index"])
        shared = pd.DataFrame({name: each.groupby(level=0).mean() for name, each in scores.items()}).dropna()
        means, blind = shared.mean(), scores["blind"][scores["people"].index].to_numpy()
        summary[reward] = {"blind_beats_people": (blind > scores["people"]).mean()} | {
            name: {"score": mean, "share_of_gap": share_of_gap(mean, means["blind"], means["copy"])}
            for name, mean in means.items()
        }
    return summary | {"shared_patterns": len(shared)}


def _drawn(texts: Sequence[str]) -> Array:
    heights = {text: language.draw(text) for text in set(texts)}
    return np.array([heights[text] for text in texts])
