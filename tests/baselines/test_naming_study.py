import csv
import math
import os

import numpy as np
import pytest

import baselines
from baselines.studies.naming import score_agents
from baselines.studies.naming.people import FLIPS, MEETINGS, read_groups

HEADER = "ExpID Agent_A_id Agent_A_output Agent_A_isconfed Agent_B_id Agent_B_output Agent_B_isconfed"
ODD_NAME = "<script>=1+1</script>"
MEETINGS_BY_HAND = [
    ("x-1", "7", "red", "FALSE", "8", "blue", "FALSE"),
    ("x-1", "7", "na", "FALSE", "9", "na", "FALSE"),
    ("x-1", "9", "green", "FALSE", "8", "red", "FALSE"),
    ("x-1", "7", "blue", "FALSE", "8", "blue", "FALSE"),
    ("x-2", "7", ODD_NAME, "FALSE", "8", ODD_NAME, "FALSE"),
    ("x-3", "1", "red", "TRUE", "2", "blue", "FALSE"),
    ("x-3", "1", "red", "TRUE", "2", "na", "FALSE"),
]


@pytest.fixture
def people(tmp_path):
    (folder := tmp_path / "clone" / "data").mkdir(parents=True)
    (folder / MEETINGS).write_text("\n".join(map("\t".join, [HEADER.split(), *MEETINGS_BY_HAND])))
    (folder / FLIPS).write_text("instance_id\tflip\n3\tFALSE\n")
    return folder.parent


@pytest.fixture
def real_people():
    if "NETCOMM_NAMING_DATA" not in os.environ:
        pytest.skip("NETCOMM_NAMING_DATA does not name a clone of github.com/scaplan/name-game")
    return os.environ["NETCOMM_NAMING_DATA"]


class Echo:
    """Says what it heard last. Its `act` counts calls, which a prediction must leave as they are."""

    def __init__(self, seat):
        self.calls = self.lessons = 0

    def act(self, observation):
        self.calls += 1
        return max(observation[1] - 1, 0)

    def learn(self, transition):
        self.lessons += 1
        assert self.calls == self.lessons and transition.next_observation[1] == transition.partner_action + 1


def test_groups_by_hand(people):
    first, _, pressed = read_groups(people)
    assert (first.mean_degree, first.top_name(), first.flipped) == (2, ("blue", 0.5), None)
    assert (pressed.committed.tolist(), pressed.flipped) == ([True, False], False)


def test_predictions_by_hand(people):
    # Three choices count: 8 says red after hearing red, then 7 blue after blue, and 8 blue after red and green.
    scores = score_agents(people, ["sample", "minimal", Echo]).set_index("agent")
    assert (scores.choices == 3).all()
    assert scores.accuracy.tolist() == pytest.approx([2 / 3, (1 / 2 + 1 / 2 + 1 / 3) / 3, 2 / 3, 0, 1 / 3])
    # Two hits and a miss: the best lapse is a half, which gives them the chances 2/3, 2/3 and 1/6.
    assert scores.loc["sample", ["lapse", "log_loss"]].tolist() == pytest.approx([0.5, math.log(13.5) / 3], abs=1e-4)
    assert scores.log_loss["chance"] == pytest.approx(math.log(3))


def test_the_meetings_as_a_spreadsheet_saves_them(people, tmp_path):
    rows = [
        ["The name game"],
        [],
        HEADER.lower().split(),
        *([cell.title() for cell in row] for row in MEETINGS_BY_HAND),
    ]
    with (tmp_path / "saved.csv").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=";").writerows([*rows, [""] * 7])
    for saved, clean in zip(read_groups(tmp_path / "saved.csv"), read_groups(people), strict=True):
        np.testing.assert_equal(saved[1:5], clean[1:5])


def test_bad_data_and_agents_are_refused_before_any_run(people, refusal, tmp_path):
    study = ("reproduce", "naming", "--out", tmp_path / "out")
    assert f"has no {MEETINGS}" in refusal(*study, "--data", tmp_path)
    assert "give data too" in refusal(*study, "--agents", "random")
    assert "cannot be imported" in refusal(*study, "--data", people, "--agents", "nowhere:Agent")
    path = people / "data" / MEETINGS
    path.write_text(path.read_text().replace("TRUE", "maybe"))
    assert "line 7" in refusal(*study, "--data", people)
    assert not (tmp_path / "out").exists()


def test_well_mixed_groups_agree_and_sparse_ones_do_not(real_people):
    groups = read_groups(real_people)
    assert (len(groups), sum(len(group.said) for group in groups)) == (21, 14_028)

    def summary(values):
        return len(values), round(min(values), 2), round(max(values), 2)

    free = [group for group in groups if not group.committed.any()]
    assert summary([group.top_name()[1] for group in free if group.mean_degree >= 13]) == (5, 0.84, 0.96)
    assert summary([group.top_name()[1] for group in free if group.mean_degree <= 4]) == (6, 0.22, 0.37)
    assert summary([group.committed.mean() for group in groups if group.flipped is False]) == (5, 0.17, 0.21)
    assert summary([group.committed.mean() for group in groups if group.flipped]) == (5, 0.25, 0.31)


@pytest.mark.slow
def test_a_small_study_writes_its_report_with_names_as_text(people, tmp_path, refusal):
    options = {"seeds": 1, "sizes": (20, 40), "tipping_agents": 100, "data": people, "agents": [Echo]}
    sweep = baselines.reproduce("naming", tmp_path / "out", workers=1, **options)
    assert not sweep.missing and sweep.results.query("society != 'tipping'").consensus_round.notna().all()
    page = (sweep.folder / "report.html").read_text()
    assert "&lt;script&gt;=1+1" in page and ODD_NAME not in page
    assert ":Echo,3," in (sweep.folder / "predictions.csv").read_text()
    assert len((sweep.folder / "steps.csv").read_text().splitlines()) == 1 + 8
    assert "your own code or data" in refusal("report", sweep.folder)
