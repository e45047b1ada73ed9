import numpy as np
import pandas as pd
import pytest
from scipy import stats

import baselines
from baselines.reports.intervals import Estimate, mean_estimate, p_text, regress, verdict
from baselines.studies import networks
from baselines.studies.study import find_study
from baselines.sweeps.definition import read_definition


def jobs(name, **options):
    study = find_study(name)
    return read_definition(study.definition(study.options(**options))).jobs


def test_the_first_paper_is_1300_independent_runs():
    everything, alone = jobs("networks"), jobs("exp2")
    assert len(everything) == len({job.plan.seed for job in everything}) == 1300
    assert {job.folder for job in alone} < {job.folder for job in everything}
    assert sorted({job.plan.env_options["n_edges"] for job in alone}) == [20, 30, 40, 45]
    assert {(job.plan.algo, job.plan.env_options["penalty_weight"]) for job in everything} == {("dqn", 4)}
    written = jobs("exp2", as_written=True, seeds=1)
    assert {(job.plan.algo, job.plan.env_options["penalty_weight"]) for job in written} == {("dqn-two-head", 1)}
    assert len({job.plan.env_options["edge_probability"] for job in written}) == 8


@pytest.mark.slow
def test_verdicts_come_from_the_runs(tmp_path, command, monkeypatch):
    def verdicts(folder):
        table = pd.read_csv(folder / "regressions.csv").drop_duplicates(["claim", "estimator", "metric"])
        return table.set_index(["claim", "estimator", "metric"]).verdict

    dialects = ("Rings and small worlds keep dialects", "paper", "within_agent_divergence")
    baselines.reproduce("exp1", tmp_path / "learned", seeds=1, workers=1)
    assert verdicts(tmp_path / "learned")[dialects] == "replicates"
    monkeypatch.setattr(networks, "TENTHS", [0, 0.2, 0.4, 0.6, 0.9])  # A coarser grid, for speed.
    brief = ["--out", tmp_path / "brief", "--seeds", 1, "--rounds", 400, "--workers", 1]
    assert command("reproduce", "networks", "--as-written", *brief)[0] == 0
    assert verdicts(tmp_path / "brief")[dialects] != "replicates"
    assert len(list((tmp_path / "brief" / "figures").iterdir())) == 4
    assert (tmp_path / "brief" / "report.html").read_text().count('src="data:image/png') == 4


def test_intervals_and_regressions_match_independent_ones():
    rng = np.random.default_rng(0)
    x = rng.random(40)
    y = 2 * x + x * rng.normal(size=40)
    assert mean_estimate(y)[1:3] == pytest.approx(stats.ttest_1samp(y, 0).confidence_interval())
    design = np.column_stack([np.ones(40), x])
    inverse = np.linalg.pinv(design)
    scaled = (y - design @ inverse @ y) / (1 - np.diag(design @ inverse))
    margin = stats.t.ppf(0.975, 38) * np.linalg.norm(inverse[1] * scaled)
    slope = stats.linregress(x, y).slope
    assert regress(pd.DataFrame({"x": x, "y": y}), "y", ["x"])["x"][:3] == pytest.approx(
        [slope, slope - margin, slope + margin]
    )


@pytest.mark.parametrize(
    ("value", "p", "sign", "word"),
    [
        (1, 0.01, 1, "replicates"),
        (1, 0.01, -1, "contradicted"),
        (1, 0.2, 1, "not found"),
        (1, 0.01, 0, "contradicted"),
        (1, np.nan, 0, "too little data"),
    ],
)
def test_each_verdict(value, p, sign, word):
    assert verdict(Estimate(value, p=p), sign) == word


@pytest.mark.slow
def test_the_pattern_study_compares_the_classes_at_each_budget(tmp_path):
    runs = baselines.reproduce("patterns", tmp_path, seeds=1, rounds=15_000, fitted=8, workers=1).results
    assert runs.message_length_setting.tolist() == [1, 2, 3, 4, 6] and runs.matched.all()
    assert (runs.score > runs.muted_reward + 0.1).all()
    page = (tmp_path / "report.html").read_text()
    assert all(f"{share:.3f}" in page for share in runs.gap_closed_spectral)
    assert page.count("too little data</b>") == 5  # One seed gives no interval over seeds.


@pytest.mark.slow
@pytest.mark.parametrize(("study", "runs"), [("structure", 7), ("contact", 6), ("tipping", 8), ("scale", 5)])
def test_each_population_study_reports_its_runs(study, runs, tmp_path):
    result = baselines.reproduce(study, tmp_path, seeds=1, rounds=400, workers=1)
    page = (tmp_path / "report.html").read_text()
    assert len(result.rows) == runs and all(f"{row['success']:.3f}" in page for row in result.rows)
    assert ("fixed sample" in page) == (study == "scale")


def test_the_humans_study_says_where_its_data_is(refusal, tmp_path):
    for flags in ([], ["--data", tmp_path]):
        assert "github.com/ericschulz" in refusal("reproduce", "humans", "--out", tmp_path / "out", *flags)


def test_a_p_value_just_under_a_thousandth_shows_that_it_is():
    assert [p_text(p) for p in (0.0312, 0.00096, 0.0)] == ["p = 0.031", "p = 9.6e-04", "p < 1e-300"]
