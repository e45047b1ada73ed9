import numpy as np
import pytest
from statsmodels.datasets import co2, nile

from baselines.commands import describe

X = np.linspace(0, 1, 30)
NOISE = np.random.default_rng(0).normal(0, 0.005, 30)


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    columns = np.column_stack([np.arange(30), 0.02 - 0.001 * (X + NOISE), np.sin(20 * X)])
    np.savetxt("table.csv", columns, delimiter=",", header="day,rate,tide", comments="")
    return "table.csv"


@pytest.mark.slow
def test_mauna_loa_rises_with_a_ripple_each_year(command, tmp_path):
    co2.load_pandas().data["1990":].to_csv(tmp_path / "co2.csv", index_label="date")
    status, printed, _ = command("describe", tmp_path / "co2.csv", "--out", tmp_path / "co2.png")
    assert status == 0
    assert "Description: Rises steadily, with twelve small hills." in printed
    assert "a repeating cycle" in printed.splitlines()[1]
    assert "P  100%" in printed
    assert (tmp_path / "co2.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
def test_a_series_is_chosen_by_name_or_position_and_earlier_pictures_stay(command, table, tmp_path):
    by_name = command("describe", table, "--column", "rate", "--words", 2)[1]
    by_position = command("describe", table, "--series", 1, "--words", 2)[1]
    assert "Structure:   L: a straight line\n" in by_name
    assert "Description: Falls steadily.\n" in by_name
    assert by_name.splitlines()[:-1] == by_position.splitlines()[:-1]
    assert len(list(tmp_path.glob("runs/*/description.png"))) == 2


def test_a_picture_is_never_overwritten(refusal, table, tmp_path):
    (tmp_path / "mine.png").write_text("mine")
    assert "mine.png exists" in refusal("describe", table, "--series", 1, "--out", "mine.png")
    assert (tmp_path / "mine.png").read_text() == "mine"


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ([], "holds 2 series: choose one with --column"),
        (["--series", 3], "--series"),
        (["--column", "tides"], "tide"),
        (["--words", 0], "--words"),
        (["--out", "picture.pdf"], "must end in .png"),
    ],
)
def test_bad_flags_are_refused(refusal, table, tmp_path, flags, complaint):
    assert complaint in refusal("describe", table, *flags)
    assert not (tmp_path / "runs").exists()


def test_advice_on_a_file_names_the_commands_flags(refusal, tmp_path):
    np.savetxt(tmp_path / "square.csv", np.random.default_rng(0).random((8, 8)), delimiter=",")
    assert "--layout columns or --layout rows" in refusal("describe", tmp_path / "square.csv")
    assert "absent.csv" in refusal("describe", tmp_path / "absent.csv")


@pytest.fixture
def panels(command, tmp_path, monkeypatch):
    """Describe a file with the given text, and return the three panels of the picture that is saved."""
    figures, png = [], describe.png
    monkeypatch.setattr(describe, "png", lambda figure: figures.append(figure) or png(figure))

    def run(text, *flags):
        (tmp_path / "file.csv").write_text(text)
        status, _, errors = command("describe", tmp_path / "file.csv", "--out", tmp_path / "file.png", *flags)
        assert status == 0, errors
        return figures[0].axes[:3]

    return run


@pytest.mark.slow
def test_the_picture_has_the_files_years_and_values(panels):
    data = nile.load_pandas().data.astype(int)
    whole, parts, drawing = panels(data.to_csv(index=False))
    assert (drawing.get_xlabel(), whole.get_ylabel(), drawing.get_ylabel()) == ("year", "volume", "volume")
    for axes in (whole, drawing):
        np.testing.assert_allclose(axes.lines[0].get_xydata(), data)
    fit, drawn = whole.lines[1].get_ydata(), drawing.lines[1].get_ydata()
    np.testing.assert_allclose(fit, data.volume.mean() + sum(line.get_ydata() for line in parts.lines))
    np.testing.assert_allclose(drawn[[0, -1]], [1098, 850], atol=np.ptp(data.volume) / 16)  # Half a named height.


@pytest.mark.slow
@pytest.mark.parametrize("form", ["2020-{:02}-01", "{:02}/01/2020", "2020{:02}", "2020-01-01T{:02}:00+09:00", "{}:30"])
def test_dates_are_shown_as_the_file_writes_them(panels, form):
    values = {form.format(n): n**2 for n in range(12, 0, -1)}  # The newest is first.
    drawing = panels("date,$ per $_\n" + "".join(f"{date},{value}\n" for date, value in values.items()))[2]
    labels = [label.get_text() for label in drawing.get_xticklabels()]
    assert (labels[0], labels[-1], drawing.get_ylabel()) == (form.format(1), form.format(12), "$ per $_")
    at_ticks = np.interp(drawing.get_xticks(), *drawing.lines[0].get_data())
    np.testing.assert_allclose(at_ticks, [values[label] for label in labels], rtol=0.05)


def test_a_series_that_starts_late_or_skips_years_keeps_its_own_times(panels):
    rows = [f"{year},{year % 7},{year - 2000 if year > 2002 else ''}\n" for year in (*range(2000, 2008), 2010, 2011)]
    whole = panels("year,a,b\n" + "".join(rows), "--series", 2, "--max-gap", 2)[0]
    np.testing.assert_allclose(whole.lines[0].get_xydata(), [(year, year - 2000) for year in range(2003, 2012)])


@pytest.mark.slow
def test_a_long_series_with_no_times_is_numbered_and_keeps_its_extremes(panels):
    values = np.arange(4500.0)
    values[4321] = 20_000
    drawing = panels("\n".join(map(str, values + 0.5)))[2]
    x, y = drawing.lines[0].get_data()
    assert (drawing.get_xlabel(), x[0], x[-1], x[y.argmax()], y.max()) == ("point number", 1, 4500, 4322, 20_000.5)


@pytest.mark.slow
def test_values_too_large_to_plot_are_shown_in_multiples(panels):
    whole = panels("size\n" + "\n".join(f"{n / 2}e308" for n in range(-3, 4)))[0]
    assert whole.get_ylabel() == "size / 1e308"
    np.testing.assert_allclose(whole.lines[0].get_ydata(), np.arange(-3, 4) / 2)
