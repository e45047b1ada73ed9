import itertools
import os
import pickle
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pattern_env.curves import spectral_entropy, wavelet_distance
from pattern_env.gp import GRAMMAR, RBF, Linear, Periodic, SpectralMixture
from pattern_env.patterns import from_series, matched_set, priors, read_series, test_set, training_set
from pattern_env.patterns.generators import draw_curves

X = np.linspace(0, 1, 100)


@pytest.mark.parametrize("make", [training_set, test_set])
def test_a_mixed_set_alternates_classes_and_spans_the_canvas(make):
    patterns = make()
    assert patterns is make("mixed", n_points=100)
    assert patterns.values.dtype == np.float32
    assert patterns.kinds.tolist() == [1, 0] * (len(patterns) // 2)
    assert set(patterns.structures[::2]) == set(range(len(GRAMMAR)))
    assert set(patterns.structures[1::2]) == {-1}
    np.testing.assert_allclose(patterns.values.min(1), 0.1)
    np.testing.assert_allclose(patterns.values.max(1), 0.9)
    for kind in (0, 1):
        assert spectral_entropy(patterns.values[kind::2]).mean() == pytest.approx(0.4, abs=0.05)


def test_no_training_seed_gives_a_test_kernel():
    held_out = set(test_set().kernels)
    assert len(held_out) == 1024
    first, second = (set(training_set(count=256, seed=seed).kernels) for seed in (0, 1))
    assert not (held_out & first or held_out & second or first & second)


def test_a_smaller_test_set_of_one_class_is_part_of_the_whole():
    np.testing.assert_array_equal(test_set("spectral", count=9).values, test_set().values[1:18:2])


@pytest.mark.slow
def test_another_blas_kernel_draws_the_same_patterns(python, tmp_path):
    code = f"import numpy, pattern_env.patterns as p; numpy.save({str(tmp_path / 'set.npy')!r}, p.test_set().values)"
    python(code, env={**os.environ, "OPENBLAS_CORETYPE": "Nehalem"})
    np.testing.assert_allclose(np.load(tmp_path / "set.npy"), test_set().values, rtol=0, atol=1e-6)


def test_a_draw_from_l_alone_is_a_line_with_the_usual_noise():
    patterns = training_set()
    lines = patterns.values[patterns.structures == GRAMMAR.index("L")]
    slopes, intercepts = np.polyfit(X, lines.T, 1)
    noise = (lines - slopes[:, None] * X - intercepts[:, None]).std(1)
    assert np.abs(slopes).min() > 0.75
    assert noise.min() > 0.003
    assert noise.max() < 0.007


def test_each_patterns_process_has_its_kernel_and_scale():
    patterns = test_set(count=200)
    for index, values in enumerate(patterns.values):
        process = patterns.process(index)
        whitened = np.linalg.solve(process.factor(X), values - process.mean)
        assert 0.7 < np.sqrt(np.mean(whitened**2)) < 1.3
        if patterns.kinds[index]:
            letters = "".join(type(part).__name__[0] for part in patterns.kernels[index].parts)
            assert letters == GRAMMAR[patterns.structures[index]].replace("+", "")


@pytest.mark.parametrize("n_points", [5, 100, 1000])
def test_every_corner_of_the_priors_can_be_factorised(n_points):
    x, rng = np.linspace(0, 1, n_points), np.random.default_rng(0)
    ranges = priors.LINEAR_OFFSET, priors.TREND_RATIO, priors.PERIOD, priors.PERIODIC_WIDTH, priors.RBF_LENGTH
    corners = list(itertools.product(*ranges))
    covariances = [SpectralMixture([1], [f], [b])(x) for f in priors.FREQUENCY for b in priors.BANDWIDTH]
    # At the largest size, only the smoothest corner: it is the nearest to singular.
    for offset, trend, period, width, length in corners[-1:] if n_points == 1000 else corners:
        bases = {"L": Linear(offset, trend**2)(x), "P": Periodic(period, width)(x), "R": RBF(length)(x)}
        for name in GRAMMAR:
            covariances.append(sum(np.prod([bases[letter] for letter in term], 0) for term in name.split("+")))
    for covariance in covariances:
        assert np.ptp(draw_curves(covariance, 2, rng), axis=1).min() > 0


def test_subsets_and_pickles_stay_read_only():
    patterns = pickle.loads(pickle.dumps(test_set().subset([5, 2])))
    np.testing.assert_array_equal(patterns.values, test_set().values[[5, 2]])
    assert patterns.process(1) == test_set().process(2)
    with pytest.raises(ValueError, match="read-only"):
        patterns.values[0, 0] = 0


def test_matched_partners_share_their_entropy_and_are_near_in_wavelet_distance():
    matched = matched_set(400)
    assert matched.kinds.tolist() == [1, 0] * 200
    assert len(np.unique(matched.values, axis=0)) == 400
    first, second = matched.values[::2], matched.values[1::2]
    assert np.abs(spectral_entropy(first) - spectral_entropy(second)).max() <= 0.01
    assert stats.ks_2samp(spectral_entropy(first), spectral_entropy(second)).pvalue > 0.9
    assert wavelet_distance(first, second).mean() < 0.7 * wavelet_distance(first, np.roll(second, 1, 0)).mean()
    assert not set(matched.kernels) & set(matched_set(40, split="test").kernels)


def test_series_of_any_length_and_unit_are_resampled_and_scaled():
    patterns = from_series([np.linspace(-3e200, 7e200, 5), np.linspace(9, 2, 7)], n_points=5)
    np.testing.assert_allclose(patterns.values, [[0.1, 0.3, 0.5, 0.7, 0.9], [0.9, 0.7, 0.5, 0.3, 0.1]], atol=0.02)
    assert patterns.kinds.tolist() == patterns.structures.tolist() == [-1, -1]
    assert patterns.process(0) is None
    assert len(from_series(pd.DataFrame({"a": X, "b": X**2}))) == 2


def test_a_long_series_is_averaged_so_that_fast_cycles_do_not_alias():
    x = np.linspace(0, 1, 20_000)
    pattern = from_series(x + 0.3 * np.cos(2 * np.pi * 991 * x)).values[0]
    np.testing.assert_allclose(pattern, 0.1 + 0.8 * X, atol=0.01)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: from_series([2] * 9), "is constant"),
        (lambda: from_series([[1, 2, 3, 4, 5], [1, 2, np.nan, 4, 5]]), "series 1 is NaN or infinite at point 2"),
        (lambda: from_series([1, 2]), "too few points"),
        (lambda: from_series([]), "too few points"),
        (lambda: from_series(["a"] * 9), "must be numbers"),
        (lambda: from_series(np.ones((2, 5, 5))), "shape"),
        (lambda: from_series(np.arange(1_000_001)), "limit of 1,000,000"),
        (lambda: from_series(X, n_points=1001), "n_points must be at most 1,000"),
        (lambda: training_set("spectrum"), "kind must be one of"),
        (lambda: training_set(count=7), "must be even"),
        (lambda: training_set(count=10**7), "past the limit"),
        (lambda: matched_set(10, split="dev"), "split must be one of"),
        (lambda: test_set().subset([1024]), "1,024 patterns"),
    ],
)
def test_bad_input_names_its_cause_in_one_line(call, cause):
    with pytest.raises(ValueError, match=cause) as error:
        call()
    assert "\n" not in str(error.value)


VALUES = [1.5, 3.25, 2.5, -0.5, 4.75, 4.5]
DAYS = [date(2024, 2, 26) + timedelta(day) for day in range(6)]


def rows(form, *columns):
    return "".join(form.format(*cells) + "\n" for cells in zip(*columns, strict=True))


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (path := tmp_path / "series.csv").write_text(text, encoding="utf-8")
        return path

    return save


@pytest.mark.parametrize(
    "text",
    [
        rows("{}", VALUES),
        "Sales in 2024\n\nvalue\n" + rows("{}\n", VALUES),
        "value\n" + rows("{}", VALUES).replace(".", ","),
        ",".join(map(str, VALUES)),
        ",0\n" + rows("{},{}", range(6), VALUES),
        '"x"\n' + rows('"{}",{}', range(1, 7), VALUES),
        "# t y\n" + rows("{} {}", np.arange(6) / 10, VALUES),
        rows("{},{}", range(2005, 1999, -1), VALUES[::-1]),
        rows("{},{}", DAYS, VALUES),
        "Station,4711\n\ndate,place,mm\n" + rows("{},Oslo,{}", DAYS, VALUES) + "Source: a gauge\n",
        ",date,hours\n" + rows("{},{},{}", range(6), DAYS[::-1], VALUES[::-1]),
        "Datum;Wert\n" + rows("{:%d.%m.%Y};{}", DAYS, [str(value).replace(".", ",") for value in VALUES]),
        "price,day\n" + rows("${},{:%m/%d/%y}", VALUES, DAYS),
        "day,v\n" + rows('"{:%B %d, %Y}",{}', DAYS[::-1], VALUES[::-1]),
        "date,v\n" + rows("{:%Y%m%d},{}", DAYS, VALUES),
        "date,v\n" + rows("01/0{}/2024,{}", range(1, 7), VALUES),
        "date,time,v\n" + rows("2024-01-01,{}:30,{}", range(8, 14), VALUES),
        "year,month,v\n" + rows("{},{},{}", [2023] * 2 + [2024] * 4, [11, 12, 1, 2, 3, 4], VALUES),
        "year,month,v\n" + rows("2024.0,{}.0,{}", range(1, 7), VALUES),
        rows("{},{}", ["2023Q3", "2023Q4", "2024Q1", "2024Q2", "2024Q3", "2024Q4"], VALUES),
        rows("{},{}", ["Jan", "Feb", "Mar", "Apr", "May", "Jun"], VALUES),
        "country,2005,2004,2003,2002,2001,2000\nPeru," + ",".join(map(str, VALUES[::-1])),
        "From the 2019 wave\ncountry 2000 2001 2002 2003 2004 2005\nPeru " + " ".join(map(str, VALUES)),
        "country," + ",".join(map(str, DAYS)) + "\nPeru," + ",".join(map(str, VALUES)),
    ],
)
def test_one_series_is_read_however_it_was_saved(saved, text):
    assert [series.tolist() for series in read_series(saved(text))] == [VALUES]


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("as_rows", [True, False])
def test_several_series_are_read_as_rows_or_columns(saved, header, index, as_rows):
    values = test_set(count=8).values
    table = pd.DataFrame(values if as_rows else values.T)
    path = saved(table.to_csv(header=header, index=index))
    with pytest.raises(ValueError, match='layout="columns" or layout="rows"'):
        from_series(path)
    options = {"layout": "rows" if as_rows else "columns"}
    if index and not header:  # Nothing says that the first column only numbers the rows.
        with pytest.raises(ValueError, match="could be labels or values|could be times or a series"):
            from_series(path, **options)
        options = {"layout": "labelled-rows"} if as_rows else {"layout": "columns", "columns": ["2-9"]}
    np.testing.assert_allclose(from_series(path, **options).values, values, atol=1e-6)


def test_uneven_times_are_joined_by_straight_lines_on_request(saved):
    (series,) = read_series(saved("t,y\n6,1\n0,0\n1,2\n2,0\n5,9\n"), max_gap=2)
    assert series.tolist() == [0, 2, 0, 3, 6, 9, 1]


def test_series_may_differ_in_length_and_be_chosen_by_name(saved):
    path = saved("a,b\n" + rows("{},{}", VALUES, [*VALUES[:0:-1], ""]))
    assert [series.tolist() for series in read_series(path)] == [VALUES, VALUES[:0:-1]]
    assert [len(series) for series in read_series(path, columns=["B", "a"])] == [5, 6]
    with pytest.raises(ValueError, match="unknown column 'c'"):
        read_series(path, columns=["c"])


def test_a_square_table_needs_a_layout(saved):
    values = np.random.default_rng(0).random((6, 6))
    path = saved(pd.DataFrame(values).to_csv(header=False, index=False))
    with pytest.raises(ValueError, match='line 1: .* layout="columns" or layout="rows"'):
        read_series(path)
    np.testing.assert_allclose(read_series(path, layout="rows"), values)
    np.testing.assert_allclose(read_series(path, layout="columns"), values.T)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("v\n1\n2\nInf\n4\n5\n", "line 4: .*'Inf' is not a number"),
        ("v\n1\n2\n#DIV/0!\n4\n5\n7\n", "line 4: .*'#DIV/0!' is not a number"),
        ("v\nabout 1.5\n2\n3\n4\n5\n7\n", "line 2: the row has 2 cells"),
        ("t,v\n0,1\n,2\n2,3\n3,1\n4,2\n", "line 3: the time is missing"),
        ("v\n" + "3\n" * 6, "line 2: the series 'v' is constant"),
        ("v\n1\n2\n", "too few points"),
        ("step,v\n" + rows("{},", range(6)), "holds no numbers but any times"),
        (rows("{}", VALUES).replace(".", ","), "line 1: .* If the commas are decimal marks"),
        ("0\n" + rows("{}", np.add(VALUES, 100)), "line 1: the row '0' could be a header or data"),
        ("date,v\n" + rows("{},{}", [*DAYS[:5], DAYS[1]], VALUES), "line 7: the time '2024-02-27' is there twice"),
        ("date,v\n" + rows("{},{}", [*DAYS[:5], "2024-02-30"], VALUES), "line 7: '2024-02-30' is not a date"),
        (rows("{}/2024,{}", ["1/2", "2/3", "3/7", "5/8", "6/9", "9/11"], VALUES), "line 1: .* day or the month"),
        ("gdp,v\n" + rows("{},{}", [1, 2, 4, 8, 9, 20], VALUES), "line 2: .* could be times or a series"),
        ("date,v\n" + rows("{},{}", [*DAYS[:5], "Total"], VALUES), "line 7: the row 'Total'"),
    ],
)
def test_a_faulty_or_ambiguous_file_names_the_line_and_cause(saved, text, cause):
    with pytest.raises(ValueError, match=cause):
        from_series(saved(text))
