"""The World Color Survey: its 330 chips, which ship with netcomm, and people's names for them, which do not."""

import csv
import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from netcomm_env.core.arrays import Array

N_CHIPS = 330
_TO_RGB = np.array([[3.2406, -1.5372, -0.4986], [-0.9689, 1.8758, 0.0415], [0.0557, -0.2040, 1.0570]])
_WHITE = np.array([0.9505, 1, 1.089])


class Chips(NamedTuple):
    """The chips, in the order of their numbers."""

    lab: Array
    """L*, a* and b* in CIELAB, shape (330, 3)."""
    cells: Array
    """The row and the column on the survey's palette, shape (330, 2). Column 0 has the greys."""
    names: Array
    """Such as "G1"."""
    rgb: Array
    """As near as a screen can show them, from 0 to 1: shape (330, 3)."""


@cache
def chips() -> Chips:
    """Return the chips."""
    table = np.loadtxt(Path(__file__).with_name("chips.csv"), str, delimiter=",", skiprows=2)
    lab, cells = table[:, 2:].astype(float), [(ord(row) - ord("A"), int(column)) for row, column in table[:, :2]]
    roots = (lab[:, [0]] + 16) / 116 + lab[:, [1, 0, 2]] * [1 / 500, 0, -1 / 200]
    linear = (_WHITE * np.where(roots > 6 / 29, roots**3, (roots - 4 / 29) * 108 / 841) @ _TO_RGB.T).clip(0, 1)
    rgb = np.where(linear > 0.0031308, 1.055 * linear ** (1 / 2.4) - 0.055, 12.92 * linear)
    return Chips(lab, np.array(cells), table[:, 0] + table[:, 1], rgb)


def read_survey(folder: str | os.PathLike[str]) -> dict[int, Array]:
    """Return how often each language's speakers gave each of its terms to each chip, shape (330, terms), by its number.

    `folder` holds the survey's `term.txt`, which may be gzipped: a language, a speaker, a chip and a term on each line.
    A chip that nobody named gets one count of every term.
    """
    import pandas as pd

    paths = sorted(path for path in Path(folder).iterdir() if path.name.lower() in ("term.txt", "term.txt.gz"))
    if not paths:
        raise FileNotFoundError(f"{folder} has no term.txt: give the folder of the World Color Survey's data")
    kinds = {"language": int, "speaker": int, "chip": int, "term": str}
    try:  # "NA" is a term, and "*" is no answer.
        plain = {"sep": r"\s+", "quoting": csv.QUOTE_NONE, "keep_default_na": False, "encoding_errors": "replace"}
        answers = pd.read_csv(paths[0], names=[*kinds], dtype=kinds, index_col=False, **plain)
    except ValueError as error:
        raise ValueError(
            f"{paths[0]} must have a language, a speaker, a chip and a term on each line: {error}"
        ) from None
    languages = {}
    for language, own in answers.groupby("language"):
        if set(own.chip) != set(range(1, N_CHIPS + 1)):
            raise ValueError(
                f"language {language} in {paths[0]} does not have just the chips 1 to {N_CHIPS}: is it cut off?"
            )
        named = own[~own.term.isin(["*", ""])]
        languages[language] = counts = np.zeros((N_CHIPS, named.term.nunique()))
        np.add.at(counts, (named.chip.to_numpy() - 1, named.term.factorize()[0]), 1)
        counts[~counts.any(axis=1)] = 1
    return languages
