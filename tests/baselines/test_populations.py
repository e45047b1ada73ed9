import json

import networkx as nx
import pytest
from PIL import Image

import baselines
import netcomm_env

SWEEP = """
env = "graph-v0"
[settings]
rounds = 400
graph = "apart.csv"
frozen = [0]
learning_rates = { agent_1 = 0.01 }
[[settings.schedule]]
round = 200
graph = "joined.csv"
replace = [2]
"""


def test_a_committed_majority_turns_the_rest_and_newcomers_learn():
    schedule = [{"commit": list(range(6)), "code": [2, 3, 0, 1]}, {"round": 70_000, "replace": [9]}]
    run = baselines.train("clique-v0", schedule=schedule, supervision=0.5)
    assert run.metrics["adoption"] > 0.85 > 0.5 > run.curves["adoption"][0]
    assert run.metrics["cross_play"] > 0.95
    assert run.metrics["newcomers_learned"] == 1 and 100 < run.metrics["newcomer_rounds"] < 3000


@pytest.mark.slow
def test_a_runs_measures_are_those_of_its_loaded_agents(tmp_path):
    run = baselines.train("ring-v0", out=tmp_path, keep=["log"])
    found = netcomm_env.probe(netcomm_env.make("ring-v0"), baselines.load(tmp_path)).metrics()
    assert found == pytest.approx({name: run.metrics[name] for name in found}, abs=0.05)
    assert run.metrics["cross_play_neighbours"] > run.metrics["cross_play_strangers"] + 0.2
    assert run.metrics["channel_gain"] > 0.2  # Muted neighbours on a ring also do better than strangers.
    assert len(netcomm_env.metrics.dialect_sizes(run.log())) == run.metrics["n_dialects"]
    assert (
        json.loads((tmp_path / "cross_play.json").read_text())["by_distance"]["1"]
        == run.metrics["cross_play_neighbours"]
    )


def test_a_muted_ring_succeeds_with_no_causal_influence():
    metrics = baselines.train("ring-v0", supervision=0.5, message_noise=1).metrics
    assert metrics["success"] > 0.7 and metrics["causal_influence"] < 0.05


def test_a_sweep_file_can_hold_every_change(tmp_path):
    (tmp_path / "apart.csv").write_text("source,target\na,b\nc,d\n")
    (tmp_path / "joined.csv").write_text("source,target\nd,c\nc,b\nb,a\n")
    (tmp_path / "grid.toml").write_text(SWEEP)
    (row,) = baselines.sweep(tmp_path / "grid.toml", tmp_path / "out", workers=1).rows
    assert row["n_components"] == 1
    assert len(baselines.load(tmp_path / "out" / "runs" / row["run"])) == 4


def test_a_large_run_says_what_it_sampled():
    notes = baselines.train("small-world-v0", n_agents=400, rounds=2000, curve_points=1).summary["notes"]
    assert len(notes) == 4 and "5,000 of 79,800 pairs" in notes[0]


def test_the_animation_has_a_frame_for_each_time(tmp_path):
    baselines.train("graph-v0", graph=nx.path_graph(3), rounds=4, out=tmp_path, keep=["animation"])
    with Image.open(tmp_path / "pictures" / "dialects.gif") as animation:
        assert animation.n_frames == 4


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"schedule": [{"round": 100, "replace": [0]}]}, "outside the run"),
        ({"frozen": [10]}, "no agent 10"),
        ({"frozen": {0: 100}}, "at most 99"),
        ({"learning_rates": {0: -1}}, "at least 0"),
        ({"learning_rates": {0: 0.1}, "algo": "random"}, "has none"),
        ({"frozen": [0], "algo": "sb3-ppo"}, "trains all agents alike"),
    ],
)
def test_what_cannot_be_done_is_refused_before_the_run(options, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        baselines.train("ring-v0", rounds=100, out=tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()
