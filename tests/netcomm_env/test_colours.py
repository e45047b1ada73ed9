"""Colour naming, against an independent computation of the bound and of the survey's languages."""

import os
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

import baselines
from netcomm_env import check_game, make, play
from netcomm_env.games.colours import Colours, bottleneck, read_survey
from netcomm_env.games.colours.survey import chips
from netcomm_env.society.topology import TOPOLOGIES
from netcomm_env.wrappers import RecordMetrics


@pytest.fixture
def survey():
    if "NETCOMM_COLOUR_DATA" not in os.environ:
        pytest.skip("NETCOMM_COLOUR_DATA does not name the folder of the World Color Survey")
    return Path(os.environ["NETCOMM_COLOUR_DATA"])


def test_the_chips_are_the_surveys_in_the_order_of_their_numbers(survey):
    table = pd.read_csv(survey / "cnum-vhcm-lab-new.txt", sep="\t").sort_values("#cnum")
    np.testing.assert_array_equal(chips().lab, table[["L*", "a*", "b*"]])
    assert chips().names.tolist() == (table.V + table.H.astype(str)).tolist()


def test_chips_look_as_they_should():
    red, green, blue, white = (chips().rgb[chips().names == name][0] for name in ("G2", "F17", "F29", "A0"))
    assert (red.argmax(), green.argmax(), blue.argmax()) == (0, 1, 2) and white == pytest.approx(0.955, abs=0.005)


@pytest.mark.slow
def test_the_bound_and_every_language_agree_with_the_reference(survey, data):
    judge, bound = bottleneck(np.load(survey / "zkrt18_prior.npy")), pd.read_csv(data / "colours" / "bound.csv")
    assert judge.information == pytest.approx(4.3712, abs=1e-4)
    np.testing.assert_allclose(np.interp(bound.complexity, *judge.bound[::-1].T), bound.accuracy, atol=0.01)
    languages, expected = read_survey(survey), pd.read_csv(data / "colours" / "languages.csv")
    found = pd.DataFrame([judge.measure(languages[number]) for number in expected.lang])
    assert len(languages) == 110
    np.testing.assert_allclose(found, expected[["complexity", "accuracy", "epsilon"]], atol=0.01)


@pytest.mark.slow
def test_a_pair_is_as_efficient_as_people_and_neither_shuffled_words_nor_a_muted_pair_are_of_use(survey, tmp_path):
    options = {"object_weights": survey / "zkrt18_prior.npy", "rounds": 60_000, "curve_points": 1}
    both = baselines.train_with_control("colours-v0", out=tmp_path, **options)
    assert both.run.metrics["efficiency_loss"] <= 0.2 and both.run.metrics["complexity"] > 2
    assert both.run.metrics["success"] > 0.9 > 0.75 > both.muted.metrics["success"]
    assert {path.stem for path in (tmp_path / "pictures").iterdir()} == {"palettes", "bound"}
    words = np.eye(6)[baselines.load(tmp_path)["speaker_0"].act_batch(chips().lab)[:, 0]]
    judge = bottleneck(np.load(options["object_weights"]))
    assert judge.measure(words)["accuracy"] == pytest.approx(both.run.metrics["accuracy"])
    assert judge.measure(np.random.default_rng(0).permutation(words))["efficiency_loss"] > 1


def test_measures_of_systems_that_are_worked_by_hand():
    judge, halves = bottleneck(), np.eye(2)[chips().lab[:, 0].argsort().argsort() // 165]
    assert judge.measure(halves)["complexity"] == pytest.approx(1)
    assert judge.measure(np.ones((330, 3))) == pytest.approx(dict.fromkeys(judge.measure(halves), 0), abs=1e-3)
    assert judge.measure(np.eye(330))["accuracy"] == pytest.approx(judge.information)
    alternate = np.eye(2)[chips().lab[:, 0].argsort().argsort() % 2]
    assert [judge.agreement(halves, other) for other in (halves[:, ::-1], alternate)] == pytest.approx([1, 0], abs=1e-3)


def test_a_survey_is_read_as_it_is_published_or_refused(tmp_path):
    lines = [
        f"7\t{speaker}\t{chip}\t{term}\r\n" for speaker, term in enumerate(["NA", "*", '"B']) for chip in range(1, 331)
    ]
    with pytest.raises(FileNotFoundError, match="no term.txt"):
        read_survey(tmp_path)
    (path := tmp_path / "TERM.TXT").write_text("".join(lines))
    np.testing.assert_equal(read_survey(tmp_path), {7: np.ones((330, 2))})
    for text, cause in {"".join(lines[:200]): "cut off", "<html>Not found</html>": "a language, a speaker"}.items():
        path.write_text(text)
        with pytest.raises(ValueError, match=cause):
            read_survey(tmp_path)


@pytest.mark.parametrize("id", ["colours-v0", *(f"colours-{network}" for network in TOPOLOGIES)])
def test_each_id_plays_as_recorded(id, playthrough):
    options = {"graph": nx.petersen_graph()} if "graph" in id else {}
    env = RecordMetrics(make(id, max_cycles=8, message_noise=0.3, view_noise=8, **options))
    list(play(env, lambda seen: [int(seen.sum()) % 6] if len(seen) == 3 else int(seen[6] > seen[9]), seed=4))
    playthrough(id, [np.ravel(column) for _, column in sorted(env.log.items())])


def test_the_game_keeps_the_contract_and_refuses_other_objects():
    check_game(Colours, min_distance=30, n_candidates=4)
    with pytest.raises(ValueError, match="the survey's chips"):
        make("colours-v0", objects=np.eye(3))


@pytest.mark.slow
def test_the_study_reports_languages_and_verdicts(survey, tmp_path):
    baselines.reproduce("colours", tmp_path, data=survey, seeds=1, rounds=500, vocab_sizes=[3], workers=1)
    page = (tmp_path / "report.html").read_text()
    assert "the survey&#39;s languages" in page and ">110<" in page and "too little data" in page
    # Rare chips, and a population's speakers, have a palette too: three, beside the survey's.
    assert imread(tmp_path / "figures" / "palettes.png").shape[1] > 1000
