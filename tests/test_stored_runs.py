"""Folders written by each release keep opening. Never rewrite `data/runs/`: add to it."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import baselines
import netcomm_env
import pattern_env

FORMATS = sorted((Path(__file__).parent / "data" / "runs").iterdir())


@pytest.fixture(params=FORMATS, ids=lambda path: path.name)
def stored(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "stored")


def test_a_networked_run_opens_whole(stored, command):
    run = baselines.read_run(stored / "network")
    found = netcomm_env.metrics.evaluate(run.log(), window=200)
    assert found == pytest.approx({name: run.metrics[name] for name in found})
    assert run.curves["reward"][-1] == run.metrics["reward"] > 0.55
    env = netcomm_env.wrappers.RecordMetrics(netcomm_env.make("ring-v0", n_agents=3, max_cycles=600), window=200)
    list(netcomm_env.play(env, baselines.load(run.folder), seed=0))
    assert env.metrics()["reward"] == pytest.approx(run.metrics["greedy_reward"], abs=0.05)
    assert f"{run.metrics['reward']:.3f}" in command("analyze", run.folder, "--out", stored / "pictures")[1]


def test_a_pattern_run_opens_whole(stored):
    run = baselines.read_run(stored / "pattern")
    log = run.log()
    assert pattern_env.metrics.evaluate(log)["reward"] == pytest.approx(run.metrics["reward"])
    env = pattern_env.wrappers.RecordMetrics(
        pattern_env.make("pattern-v0", split="test", n_test_patterns=16, max_cycles=16)
    )
    list(pattern_env.play(env, baselines.load(run.folder), seed=0))
    assert env.log["reward"] == pytest.approx(log["reward"], abs=1e-4)


@pytest.mark.parametrize(("name", "id"), [("network", "ring-v0"), ("pattern", "pattern-v0")])
def test_a_stored_checkpoint_resumes(stored, name, id):
    before = baselines.read_run(stored / name)
    for file in ("summary.json", "curves.json", "weights.safetensors"):
        (stored / name / file).unlink()
    after = baselines.train(id, out=stored / name, resume=True, keep=["log"])
    np.testing.assert_equal(after.curves["reward"], before.curves["reward"])
    assert after.metrics["reward"] == pytest.approx(before.metrics["reward"], abs=1e-4)


def test_a_sweep_opens_whole_and_is_not_run_again(stored):
    table = pd.read_csv(stored / "sweep" / "results.csv")
    assert baselines.read_sweep(stored / "sweep").results.reward.tolist() == pytest.approx(table.reward.tolist())
    summaries = {path: path.read_bytes() for path in stored.glob("sweep/runs/*/summary.json")}
    baselines.sweep(stored / "sweep.toml", stored / "sweep", workers=1, report=False)
    assert {path: path.read_bytes() for path in stored.glob("sweep/runs/*/summary.json")} == summaries


def test_a_newer_format_asks_for_an_upgrade(stored):
    path = stored / "network" / "config.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), "format_version": 99}))
    with pytest.raises(ValueError, match="upgrade netcomm"):
        baselines.read_run(stored / "network")
