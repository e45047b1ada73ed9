"""`sb3-ppo` on the simultaneous form."""

from functools import partial

import networkx as nx
import numpy as np
import pytest

import baselines
import netcomm_env
from baselines.planning import make_plan

train = partial(baselines.train, algo="sb3-ppo", curve_points=1)
NAMES = ("gamma", "learning_rate", "entropy_weight", "rollout_rounds", "epochs")


@pytest.mark.parametrize(
    ("given", "recorded"),
    [
        ({}, [0.99, 0.003, 0.01, 100, 10]),
        ({"pairing": lambda graph, rng, count: (0, 1)}, [0.5, 0.001, 0.0, 128, 10]),
        ({"simultaneous": False}, [0.5, 0.001, 0.0, 128, 10]),
        ({"simultaneous": True}, [0.99, 0.003, 0.01, 100, 10]),
        ({"simultaneous": True, "gamma": 0.5, "entropy_weight": 0}, [0.5, 0.003, 0.0, 100, 10]),
    ],
)
def test_each_form_has_its_own_defaults_and_a_given_value_wins(given, recorded):
    settings = make_plan("ring-v0", "sb3-ppo", 0, given).record["settings"]
    assert [settings[name] for name in NAMES] == recorded


@pytest.mark.slow
def test_it_learns_loads_and_needs_the_channel(tmp_path):
    options = {"n_agents": 21, "rounds": 10_000, "rollout_rounds": 30, "window": 100, "keep": ()}
    run = train("ring-v0", out=tmp_path, **options)
    assert run.metrics["reward"] > 0.6 and run.metrics["greedy_reward"] > 0.6
    # Long enough to fill the histories, as they were in training: that takes 1,050 rounds on average.
    env = netcomm_env.wrappers.RecordMetrics(netcomm_env.make("ring-v0", n_agents=21, max_cycles=3000))
    list(netcomm_env.play(env, baselines.load(tmp_path), seed=1))
    assert env.metrics(window=30)["reward"] > 0.6
    assert train("ring-v0", message_noise=1, **options).metrics["reward"] < 0.45


@pytest.mark.slow
def test_a_run_repeats_has_its_length_and_follows_a_new_graph(tmp_path):
    schedule = [{"round": 60, "graph": nx.Graph([(0, 2), (1, 3)])}]
    options = {"graph": nx.Graph([(0, 1), (2, 3)]), "schedule": schedule, "rounds": 101, "rollout_rounds": 8}
    first = train("graph-v0", out=tmp_path, keep=["log"], **options)
    np.testing.assert_equal(first.metrics, train("graph-v0", **options, curve_points=3).metrics)
    apart = abs(first.log()["speaker"] - first.log()["listener"]).tolist()
    assert apart[:60] == [1] * 60 and apart[61:] == [2] * 40
    assert "matchings" in first.summary["notes"][-1]
