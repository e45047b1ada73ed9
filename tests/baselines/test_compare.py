"""`compare` and `netcomm report`, on runs whose values are made up where that is enough."""

import csv
import json
import math
import shutil
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import pytest

import baselines
from baselines.folders.layout import Run
from baselines.planning import make_plan

STORED = Path(__file__).parents[1] / "data" / "runs"
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def runs(values, env="ring-v0", algo="dqn", first_seed=0, metric="success", **options):
    """Return a run for each value, whose curve is half of it and then all of it."""
    plan = make_plan(env, algo, 0, {"rounds": 100, **options})
    return [
        Run(
            None,
            {"format_version": 2, **plan.with_seed(seed).record},
            {"metrics": {metric: value}, "headlines": [metric]},
            {"round": [50, 100], metric: [math.nan if value is None else value * share for share in (0.5, 1)]},
        )
        for seed, value in enumerate(values, first_seed)
    ]


LOW, HIGH = [0.1, 0.2, 0.3, 0.4, 0.9], [0.3, 0.4, 0.5, 0.6, 1.1]


def values(comparison):
    return dict(zip(comparison.table.group, comparison.table.value.round(6), strict=True))


def test_rings_and_cliques_stay_apart_in_tables_and_curves():
    found = baselines.compare(runs(LOW), runs(HIGH, "clique-v0"))
    assert values(found) == {"ring-v0": 0.3, "clique-v0": 0.5} and not found.notes
    assert found.curves.value.tolist() == pytest.approx([0.15, 0.3, 0.25, 0.5])
    drawn = [line.get_ydata().tolist() for line in found.figure("success").axes[0].lines]
    assert drawn == [pytest.approx([0.15, 0.3]), pytest.approx([0.25, 0.5])]
    assert values(baselines.compare(runs(LOW), statistic="mean")) == {"dqn, ring-v0": 0.38}


def test_pooling_is_said_and_a_seed_counts_once():
    with pytest.warns(UserWarning, match="differ in env are pooled"):
        found = baselines.compare(runs(LOW), runs(HIGH, "clique-v0"), by="algo")
    assert values(found) == {"dqn (pooled)": 0.4}
    assert found.table[["seeds", "runs", "pooled_over"]].values.tolist() == [[5, 10, "env"]]
    assert "pooled" in found.figure("success").legends[0].texts[0].get_text()


def test_no_difference_between_groups_goes_unsaid():
    found = baselines.compare(runs(LOW), runs(HIGH, algo="tabular-q", n_agents=4, rounds=200))
    assert list(values(found)) == ["dqn, n_agents = 10", "tabular-q, n_agents = 4"]
    assert "rounds (100, 200)" in found.notes[0]
    assert (
        "env (ring-v0, clique-v0)"
        in baselines.compare(runs(LOW), runs(HIGH, "clique-v0", "random"), by="algo").notes[0]
    )
    assert "memory (10, 5)" in baselines.compare(runs(LOW), runs(HIGH, supervision=0.5, memory=5)).notes[0]


def test_functions_of_one_name_are_not_pooled():
    one, other = (lambda graph, rng, count: (0, 1)), (lambda graph, rng, count: (1, 0))
    assert len(values(baselines.compare(runs(LOW, pairing=one), runs(HIGH, first_seed=5, pairing=other)))) == 2


def test_a_newer_option_at_its_default_is_no_difference():
    old = runs(LOW[:2])
    for run in old:
        run.config["settings"] = {k: v for k, v in run.config["settings"].items() if k not in ("rewire", "memory")}
    assert baselines.compare(old, runs(LOW[2:], first_seed=2, curve_points=7)).table.seeds.tolist() == [5]
    assert baselines.compare(old, runs(LOW[2:], first_seed=2, memory=3)).table.seeds.tolist() == [2, 3]


def test_differences_are_paired_by_seed_not_by_order():
    [row] = baselines.compare(runs(LOW), runs(HIGH, supervision=0.5)[::-1]).differences.itertuples()
    assert (row.group, row.against, row.paired) == ("supervision = 0.5", "supervision = 0", True)
    assert (row.low, row.value, row.high) == pytest.approx((0.2, 0.2, 0.2))
    [row] = baselines.compare(runs(LOW), runs(HIGH, first_seed=4, supervision=0.5)).differences.itertuples()
    assert not row.paired and row.low < 0 < row.value < row.high


def test_each_group_is_set_against_its_own_control():
    sources = [
        runs(LOW),
        runs(HIGH, "clique-v0"),
        *(runs(LOW, env, message_noise=1) for env in ("clique-v0", "ring-v0")),
    ]
    found = baselines.compare(sources, against={"message_noise": 1}).differences
    assert found.against.tolist() == ["ring-v0, message_noise = 1", "clique-v0, message_noise = 1"]
    assert found.value.tolist() == pytest.approx([0, 0.2])
    assert baselines.compare(sources, against="clique-v0").differences.value.tolist() == pytest.approx([-0.2, 0])
    assert list(values(baselines.compare(sources, where={"message_noise": 0, "env": ["clique-v0"]}))) == [
        "dqn, clique-v0"
    ]


def test_a_run_counts_once_however_it_is_given(tmp_path):
    sweep = STORED / "format-2" / "sweep"
    alone = baselines.compare(sweep)
    copy = shutil.copytree(sweep, tmp_path / "copy")
    again = baselines.compare(next((sweep / "runs").iterdir()), baselines.read_sweep(sweep), copy, sweep / "runs")
    assert again.table.equals(alone.table) and "Each run counts once" in again.notes[-1]


def test_one_seed_with_two_results_needs_names():
    with pytest.raises(ValueError, match="same settings and seed, but other results"):
        baselines.compare(runs(LOW), runs(HIGH))
    assert values(baselines.compare({"before": runs(LOW), "after": runs(HIGH)})) == {"before": 0.3, "after": 0.5}


def test_every_stored_folder_can_be_compared():
    found = baselines.compare({path.name: path for path in STORED.glob("format-*")}, metrics="reward")
    stored = {path.parent: json.loads(path.read_text())["metrics"]["reward"] for path in STORED.rglob("summary.json")}
    assert all(stored[STORED / row.run] == row.reward for row in found.runs.itertuples())
    assert set(found.runs.reward) == set(stored.values())


@pytest.mark.parametrize("statistic", ["iqm", "mean"])
def test_a_group_has_no_value_if_one_of_its_runs_has_none(statistic):
    found = baselines.compare(runs([*HIGH, None]), runs(LOW, "clique-v0"), statistic=statistic)
    assert found.table.value.isna().tolist() == [True, False] and found.table.lacking.tolist() == [1, 0]
    assert found.differences.value.isna().all()  # Though the five seeds that both groups have are complete.
    assert set(found.curves.group) == {"clique-v0"}
    assert "no data (none in 1 of 6 runs)" in str(found) and "raise rounds" in found.notes[0]
    pooled = baselines.compare(runs([*HIGH[:4], None]), runs(LOW, "clique-v0"), by="algo", statistic=statistic)
    assert pooled.table.value.isna().all()


def test_runs_that_never_agreed_are_not_dropped_from_the_time_to_agree():
    def table(rounds):
        made = [
            baselines.train("naming-clique-v0", n_agents=20, rounds=rounds, seed=seed, keep=[]) for seed in range(5)
        ]
        return baselines.compare(made, metrics="consensus_round").table.iloc[0]

    whole = table(5000)
    cut = table(int(whole.value))
    assert whole.lacking == 0 and 0 < cut.lacking < 5 and math.isnan(cut.value)


def test_figures_have_a_line_for_chance():
    found = baselines.compare(
        [baselines.train("ring-v0", "random", rounds=50, n_actions=5, keep=[])], metrics="success"
    )
    curves, final = (found.figure("success", kind).axes[0] for kind in ("curves", "final"))
    assert list(curves.lines[-1].get_ydata()) == [0.2, 0.2] and curves.texts[0].get_text() == "chance"
    assert final.collections[-1].get_segments()[0][:, 0].tolist() == [0.2, 0.2]


def test_few_seeds_and_failures_are_said(tmp_path):
    found = baselines.compare(runs(LOW), runs(HIGH[:3], "clique-v0"))
    assert found.table.low.isna().tolist() == [False, True]
    assert "Too few seeds for a 95% interval in “clique-v0”" in found.notes[0]

    sweep = shutil.copytree(STORED / "format-2" / "sweep", tmp_path / "sweep")
    unfinished, lost = sorted((sweep / "runs").iterdir())[:2]
    (unfinished / "summary.json").unlink()
    assert baselines.compare(sweep, metrics="reward").table.failed.sum() == 1
    assert any("failed or are unfinished" in note for note in baselines.compare(sweep).notes)
    shutil.rmtree(lost)
    assert "left no record" in baselines.compare(sweep, runs(LOW)).notes[0]


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"metrics": "sucess"}, "did you mean 'success'"),
        ({"by": "algos_"}, "unknown setting"),
        ({"where": {"env": "ring"}}, "no run has env = ring: env is ring-v0, clique-v0"),
        ({"where": "env"}, "must be a dict"),
        ({"against": {"algo": "dqn"}}, "all have algo = dqn"),
        ({"against": "rng-v0"}, "did you mean 'ring-v0'"),
        ({"statistic": "median"}, "unknown statistic"),
        ({"out": STORED}, "holds no comparison"),
    ],
)
def test_bad_choices_are_refused(choices, message):
    with pytest.raises(ValueError, match=message):
        baselines.compare(runs(LOW), runs(HIGH, "clique-v0"), **choices)


@pytest.mark.slow
def test_users_text_stays_text_in_every_file(tmp_path):
    names, metric = ["=1+1 <script>", "_[a] $\\bad{$ 5% & \x1b[31m"], "../$x^$"
    sources = {name: runs(found, metric=metric) for name, found in zip(names, (LOW, HIGH), strict=True)}
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        found = baselines.compare(sources, out=tmp_path)
    assert "<script>" not in (tmp_path / "report.html").read_text() and "\x1b" not in str(found)
    with (tmp_path / "table.csv").open(newline="") as file:
        assert [row["group"] for row in csv.DictReader(file)] == ["'" + names[0], names[1]]
    latex = (tmp_path / "table.tex").read_text()
    assert (
        r"\_{[}a{]} \$\textbackslash{}bad\{\$ 5\% \&  {[}31m & 5 & $0.500$ {\scriptsize $[0.300,\,1.100]$} \\" in latex
    )
    assert len(list((tmp_path / "figures").iterdir())) == 9
    for path in (tmp_path / "figures").glob("*.svg"):
        text = " ".join(ElementTree.parse(path).getroot().itertext())
        assert "_[a] $\\bad{$ 5%" in text and metric in text
    assert b"/Type3" not in next((tmp_path / "figures").glob("*.pdf")).read_bytes()

    baselines.compare(runs(LOW), out=tmp_path)  # Nothing of the earlier comparison is left.
    assert {path.stem for path in (tmp_path / "figures").iterdir()} == {"final-success", "curves-success"}
    assert not list(tmp_path.glob("differences.*"))


def test_a_table_keeps_the_digits_of_small_and_large_values():
    assert "0.0000300 [0.0000100, 0.0000900]" in str(baselines.compare(runs([value / 10_000 for value in LOW])))
    assert "600 [200, 1,800]" in str(baselines.compare(runs([value * 2000 for value in LOW])))


def test_a_setting_with_three_numbers_becomes_the_axis():
    sources = [runs([share + value for value in LOW], supervision=share) for share in (1, 0, 0.5)]
    axes = baselines.compare(sources).figure("success", "final").axes[0]
    assert axes.get_xlabel() == "supervision"
    assert axes.lines[0].get_xydata().ravel().tolist() == pytest.approx([0, 0.3, 0.5, 0.8, 1, 1.3])


@pytest.mark.slow
def test_the_commands_compare_and_redraw_without_training(tmp_path, command):
    sweep = shutil.copytree(STORED / "format-1" / "sweep", tmp_path / "sweep")
    before = {path: path.stat().st_mtime_ns for path in (sweep / "runs").rglob("*")}
    assert command("report", sweep, "--metrics", "listening_consistency")[0] == 0
    page = (sweep / "report.html").read_text()
    assert "<th>listening consistency</th>" in page and "<th>reward</th>" not in page
    assert before == {path: path.stat().st_mtime_ns for path in (sweep / "runs").rglob("*")}

    assert (
        command("compare", f"mine={sweep}", "--metrics", "reward", "--where", "seed=0", "--out", tmp_path / "c")[0] == 0
    )
    with (tmp_path / "c" / "runs.csv").open(newline="") as file:
        assert {(row["group"][:4], row["seed"]) for row in csv.DictReader(file)} == {("mine", "0")}
    assert command("compare", tmp_path / "nowhere")[0] == 2


@pytest.mark.slow
def test_a_sweep_names_the_metrics_of_its_report(tmp_path):
    definition = {"env": "ring-v0", "algo": "random", "metrics": ["n_dialects", "sucess"], "settings": {"rounds": 100}}
    with pytest.warns(UserWarning, match="did you mean 'success'"):
        baselines.sweep(definition, tmp_path, workers=1)
    assert {path.stem for path in (tmp_path / "figures").iterdir()} == {"final-n_dialects", "curves-n_dialects"}


@pytest.mark.slow
def test_a_studys_report_is_drawn_again_and_never_replaced(tmp_path, command):
    baselines.reproduce("tipping", tmp_path, seeds=1, rounds=40, workers=1)
    page = (tmp_path / "report.html").read_bytes()
    assert command("report", tmp_path, "--metrics", "success")[0] == 2
    (tmp_path / "report.html").unlink()
    assert command("report", tmp_path)[0] == 0 and (tmp_path / "report.html").read_bytes() == page


def test_a_value_that_has_only_a_curve_ends_with_its_last_point():
    own = runs(LOW)
    for run in own:
        run.curves["learner/entropy"] = [2.0, run.metrics["success"] + 1]
    assert values(baselines.compare(own, metrics=["learner/entropy"])).popitem()[1] == 1.3
