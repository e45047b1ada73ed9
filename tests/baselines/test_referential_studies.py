"""The two studies of the referential game."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import baselines
from baselines.reports.page import Report
from baselines.studies import referential_societies
from baselines.studies.referential_teaching import TeachingOptions, teaching
from baselines.sweeps.definition import read_definition


def test_teaching_has_the_papers_schedule_on_shared_seeds():
    plans = [job.plan for job in read_definition(teaching(TeachingOptions(seeds=12))).jobs]
    assert [(plan.seed, plan.options.populations) for plan in plans] == [(0, 6), (1, 6)] * 2
    lessons = [30_000_000, 30_100_000, 30_200_000]
    assert [event.round for event in plans[0].config.events] == [*range(600_000, 30_000_000, 600_000), *lessons]
    assert [event.round for event in plans[2].config.events] == lessons
    assert all(plan.run.frozen == {"speaker_0": 30_000_000} for plan in plans)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["teaching", "--updates", 6000], "no listener would be reset"),
        (["teaching", "--updates", 12_050], "a multiple of its tenth"),
        (["societies", "--sizes", 4, 4], "different numbers"),
    ],
)
def test_a_study_that_cannot_be_run_says_why(flags, cause, refusal, tmp_path):
    assert cause in refusal("reproduce", *flags, "--out", tmp_path)


@pytest.mark.slow
def test_teaching_compares_the_conditions_seed_by_seed(tmp_path):
    size = {"seeds": 2, "updates": 4, "reset_every": 2, "lesson": 10, "listeners": 2}
    sweep = baselines.reproduce("teaching", tmp_path, workers=1, **size)
    table, page = pd.read_csv(tmp_path / "populations.csv"), (tmp_path / "report.html").read_text()
    resets, plain = (sweep.read_run(row["run"]).curves for row in sweep.rows)
    assert resets["success/1"][:2] == plain["success/1"][:2] and resets["success/1"][2:] != plain["success/1"][2:]
    assert len(set(plain["topographic_similarity/1"][3:])) == 1  # The speaker is frozen.
    assert table.topographic_similarity[3] == pytest.approx(plain["topographic_similarity/1"][3])
    ease = np.array([[np.mean(curves[f"success/{i}"][4:]) for i in range(2)] for curves in (resets, plain)])
    assert table.ease_of_teaching.tolist() == pytest.approx(ease.ravel())
    low, high = stats.ttest_rel(*ease).confidence_interval()
    assert f"[{low:.3f}, {high:.3f}]" in page and "shorter than the paper" in page


@pytest.mark.slow
def test_societies_reports_each_population(tmp_path):
    baselines.reproduce("societies", tmp_path, seeds=2, updates=10, sizes=[4], workers=1)
    table, page = pd.read_csv(tmp_path / "populations.csv"), (tmp_path / "report.html").read_text()
    assert table.label.tolist() == ["pair"] * 2 + ["ring of 4"] * 2 + ["clique of 4"] * 2
    assert all(f"{mean:.3f}" in page for mean in table.groupby("label").held_out_success.mean())
    assert page.count("too little data</b>") == 2  # One size shows no effect of size.


def test_the_verdicts_on_societies_follow_the_data():
    nodes, is_clique = np.repeat([4, 8, 16] * 2, 8), np.arange(48) >= 24
    noise = np.tile([0.02, -0.02], 24)
    outcomes = {"topographic_similarity": 0.1 * np.log2(nodes), "held_out_success": 0, "cross_play": -0.1 * is_clique}
    table = pd.DataFrame({"nodes": nodes, "society": np.where(is_clique, "clique", "ring")})
    report = Report("")
    referential_societies._add_effects(report, table.assign(**{k: v + noise for k, v in outcomes.items()}), [*outcomes])
    verdicts = [row[1]["verdict"] for row in report.blocks[-1]["rows"]]
    assert verdicts == ["supported", "not found", "not found", "not found", "contradicted"]
