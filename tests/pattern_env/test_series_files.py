"""Series in the forms that public collections have."""

from pathlib import Path

import numpy as np
import pytest

import netcomm_env
from pattern_env.patterns import read_series
from pattern_env.patterns.series_files import read_named_series
from pattern_env.patterns.series_layout import SeriesReading

CASES = Path(__file__).parents[1] / "data" / "files" / "series"


def test_a_column_of_classes_is_not_taken_for_values():
    with pytest.raises(ValueError, match='line 1: .*layout="labelled-rows" if each row starts with its class'):
        read_series(CASES / "labelled_rows.tsv")
    found = read_series(CASES / "labelled_rows.tsv", layout="labelled-rows")
    assert [(len(series), series[0]) for series in found] == [(10, -1.21), (10, 1.12), (10, -1.09)]
    assert len(read_series(CASES / "labelled_rows.tsv", layout="rows")[0]) == 11


@pytest.mark.parametrize(
    ("name", "mark", "line", "expected"),
    [
        ("missing_mark.csv", "-99.99", 5, [412.1, 412.85, 413.4, 414.0, 414.6, 414.05, 413.2, 412.55]),
        ("missing_mark_declared.txt", "-999", 6, [612, 580, 610, 640, 701, 655]),
    ],
)
def test_a_number_that_could_mark_a_gap_is_asked_about(name, mark, line, expected):
    with pytest.raises(ValueError, match=rf'line {line}: {mark} could mark .*missing=\["{mark}"\].*missing=\["none"\]'):
        read_series(CASES / name)
    for missing in ([mark], float(mark)):
        np.testing.assert_allclose(read_series(CASES / name, missing=missing), [expected])
    assert read_series(CASES / name, missing=["none"])[0].min() == float(mark)
    with pytest.raises(ValueError, match=rf'patterns_missing=\["{mark}"\] \(--patterns-missing {mark}\)'):
        netcomm_env.Config.of("pattern-v0", patterns=CASES / name)
    game = netcomm_env.Config.of("pattern-v0", patterns=CASES / name, patterns_missing=[mark]).game
    np.testing.assert_allclose(game.patterns, [expected])


def test_a_gap_is_filled_only_on_request():
    with pytest.raises(ValueError, match="line 5: the series 'RATE7' lacks 1 point .*max_gap=1"):
        read_series(CASES / "dot_for_missing.csv")
    assert len(read_series(CASES / "dot_for_missing.csv", missing=["-9"])[0]) == 6
    (series,) = read_series(CASES / "dot_for_missing.csv", max_gap=1)
    np.testing.assert_allclose(series, [1.40, 1.44, 1.48, 1.52, 1.49, 1.55])


def test_gaps_at_the_ends_are_left_out_and_a_new_mark_is_named(tmp_path):
    (path := tmp_path / "s.csv").write_text("t,v\n9,NA\n8,1\n7,5\n6,\n5,NaN\n4,2\n3,k.A.\n2,4\n1,3\n0,\n")
    with pytest.raises(ValueError, match=r"""line 8: .*'k.A.' is not a number.*missing=\["k.A."\]"""):
        read_series(path)
    with pytest.raises(ValueError, match="lacks 2 points"):
        read_series(path, missing=["k.A."])
    assert read_series(path, missing=["k.A."], max_gap=2)[0].tolist() == [3, 4, 3, 2, 3, 4, 5, 1]


def test_a_tiny_table_with_no_names_is_not_judged_by_its_smoothness(tmp_path):
    np.savetxt(path := tmp_path / "s.csv", np.add.outer([3.5, -8, 6, 0.5, 9], np.arange(7) ** 2 / 10), delimiter=",")
    with pytest.raises(ValueError, match="7 series as columns or 5 as rows"):
        read_series(path)


def test_a_row_of_months_for_each_year_is_one_series():
    (series,) = read_series(CASES / "year_by_month.csv")
    assert (len(series), *series[[0, 11, 12, -1]]) == (29, -0.12, -0.02, 0.01, 0.31)


def test_years_across_the_top_of_labelled_rows():
    found = read_named_series(CASES / "wide_years.csv", SeriesReading())
    found = [(name, len(values), values[0]) for name, values, *_ in found]
    assert found == [("Arland", 7, 31.5), ("Borvia, Rep.", 6, 12.2)]


@pytest.mark.parametrize("gone", range(1, 7))
@pytest.mark.parametrize("form", ["2001,{},", "2001-{:02}-28,"])
def test_eight_months_less_one_row_are_eight_points(tmp_path, gone, form):
    rows = [f"{form.format(month + 1)}{3 * month + 0.5}\n" for month in range(8) if month != gone]
    (path := tmp_path / "s.csv").write_text(("date,v\n" if "-" in form else "year,month,v\n") + "".join(rows))
    np.testing.assert_allclose(read_series(path, max_gap=1), [3 * np.arange(8) + 0.5])


@pytest.mark.parametrize(
    ("cell", "mark"), [("1.0E20", 1e20), ("1e+20", "1e20"), ("-9.99e33", -9.99e33), ("99.0", "99.")]
)
def test_a_number_marks_a_gap_however_it_is_written(tmp_path, cell, mark):
    (path := tmp_path / "s.csv").write_text(f"year,v\n2001,1\n2002,2\n2003,{cell}\n2004,6\n2005,3\n2006,1\n")
    assert read_series(path, missing=[mark])[0].tolist() == [1, 2, 4, 6, 3, 1]


@pytest.mark.parametrize(
    "text",
    [
        "v\n0\n3\n1\n4\n1\n",
        "2001,0\n2002,3\n2003,1\n2004,4\n2005,1\n",
        "x,y\n1,0\n2,3\n3,1\n4,4\n5,1\n",
        "0,3,1,4,1\n",
        "a,0,3,1,4,1\nb,2,7,1,8,2\n",
        ",0,1,2,3,4\n0,0,3,1,4,1\n1,2,7,1,8,2\n",
        "year,month,v\n2031,October,0\n2031,November,3\n2031,December,1\n2032,January,4\n2032,February,1\n",
        "station_id,month,year,v\n7,11,2031,0\n7,12,2031,3\n7,1,2032,1\n7,2,2032,4\n7,3,2032,1\n",
    ],
)
def test_a_plain_series_needs_no_option(tmp_path, text):
    (path := tmp_path / "s.csv").write_text(text)
    assert read_series(path)[0].tolist() == [0, 3, 1, 4, 1]


def table(header, *columns):
    return header + "".join(",".join(map(str, row)) + "\n" for row in zip(*columns, strict=True))


V = [3, 1, 4, 1, 5, 9]
YEARS = [year for year in range(1900, 2000) if year < 1903 or year > 1996]
LAKE = [2031] * 3 + [2032] * 3, [10, 11, 12, 1, 2, 3], [2031.792, 2031.875, 2031.958, 2032.042, 2032.125, 2032.208]


@pytest.mark.parametrize(
    ("text", "cause", "options"),
    [
        (table("0\n", V), "could be a header or data", {"header": True}),
        (table("0,1,2\n", V, V, V), "could be a header or data", {"header": True, "columns": ["2"]}),
        (table("", [1, 2, 4, 9, 20, 41], V), "could be times or a series", {"columns": [2]}),
        (table("a,b\n", [5, 10, 15, 20, 26, 31], V), "could be times or a series", {"columns": ["b"]}),
        (table("", *LAKE, V), "could be times", {"times": [1, 2], "columns": [4]}),
        (table("year,month,decimal,v\n", *LAKE, V), "'decimal' could be times", {"columns": ["v"]}),
        (table("yr,mo,v\n", *LAKE[:2], V), "'yr' could be times", {"times": ["yr", "mo"]}),
        (table("", V[::-1], V), "the columns have no names", {"columns": [2]}),
        (
            table("epoch,step,v\n", range(6), range(0, 60, 10), V),
            "several columns",
            {"times": ["step"], "columns": [3]},
        ),
        (
            table("month,v\n", [4, 5, 6, 1, 2, 3], V),
            "may have passed midnight or a new year",
            {"times": ["none"], "columns": [2]},
        ),
        (table("year,v\n", YEARS, V), "line 5: .* lacks 94 points", {"times": ["none"], "columns": ["v"]}),
        (table(",v\n", [0, 1, 2, 5, 6, 7], V), "lacks 2 points", {"times": ["none"]}),
        ("v\n3\n1\n\n4\n1\n5\n9\n", "line 5: .* lacks 1 point", {"times": ["none"]}),
    ],
)
def test_a_doubt_is_refused_and_an_option_settles_it(tmp_path, text, cause, options):
    (path := tmp_path / "s.csv").write_text(text)
    with pytest.raises(ValueError, match=cause):
        read_series(path)
    assert [series.tolist() for series in read_series(path, **options)] == [V]


def test_a_long_run_of_empty_cells_is_not_made_up(tmp_path):
    cells = [year % 5 if year in YEARS else "" for year in range(1900, 2000)]
    (path := tmp_path / "s.csv").write_text(table("year,v\n", range(1900, 2000), cells))
    for options in ({}, {"missing": [-999]}, {"max_gap": 93}):
        with pytest.raises(ValueError, match="lacks 94 points"):
            read_series(path, **options)
    game = netcomm_env.Config.of("pattern-v0", patterns=path, patterns_max_gap=94).game
    assert game.patterns[0].tolist() == [0, 1, *[2] * 96, 3, 4]
