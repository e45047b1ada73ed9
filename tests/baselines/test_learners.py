import random
from functools import partial

import numpy as np
import pytest
import torch

import baselines
import netcomm_env

# Three agents learn in a few thousand rounds, and a triangle pays little without the channel.
QUICK = {
    "tabular-q": {"rounds": 4000, "epsilon_decay": 0.99},
    "batched-dqn": {"rounds": 2000, "epsilon_decay": 0.99, "populations": 3, "learning_rate": 0.003, "memory": 200},
    "sb3-dqn": {"rounds": 2000, "epsilon_decay": 0.99, "learning_rate": 0.003, "memory": 200},
    "sb3-ppo": {"simultaneous": False, "rounds": 3500, "learning_rate": 0.003},
}


class Copycat:
    def __init__(self, seat, start=0):
        self.action = start + seat.number % 2

    def act(self, observation):
        return self.action

    def learn(self, transition):
        self.action = transition.partner_action if transition.role == "listener" else self.action


class SavedCopycat(Copycat):
    explore = False

    def state(self):
        return {"action": np.array(self.action)}

    def restore(self, state):
        self.action = int(state["action"])


@pytest.mark.slow
@pytest.mark.parametrize("algo", QUICK)
def test_each_learner_learns_loads_and_needs_the_channel(algo, tmp_path):
    train = partial(baselines.train, "ring-v0", algo, n_agents=3, window=200, keep=(), **QUICK[algo])
    run = train(out=tmp_path)
    assert run.metrics["reward"] >= 0.55
    env = netcomm_env.wrappers.RecordMetrics(netcomm_env.make("ring-v0", n_agents=3, max_cycles=600), window=200)
    list(netcomm_env.play(env, baselines.load(tmp_path), seed=1))
    assert env.metrics()["reward"] >= 0.55
    assert train(message_noise=1).metrics["reward"] < min(0.55, run.metrics["reward"] - 0.1)


@pytest.mark.slow
@pytest.mark.parametrize("algo", QUICK)
def test_each_learner_repeats_and_leaves_global_generators_alone(algo):
    def peek():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()  # noqa: NPY002

    before = peek()
    first, again = (baselines.train("ring-v0", algo, n_agents=3, rounds=140, window=20, curve_points=n) for n in (1, 3))
    np.testing.assert_equal(first.metrics, again.metrics)
    assert first.summary["rounds"] == 140
    assert peek() == before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("algo", "success", "reward"), [("random", 0.25, 0.23), ("constant", 1, 0.25), ("fixed-code", 1, 0.98)]
)
def test_scripted_policies_mark_the_floor_and_the_ceiling(algo, success, reward):
    metrics = baselines.train("ring-v0", algo, rounds=5000).metrics
    assert (metrics["success"], metrics["reward"]) == pytest.approx((success, reward), abs=0.025)


def test_two_methods_get_a_run_folder(tmp_path):
    run = baselines.train("clique-v0", Copycat, start=2, rounds=1500, window=100, out=tmp_path)
    assert run.metrics["success"] == run.metrics["greedy_success"] == 1
    assert run.config["settings"]["start"] == 2
    assert set(run.log()["speaker_action"]) == {2, 3}
    with pytest.raises(ValueError, match="no weights"):
        baselines.load(tmp_path, Copycat)


def test_a_users_agents_load_only_with_their_factory(tmp_path):
    run = baselines.train("clique-v0", SavedCopycat, rounds=1500, out=tmp_path, keep=())
    assert run.metrics["greedy_success"] == 1
    with pytest.raises(ValueError, match="pass their factory"):
        baselines.load(tmp_path)
    assert len({agent.action for agent in baselines.load(tmp_path, SavedCopycat).values()}) == 1


def test_a_missing_device_is_named(refusal, tmp_path):
    assert "device 'cuda:99' cannot be used" in refusal(
        "train", "ring-v0", "--algo", "batched-dqn", "--device", "cuda:99", "--out", tmp_path / "run"
    )


def test_batched_runs_with_neighbouring_seeds_share_no_graph():
    first, second = (
        baselines.train("random-v0", "batched-dqn", seed=seed, n_agents=30, populations=3, rounds=5, window=1).summary[
            "populations"
        ]
        for seed in (0, 1)
    )
    assert len({population["path_length"] for population in first + second}) == 6
