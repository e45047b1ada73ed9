"""A society at its defaults is the one that its name and its data describe."""

import networkx as nx
import numpy as np
import pytest

import baselines
import netcomm_env
import pattern_env  # noqa: F401  (It registers its IDs.)
from netcomm_env import Config
from netcomm_env.society.topology import TOPOLOGIES, Generated

TIES = nx.Graph([(0, 1, {"weight": 1000}), (1, 2, {"weight": 1}), (2, 0, {"weight": 1})])


def pairs(id, count=5000, **options):
    env = netcomm_env.make(id, **options)
    env.reset(seed=0)
    return env.simulation.society.pairer.pairs(0, count)[:, 0], env.graph


def share_of_the_heavy_tie(speakers, listeners):
    return np.mean(listeners[speakers == 0][-50:] == 1)


@pytest.mark.parametrize(
    ("id", "options"),
    [
        *((f"referential-{id}", {}) for id in TOPOLOGIES if id != "graph-v0"),
        ("referential-clique-v0", {"n_agents": 2}),
        ("referential-ring-v0", {"n_agents": 5, "directed": True}),
        ("referential-scale-free-v0", {"n_links": 1}),
        ("referential-graph-v0", {"graph": nx.star_graph(4)}),
        ("referential-graph-v0", {"graph": nx.cycle_graph(3, nx.DiGraph)}),
        ("pattern-ring-v0", {"n_patterns": 16}),
    ],
)
def test_speakers_and_listeners_are_as_connected_as_their_graph(id, options):
    drawn, graph = pairs(id, **options)
    met = nx.Graph((("speaker", one), ("listener", other)) for one, other in drawn.tolist())
    assert nx.number_connected_components(met) == nx.number_connected_components(graph.to_undirected())


@pytest.mark.parametrize(
    ("id", "options", "share"),
    [
        ("referential-clique-v0", {}, 0),
        ("referential-graph-v0", {"graph": nx.petersen_graph()}, 0),
        ("referential-ring-v0", {"self_play": 0}, 0),
        ("ring-v0", {}, 0),
        ("referential-ring-v0", {"n_agents": 9}, 0.2),
        ("referential-clique-v0", {"schedule": [{"graph": "ring-v0"}]}, 0.2),
    ],
)
def test_self_play_is_added_only_where_it_may_be_needed(id, options, share):
    assert Config.of(id, **options).settings()["self_play"] == share


def test_a_files_weights_count_unless_they_are_turned_off(tmp_path):
    (tmp_path / "ties.csv").write_text("source,target,weight\nAnn,Bob,1000\nBob,Cy,1\nCy,Ann,1\n")
    assert share_of_the_heavy_tie(*pairs("graph-v0", graph=tmp_path / "ties.csv")[0].T) > 0.95
    assert share_of_the_heavy_tie(*pairs("graph-v0", graph=tmp_path / "ties.csv", weighted=False)[0].T) < 0.7


class Weighed(Generated):
    def draw(self, rng):
        return TIES


@pytest.mark.parametrize(
    ("id", "options"),
    [
        ("weighed-v0", {}),
        ("ring-v0", {"schedule": [{"round": 10, "graph": TIES}]}),
        ("ring-v0", {"rewire": lambda graph, rounds, rng: TIES, "rewire_every": 10}),
    ],
)
def test_weights_count_wherever_they_come_from(id, options, tmp_path, monkeypatch):
    entries = netcomm_env.registry.entries()
    monkeypatch.setitem(entries, "weighed-v0", entries["ring-v0"]._replace(topology=Weighed))
    log = baselines.train(id, "random", n_agents=3, rounds=300, out=tmp_path, keep=["log"], **options).log()
    assert share_of_the_heavy_tie(log["speaker"], log["listener"]) > 0.95


def test_a_lattice_has_four_neighbours_unless_two_rows_are_asked_for():
    for count in (4, 6, 8, 10, 14):
        with pytest.raises(ValueError, match="nobody has four neighbours") as refusal:
            Config.of("lattice-v0", n_agents=count)
        offered = int(str(refusal.value).split("such as ")[1].split(",")[0])
        assert {degree for _, degree in netcomm_env.make("lattice-v0", n_agents=offered).graph.degree} == {4}
    assert {degree for _, degree in netcomm_env.make("lattice-v0", n_agents=10, n_rows=2).graph.degree} == {3}


@pytest.mark.parametrize("id", ["lattice-v0", "scale-free-v0"])
def test_a_directed_run_does_not_lose_its_direction_unasked(id):
    options = {"n_agents": 9, "directed": True}
    with pytest.raises(ValueError, match='"directed": false'):
        Config.of("ring-v0", schedule=[{"graph": id}], **options)
    config = Config.of("ring-v0", schedule=[{"graph": {"id": id, "directed": False}}], **options)
    assert Config.of("ring-v0", **config.settings()).events == config.events


@pytest.mark.parametrize("id", ["random-v0", "communities-v0"])
def test_a_random_graph_is_in_one_piece_unless_pieces_are_asked_for(id):
    def pieces(**options):
        env = netcomm_env.make(id, **options)
        return {env.reset(seed=seed) or nx.number_connected_components(env.unwrapped.graph) for seed in range(30)}

    assert pieces() == {1}
    assert max(pieces(connected=False)) > 1
    assert id == "random-v0" or min(pieces(between_probability=0)) > 1
