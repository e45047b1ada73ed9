import dataclasses
import functools
import html
import json
import os

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from baselines.studies.humans import cautions, claims, classes, english, inference, models, refits, study
from baselines.studies.humans import reproduce_humans as reproduce
from baselines.studies.humans.agreement import measure_agreement
from baselines.studies.humans.tables import make_tables
from pattern_env import gp, language
from pattern_env.humans import SOURCE, Drawings, Ratings, read_human_data


@pytest.fixture(scope="module")
def folder():
    if not os.environ.get("NETCOMM_HUMAN_DATA"):
        pytest.skip("NETCOMM_HUMAN_DATA is not set")
    return os.environ["NETCOMM_HUMAN_DATA"]


@pytest.fixture(scope="module")
def human(folder):
    return read_human_data(folder)


@pytest.fixture(scope="module")
def tables(human):
    return make_tables(human)


def guessed_fits(series):
    """Stand in for the search: each model is an RBF of another length."""
    x, fits = np.linspace(0, 1, len(series)), {}
    for index, name in enumerate([*gp.GRAMMAR, "spectral", *refits.MATERN]):
        process = gp.GaussianProcess(gp.RBF(0.03 + 0.004 * index), 0.05, 0.5)
        fits[name] = gp.Fit(name, process, process.log_likelihood(x, series), 3, len(x))
    return fits


class InterceptsOnly(inference.MixedLM):
    def __init__(self, outcome, design, groups, exog_re=None, **options):
        super().__init__(outcome, design, groups, **options)


@pytest.fixture(scope="module")
def written(human, tmp_path_factory):
    """The whole study on the first eight drawers, with stand-ins for its searches, and without random slopes."""
    count, out = 48, tmp_path_factory.mktemp("humans")
    few = dataclasses.replace(
        human,
        drawings=Drawings(*(column[:count] for column in human.drawings)),
        ratings=Ratings(*(column[human.ratings.drawing < count] for column in human.ratings)),
        stored={name: column[:count] for name, column in human.stored.items()},
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(study, "read_human_data", lambda data: few)
        patch.setattr(inference, "MixedLM", InterceptsOnly)
        patch.setattr(refits, "fit_models", guessed_fits)
        patch.setattr(language, "describe", lambda series: "rises" if series[-1] > series[0] else "falls")
        patch.setattr(english, "blind_drawing", lambda game, supply: np.linspace(0.1, 0.9, game.n_dots))
        return out, reproduce("thinned", out)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("counting", "absolute", "wavelet", "ratings", "diversity"),
    [
        ("as_analysed", 2.433, 3.015, (39.64, 33.30), (4.2, 4.5)),
        ("as_designed", 2.477, 3.026, (38.96, 33.56), (3.3, 3.6)),
    ],
)
def test_the_class_effects_under_both_countings(tables, counting, absolute, wavelet, ratings, diversity):
    findings = {name: claim.findings[counting] for name, claim in classes.class_claims(tables).items()}
    found = {name: finding.values for name, finding in findings.items()}
    assert found["absolute_error"]["t"] == pytest.approx(-absolute, abs=5e-4)
    assert found["wavelet_distance"]["t"] == pytest.approx(-wavelet, abs=5e-4)
    assert (found["rating"]["compositional"], found["rating"]["spectral"]) == pytest.approx(ratings, abs=5e-3)
    assert diversity[0] <= round(found["lexical_diversity"]["t"], 1) <= diversity[1]
    assert {finding.verdict for finding in findings.values()} == {"replicates"}


@pytest.mark.slow
def test_table_2_follows_from_the_stored_predictors(tables, monkeypatch):
    stored = {
        key: row._replace(predictors={"stored": row.predictors["stored"]}) for key, row in models.OUTCOMES.items()
    }
    monkeypatch.setattr(models, "OUTCOMES", stored)
    found = [claim.findings["stored"] for claim in models.table_2_claims(tables).values()]
    effects = [finding.values["effect"]["value"] for finding in found]
    # Compositional and spectral in turn. The tolerance is a unit of the last digit that the paper prints.
    assert effects == pytest.approx([-1.38, -0.83, -0.20, -0.08, 6.73, -4.03], abs=0.01)
    assert {finding.verdict for finding in found} == {"replicates"}


def test_the_class_effect_is_not_significant_over_patterns(tables):
    assert list(cautions.by_pattern(tables)["as_designed"].values()) == pytest.approx([0.59, 0.41, 0.24], abs=5e-3)


def test_the_perceptual_reward_agrees_with_the_ratings(human, tables):
    found = measure_agreement(
        pd.DataFrame({"perceptual": human.log("perceptual")["score"]}), tables.drawings, human.ratings
    )
    assert found["spearman"]["perceptual"] >= 0.70
    assert 0 < found["dots_held_fixed"]["perceptual"] < found["spearman"]["perceptual"] < found["noise_ceiling"] < 1


@pytest.mark.slow
def test_the_study_writes_its_summary_and_figures(written):
    out, summary = written
    assert json.loads((out / "summary.json").read_text()) == summary
    assert (summary["format_version"], summary["data"]["drawings"]) == (1, 48)
    assert (out / "report.html").read_text().count("data:image/png") == len(list(out.glob("figures/*.png"))) == 1
    for reward in english.REWARDS:
        players = summary["english"][reward]
        assert (players["blind"]["share_of_gap"], players["copy"]["share_of_gap"]) == (0, 1)
        assert 0 < players["people"]["score"] < players["copy"]["score"]


def test_the_report_holds_the_cautions_and_every_claim(written, human):
    out, summary = written
    page = html.unescape((out / "report.html").read_text())
    order, p_value = summary["cautions"]["stored_order"], summary["cautions"]["p_by_pattern"]["as_designed"]["rating"]
    warnings = [part.split("</p>")[0] for part in page.split('<p class="caution">')[1:]]
    assert "wrong order" in warnings[0] and f"{order['patterns']} of the {order['patterns']} patterns" in warnings[0]
    assert "patterns rather than drawers" in warnings[1] and f"p = {p_value:.3f}" in warnings[1]
    assert "single components are missing" in warnings[2] and "6 of 30" in warnings[2]
    assert "better than people" in warnings[3]
    failures = page.split("What does not replicate")[1].split("<h2>")[0]
    for claim in summary["claims"].values():
        verdicts = {found["verdict"] for found in claim.values() if isinstance(found, dict)}
        assert claim["claim"] in page
        assert (f"<td>{claim['claim']}</td>" in failures) == (verdicts != {"replicates"})
    assert not any(text in page for text in human.descriptions.text if len(text) > 30)


def test_a_wrong_folder_is_refused_before_anything_is_written(tmp_path):
    with pytest.raises(FileNotFoundError, match=f"nowhere does not exist.*{SOURCE}"):
        reproduce(tmp_path / "nowhere", tmp_path / "out")
    (tmp_path / "list.csv").touch()
    with pytest.raises(FileNotFoundError, match=f"lacks .*evaluation.csv.*{SOURCE}"):
        reproduce(tmp_path, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "files",
    [
        {"notes.txt": "mine"},
        {"report.html": "mine"},
        {"summary.json": "{"},
        {"summary.json": '{"format_version": 1}'},
        {"summary.json": '{"format_version": 1, "study": "humans"}', "notes.txt": "mine"},
    ],
)
def test_a_folder_that_holds_something_else_is_left_alone(tmp_path, monkeypatch, files):
    monkeypatch.setattr(study, "read_human_data", lambda data: None)
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(ValueError, match="holds something other"):
        reproduce("anything", tmp_path)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


def test_the_study_replaces_its_own_results(tmp_path, monkeypatch):
    monkeypatch.setattr(study, "read_human_data", lambda data: data)
    monkeypatch.setattr(
        study, "_analyse", lambda data, progress: ({"format_version": 1, "study": "humans"}, study.Report(data))
    )
    for title in ("first", "second"):
        reproduce(title, tmp_path)
    assert "<h1>second</h1>" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(("t", "count"), [(0.0, 31), (2.5, 10), (-3.4, 50)])
def test_the_jzs_bayes_factor_is_the_likelihood_under_a_cauchy_prior(t, count):
    sizes = np.linspace(-4, 4, 2001)
    densities = stats.nct.pdf(t, count - 1, sizes * np.sqrt(count)) * stats.cauchy.pdf(sizes, scale=np.sqrt(0.5))
    expected = np.trapezoid(densities, sizes) / stats.t.pdf(t, count - 1)
    assert inference.jzs_bayes_factor(t, count) == pytest.approx(expected, rel=1e-3)


@pytest.fixture
def planted():
    rng, drawer = np.random.default_rng(0), np.repeat(np.arange(12), 6)
    table = pd.DataFrame({"drawer": drawer, "cause": np.tile([0, 1], 36), "noise": rng.normal(size=72)})
    return table.assign(error=rng.normal(size=12)[drawer] - table.cause + rng.normal(0, 0.3, 72))


def test_mixed_models_find_a_planted_effect(planted):
    cause, noise = (inference.fit_mixed(planted, "error", [name], ["drawer"]) for name in ("cause", "noise"))
    effect, means = cause.effects["cause"], planted.groupby("cause").error.mean()
    assert effect.value == pytest.approx(means[1] - means[0])
    # In a balanced design the error has a closed form, from what drawer and cause leave unexplained.
    within = planted.error - planted.groupby("drawer").error.transform("mean") - effect.value * (planted.cause - 0.5)
    error = np.sqrt((within**2).sum() / (72 - 12) * 2 / 36)
    assert effect.high - effect.value == pytest.approx(1.96 * error, rel=0.01)
    assert [claims.coefficient(cause, "cause", sign).verdict for sign in (-1, 1)] == ["replicates", "contradicted"]
    assert [claims.contest(*pair).verdict for pair in [(cause, noise), (noise, cause), (cause, cause)]] == [
        "replicates",
        "contradicted",
        "not found",
    ]


def test_a_fit_that_does_not_converge_gives_no_verdict(planted, monkeypatch):
    monkeypatch.setattr(inference.MixedLM, "fit", functools.partialmethod(inference.MixedLM.fit, maxiter=1))
    assert claims.control(planted, "error", "cause", "noise", -1).verdict == "did not converge"
