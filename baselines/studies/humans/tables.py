"""The data as tables: a row for each description, drawing or rating."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from baselines.studies.humans.refits import Fits, drawing_densities, pattern_predictors
from pattern_env.gp import GRAMMAR
from pattern_env.humans import FIRST_COMPOSITIONAL, HumanData

COUNTINGS = {"as_analysed": FIRST_COMPOSITIONAL + 1, "as_designed": FIRST_COMPOSITIONAL}
"""The first compositional pattern, under each way of counting. The tables have a column of 0 and 1 for each."""

CLASSES = {1: "compositional", 0: "spectral"}


class Tables(NamedTuple):
    """Each has the columns `pattern` and those of `COUNTINGS`."""

    descriptions: pd.DataFrame
    """`describer`, `text`, `tokens` and `words`."""
    drawings: pd.DataFrame
    """`drawer`, `describer`, `dots`, `words`, the errors, the mean `rating`, `memory_error` and the stored columns."""
    ratings: pd.DataFrame
    """`rater`, `drawer`, `rating`, `words`, and a number for the `description`."""


def tokens_of(text: str) -> list[str]:
    """Return a text's runs of letters, digits and apostrophes, in lower case."""
    return re.findall(r"[\w']+", text.lower())


def make_tables(data: HumanData) -> Tables:
    """Return everything that needs no fit."""
    descriptions = pd.DataFrame(data.descriptions._asdict())
    descriptions["tokens"] = [tokens_of(text) for text in descriptions.text]
    descriptions["words"] = [len(text.split()) for text in descriptions.text]

    drawn, remembered = data.drawings, data.memory_drawings
    memory_error = pd.Series(data.published_errors(remembered)["wavelet_distance"]).groupby(remembered.pattern).mean()
    drawings = pd.DataFrame(
        {"drawer": drawn.drawer, "describer": drawn.describer, "pattern": drawn.pattern}
        | data.published_errors(drawn)
        | data.stored
    )
    drawings = drawings.assign(
        dots=[len(x) for x, _ in drawn.dots()],
        rating=pd.Series(data.ratings.value).groupby(data.ratings.drawing).mean(),
        memory_error=drawings.pattern.map(memory_error),
    ).join(descriptions.groupby(["describer", "pattern"]).words.first(), on=["describer", "pattern"])

    ratings = drawings.assign(description=drawings.groupby(["describer", "pattern"]).ngroup())
    ratings = ratings.loc[data.ratings.drawing, ["drawer", "pattern", "description", "words"]].reset_index(drop=True)
    ratings = ratings.assign(rater=data.ratings.rater, rating=data.ratings.value)
    return Tables(*map(_with_classes, (descriptions, drawings, ratings)))


def with_fits(tables: Tables, data: HumanData, all_fits: Sequence[Fits]) -> Tables:
    """Add `pattern_predictors`, and each drawing's own likelihood: `drawn_grammar` and `drawn_spectral`."""
    predictors = pattern_predictors(all_fits)
    drawings = tables.drawings.join(predictors, on="pattern").assign(
        drawn_grammar=drawing_densities(data, all_fits, "likelihood", GRAMMAR),
        drawn_spectral=drawing_densities(data, all_fits, "likelihood", ["spectral"]),
    )
    return tables._replace(descriptions=tables.descriptions.join(predictors, on="pattern"), drawings=drawings)


def _with_classes(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(**{name: (table.pattern >= first).astype(int) for name, first in COUNTINGS.items()})
