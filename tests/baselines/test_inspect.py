from pathlib import Path

import pytest

CASES = Path(__file__).parents[1] / "data" / "files"


@pytest.mark.parametrize(
    ("name", "flags", "lines"),
    [
        ("graphs/id_friend_weight.csv", [], ["source ('id'), target ('friend')", "Weights: 10 to 30, in all 70"]),
        ("graphs/isolated.net", ["--drop-isolated"], ["Format: Pajek", "Isolated nodes dropped: 1 ('Dot')."]),
        ("graphs/contacts_repeated.dat", [], ["As contacts:", "met: 3, from 1 to 3 times", "Not as graph:"]),
        ("series/missing_mark.csv", ["--missing", "-99.99"], ["'average': 8 points", "filled in: 1"]),
        ("series/wide_years.csv", ["--as", "series"], ["'Borvia, Rep.': 6 points (12.2, ", "times 2011 to 2016"]),
        ("../ring.csv.gz", [], ["As log:", "message: 0 to 3"]),
    ],
)
def test_it_shows_how_a_file_is_understood(command, name, flags, lines):
    status, printed, _ = command("inspect", CASES / name, *flags)
    assert status == 0
    assert [line for line in lines if line not in printed] == []


def test_refusals_name_flags(refusal):
    assert "pass --missing -99.99 if" in refusal("inspect", CASES / "series/missing_mark.csv", "--as", "series")
    assert "pass --missing -99.99 if" in refusal("describe", CASES / "series/missing_mark.csv")
    assert "--layout is for series" in refusal(
        "inspect", CASES / "graphs/weighted.txt", "--directed", "--layout", "rows"
    )
    assert "As graph: looks like DOT" in refusal("inspect", CASES / "graphs/friends.dot")
    assert "absent.csv" in refusal("inspect", "absent.csv")


@pytest.mark.parametrize(
    "text", ["from,to\n\x1b[2JAnn,[red]Bob\n", "\x1b[2JAnn,Bob\nCy,Di\n", "t,\x1b[2J\n" + "1,1\n2,3\n3,2\n4,7\n5,1\n"]
)
def test_a_files_text_cannot_drive_the_terminal(command, tmp_path, text):
    (tmp_path / "file.csv").write_text(text)
    _, printed, errors = command("inspect", tmp_path / "file.csv")
    assert "\x1b" not in printed + errors
    assert "\\x1b[2J" in printed + errors
