"""A run's record stands for the run: whatever it cannot hold is asked for again, and never replaced."""

import json
import math
import random
import sys
import types
from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import baselines
from baselines.planning import make_plan
from baselines.runs import loop
from baselines.sweeps.definition import read_definition
from pattern_env import patterns

BRIEF = {"rounds": 20, "window": 5, "n_agents": 3, "curve_points": 2}
FEW_PATTERNS = {"n_patterns": 16, "n_test_patterns": 4, "curve_points": 2}


class Dice:
    """Draws from the seat's generator, and leaves it out of its state."""

    def __init__(self, seat, clip=math.inf, squash=min, loaded=True):
        self.seat, self.options, self.total = seat, (clip, squash, loaded), 0.0

    def act(self, observation):
        self.seat.action_space.seed(int(self.seat.rng.integers(2**31)))
        return self.seat.action_space.sample()

    def learn(self, transition):
        self.total += transition.reward

    def state(self):
        return {"total": np.array(self.total)}

    def restore(self, state):
        self.total = float(state["total"])


def stop_half_way(plan, folder):
    def watch(position, _):
        if position >= plan.rounds / 2:
            raise InterruptedError

    with pytest.MonkeyPatch.context() as patch, pytest.raises(InterruptedError):
        patch.setattr(loop, "CHECKPOINT_SECONDS", 0)
        loop.execute(plan, folder, (), watch)
    assert (folder / "checkpoint.safetensors").exists()


@pytest.mark.parametrize(
    ("id", "options"), [("ring-v0", BRIEF), ("pattern-v0", {"rounds": 8, "n_dots": 3, **FEW_PATTERNS})]
)
def test_a_checkpoint_keeps_the_seats_generators(id, options, tmp_path):
    run = baselines.train(id, Dice, out=tmp_path / "whole", keep=[], **options)
    assert any("include any exploration" in note for note in run.summary["notes"])
    stop_half_way(make_plan(id, Dice, 0, options), tmp_path / "broken")
    baselines.train(id, Dice, out=tmp_path / "broken", resume=True, keep=[])
    whole, resumed = ((tmp_path / name / "weights.safetensors").read_bytes() for name in ("whole", "broken"))
    assert whole == resumed


def test_a_resumed_run_keeps_its_graphs_communities_and_asks_about_other_versions(tmp_path):
    graph = nx.cycle_graph(6)
    nx.set_node_attributes(graph, dict(enumerate("ababab")), "community")
    options = {"rounds": 20, "window": 5, "graph": graph, "schedule": [{"round": 3, "graph": graph}]}
    stop_half_way(make_plan("graph-v0", "random", 0, options), tmp_path)
    config = json.loads((tmp_path / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps({**config, "versions": {"numpy": "0.1"}}))
    with pytest.raises(ValueError, match="it began under numpy 0.1.*accept_changes"):
        baselines.train("graph-v0", out=tmp_path, resume=True, keep=[])
    run = baselines.train("graph-v0", out=tmp_path, resume=True, keep=[], accept_changes=True)
    assert run.config["versions"]["numpy"] == np.__version__
    assert json.loads((tmp_path / "cross_play.json").read_text())["communities"] == [0, 1] * 3
    with pytest.warns(UserWarning, match="no rounds.csv is added"):
        baselines.train("graph-v0", out=tmp_path, resume=True, keep=["csv"])


def test_load_gives_own_agents_the_options_that_they_trained_with(tmp_path):
    baselines.train("ring-v0", Dice, out=tmp_path, keep=[], squash=max, loaded=False, **BRIEF)
    with pytest.raises(ValueError, match=r"partial\(factory, squash="):
        baselines.load(tmp_path, Dice)
    assert baselines.load(tmp_path, partial(Dice, squash=max))["agent_0"].options == (math.inf, max, False)


@pytest.mark.slow
def test_load_leaves_the_global_generators_alone(tmp_path):
    baselines.train("ring-v0", "sb3-dqn", out=tmp_path, keep=[], hidden_sizes=[2], **BRIEF | {"n_agents": 2})
    before = random.getstate()
    baselines.load(tmp_path)
    assert random.getstate() == before


@pytest.mark.parametrize(
    ("id", "name", "value_of"),
    [
        ("ring-v0", "frozen", lambda n: {0, n}),
        ("ring-v0", "pairing", lambda n: partial(print, end=n)),
        ("pattern-v0", "patterns", lambda n: pd.DataFrame({"sales": np.arange(20.0) ** n, "cost": np.cos(range(20))})),
    ],
)
def test_different_settings_have_different_records(id, name, value_of):
    first, again, second = (make_plan(id, "dqn", 0, {name: value_of(n)}).record for n in (1, 1, 2))
    assert first == again != second


def test_a_set_of_patterns_is_asked_for_again_since_its_record_has_no_kernels(tmp_path):
    given = {"patterns": patterns.test_set("mixed", count=4), "n_dots": 3}
    with pytest.warns(UserWarning, match="no animation"):
        baselines.train("pattern-v0", "codebook", out=tmp_path, keep=["animation"], **given)
    with pytest.raises(ValueError, match="its patterns is"):
        baselines.train("pattern-v0", out=tmp_path, resume=True)
    assert baselines.train("pattern-v0", out=tmp_path, resume=True, **given).folder == tmp_path


@pytest.mark.slow
def test_a_sweep_neither_pools_nor_reuses_runs_of_other_settings(tmp_path):
    with pytest.raises(ValueError, match="its own label"):
        read_definition({"env": "ring-v0", "conditions": [{"label": "a"}, {"label": "a", "supervision": 0.5}]})
    baselines.sweep({"env": "ring-v0", "algo": Dice, "settings": BRIEF}, tmp_path, workers=1, report=False)
    with pytest.raises(ValueError, match="its loaded is True, not False"):
        baselines.sweep({"env": "ring-v0", "algo": partial(Dice, loaded=False), "settings": BRIEF}, tmp_path)


@pytest.mark.slow
def test_a_run_that_a_worker_cannot_load_fails_with_the_cause(tmp_path, monkeypatch):
    module = types.ModuleType("only_here")
    module.factory = lambda seat: Dice(seat)
    module.factory.__module__, module.factory.__qualname__ = "only_here", "factory"
    monkeypatch.setitem(sys.modules, "only_here", module)
    with pytest.warns(UserWarning, match="No module named 'only_here'"):
        baselines.sweep({"env": "ring-v0", "algo": module.factory}, tmp_path, workers=2, report=False)


def test_a_pattern_population_can_be_analysed(tmp_path, command):
    baselines.train("pattern-ring-v0", "codebook", out=tmp_path, keep=["log"], n_agents=2, n_dots=3, **FEW_PATTERNS)
    status, output, _ = command("analyze", tmp_path)
    assert status == 0 and "cross_play" in output


@pytest.mark.parametrize(
    ("id", "algo", "options", "cause"),
    [
        ("ring-v0", "dqn", {"n_agents": 10_000, "hidden_sizes": [1024, 1024]}, "GB"),
        ("ring-v0", "tabular-q", {"n_agents": 500, "n_messages": 256, "n_actions": 256}, "GB"),
        ("ring-v0", "batched-dqn", {"populations": 100_000}, "GB"),
        ("ring-v0", "sb3-dqn", {"n_agents": 1000, "memory": 10**6}, "GB"),
        ("ring-v0", "sb3-ppo", {"n_agents": 1000, "rollout_rounds": 10**5}, "GB"),
        ("pattern-ring-v0", "gumbel", {"n_agents": 100_000, "rounds": 10**6}, "GB"),
        ("pattern-v0", "dqn", {"batch_size": 10**6, "n_heights": 1024}, "GB"),
        ("pattern-v0", "sb3-ppo", {"hidden_sizes": [8192] * 50}, "GB"),
        ("pattern-v0", "reinforce", {"samples": 1000}, "multiple"),
        ("pattern-v0", "english", {"vocab_size": 3}, "vocab_size has no effect"),
        ("pattern-v0", "dqn", {"max_words": 3}, "max_words has no effect"),
        ("pattern-v0", "dqn", {"patterns": range(20), "n_test_patterns": 5}, "n_test_patterns has no effect"),
        ("pattern-v0", "dqn", {"patterns": range(20), "pattern_seed": 5}, "pattern_seed has no effect"),
        ("ring-v0", Dice, {"loaded": "False"}, "true or false"),
        ("ring-v0", lambda seat, keep=0.5: None, {}, "'keep'.*rename"),
        ("ring-v0", lambda seat, check=1: None, {}, "'check'.*rename"),
    ],
)
def test_a_plan_that_would_mislead_or_fill_the_memory_is_refused(id, algo, options, cause):
    with pytest.raises(ValueError, match=cause):
        make_plan(id, algo, 0, options)
