"""Every clause of a description is true of its series, in the eyes of an independent checker."""

import ast
from pathlib import Path

import numpy as np
import pytest
from statsmodels.datasets import co2, elnino, macrodata, nile, sunspots

from pattern_env import patterns
from pattern_env.language import describe, draw, explain
from tests.pattern_env import english_checker
from tests.pattern_env.english_checker import CannotParse, false_clauses

X = np.linspace(0, 1, 101)
NOISE = np.random.default_rng(0).normal(size=len(X))
HILLS = -np.cos(8 * np.pi * X)
NILE = nile.load_pandas().data.volume.to_numpy()
SUNSPOTS = sunspots.load_pandas().data.SUNACTIVITY.to_numpy()
REAL = {
    "nile": NILE,
    "sunspots": SUNSPOTS,
    "co2": co2.load_pandas().data.co2.interpolate().to_numpy(),
    "elnino": elnino.load_pandas().data.drop(columns="YEAR").to_numpy().ravel(),
    **{name: column.to_numpy() for name, column in macrodata.load_pandas().data.items()},
}
AWKWARD = {
    "five points": np.array([3, 1, 4, 1, 5]),
    "noise": NOISE,
    "random walk": NOISE.cumsum(),
    "spike": 2.0 * (X == 0.5),
    "square wave": 2 * np.sign(np.sin(20 * X + 1)),
    "sawtooth": 2 * (3.3 * X % 1),
    "step on a slope": X + 3 * (X > 0.6),
    "thirteen hills": -np.cos(26 * np.pi * X),
    "rounded hills": np.round(3 * HILLS + NOISE / 2),
}


def assert_true(series, short_budget):
    for budget in (short_budget, 52):
        text = describe(series, budget)
        assert false_clauses(text, series) == [], text
        assert len(text.split()) <= budget


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["compositional", "spectral"])
def test_nothing_false_is_said_of_generated_patterns(kind):
    for row, pattern in enumerate(patterns.test_set(kind, count=100).values):
        assert_true(pattern, 1 + row % 10)


@pytest.mark.parametrize("name", REAL | AWKWARD)
def test_nothing_false_is_said_of_real_or_awkward_series(name):
    assert_true((REAL | AWKWARD)[name], 1)


@pytest.mark.parametrize(
    ("name", "phrase"),
    [
        ("sunspots", "with about thirty hills. Its moving average "),
        ("sunspots", "The single highest value is towards the end"),
        ("elnino", "About sixty hills."),
        ("realgdp", "Curves upward. It "),  # The fit has a cycle, which the series does not show.
    ],
)
def test_a_thorough_fit_is_checked_too(name, phrase):
    text = explain(REAL[name]).text
    assert phrase in text
    assert false_clauses(text, REAL[name]) == []


def test_the_nile_falls_in_one_step_which_is_drawn():
    text = describe(NILE)
    assert text == (
        "Falls in one step a quarter of the way, on average from fairly high to just below mid-height. "
        "The single highest value is near the left edge, and the single lowest value is just before halfway."
    )
    assert explain(NILE).text == text
    np.testing.assert_allclose(draw(text), [0.7] * 5 + [0.4] * 16, atol=1e-6)


def test_a_step_is_told_from_a_noisy_slope():
    assert describe(5 * (X > 0.66) + NOISE).startswith("Rises in one step two thirds of the way")
    assert "step" not in describe(5 * X + NOISE) + describe(3 * np.tanh(8 * (X - 0.5)) + NOISE)


def test_the_side_of_one_hill_among_others_is_no_step():
    series = np.where(X < 0.1, 1.2, np.sin(8 * np.pi * (X - 0.1) / 0.9 + np.pi))
    assert "step" not in describe(series)
    assert false_clauses("Falls in one step.", series) == ["falls in one step"]


def test_the_drawer_leaves_out_a_single_value_and_takes_a_step_with_no_levels():
    text = "Its moving average starts near the bottom and ends fairly high."
    np.testing.assert_array_equal(draw(f"{text} The single lowest value is halfway."), draw(text))
    np.testing.assert_allclose(draw("rises in one step", 4), [0.25, 0.25, 0.75, 0.75])


def test_thirteen_hills_are_not_called_twelve():
    assert describe(AWKWARD["thirteen hills"]).startswith("About fifteen big hills")


def test_the_checker_catches_a_description_of_the_niles_fit():
    text = (
        "Wanders gently downward. It starts just above mid-height, bottoms out just above mid-height early on, "
        "dips just below mid-height a third of the way, peaks at mid-height two thirds of the way, "
        "dips just below mid-height three quarters of the way, and peaks at mid-height near the right edge."
    )
    assert {
        "wanders gently downward",
        "starts just above mid-height",
        "bottoms out just above mid-height early on",
        "peaks at mid-height near the right edge",
    } <= set(false_clauses(text, NILE))


def test_the_checker_catches_the_heights_of_the_sunspots_middle_line_and_accepts_their_count():
    clauses = ["peaks fairly low early on", "peaks at mid-height near the right edge", "ends fairly low"]
    text = "Wanders jaggedly, with about thirty hills. It {}, {}, and {}.".format(*clauses)
    assert false_clauses(text, SUNSPOTS) == clauses


@pytest.mark.parametrize(
    ("series", "template", "true", "false"),
    [
        (X, "{}.", "Rises", "Falls"),
        (X, "{}.", "Varies", "Flat"),
        (X, "Rises {}.", "steadily", "gently"),
        (X, "Rises in a {} line.", "straight", "jagged"),
        (X, "{} in a straight line.", "Rises", "Runs level"),
        (X, "Rises{}.", "", " in one step"),
        (X, "Rises. It is at mid-height {}.", "halfway", "just past halfway"),
        (X, "Rises. It {} at mid-height halfway.", "is", "peaks"),
        (X**4, "Rises{}.", "", " steadily"),
        (X**4, "{} upward.", "Curves", "Wanders"),
        (HILLS, "{} smoothly.", "Wanders", "Curves"),
        (NOISE, "Wanders {}.", "jaggedly", "smoothly"),
        (HILLS, "{} big hills.", "Four", "Three"),
        (HILLS, "{} big hills.", "Four", "Five"),
        (HILLS, "Four {}.", "big hills", "hills"),
        (HILLS, "Four big hills, the first {}.", "early on", "about a quarter of the way"),
        (HILLS, "Four big hills, the last {}.", "towards the end", "about three quarters of the way"),
        (X * HILLS, "Four big hills that {}.", "grow taller", "die down"),
        (X * HILLS, "Wanders, with swings that {}.", "grow wider", "shrink and grow again"),
        (SUNSPOTS, "About {} hills.", "thirty", "fifty"),
        (SUNSPOTS, "Wanders. {} ends at the bottom.", "It", "Its moving average"),
        (NILE, "Falls. The single {} value is just before halfway.", "lowest", "highest"),
        (NILE, "Falls in one step {}.", "a quarter of the way", "halfway"),
        (NILE, "Falls in one step, on average from fairly high to {}.", "just below mid-height", "fairly low"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_checker_tells_each_kind_of_clause_from_its_false_twin(series, template, true, false):
    assert false_clauses(template.format(true), series) == []
    assert len(false_clauses(template.format(false), series)) == 1


@pytest.mark.parametrize(
    "text", ["", ".", "Rises", "Soars.", "Rises, with a kink.", "Rises. It ends well.", "Rises. So it goes."]
)
def test_the_checker_fails_on_what_it_cannot_parse(text):
    with pytest.raises(CannotParse):
        false_clauses(text, X)


def test_the_checker_imports_nothing_of_the_describer():
    tree = ast.parse(Path(english_checker.__file__).read_text())
    imports = [ast.unparse(node) for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
    assert imports == ["import re", "import numpy as np"]
