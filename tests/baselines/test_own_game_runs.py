"""A game from outside the package is trained, swept and reported like any other."""

import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import own_games  # noqa: F401
import pandas as pd
import pytest
import signalling
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import baselines
import netcomm_env
from baselines import catalog
from baselines.studies import study

QUICK = {"test_points": 0, "window": 500, "curve_points": 2}


@pytest.fixture
def elsewhere(tmp_path):
    """A folder of a user's, with the game's file in it."""
    shutil.copy(signalling.__file__, tmp_path)
    return tmp_path


@pytest.mark.slow
@pytest.mark.parametrize(
    ("id", "algo", "options", "metric", "muted_at_most", "at_least"),
    [
        ("signalling-ring-v0", "tabular-q", {"rounds": 6000, "n_agents": 3}, "greedy_success", 0.42, 0.6),
        ("signalling-v0", "dqn", {"rounds": 1500}, "greedy_success", 0.42, 0.6),
        ("signalling-v0", "general-reinforce", {"rounds": 2500}, "greedy_success", 0.42, 0.6),
        ("asking-v0", "tabular-q", {"rounds": 4000}, "greedy_success", 0.58, 0.68),
        ("pointing-v0", "general-reinforce", {"rounds": 3000}, "greedy_reward", 0.58, 0.8),
    ],
)
def test_each_general_learner_needs_the_channel(id, algo, options, metric, muted_at_most, at_least):
    talking, muted = (baselines.train(id, algo, message_noise=noise, **QUICK, **options).metrics for noise in (0, 1))
    assert muted[metric] <= muted_at_most and talking[metric] >= at_least
    assert abs(muted["channel_gain"]) < 0.07 and talking["channel_gain"] > 0.15


@pytest.mark.slow
def test_a_run_has_the_games_own_measures_and_loads(tmp_path):
    run = baselines.train("pointing-ring-v0", "reinforce", rounds=60, n_agents=2, out=tmp_path, keep=["log"], **QUICK)
    agents = baselines.load(tmp_path)
    heights = [agents["walker_0"].act(np.array([signal, 1], np.float32))[0] for signal in (0, 1)]
    assert run.metrics["reach"] == pytest.approx(np.ptp(heights)) != 0
    assert run.metrics["reward"] == pytest.approx(1 - run.log()["miss"].mean())


@pytest.mark.slow
def test_the_command_logs_and_resumes_exactly_after_a_kill(elsewhere):
    hasty = (
        "from baselines import cli; from baselines.runs import loop; loop.CHECKPOINT_SECONDS = 0.05; exit(cli.main())"
    )
    command = [sys.executable, "-c", hasty, "train", "signalling:signalling-ring-v0", "--out", "run", "--keep", "log"]
    flags = ["--algo", "tabular-q", "--rounds", "20000", "--n-agents", "4", "--n-signals", "4"]
    with subprocess.Popen([*command, *flags], cwd=elsewhere, stderr=subprocess.DEVNULL) as process:
        while len(list(elsewhere.glob("run/rounds/0*"))) < 3 and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert not (elsewhere / "run" / "summary.json").exists()
    resumed = subprocess.run([*command, "--resume"], cwd=elsewhere, capture_output=True, text=True, check=True)
    assert "warning" not in resumed.stderr
    run = baselines.read_run(elsewhere / "run")
    whole = baselines.train(
        "signalling-ring-v0", "tabular-q", rounds=20_000, n_agents=4, n_signals=4, out=elsewhere / "whole", keep=["log"]
    )
    np.testing.assert_equal((run.metrics, run.curves, run.log()), (whole.metrics, whole.curves, whole.log()))
    points = EventAccumulator(str(run.folder)).Reload().Scalars("metrics/success")
    assert [point.value for point in points] == pytest.approx(whole.curves["success"])


@pytest.mark.slow
def test_a_folder_never_imports_its_game(elsewhere, python):
    baselines.train("signalling:signalling-v0", "random", rounds=5, out=elsewhere / "run", keep=(), **QUICK)
    code = (
        "import sys, baselines\nprint(baselines.read_run('run').summary['rounds'])\n"
        "try: baselines.load('run')\nexcept ValueError as error: print('import its module' in str(error))\n"
        "print('signalling' in sys.modules)"
    )
    assert python(code, cwd=elsewhere).split() == ["5", "True", "False"]


@pytest.mark.slow
def test_a_sweep_runs_on_two_workers(elsewhere):
    (elsewhere / "s.toml").write_text(
        'env = "signalling:signalling-ring-v0"\nalgo = "tabular-q"\nseeds = 2\n'
        "[settings]\nrounds = 500\nn_agents = 3\n[grid]\nn_states = [2, 4]\n"
    )
    command = [sys.executable, "-m", "baselines", "sweep", "s.toml", "--out", "out", "--workers", "2"]
    subprocess.run(command, cwd=elsewhere, capture_output=True, check=True)
    table = pd.read_csv(elsewhere / "out" / "results.csv").set_index(["n_states", "seed"])
    alone = baselines.train("signalling-ring-v0", "tabular-q", seed=1, rounds=500, n_agents=3, n_states=4)
    assert len(table) == 4 and table.success[4, 1] == pytest.approx(alone.metrics["success"])
    assert "Success during training, by n_states" in (elsewhere / "out" / "report.html").read_text()


@pytest.mark.parametrize(
    ("id", "algo", "cause"),
    [
        ("pointing-v0", "dqn", "needs Discrete actions.*fit pointing-v0: ppo, reinforce"),
        ("pointing-v0", "tabular-q", "needs discrete observations"),
        ("pattern-v0", "tabular-q", "needs discrete observations"),
        ("signalling-v0", "codebook", "unknown algo"),
        ("referential-v0", "general-reinforce", "stays at chance"),
    ],
)
def test_a_learner_that_does_not_fit_names_those_that_do(id, algo, cause):
    with pytest.raises(ValueError, match=cause):
        baselines.train(id, algo)


def test_a_faulty_game_is_refused_before_its_run():
    class Leaky(signalling.Signalling):
        def observe(self, turn, rounds):
            return rounds.actions[0] if turn else rounds["state"]

    netcomm_env.register("leaky", Leaky, on_graphs=False)
    with pytest.raises(ValueError, match="past the channel"):
        baselines.train("leaky-v0", "tabular-q")


def test_learners_and_studies_are_registered_from_outside(tmp_path, command, monkeypatch):
    class Stubborn:
        """Always the same."""

        def __init__(self, seat, choice=0):
            self.choice = choice

        def act(self, observation):
            return self.choice

        def learn(self, transition):
            pass

    catalog.learners_of(signalling.Signalling)
    monkeypatch.setattr(catalog, "_learners", dict(catalog._learners))
    monkeypatch.setattr(study, "STUDIES", dict(study.STUDIES))
    baselines.register_learner("stubborn", Stubborn, rounds=30)
    assert "Always the same." in command("list")[1]
    run = baselines.train("signalling-v0", "stubborn", choice=2, out=tmp_path / "run", keep=["log"])
    assert run.log()["action_1"].tolist() == [2] * 30
    with pytest.raises(ValueError, match="is taken"):
        baselines.register_learner("dqn", Stubborn)

    def definition(options):
        return {"env": "ring-v0", "algo": "stubborn", "seeds": options.seeds}

    baselines.register_study("mine", baselines.Study(definition))
    assert command("reproduce", "mine", "--seeds", 2, "--workers", 1, "--out", tmp_path / "study")[0] == 0
    assert baselines.read_sweep(tmp_path / "study").results.success.tolist() == [1, 1]
    assert Path(tmp_path / "study" / "report.html").exists()
