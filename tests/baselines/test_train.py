import json
import math

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import baselines
import netcomm_env
from netcomm_env.games.coordination.metrics.estimators import KEYS
from netcomm_env.metrics import evaluate


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return baselines.train("ring-v0", seed=0, supervision=0.5, out=tmp_path_factory.mktemp("run"))


@pytest.mark.slow
def test_the_default_run_invents_a_language(run):
    assert run.summary["rounds"] == 120_000
    assert run.metrics["success"] >= 0.8
    assert run.metrics["reward"] >= 0.55
    assert run.metrics["speaking_consistency"] >= 0.4
    assert run.metrics["greedy_success"] > 0.95
    assert baselines.train("ring-v0", supervision=0.5, message_noise=1).metrics["reward"] < run.metrics["reward"] - 0.1


@pytest.mark.slow
def test_the_ring_keeps_dialects_and_the_clique_does_not():
    ring, clique = (
        pd.DataFrame([baselines.train(id, seed=seed).metrics for seed in range(4)]).mean()
        for id in ("ring-v0", "clique-v0")
    )
    assert ring["between_agent_divergence"] > 0.25
    assert clique["between_agent_divergence"] < 0.12
    # Muted agents differ in the same way, so these must also be dialects that somebody hears.
    assert min(ring["channel_gain"], clique["channel_gain"]) > 0.2


def mean_reward(id, algo, **options):
    return np.mean([baselines.train(id, algo, seed=seed, **options).metrics["reward"] for seed in range(3)])


@pytest.mark.slow
@pytest.mark.parametrize("algo", ["dqn", "dqn-two-head"])
def test_both_dqns_use_the_channel(algo):
    assert mean_reward("ring-v0", algo) > max(0.55, mean_reward("ring-v0", algo, message_noise=1))
    # An even ring has two sides, which can agree on an action for each role without a word. A clique cannot.
    assert mean_reward("clique-v0", algo) > mean_reward("clique-v0", algo, message_noise=1) + 0.2


@pytest.mark.slow
def test_the_torch_engine_learns():
    # A pair can earn this much with an action for each role, and no word. A triangle cannot.
    options = {"engine": "torch", "n_agents": 3, "learning_rate": 0.003, "epsilon_decay": 0.99, "window": 300}
    metrics = baselines.train("ring-v0", rounds=2000, memory=64, curve_points=1, **options).metrics
    assert metrics["reward"] > 0.55
    assert metrics["channel_gain"] > 0.2


@pytest.mark.parametrize("engine", ["fused", "torch"])
def test_the_seed_decides_the_run(engine):
    first, again, other = (
        baselines.train("random-v0", seed=seed, engine=engine, rounds=150, window=20, curve_points=points).metrics
        for seed, points in [(1, 1), (1, 7), (2, 1)]
    )
    np.testing.assert_equal(first, again)
    assert first["reward"] != other["reward"]


def test_the_folder_holds_the_run(run):
    stored = baselines.read_run(run.folder)
    assert stored.metrics == run.metrics
    assert (stored.config["format_version"], stored.config["settings"]["supervision"]) == (4, 0.5)
    assert stored.config["versions"]["numpy"] == np.__version__
    assert evaluate(stored.log()) == {key: run.metrics[key] for key in KEYS}
    assert len(json.loads((run.folder / "graph.json").read_text())["edges"]) == 10
    events = EventAccumulator(str(run.folder)).Reload()
    assert {f"metrics/{key}" for key in KEYS} <= set(events.Tags()["scalars"])
    assert [point.value for point in events.Scalars("metrics/reward")] == pytest.approx(stored.curves["reward"])
    assert {"dictionaries", "dialects", "cross_play"} <= set(events.Tags()["images"])


@pytest.mark.slow
def test_a_loaded_population_plays_as_it_did(run):
    env = netcomm_env.wrappers.RecordMetrics(netcomm_env.make("ring-v0", max_cycles=4000), window=300)
    list(netcomm_env.play(env, baselines.load(run.folder), seed=5))
    assert env.metrics()["reward"] == pytest.approx(run.metrics["greedy_reward"], abs=0.04)
    muted = netcomm_env.make("ring-v0", max_cycles=4000, message_noise=1)
    muted = netcomm_env.wrappers.RecordMetrics(muted, window=300)
    list(netcomm_env.play(muted, baselines.load(run.folder), seed=5))
    assert muted.metrics()["reward"] < env.metrics()["reward"] - 0.2


def test_a_run_on_a_users_graph_loads_without_it(tmp_path):
    baselines.train("graph-v0", graph=nx.Graph([("a", (1, 2)), ("a", "$x^")]), rounds=50, out=tmp_path)
    assert list(baselines.load(tmp_path)) == ["agent_0", "agent_1", "agent_2"]


def test_a_metric_with_no_data_is_null_in_the_file(tmp_path):
    baselines.train("ring-v0", rounds=1, out=tmp_path)
    assert "NaN" not in (tmp_path / "summary.json").read_text()
    assert math.isnan(baselines.read_run(tmp_path).metrics["within_agent_divergence"])


def test_flags_reach_the_run(command, tmp_path):
    flags = "--algo dqn-two-head --seed 3 --rounds 1e3 --n-edges 12 --connected --hidden-sizes 8 9 --csv --keep"
    status, output, _ = command("train", "random-v0", "--out", tmp_path, "--all-metrics", *flags.split())
    run = baselines.read_run(tmp_path)
    assert status == 0
    assert f"{run.metrics['reward']:.3f}" in output
    assert run.config["seed"] == 3
    assert {"n_edges": 12, "connected": True, "hidden_sizes": [8, 9]}.items() <= run.config["settings"].items()
    assert len((tmp_path / "rounds.csv").read_text().splitlines()) == 1001


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train rign-v0", "did you mean 'ring-v0'"),
        ("train", "name the environment"),
        ("train ring-v0 --supervison 1", "did you mean '--supervision'"),
        ("train ring-v0 --algo dqq", "did you mean 'dqn'"),
        ("train ring-v0 --rounds many", "rounds must be a number"),
        ("train ring-v0 --supervision 2", "at most 1"),
        ("train ring-v0 --seed -1", "seed must be at least 0"),
        ("train random-v0 --n-edges 99", "only 45 pairs"),
        ("trian", "unknown command 'trian': did you mean 'train'"),
    ],
)
def test_the_command_names_the_cause_and_writes_nothing(refusal, arguments, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cause in refusal(*arguments.split())
    assert not list(tmp_path.iterdir())


def test_nothing_is_overwritten(run, refusal, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for folder, flags, cause in [
        (tmp_path, [], "not empty"),
        (run.folder, [], "already holds a run"),
        (run.folder, ["--resume", "--supervision", "0.1"], "its supervision is 0.5, not 0.1"),
        (run.folder, ["--resume", "--algo", "dqn-two-head"], "its algo is dqn"),
    ]:
        before = {path: path.stat().st_mtime_ns for path in folder.rglob("*")}
        assert cause in refusal("train", "ring-v0", "--out", folder, *flags)
        assert {path: path.stat().st_mtime_ns for path in folder.rglob("*")} == before


def test_list_shows_ids_learners_and_options(command):
    assert all(word in command("list")[1] for word in ("small-world-v0", "dqn-two-head"))
    assert "shortcut_probability" in command("list", "small-world-v0")[1]


def test_help_imports_no_numerical_library(python):
    assert "numpy" not in python("import sys, baselines.cli as c; c.main([]); print(*sys.modules)").split()
