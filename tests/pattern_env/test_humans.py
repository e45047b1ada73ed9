import csv
import json
import os
from pathlib import Path

import numpy as np
import pytest

import pattern_env
from pattern_env import humans, metrics, rewards
from pattern_env.humans import read_human_data

DOTS = [[0, 0.1], [100, 0.9], [50, 0.5], [25, 0.3], [75, 0.7]]


def write_csv(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])


def person(*rounds):
    responses = [
        {"datapoints": [["x", "y"], [0, 0], *dots], "shownDescription": {"pid": 7, "plot_number": pattern}}
        for pattern, dots in rounds
    ]
    return {"age": "26-35", "responses": responses}


@pytest.fixture
def clone(tmp_path):
    """A made-up clone, in which stimulus 20 is a rising line and the drawers' keys are not in sorted order."""
    folder, x = tmp_path / "data", np.linspace(0, 1, 101)
    folder.mkdir()
    write_csv(folder / humans.STIMULI, ["", *range(101)], [[n, *1 + 8 * x ** ((n + 1) / 21)] for n in range(40)])
    texts = [[0, 7, 'up, "steadily"\nto the end', 20], [1, 7, "a bend", 3]]
    write_csv(folder / humans.DESCRIPTIONS, ["", "pid", "description", "plot_number"], texts)
    drawers = {"z": person((20, DOTS)), "a": person((3, [*DOTS, [60, 0.2]]), (20, DOTS[::-1]))}
    (folder / humans.DRAWINGS).write_text(json.dumps(drawers))
    (folder / humans.MEMORY_DRAWINGS).write_text(json.dumps({"m": person((39, [[x, 0.5] for x in range(5)]))}))
    keys = ["message", "sender", "receiver"]
    write_csv(folder / humans.RATINGS, [*keys, "evaluator", "evaluation"], [[20, 7, 2, 1, 90], [3, 7, 2, 4, 10]])
    write_csv(
        folder / humans.STORED_ERRORS, ["ae", "dw", "nlc", "nls", "other"], [[n, 1, 2, 3, "NA"] for n in range(3)]
    )
    quality = [[20, 7, 2, 90, 0, 1], [3, 7, 2, 10, 0, -1]]
    write_csv(folder / humans.STORED_QUALITY, [*keys, "m", "spec", "comp"], quality)
    return tmp_path


@pytest.fixture(scope="module")
def real():
    if not os.environ.get("NETCOMM_HUMAN_DATA"):
        pytest.skip("NETCOMM_HUMAN_DATA is not set")
    return read_human_data(os.environ["NETCOMM_HUMAN_DATA"])


@pytest.mark.parametrize("inner", ["", "data"])
def test_a_clone_is_read_from_its_root_or_its_data_folder(clone, inner):
    data = read_human_data(clone / inner)
    assert data.stimuli.kinds.tolist() == [0] * 20 + [1] * 20
    np.testing.assert_allclose(data.stimuli.values[20], np.linspace(0.1, 0.9, 101), atol=1e-6)
    assert data.descriptions.text.tolist() == ['up, "steadily"\nto the end', "a bend"]
    assert (data.drawings.drawer.tolist(), data.drawings.pattern.tolist()) == ([1, 2, 2], [20, 3, 20])
    np.testing.assert_array_equal(data.drawings.x[0], [0, 1, 0.5, 0.25, 0.75, np.nan])
    assert data.memory_drawings.pattern.tolist() == [39]
    assert [column.tolist() for column in data.ratings] == [[1, 4], [2, 1], [90, 10]]
    np.testing.assert_array_equal(data.stored["comp"], [np.nan, -1, 1])


@pytest.mark.parametrize("n_points", [100, 101])
def test_the_stimuli_are_an_environments_patterns(clone, n_points):
    data = read_human_data(clone)
    stimuli = data.stimuli if n_points == 101 else data.stimuli_at(n_points)
    env = pattern_env.make("pattern-v0", patterns=stimuli, n_points=n_points)
    env.reset(seed=0)
    assert (env.observe("describer_0") == stimuli.values).all(1).any()
    assert stimuli.kinds.sum() == 20


@pytest.mark.parametrize("reward", ["gp", "absolute", lambda pattern, x, y: len(x)])
def test_drawings_are_a_log_under_any_reward(clone, reward):
    data = read_human_data(clone)
    rounds = zip(data.drawings.pattern, data.drawings.dots(), strict=True)
    scores = [rewards.score(reward, data.series[pattern], x, y) for pattern, (x, y) in rounds]
    found = metrics.evaluate(data.log(reward))
    assert found["score"] == pytest.approx(np.mean(scores), abs=1e-5)
    assert found["score_spectral"] == pytest.approx(scores[1], abs=1e-5)
    assert data.log(reward, memory=True, n_points=100)["pattern"].shape == (1, 100)


def test_a_flat_drawing_has_an_error(clone):
    data = read_human_data(clone)
    assert data.published_errors(data.memory_drawings)["absolute_error"] == pytest.approx([data.series[39].sum() / 0.9])


@pytest.mark.parametrize(
    ("place", "cause"), [("nowhere", "does not exist"), ("data/list.csv", "not a folder"), ("empty", "holds none")]
)
def test_a_wrong_folder_is_named(clone, place, cause):
    (clone / "empty").mkdir()
    with pytest.raises(FileNotFoundError, match=f"{Path(place).name} .*{cause}.*{humans.SOURCE}"):
        read_human_data(clone / place)


@pytest.mark.parametrize("name", humans.FILES)
def test_a_missing_file_is_named(clone, name):
    (clone / "data" / name).unlink()
    with pytest.raises(FileNotFoundError, match=f"lacks {name}: .*{humans.SOURCE}"):
        read_human_data(clone)


@pytest.mark.parametrize("name", humans.FILES)
@pytest.mark.parametrize("damage", [lambda text: b"", lambda text: text[:-9], lambda text: b"[1]\n\xff\0"])
def test_a_damaged_file_is_named(clone, name, damage):
    path = clone / "data" / name
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ValueError, match=f"{name} is damaged .*{humans.SOURCE}"):
        read_human_data(clone)


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        (humans.DRAWINGS, "[100, 0.9]", "[100, 9]", "a dot's y cannot be 9"),
        (humans.DRAWINGS, '"plot_number": 3', '"plot_number": 40', "a pattern's number cannot be 40"),
        (humans.RATINGS, "20,7,2,1", "20,7,9,1", r"\(9, 7, 20\) is no"),
        (humans.RATINGS, "evaluator", "judge", "lacks the field 'evaluator'"),
        (humans.STORED_ERRORS, "2,1,2,3,NA", "", "2 rows for the 3 drawings"),
    ],
)
def test_values_that_cannot_be_right_are_refused(clone, name, old, new, cause):
    path = clone / "data" / name
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(ValueError, match=f"{name} is damaged .*{cause}"):
        read_human_data(clone)


@pytest.mark.slow
def test_the_reader_does_not_import_pandas(python):
    assert python("import sys, pattern_env.humans; print('pandas' in sys.modules)") == "False"


def test_all_errors_match_the_authors(real):
    errors = real.published_errors(real.drawings)
    assert len(errors["absolute_error"]) == 300
    np.testing.assert_allclose(errors["absolute_error"], real.stored["ae"], rtol=0, atol=1e-9)
    np.testing.assert_allclose(errors["wavelet_distance"], real.stored["dw"], rtol=0, atol=1e-9)


def test_ratings_belong_to_the_right_drawings(real):
    assert (len(real.descriptions.text), len(real.ratings.value), real.memory_drawings.drawer.max()) == (186, 3120, 51)
    rated = np.unique(real.ratings.drawing)
    assert rated.tolist() == list(range(6, 300))
    means = [real.ratings.value[real.ratings.drawing == row].mean() for row in rated]
    np.testing.assert_allclose(means, real.stored["m"][rated], atol=1e-9)
