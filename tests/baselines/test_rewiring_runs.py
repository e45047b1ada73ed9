import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import baselines
from baselines.learners.coordination.fused.trainer import FusedTrainer
from baselines.learners.coordination.options import SignalTableOptions
from baselines.learners.coordination.simple import SignalTable
from baselines.planning import make_plan
from baselines.runs.driver import Driver
from baselines.studies import rewiring as study
from baselines.studies.study import SizeOptions
from netcomm_env import DropFailedTies, Outcomes

SEEN = []


def star(graph, rounds, rng):
    SEEN.append(rounds)
    return nx.star_graph(len(graph) - 1)


def edges_in(folder):
    return [edge[:2] for edge in json.loads((folder / "graph.json").read_text())["edges"]]


def test_the_engines_rewire_alike():
    def rule(graph, rounds, rng):
        told.append(np.column_stack([rounds.players, rounds.rewards.T, rounds.scores]))
        return DropFailedTies()(graph, rounds, rng)

    options = {"epsilon_start": 0, "supervision": 1, "rounds": 250, "rewire": rule, "rewire_every": 40}
    plan, told = make_plan("ring-v0", "dqn", 0, {**options, "schedule": [{"round": 100, "replace": [0]}]}), []
    fused, readable = FusedTrainer(plan), Driver(plan)
    for until in (1, 40, 133, 250):
        fused.advance(until)
    readable.advance(250)
    assert (fused.log == readable.log).all()
    assert np.shape(told) == (12, 40, 5) and np.array_equal(told[:6], told[6:])
    assert fused.simulation.graph.edges == readable.simulation.graph.edges != nx.cycle_graph(10).edges


SMALL = {"n_agents": 4, "curve_points": 2}
PATTERN = {"n_test_patterns": 8, "n_patterns": 32, "batch_size": 32}
LEARNERS = [
    ("ring-v0", "dqn", {}),
    ("ring-v0", "tabular-q", {}),
    ("ring-v0", "batched-dqn", {"populations": 2}),
    ("ring-v0", "sb3-ppo", {"rollout_rounds": 32, "epochs": 1}),
    ("referential-ring-v0", "reinforce", {"batch_size": 10, "populations": 2}),
    ("referential-ring-v0", "gumbel", {"batch_size": 8, "length_cost": 0.01}),
    ("pattern-ring-v0", "gumbel", PATTERN),
    ("pattern-ring-v0", "gumbel", {**PATTERN, "length_cost": 0.01}),
    ("pattern-ring-v0", "reinforce", PATTERN),
    ("pattern-ring-v0", "dqn", PATTERN),
]


@pytest.mark.slow
@pytest.mark.parametrize(("id", "algo", "options"), LEARNERS)
def test_every_trainer_rewires_and_reports_on_the_graph_in_force(tmp_path, id, algo, options):
    SEEN.clear()
    shown = []
    callback = lambda progress: shown.append(progress.graph.degree[0])  # noqa: E731
    run = baselines.train(
        id,
        algo,
        rounds=320,
        rewire=star,
        rewire_every=128,
        out=tmp_path,
        keep=[],
        callback=callback,
        **SMALL,
        **options,
    )
    populations = options.get("populations", 1)
    assert [len(rounds) for rounds in SEEN] == [128] * 2 * populations
    for rounds in SEEN[populations:]:
        assert ((rounds.players == 0).any(axis=1) | (np.ptp(rounds.players, axis=1) == 0)).all()  # Or self-play.
        assert ((rounds.scores >= 0) & (rounds.scores <= 1)).all() or "length_cost" in options
    assert set(shown) == {3}
    assert edges_in(tmp_path) == [[0, 1], [0, 2], [0, 3]]
    assert run.metrics["mean_degree"] == 1.5
    neighbours = np.array(json.loads((tmp_path / "cross_play.json").read_text())["distances"]) == 1
    assert (neighbours == nx.to_numpy_array(nx.star_graph(3))).all()


@pytest.mark.parametrize(("id", "algo", "options"), [LEARNERS[0], LEARNERS[1], LEARNERS[2], LEARNERS[4]])
def test_a_resumed_run_ends_the_same(tmp_path, id, algo, options):
    options = {**options, "n_agents": 6, "curve_points": 1, "rewire": "drop-failed", "rewire_every": 70}
    keep = ["checkpoint"]
    whole = baselines.train(id, algo, rounds=400, out=tmp_path / "whole", keep=keep, **options)
    baselines.train(id, algo, rounds=170, out=tmp_path / "parts", keep=keep, **options)
    resumed = baselines.train(id, algo, rounds=400, out=tmp_path / "parts", keep=keep, resume=True)
    np.testing.assert_equal(resumed.metrics, whole.metrics)
    assert edges_in(tmp_path / "parts") == edges_in(tmp_path / "whole")
    assert edges_in(tmp_path / "whole") != sorted(map(sorted, nx.cycle_graph(6).edges))


def test_a_learner_that_plays_no_rounds_refuses():
    with pytest.raises(ValueError, match="no rounds for rewire"):
        baselines.train("pattern-ring-v0", "codebook", rewire="drop-failed")


@pytest.mark.slow
def test_the_rule_can_be_named_in_a_flag_and_in_a_sweep(tmp_path, command):
    flags = "--rounds", 300, "--rewire-every", 100, "--keep", "--n-agents", 4
    assert command("train", "ring-v0", "--rewire", f"{__name__}:star", *flags, "--out", tmp_path / "run")[0] == 0
    assert edges_in(tmp_path / "run") == [[0, 1], [0, 2], [0, 3]]
    rules = [f"{__name__}:star", {"rule": "drop-failed", "threshold": 0.0}]
    settings = {"rounds": 300, "rewire_every": 100, "n_agents": 4}
    SEEN.clear()  # Or the module would differ from that in a worker.
    definition = {"env": "ring-v0", "seeds": 1, "settings": settings, "conditions": [{"rewire": r} for r in rules]}
    sweep = baselines.sweep(definition, tmp_path / "sweep", workers=1, report=False)
    assert sweep.results.mean_degree.tolist() == [1.5, 2.0]


def test_a_folder_gives_back_its_agents_but_never_a_users_rule(tmp_path):
    baselines.train("ring-v0", rounds=30, rewire=f"{__name__}:star", rewire_every=10, out=tmp_path, keep=["checkpoint"])
    assert len(baselines.load(tmp_path)) == 10
    with pytest.raises(ValueError, match="its rewire is"):
        baselines.train("ring-v0", rounds=40, out=tmp_path, resume=True)
    assert baselines.train("ring-v0", rounds=40, rewire=star, out=tmp_path, resume=True).summary["rounds"] == 40


def test_a_factory_may_not_take_the_name_of_an_option():
    with pytest.raises(ValueError, match="'rewire' .* already an option"):
        baselines.train("ring-v0", lambda seat, rewire=0.0: SignalTable(seat, SignalTableOptions()), rounds=10)


@pytest.mark.parametrize(
    ("failed", "random", "opening"),
    [
        ([5, 5, 5], 1, "Yes"),
        ([5, 2, 1], 1, "In part: there were more dialects than under both controls only at rate 1."),
        ([5, 5, 5], 5, "No"),
        ([2, 2, 2], 1, "No"),
    ],
)
def test_the_study_answers_yes_only_against_both_controls(failed, random, opening):
    means = {study.FIXED: 2} | {f"{rate} {study.RANDOM}": random for rate in study.RATES}
    means |= {f"{rate} {study.FAILED}": mean for rate, mean in zip(study.RATES, failed, strict=True)}
    rows = [(label, mean + noise) for label, mean in means.items() for noise in (-0.5, 0, 0.5) * 4]
    runs = pd.DataFrame(rows, columns=["label", "dialects"])
    against = {rate: study.differences(runs, "dialects", rate) for rate in study.RATES}
    assert [each.value for each in against[1]] == pytest.approx([failed[0] - random, failed[0] - 2])
    assert study.answer(against).startswith(opening)


def test_the_studys_control_moves_as_many_ties_and_is_blind_to_failure():
    rules = {each["label"]: each.get("rewire") for each in study.definition(SizeOptions())["conditions"]}
    graph, rng = nx.circulant_graph(24, [1, 2]), np.random.default_rng(0)
    scores = np.where(np.arange(48) < 4, 0.1, 0.9)
    rounds, worst = Outcomes(np.array(graph.edges), np.array([scores] * 2), scores), set(list(graph.edges)[:4])
    for ties, share in ((study.FAILED, 1), (study.RANDOM, 4 / 48)):
        dropped = [graph.edges - rules[f"4 {ties}"](graph, rounds, rng).edges for _ in range(100)]
        assert {len(each) for each in dropped} == {4}
        assert np.mean([len(each & worst) / 4 for each in dropped]) == pytest.approx(share, abs=0.04)


@pytest.mark.slow
def test_the_study_runs_and_reports(tmp_path):
    runs = baselines.reproduce("rewiring", tmp_path, seeds=1, rounds=10, workers=1).results
    assert runs.ties_moved[runs.label == study.FIXED].item() == 0 < runs.ties_moved[runs.ties == study.RANDOM].min()
    assert "too few runs" in (tmp_path / "report.html").read_text()
