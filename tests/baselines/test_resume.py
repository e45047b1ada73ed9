import errno
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import baselines
from baselines.folders import files
from baselines.planning import make_plan
from baselines.runs import loop

FEW_PATTERNS = {"n_patterns": 64, "n_test_patterns": 16, "curve_points": 4}
CHANGES = {
    "schedule": [
        {"round": 30, "commit": [0], "code": [3, 2, 1, 0]},
        {"round": 60, "replace": [1, 2], "graph": {"id": "small-world-v0"}},
        {"round": 150, "replace": [1], "release": [0]},
    ],
    "frozen": {"agent_3": 90},
    "learning_rates": {4: 0.01},
}
CASES = {
    "fused, changing": ("ring-v0", "dqn", {"rounds": 200, "window": 20, **CHANGES}),
    "torch, changing": ("ring-v0", "dqn", {"rounds": 200, "window": 20, "engine": "torch", **CHANGES}),
    "population": ("pattern-ring-v0", "gumbel", {"rounds": 3000, "n_agents": 3, "batch_size": 64, **FEW_PATTERNS}),
    "fused": ("random-v0", "dqn", {"rounds": 5000, "supervision": 0.3, "message_noise": 0.1}),
    "torch": ("ring-v0", "dqn-two-head", {"rounds": 200, "engine": "torch", "supervision": 0.3, "window": 20}),
    "tabular": ("ring-v0", "tabular-q", {"rounds": 500, "window": 20}),
    "batched, changing": ("ring-v0", "batched-dqn", {"rounds": 200, "window": 20, "populations": 2, **CHANGES}),
    "restarted": ("ring-v0", "sb3-dqn", {"rounds": 50, "window": 5, "n_agents": 3, "batch_size": 4}),
    "pattern": ("pattern-v0", "reinforce", {"rounds": 3000, "batch_size": 256, **FEW_PATTERNS}),
    "branching": ("pattern-v0", "dqn", {"rounds": 3000, "batch_size": 96, **FEW_PATTERNS}),
}


def interrupt(folder, id, algo, options, at=0.4):
    plan = make_plan(id, algo, 0, options)

    def press_ctrl_c(position, _):
        if position >= at * plan.rounds:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        loop.execute(plan, folder, (), press_ctrl_c)
    assert not (folder / "summary.json").exists()


def assert_same_run(first, second):
    np.testing.assert_equal((first.metrics, first.curves), (second.metrics, second.curves))
    for name in ("weights.safetensors", "rounds.safetensors"):
        assert (first.folder / name).read_bytes() == (second.folder / name).read_bytes()
    steps = [point.step for point in EventAccumulator(str(second.folder)).Reload().Scalars("metrics/reward")]
    assert steps == first.curves["round"]


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_an_interrupted_run_ends_bit_for_bit_the_same(case, tmp_path):
    id, algo, options = CASES[case]
    whole = baselines.train(id, algo, out=tmp_path / "whole", keep=["log"], **options)
    for at in (0.3, 0.6):
        interrupt(tmp_path / "broken", id, algo, options, at)
    assert (tmp_path / "broken" / "checkpoint.safetensors").exists() == (case != "restarted")
    positions = []
    resumed = loop.execute(
        make_plan(id, algo, 0, options), tmp_path / "broken", ["log"], lambda at, _: positions.append(at)
    )
    assert positions[0] == 0 if case == "restarted" else positions[0] >= 0.6 * options["rounds"]
    assert_same_run(whole, resumed)


@pytest.mark.slow
def test_a_killed_command_resumes_from_its_checkpoint(tmp_path, command):
    flags = ["train", "ring-v0", "--out", str(tmp_path / "killed"), "--keep", "log"]
    hasty = "from baselines import cli; from baselines.runs import loop; loop.CHECKPOINT_SECONDS = 0.1; cli.main()"
    with subprocess.Popen(
        [sys.executable, "-c", hasty, *flags, "--rounds", "600000"], stderr=subprocess.DEVNULL
    ) as process:
        while len(list(tmp_path.glob("killed/rounds/0*"))) < 2 and process.poll() is None:
            time.sleep(0.01)
        with pytest.raises(ValueError, match="in use by another command"):
            baselines.train("ring-v0", out=tmp_path / "killed", resume=True)
        process.kill()
    assert not (tmp_path / "killed" / "summary.json").exists()
    assert command(*flags, "--resume")[0] == 0
    whole = baselines.train("ring-v0", rounds=600_000, out=tmp_path / "whole", keep=["log"])
    assert_same_run(whole, baselines.read_run(tmp_path / "killed"))


@pytest.mark.parametrize("victim", ["checkpoint.safetensors", "rounds/000000000000.safetensors"])
def test_a_cut_off_checkpoint_costs_only_time(victim, tmp_path):
    id, algo, options = CASES["fused"]
    interrupt(tmp_path / "broken", id, algo, options)
    os.truncate(tmp_path / "broken" / victim, 1000)
    with pytest.warns(UserWarning, match="damaged"):
        resumed = baselines.train(id, out=tmp_path / "broken", resume=True, keep=["log"])
    assert_same_run(baselines.train(id, out=tmp_path / "whole", keep=["log"], **options), resumed)


@pytest.mark.parametrize("writes_that_fit", range(7))
def test_a_full_disk_damages_nothing(writes_that_fit, tmp_path, monkeypatch):
    id, _, options = CASES["fused"]
    room = iter(range(writes_that_fit))

    def fill_up(_):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space left.*broken"):
        patch.setattr(files.os, "fsync", fill_up)
        baselines.train(id, out=tmp_path / "broken", keep=["log", "checkpoint"], **options)
    resumed = baselines.train(id, out=tmp_path / "broken", resume=True, keep=["log"], **options)
    assert_same_run(baselines.train(id, out=tmp_path / "whole", keep=["log"], **options), resumed)
