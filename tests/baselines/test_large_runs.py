"""Runs on graphs that a folder does not list in JSON, and runs that would not fit in memory."""

import json
import shutil

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import baselines
from baselines.folders import encoding, migrations
from baselines.planning import make_plan
from baselines.runs import memory
from netcomm_env.core import graph_arrays
from netcomm_env.core.graphs import graph_as_dict, numbered

SHORT = {"rounds": 300, "curve_points": 2, "keep": ["log", "checkpoint"]}


@pytest.fixture
def small_is_large(monkeypatch):
    for module in (graph_arrays, migrations, baselines.runs.plan):
        monkeypatch.setattr(module, "LARGE", 10)


def own_graph(kind=nx.Graph, weight=2.5):
    graph = nx.relabel_nodes(nx.cycle_graph(12, kind), lambda node: f"n{node}")
    graph.add_edge("n7", "n2", weight=weight)
    nx.set_node_attributes(graph, {name: len(name) for name in graph}, "community")
    return graph


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
def test_a_large_graph_of_one_s_own_is_kept_as_arrays_and_comes_back(kind, tmp_path, small_is_large):
    graph, out = own_graph(kind), tmp_path / "run"
    options = {"graph": graph, "weighted": True, **SHORT}
    run = baselines.train("graph-v0", "tabular-q", out=out, **options)
    assert len(list(out.glob("graph-*.safetensors"))) == 1
    assert "n7" not in (out / "config.json").read_text() + (out / "graph.json").read_text()
    assert graph_as_dict(run.graph()) == graph_as_dict(numbered(graph))
    assert len(baselines.load(out)) == 12
    baselines.train("graph-v0", "tabular-q", start_from=out, **options)
    with pytest.raises(ValueError, match="its graph has other nodes, edges or weights"):
        baselines.train("graph-v0", out=out, resume=True, graph=own_graph(kind, 2.6))
    longer = baselines.train("graph-v0", out=out, resume=True, rounds=500)
    whole = baselines.train("graph-v0", "tabular-q", out=tmp_path / "whole", **options | {"rounds": 500})
    np.testing.assert_equal(longer.log(), whole.log())


def test_a_schedule_s_large_graph_comes_back(tmp_path, small_is_large):
    later = nx.circulant_graph(12, [5])
    options = {"n_agents": 12, "schedule": [{"round": 400, "graph": later}], **SHORT, "rounds": 450}
    baselines.train("ring-v0", "tabular-q", out=tmp_path, **options)
    assert 'edges": [' not in (tmp_path / "config.json").read_text()
    log = baselines.train("ring-v0", out=tmp_path, resume=True, rounds=600).log()
    assert set((log["speaker"] - log["listener"])[400:] % 12) == {5, 7}


def test_many_contacts_are_kept_as_arrays(tmp_path, small_is_large):
    met = np.random.default_rng(0).integers(6, size=(500, 2)) + np.array([0, 6])
    contacts = pd.DataFrame({"time": range(500), "source": met[:, 0], "target": met[:, 1]})
    run = baselines.train("graph-v0", "random", contacts=contacts, out=tmp_path, **SHORT)
    assert run.config["settings"]["contacts"]["n_contacts"] == 500 and "contacts" not in run.config["exact"]
    with pytest.raises(ValueError, match="its contacts are others"):
        baselines.train("graph-v0", out=tmp_path, resume=True, contacts=contacts.assign(time=range(500, 0, -1)))
    topology = baselines.training.stored_plan(tmp_path, "graph-v0", None, None, {}).config.topology
    names = np.array([int(name) for _, name in topology.graph.nodes(data="name")])
    np.testing.assert_equal(np.sort(names[topology.meetings]), met)


def test_changed_or_missing_arrays_are_refused(tmp_path, small_is_large):
    for weight in (1, 2):
        baselines.train("graph-v0", "random", graph=own_graph(weight=weight), out=tmp_path / str(weight), **SHORT)
    (own,), (other,) = (list((tmp_path / name).glob("graph-*")) for name in "12")
    shutil.copy(other, own)
    with pytest.raises(ValueError, match="does not match its checksum"):
        baselines.train("graph-v0", out=own.parent, resume=True, rounds=400)
    own.unlink()
    with pytest.raises(ValueError, match="is missing.*give the graph again"):
        baselines.train("graph-v0", out=own.parent, resume=True, rounds=400)
    run = baselines.train("graph-v0", out=own.parent, resume=True, rounds=400, graph=own_graph(weight=1))
    assert run.graph().edges[2, 7] == {"weight": 1}


@pytest.mark.parametrize(
    ("id", "options"),
    [
        ("clique-v0", {}),
        ("communities-v0", {"directed": True}),
        ("scale-free-v0", {"graph_seed": 8}),
        ("ring-v0", {"schedule": [{"round": 100, "graph": {"id": "random-v0", "n_edges": 30}}]}),
    ],
)
def test_a_large_generated_graph_is_kept_by_its_settings(id, options, tmp_path, small_is_large):
    seen = []
    options |= {"n_agents": 12, "callback": lambda progress: seen.append(progress.graph), **SHORT}
    run = baselines.train(id, "random", seed=3, out=tmp_path, **options)
    record = json.loads((tmp_path / "graph.json").read_text())
    assert "edges" not in record and not list(tmp_path.glob("graph-*"))
    assert graph_as_dict(run.graph()) == graph_as_dict(seen[-1])
    record["$drawn"]["options"]["n_agents"] = 13
    (tmp_path / "graph.json").write_text(json.dumps(record))
    with pytest.raises(ValueError, match="now draw another graph"):
        run.graph()


@pytest.mark.slow
def test_a_sweep_that_listed_its_large_graphs_is_still_known(tmp_path, monkeypatch, small_is_large):
    grid = {"graph": [own_graph(), own_graph(weight=3)]}
    definition = {"env": "graph-v0", "algo": "random", "settings": {"rounds": 100}, "seeds": 1, "grid": grid}
    with monkeypatch.context() as earlier:
        earlier.setattr(encoding, "is_large", lambda graph: False)
        baselines.sweep(definition, tmp_path, workers=1, report=False)
    for path in [tmp_path / "sweep.json", *tmp_path.glob("runs/*/config.json")]:
        path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 2}))
    before = {path: path.read_bytes() for path in tmp_path.glob("runs/*/summary.json")}
    assert len(before) == 2 and all("n7" in (path.parent / "config.json").read_text() for path in before)
    baselines.sweep(definition, tmp_path, workers=1, report=False)
    assert {path: path.read_bytes() for path in tmp_path.glob("runs/*/summary.json")} == before
    assert len(baselines.sweep(definition | {"seeds": 2}, tmp_path, workers=1, report=False).results) == 4
    with pytest.raises(ValueError, match="another sweep"):
        baselines.sweep(definition | {"grid": {"graph": [own_graph(weight=4)]}}, tmp_path, workers=1)


def test_a_run_that_this_machine_cannot_hold_is_refused_before_any_agent_is_made(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "machine_memory", lambda: 2 * 10**9)
    with pytest.raises(ValueError, match=r"would take about .* GB, and this machine has 2.0 GB: use fewer agents$"):
        baselines.train("ring-v0", lambda seat: pytest.fail(), n_agents=10**6, rounds=10, out=tmp_path / "run")
    with pytest.raises(ValueError, match="the log would take 4.0 GB.*use fewer rounds"):
        baselines.train("ring-v0", rounds=200_000_000)
    assert not (tmp_path / "run").exists()


def test_a_larger_machine_may_plan_a_larger_run(monkeypatch):
    options = {"n_agents": 500, "n_messages": 256, "n_actions": 256}
    monkeypatch.setattr(memory, "machine_memory", lambda: 10**10)
    with pytest.raises(ValueError, match="the limit is 32.0 GB"):
        make_plan("ring-v0", "tabular-q", 0, options)
    monkeypatch.setattr(memory, "machine_memory", lambda: 10**12)
    assert make_plan("ring-v0", "tabular-q", 0, options).config.n_agents == 500


def test_a_finished_run_stays_whole_if_there_is_no_room_to_extend_it(tmp_path, monkeypatch):
    run = baselines.train("ring-v0", "tabular-q", rounds=50, curve_points=1, out=tmp_path, keep=["checkpoint"])
    monkeypatch.setattr(memory, "machine_memory", lambda: 1000)
    with pytest.raises(ValueError, match="this machine has"):
        baselines.train("ring-v0", rounds=100, out=tmp_path, resume=True)
    assert baselines.train("ring-v0", out=tmp_path, resume=True, keep=[]).config == run.config


@pytest.mark.parametrize("factory", [lambda seat, directed=0: None, lambda seat, window=0: None])
def test_a_factory_cannot_take_the_name_of_another_option(factory):
    with pytest.raises(ValueError, match="is already an option of ring-v0: rename it"):
        make_plan("ring-v0", factory, 0, {})


def test_the_seats_of_any_learner_with_an_object_for_each_agent_count_towards_memory(monkeypatch):
    monkeypatch.setattr(memory, "machine_memory", lambda: 10**7)
    options = {"n_agents": 10_000, "rounds": 10}
    memory.check_room(make_plan("naming-clique-v0", "minimal", 0, options))
    with pytest.raises(ValueError, match="use fewer agents"):
        memory.check_room(make_plan("naming-clique-v0", "minimal", 0, options | {"engine": "python"}))
