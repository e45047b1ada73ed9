import csv
import os
import subprocess
import sys
import threading

import pandas as pd
import pytest
from sweep_tools import learner, wait_until

import baselines

SMALL = {"env": ["ring-v0", "random-v0"], "seeds": 2, "settings": {"rounds": 2000}, "grid": {"supervision": [0, 0.5]}}
TOML = 'env = "ring-v0"\nseeds = 2\n[settings]\nrounds = 500\n'


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in folder.glob("runs/*/summary.json")}


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return baselines.sweep(SMALL, tmp_path_factory.mktemp("sweep"), workers=1)


@pytest.mark.slow
def test_a_row_is_what_train_gives(small):
    table = pd.read_csv(small.folder / "results.csv")
    assert len(table) == 8 and (small.folder / "report.html").exists()
    row = table[(table.env == "random-v0") & (table.supervision == 0.5) & (table.seed == 1)].iloc[0]
    expected = baselines.train("random-v0", seed=1, supervision=0.5, rounds=2000).metrics
    assert row[list(expected)].to_dict() == pytest.approx(expected, nan_ok=True)
    kept = {
        path.name for path in (small.folder / "runs" / row.run).iterdir() if not path.name.startswith((".", "events"))
    }
    assert kept == {
        "config.json",
        "summary.json",
        "curves.json",
        "graph.json",
        "cross_play.json",
        "behaviour.json",
        "weights.safetensors",
    }


def test_results_depend_on_neither_workers_nor_order(small, tmp_path):
    reordered = {**SMALL, "env": SMALL["env"][::-1], "seeds": [1, 0]}
    other = baselines.sweep(reordered, tmp_path, workers=2, report=False)
    pd.testing.assert_frame_equal(*(sweep.results.set_index("run") for sweep in (small, other)), check_like=True)


def test_a_sweep_can_grow_and_mends_cut_off_files_but_cannot_change(tmp_path):
    definition = {"env": "ring-v0", "seeds": 3, "settings": {"rounds": 300}}
    first = baselines.sweep(definition, tmp_path, workers=1, report=False)
    for name in ("summary.json", "config.json"):
        os.truncate(tmp_path / "runs" / first.rows[1]["run"] / name, 20)
    before = stamps(tmp_path)
    second = baselines.sweep({**definition, "seeds": 4}, tmp_path, workers=1, report=False)
    pd.testing.assert_frame_equal(second.results[:3], first.results)
    assert len(before.items() & stamps(tmp_path).items()) == 2
    with pytest.raises(ValueError, match="another sweep"):
        baselines.sweep({**definition, "settings": {"rounds": 301}}, tmp_path)


@pytest.mark.slow
def test_a_killed_sweep_does_only_what_is_missing(tmp_path, command):
    (tmp_path / "grid.toml").write_text('env = "ring-v0"\nseeds = 12\n[settings]\nrounds = 25000\n')
    flags = ["sweep", str(tmp_path / "grid.toml"), "--out", str(tmp_path / "out"), "--workers"]
    with subprocess.Popen([sys.executable, "-m", "baselines", *flags, "2"], stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: len(stamps(tmp_path / "out")) >= 2)
        assert "in use by another command" in command(*flags, 1)[2]
        process.kill()
    before = stamps(tmp_path / "out")
    assert len(before) < 12
    assert command(*flags, 1)[0] == 0
    assert before.items() <= stamps(tmp_path / "out").items()
    expected = [baselines.train("ring-v0", seed=seed, rounds=25_000).metrics["reward"] for seed in range(12)]
    assert baselines.read_sweep(tmp_path / "out").results.reward.tolist() == expected


@pytest.mark.slow
def test_a_failed_run_is_reported_and_the_others_go_on(tmp_path):
    def misbehave(case):
        if case == "raises":
            raise RuntimeError("<b>diverged</b>")
        if case == "dies":
            os._exit(3)

    definition = {
        "env": "ring-v0",
        "algo": learner(misbehave),
        "settings": {"rounds": 50},
        "grid": {"case": ["raises", "dies", "none"]},
    }
    with pytest.warns(UserWarning, match="2 of 3 runs failed"):
        result = baselines.sweep(definition, tmp_path, workers=2)
    assert result.results[["case", "success"]].values.tolist() == [["none", 1]]
    page = (tmp_path / "report.html").read_text()
    assert "&lt;b&gt;diverged" in page and "its process died" in page


@pytest.mark.slow
def test_both_games_share_a_sweep_and_labels_stay_text(tmp_path):
    labels = ['=HYPERLINK("x")', "<script>$\\bad{$</script>"]
    conditions = [
        {"label": labels[0], "env": "ring-v0", "rounds": 100, "tags": {"@who": "-1+1"}},
        {"label": labels[1], "env": "pattern-v0", "algo": "codebook", "n_patterns": 64},
    ]
    result = baselines.sweep({"name": "<i>mine</i>", "conditions": conditions}, tmp_path, workers=1)
    with (tmp_path / "results.csv").open(newline="") as file:
        network, pattern = csv.DictReader(file)
    assert (network["label"], network["'@who"]) == ("'" + labels[0], "'-1+1")
    assert pattern["reward_setting"] == "gp" and float(pattern["reward"]) > 0.5
    assert result.results.label.tolist() == labels
    page = (tmp_path / "report.html").read_text()
    assert "<script>" not in page and "<i>" not in page and "&lt;script&gt;" in page


def test_paths_are_read_beside_the_sweep_file(tmp_path):
    (tmp_path / "ties.csv").write_text("source,target\na,b\nb,c\n")
    (tmp_path / "grid.toml").write_text('env = "graph-v0"\n[settings]\nrounds = 50\ngraph = "ties.csv"\n')
    assert (
        baselines.sweep(tmp_path / "grid.toml", tmp_path / "out", workers=1, report=False).rows[0]["mean_degree"]
        == 4 / 3
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TOML + "[grid]\nsupervison = [0, 1]", "'supervison': did you mean 'supervision'"),
        (TOML + "[grid]\nsupervision = [0, 0.5, 7]", "supervision must be at most 1"),
        (TOML + "[grid]\nsupervision = 0.5", "supervision under [grid] must be a list"),
        (TOML + "[grid]\nsupervision = [0, 0.0]", "two runs are the same"),
        (TOML + "[grid]\nrounds = [5]", "rounds is under both"),
        (TOML + "[gird]\nmemory = [5]", "did you mean 'grid'"),
        (TOML + "seeds = 3", "above the first table"),
        (TOML + '[[conditions]]\nlabel = "a"\nn_edges = 5', "in 'a': unknown ring-v0 and dqn option 'n_edges'"),
        (TOML.replace("seeds = 2", "seeds = 100000") + "[grid]\nmemory = [1, 2]", "limit is 100,000"),
        (TOML + "history = ", "grid.toml"),
        ("seeds = 2", "env is missing"),
    ],
)
def test_a_bad_sweep_file_is_refused_before_any_run(text, cause, tmp_path, refusal):
    (tmp_path / "grid.toml").write_text(text)
    assert cause in refusal("sweep", tmp_path / "grid.toml", "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_a_cluster_gives_the_same_results_though_a_worker_is_killed(tmp_path):
    distributed = pytest.importorskip("distributed")
    definition = {"env": "ring-v0", "seeds": 14, "settings": {"rounds": 25_000}}
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=0, scheduler_kwargs={"dashboard": False}, **local) as cluster:
        start = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address, "--no-nanny"]
        start += ["--nthreads", "1", "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        for home in "ab":
            (tmp_path / home).mkdir()
        workers = [subprocess.Popen(start, cwd=tmp_path / home, stderr=subprocess.DEVNULL) for home in "ab"]
        done_at_kill = []

        def kill_one_midway():
            wait_until(lambda: len(stamps(tmp_path / "out")) >= 3)
            workers[0].kill()
            done_at_kill.append(len(stamps(tmp_path / "out")))

        try:
            wait_until(lambda: len(cluster.scheduler.workers) == 2)
            threading.Thread(target=kill_one_midway, daemon=True).start()
            remote = baselines.sweep(definition, tmp_path / "out", scheduler=cluster.scheduler_address, report=False)
            assert len(cluster.scheduler.workers) == 1
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    assert done_at_kill[0] < 14
    here = baselines.sweep(definition, tmp_path / "here", workers=1, report=False)
    pd.testing.assert_frame_equal(remote.results, here.results)


def test_a_setting_stays_out_of_the_column_of_a_metric_that_only_other_runs_have(tmp_path):
    conditions = [
        {"label": "pair", "env": "naming-v0", "tags": {"mean_degree": 99}},
        {"label": "ring", "env": "naming-ring-v0", "tags": {"mean_degree": 98}},
    ]
    definition = {"algo": "sample", "settings": {"rounds": 20, "curve_points": 1}, "conditions": conditions}
    table = baselines.sweep(definition, tmp_path, workers=1, report=False).results
    assert table.mean_degree_setting.tolist() == [99, 98]
    assert table.mean_degree.fillna(-1).tolist() == [-1, 2]
