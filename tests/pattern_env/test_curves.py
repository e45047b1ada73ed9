import numpy as np
import pytest
import pywt
from scipy import signal, stats
from scipy.interpolate import make_interp_spline

from pattern_env.curves import absolute_error, curves_through, dots_to_curve, spectral_entropy, wavelet_distance

GRID = np.linspace(0, 1, 50)


def test_a_spline_worked_by_hand_goes_on_in_straight_lines():
    # Through (0, 0), (1, 1), (2, 0) the natural spline is 1.5 x - 0.5 x^3, mirrored about x = 1.
    curve = dots_to_curve([0, 1, 2], [0, 1, 0], [-2, 0.5, 1, 1.5, 3])
    np.testing.assert_allclose(curve, [-3, 0.6875, 1, 0.6875, -1.5])


def test_the_curve_is_the_natural_b_spline_whatever_the_order_of_the_dots():
    x, y = np.random.default_rng(0).random((2, 9))
    at = np.linspace(x.min(), x.max(), 40)
    expected = make_interp_spline(np.sort(x), y[np.argsort(x)], bc_type="natural")(at)
    np.testing.assert_allclose(dots_to_curve(x, y, at), expected, atol=1e-10)


@pytest.mark.parametrize(
    ("x", "y", "expected"),
    [
        ([0.3], [0.7], [0.7, 0.7, 0.7]),
        ([0.25, 0.75], [0.4, 0.6], [0.3, 0.5, 0.7]),
        ([0.75, 0.25, 0.75], [0.6, 0.4, 0.0], [0.3, 0.5, 0.7]),
        ([0, 1e-320], [0.2, 0.9], [0.2, 0.2, 0.2]),
    ],
)
def test_few_dots_give_lines_and_the_first_at_an_x_counts(x, y, expected):
    np.testing.assert_allclose(dots_to_curve(x, y, [0, 0.5, 1]), expected)


@pytest.mark.parametrize("shared", [True, False])
def test_a_padded_batch_equals_its_drawings(shared):
    x, y = np.random.default_rng(1).random((2, 4, 8))
    counts = [6] * 4 if shared else [1, 2, 5, 8]
    if shared:
        x[:] = x[0]
    expected = [dots_to_curve(x[row, :count], y[row, :count], GRID) for row, count in enumerate(counts)]
    padding = np.arange(8) >= np.array(counts)[:, None]
    x[padding] = y[padding] = np.nan
    np.testing.assert_allclose(curves_through(x, y, GRID), expected, atol=1e-9)


def test_distances_worked_by_hand():
    assert absolute_error([1, 2, 3], [2, 2, 0]) == 4
    # Detail energies 0 then 4 choose the first level; 1 then 0.5 never rise, and choose the last.
    assert wavelet_distance([2, 2, 0, 0], [0, 0, 0, 0]) == pytest.approx(np.sqrt(8))
    assert wavelet_distance([1, 0, 0, 0], [0, 0, 1, 0]) == pytest.approx(0)


def test_wavelet_distance_broadcasts_and_picks_each_pairs_own_level():
    rng = np.random.default_rng(2)
    first = rng.normal(size=(6, 1, 50)) + np.arange(6)[:, None, None] * np.sin(9 * GRID)
    second = rng.normal(size=(5, 50))
    distances, levels = wavelet_distance(first, second), set()
    for i, j in np.ndindex(6, 5):
        pair = np.pad([first[i, 0], second[j]], [(0, 0), (0, 14)])
        energy = [(detail**2).sum() for detail in pywt.wavedec(pair, "haar", level=6)[:0:-1]]
        level = next((level for level in range(1, 6) if energy[level - 1] < energy[level]), 6)
        block_sums = (pair[0] - pair[1]).reshape(-1, 2**level).sum(1)
        assert distances[i, j] == pytest.approx(np.linalg.norm(block_sums) / 2 ** (level / 2))
        levels.add(level)
    assert len(levels) > 2
    assert absolute_error(first, second).shape == (6, 5)


def test_spectral_entropy_is_that_of_scipys_periodogram():
    series = np.random.default_rng(3).normal(size=(4, 101)).cumsum(1)
    power = signal.periodogram(series)[1][:, 1:]
    np.testing.assert_allclose(spectral_entropy(series), stats.entropy(power, axis=1) / np.log(50))
    sine, spike, flat = spectral_entropy([np.sin(np.arange(64) * np.pi / 8), np.eye(64)[5], np.full(64, 0.1)])
    assert (sine, spike) == pytest.approx((0, 1), abs=1e-12)
    assert np.isnan(flat)


@pytest.mark.parametrize(
    ("function", "arguments", "cause"),
    [
        (dots_to_curve, ([], [], GRID), "no dots"),
        (dots_to_curve, ([0, 1], [0, np.nan], GRID), "dot 1 .* NaN"),
        (dots_to_curve, ([0, 1], [0], GRID), "one length"),
        (curves_through, ([[0, 1], [np.nan] * 2], [[0, 1], [np.nan] * 2], GRID), "no dots"),
        (absolute_error, ([1, 2, 3], [1, 2]), "3 and 2 points"),
        (wavelet_distance, ([1, np.nan], [1, 2]), "NaN"),
        (spectral_entropy, ([1, 2],), "too few points"),
    ],
)
def test_bad_input_names_its_cause(function, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        function(*arguments)
