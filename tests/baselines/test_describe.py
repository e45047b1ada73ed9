import numpy as np
import pytest
from statsmodels.datasets import co2

X = np.linspace(0, 1, 30)
NOISE = np.random.default_rng(0).normal(0, 0.005, 30)


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    columns = np.column_stack([np.arange(30), 0.02 - 0.001 * (X + NOISE), np.sin(20 * X)])
    np.savetxt("table.csv", columns, delimiter=",", header="day,rate,tide", comments="")
    return "table.csv"


def test_mauna_loa_rises_with_a_ripple_each_year(command, tmp_path):
    co2.load_pandas().data["1990":].to_csv(tmp_path / "co2.csv", index_label="date")
    status, printed, _ = command("describe", tmp_path / "co2.csv", "--out", tmp_path / "co2.png")
    assert status == 0
    assert "Description: Rises steadily, with twelve small hills." in printed
    assert "a repeating cycle" in printed.splitlines()[1]
    assert "P  100%" in printed
    assert (tmp_path / "co2.png").read_bytes().startswith(b"\x89PNG")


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
