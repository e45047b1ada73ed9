"""How well does each reward agree with people's ratings?"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from baselines.studies.humans.refits import Fits, drawing_densities
from pattern_env import rewards
from pattern_env.gp import GRAMMAR
from pattern_env.humans import HumanData, Ratings

_FITTED_REWARDS = ("posterior", "likelihood")
_SPLITS = 200


def reward_scores(data: HumanData, all_fits: Sequence[Fits]) -> pd.DataFrame:
    """Return a column for each reward, and a row for each of people's drawings."""
    return pd.DataFrame(
        {
            name: drawing_densities(data, all_fits, name, [*GRAMMAR, "spectral"])
            if name in _FITTED_REWARDS
            else data.log(name)["score"]
            for name in rewards.NAMES
        }
    )


def noise_ceiling(ratings: Ratings) -> float:
    """Return about the highest correlation with the mean ratings that their noise allows.

    Random halves of the raters are correlated, and the Spearman-Brown formula gives the reliability of the whole.
    """
    rng, table = np.random.default_rng(0), pd.DataFrame(ratings._asdict())
    grid = table.pivot_table("value", "drawing", "rater")
    halves = []
    for _ in range(_SPLITS):
        first = rng.permutation(grid.shape[1]) % 2 == 0
        halves.append(grid.loc[:, first].mean(axis=1).corr(grid.loc[:, ~first].mean(axis=1), method="spearman"))
    half = max(float(np.mean(halves)), 0.0)
    return math.sqrt(2 * half / (1 + half))


def measure_agreement(scores: pd.DataFrame, drawings: pd.DataFrame, ratings: Ratings) -> dict[str, Any]:
    """Return Spearman's correlations with the mean ratings, plain and with the number of dots partialled out."""
    ranks = scores.join(drawings[["dots", "rating"]]).dropna().rank()

    def beyond_dots(column: str) -> pd.Series:
        return ranks[column] - stats.linregress(ranks.dots, ranks[column]).slope * ranks.dots

    return {
        "drawings": len(ranks),
        "noise_ceiling": noise_ceiling(ratings),
        "dots_alone": ranks.dots.corr(ranks.rating),
        "spearman": {name: ranks[name].corr(ranks.rating) for name in scores},
        "dots_held_fixed": {name: beyond_dots(name).corr(beyond_dots("rating")) for name in scores},
    }
