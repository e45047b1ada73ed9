import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import find_peaks

from pattern_env import patterns
from pattern_env.config import Config
from pattern_env.gp import RBF, GaussianProcess
from pattern_env.language import MAX_CHARACTERS, describe, draw, explain
from pattern_env.references import blind_drawing, copy_scores, share_of_gap
from pattern_env.supply import Supply

X = np.linspace(0, 1, 101)
SAMPLE = 24


def hills(count, x=X):
    return -np.cos(2 * np.pi * count * x)


def peaks(heights):
    return find_peaks(heights, prominence=0.03)[0] / (len(heights) - 1)


def is_drawing(heights):
    return heights.shape == (21,) and heights.dtype == np.float32 and ((heights >= 0) & (heights <= 1)).all()


@pytest.fixture(scope="module")
def sample():
    return patterns.test_set("compositional", count=SAMPLE)


@pytest.mark.parametrize(
    ("series", "structure", "opening"),
    [
        (0.1 + 0.8 * X, "L", "Rises steadily in a straight line."),
        (0.6 - 0.25 * X, "L", "Falls gently in a straight line."),
        (hills(3), "P", "Three big hills"),
        (3 * X + np.exp(hills(4)), "L+P", "Rises steadily, with four hills"),
        ((X + 0.1) * hills(4), "LP", "Four big hills that grow taller"),
        ((1.1 - X) * hills(4), "LP", "Four big hills that die down"),
        (GaussianProcess(RBF(0.1), 0).sample(X, np.random.default_rng(0))[0], "R", "Wanders smoothly."),
    ],
)
def test_the_fit_shapes_the_words(series, structure, opening):
    noisy = series + np.random.default_rng(0).normal(0, 0.005 * np.ptp(series), len(X))
    description = explain(noisy, quick=True)
    assert description.structure == structure
    assert description.text.startswith(opening)
    assert description.text == describe(noisy)
    assert all(description.probabilities[component] > 0.5 for component in structure.replace("+", ""))


def test_a_sine_on_a_slope_reads_the_same_though_its_structure_is_in_doubt():
    # A very long R passes for L here, so that PR ties with L+P.
    assert re.match("Rises steadily, with four (small )?hills", describe(3 * X + hills(4)))


def test_a_series_on_the_canvas_keeps_its_heights_and_any_other_is_scaled():
    assert "starts at mid-height" in describe(0.5 + 0.4 * X)
    assert describe(300 + 40 * X) == describe(1e308 * (2 * X - 1)) == describe(0.1 + 0.8 * X)


def test_a_flat_series_has_no_structure():
    description = explain(np.full(50, 0.2))
    assert description.structure is None
    np.testing.assert_allclose(draw(description.text), 0.2)


@pytest.mark.parametrize(("count", "said"), [(20, "about twenty"), (99, "about a hundred"), (4100, "thousands of")])
def test_fast_cycles_are_counted_and_not_aliased(count, said):
    x = np.linspace(0, 1, 50_000)
    assert describe(20 * x + hills(count, x)).startswith(f"Rises steadily, with {said} ripples.")


def test_what_the_grammar_cannot_fit_is_not_misreported():
    x = np.linspace(0, 1, 1000)
    assert "hills" not in describe((x > 0.5) * 2.0)
    assert describe(np.sin(90 * x**2)).startswith("Wanders")


def test_noise_is_not_described_as_hills():
    text = describe(10 * X + np.random.default_rng(0).normal(0, 1, len(X)))
    assert text.startswith("Rises steadily in a jagged line.")


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (([1, 2, 3],), "too few points"),
        (([1, 2, np.nan, 4, 5],), "NaN"),
        ((np.ones((3, 9)),), "one series"),
        (("hills",), "number"),
        ((X, 0), "max_words"),
    ],
)
def test_the_describer_refuses_bad_input(arguments, complaint):
    with pytest.raises(ValueError, match=complaint):
        describe(*arguments)


def test_the_pair_closes_most_of_the_gap_on_unseen_patterns(sample):
    config = Config.of("compositional-v0", n_patterns=512, test_patterns=sample)
    training, test = Supply(config, "train"), Supply(config, "test")
    rows = np.arange(SAMPLE)
    blind = test.scorer.even(rows, np.tile(blind_drawing(config.game, training), (SAMPLE, 1))).mean()
    shares = [
        share_of_gap(
            test.scorer.even(rows, np.array([draw(describe(pattern, budget)) for pattern in sample.values])).mean(),
            blind,
            copy_scores(config.game, test).mean(),
        )
        for budget in (16, 52)
    ]
    assert shares[1] >= 0.6
    assert shares[1] > shares[0] > 0


def test_every_budget_is_kept(sample):
    for row, pattern in enumerate(sample.values):
        for budget in range(1 + row, 61, SAMPLE):
            assert 1 <= len(describe(pattern, budget).split()) <= budget


def test_numbers_are_only_counts_and_coarse_places(sample):
    counts = "two three four five six seven eight nine ten eleven twelve"
    places = "a third thirds quarter quarters of the way halfway just before past early on towards end near left "
    places += "right edge first last about"
    heights = "at to bottom top fairly low high above below mid-height"
    shapes = (
        "rises falls wanders curves upward downward steadily gently smoothly in straight line with small big hills "
    )
    shapes += "ripples swings that grow taller wider shrink again die down it and starts ends peaks dips has dip is"
    for pattern in sample.values:
        text = describe(pattern)
        assert re.fullmatch(r"[A-Z][A-Za-z ,.-]*\.", text)
        assert set(re.findall(r"[a-z-]+", text.lower())) <= set(f"{counts} {places} {heights} {shapes}".split())


def test_a_route_passes_through_its_landmarks():
    text = "It starts near the bottom, peaks at the top a quarter of the way, dips fairly low halfway, and ends "
    heights = draw(text + "just above mid-height.")
    np.testing.assert_allclose(heights[[0, 5, 10, 20]], [0.2, 0.9, 0.3, 0.6], atol=1e-6)
    assert heights.argmax() == 5


def test_hills_rise_grow_and_start_where_they_are_said_to():
    heights = draw("rises steadily, with three hills that grow taller, the first near the left edge", 201)
    growing = draw("three hills that grow taller, the first early on and the last towards the end", 201)
    assert heights[100:].mean() > heights[:100].mean() + 0.2
    np.testing.assert_allclose(peaks(growing), [0.16, 0.5, 0.84], atol=0.04)
    assert (np.diff(growing[np.rint(200 * peaks(growing)).astype(int)]) > 0.05).all()


@pytest.mark.parametrize(
    ("text", "places"),
    [
        ("4 PEAKS", [1 / 8, 3 / 8, 5 / 8, 7 / 8]),
        ("it goes up and down twice", [1 / 4, 3 / 4]),
        ("a big hump in the middle", [1 / 2]),
        ("up, down, up, down", [1 / 4, 3 / 4]),
        ("starts at the bottom, climbs to the top, then falls", [1 / 2]),
        ("peaks 1/4 of the way and peaks again 3/4 of the way", [1 / 4, 3 / 4]),
        ("two valleys", [1 / 2]),
    ],
)
def test_peoples_wording(text, places):
    np.testing.assert_allclose(peaks(draw(text, 201)), places, atol=0.02)


@pytest.mark.parametrize(
    ("text", "sign"), [("it goes up", 1), ("a slow decline", -1), ("top left to bottom right", -1)]
)
def test_peoples_slopes(text, sign):
    assert (sign * np.diff(draw(text)) > 0).all()


@pytest.mark.parametrize("text", ["", "colourless green ideas", "三つの山", "\ud800\0", "1000000000 hills", "0 hills"])
def test_what_cannot_be_drawn_is_a_flat_line(text):
    np.testing.assert_array_equal(draw(text), np.full(21, 0.5, np.float32))


@pytest.mark.parametrize("piece", ["9", "up, down, ", "peaks halfway at the top, ", "three hills ", "a ", "1/0 "])
def test_the_longest_text_is_drawn(piece):
    assert is_drawing(draw((piece * MAX_CHARACTERS)[:MAX_CHARACTERS]))


@pytest.mark.parametrize("text", [None, b"rises", ["rises"], "a" * (MAX_CHARACTERS + 1)], ids=type)
def test_the_drawer_refuses_in_one_line(text):
    with pytest.raises(ValueError, match=r"\Athe description .*\Z"):
        draw(text)


PHRASES = (
    "rises|falls|peaks|dips|hill|hills|ripples|valleys|starts|ends|halfway|at the top|near the bottom|the end|0|1|3|"
    "0/4|twice|the first|the last|near the left edge|top left|that grow taller|shrink|slightly|upward trend|,|and"
)


@settings(max_examples=300)
@given(st.text() | st.lists(st.sampled_from(PHRASES.split("|")), max_size=30).map(" ".join))
def test_any_text_gives_a_drawing(text):
    with np.errstate(divide="raise", invalid="raise", over="raise"):
        assert is_drawing(draw(text))
