"""On a directed graph, a speaker addresses only those whom its arcs point to."""

from collections import Counter

import networkx as nx
import numpy as np
import pytest

import baselines
import netcomm_env
from netcomm_env.measures.cross_play import kinds_of_pair, probed_agents, sampled_edges
from netcomm_env.measures.structure import distances_from, graph_notes, graph_statistics
from netcomm_env.society.pairing import Pairer
from netcomm_env.society.topology import TOPOLOGIES

ARCS = [(0, 1, 3.0), (0, 2, 1.0), (1, 2, 2.0), (1, 3, 0.0), (2, 3, 5.0)]
"""Nobody points to 0, and 3 points to nobody."""
SHORT = {"curve_points": 2, "keep": ["log", "checkpoint"]}
PLAIN = {"weighted": False, "self_play": 0}


def example(kind=nx.DiGraph):
    graph = kind()
    graph.add_weighted_edges_from(ARCS)
    return graph


def assert_frequencies(pairs, expected, count):
    found = Counter(map(tuple, pairs))
    assert found.keys() == expected.keys()
    for pair, chance in expected.items():
        assert found[pair] / count == pytest.approx(chance, abs=4 * np.sqrt(chance * (1 - chance) / count)), pair


@pytest.mark.parametrize(
    ("kind", "weighted", "expected"),
    [
        # Each of the three that can speak does so in a third of the rounds.
        (nx.DiGraph, False, {(0, 1): 1 / 6, (0, 2): 1 / 6, (1, 2): 1 / 6, (1, 3): 1 / 6, (2, 3): 1 / 3}),
        (nx.DiGraph, True, {(0, 1): 1 / 4, (0, 2): 1 / 12, (1, 2): 1 / 3, (2, 3): 1 / 3}),
        # All four speak, and their edges weigh 4, 5, 8 and 5 in all.
        (
            nx.Graph,
            True,
            {(0, 1): 3 / 16, (0, 2): 1 / 16, (1, 0): 3 / 20, (1, 2): 2 / 20}
            | {(2, 0): 1 / 32, (2, 1): 2 / 32, (2, 3): 5 / 32, (3, 2): 1 / 4},
        ),
    ],
)
def test_pairing_frequencies_are_the_hand_worked_ones(kind, weighted, expected):
    env = netcomm_env.make("graph-v0", graph=example(kind), weighted=weighted)
    env.reset(seed=0)
    assert_frequencies(env.simulation.society.pairer.pairs(0, 200_000)[:, 0].tolist(), expected, 200_000)


def test_one_whose_arcs_all_weigh_nothing_only_listens():
    graph = nx.DiGraph([(0, 1, {"weight": 2}), (1, 0, {"weight": 0})])
    assert (Pairer([graph], [0], 0, weighted=True, pairing=None).pairs(0, 100) == [0, 1]).all()


def test_matching_frequencies_are_the_hand_worked_ones():
    # Of 0, 1 and 2, the first in the order picks. Then the other two pair up if an arc joins them:
    # 0 first gives {01, 23} or {02, 13}; 1 first gives {12} or {13, 02}; 2 first gives {23, 01}.
    pairer = Pairer([example()], [0], 0, weighted=False, pairing=None)
    pairs = [pair for number in range(4000) for pair in pairer.matching(number, 0.0).tolist()]
    assert_frequencies(pairs, {(0, 1): 1 / 2, (2, 3): 1 / 2, (0, 2): 1 / 3, (1, 3): 1 / 3, (1, 2): 1 / 6}, 4000)


def met(env, step, count=150):
    env.reset(seed=0)
    seen = set()
    for _ in range(count):
        simulation = env.unwrapped.simulation
        seen |= set(map(tuple, simulation.rounds.players.tolist()))
        env.reset() if simulation.over else step()
    return seen


@pytest.mark.parametrize("id", ["graph-v0", "referential-graph-v0"])
def test_every_view_follows_the_arcs(id):
    arcs = set(example().edges)
    aec = netcomm_env.make(id, graph=example(), **PLAIN)
    assert met(aec, lambda: aec.step(aec.action_space(aec.agent_selection).sample())) == arcs
    for env in (netcomm_env.make_parallel(id, graph=example(), simultaneous=each, **PLAIN) for each in (False, True)):
        assert (
            met(env, lambda env=env: env.step({name: env.action_space(name).sample() for name in env.agents})) == arcs
        )
    vector = netcomm_env.make_vec(id, 200, graph=example(), **PLAIN)
    vector.reset(seed=0)
    assert set(map(tuple, vector.unwrapped.simulation.rounds.players.tolist())) == arcs


def test_a_gymnasium_learner_plays_its_own_arcs_or_is_refused():
    env = netcomm_env.make_gym("graph-v0", graph=example(), agent="agent_3", **PLAIN)
    assert met(env, lambda: env.step(0)) == {(1, 3), (2, 3)}
    for learner, cause in (("speaker_3", "no arc leads from it"), ("listener_0", "no arc leads to it")):
        with pytest.raises(ValueError, match=cause):
            netcomm_env.make_gym("referential-graph-v0", graph=example(), agent=learner, **PLAIN).reset(seed=0)


def test_generated_graphs_take_a_direction():
    def draw(id, **options):
        return TOPOLOGIES[id](directed=True, **options).playable(np.random.default_rng(0))

    assert list(draw("ring-v0", n_agents=3).edges) == [(0, 1), (1, 2), (2, 0)]
    world = draw("small-world-v0", n_agents=6, shortcut_probability=1)
    assert all(world.out_degree[node] == 2 and world.has_edge(node, (node + 1) % 6) for node in world)
    assert draw("random-v0", n_agents=5, n_edges=20).number_of_edges() == 20
    # Each way is drawn on its own, so an arc is returned as often as any other exists.
    for graph in (
        draw("random-v0", n_agents=150, edge_probability=0.3),
        draw("communities-v0", n_agents=150, within_probability=0.3, between_probability=0.3),
    ):
        assert (nx.density(graph), nx.reciprocity(graph)) == pytest.approx((0.3, 0.3), abs=0.025)
        assert not nx.number_of_selfloops(graph)
    for id in ("clique-v0", "lattice-v0", "scale-free-v0"):
        with pytest.raises((TypeError, ValueError), match="directed"):
            netcomm_env.make(id, directed=True)


def test_measures_follow_the_arcs():
    graph = example()
    found = graph_statistics(graph)
    # Degrees 2, 2, 1 and 0. Five pairs are a step apart, and 0 reaches 3 in two. Two triangles share the edge 1-2.
    expected = {"n_components": 1, "mean_degree": 1.25, "degree_variance": 11 / 16, "path_length": 7 / 6}
    assert found == pytest.approx(expected | {"clustering": 5 / 6, "modularity": 0})
    assert "only listen: 1 of 4" in graph_notes(graph)[0]
    kinds = kinds_of_pair(distances_from(graph, np.arange(4)).ravel(), np.zeros((16, 2)), within_nodes=False)
    is_arc = nx.to_numpy_array(graph, weight=None).ravel()
    assert (is_arc[kinds["cross_play_neighbours"]].mean(), is_arc[kinds["cross_play_strangers"]].mean()) == (1, 0)
    assert sampled_edges(graph, 99, rng := np.random.default_rng(0)).tolist() == sorted(map(list, graph.edges))
    assert 0 in probed_agents(nx.DiGraph([(0, leaf) for leaf in range(1, 50)]), 4, rng)


@pytest.mark.slow
def test_a_directed_run_draws_its_pictures(tmp_path):
    run = baselines.train("ring-v0", n_agents=4, directed=True, rounds=200, curve_points=1, out=tmp_path)
    assert (tmp_path / "pictures" / "dialects.png").exists()
    assert (run.metrics["mean_degree"], run.metrics["path_length"]) == (1, 2)


@pytest.mark.parametrize("algo", ["dqn", "tabular-q"])
def test_a_run_keeps_to_the_arcs_through_a_schedule_and_stores_them(algo, tmp_path):
    schedule = [{"round": 300, "graph": example().reverse()}]
    baselines.train("graph-v0", algo, graph=example(), schedule=schedule, rounds=400, out=tmp_path, **SHORT, **PLAIN)
    run = baselines.train("graph-v0", out=tmp_path, resume=True, rounds=600, **SHORT)
    pairs = list(zip(*(run.log()[role].tolist() for role in ("speaker", "listener")), strict=True))
    assert set(pairs[:300]) == set(example().edges)
    assert set(pairs[300:]) == set(run.graph().edges) == set(example().reverse().edges)


@pytest.mark.parametrize(
    ("arcs", "shifts", "expected"),
    [
        ([(0, 1), (0, 2), (3, 2)], [(0, 0)] * 4, [4]),
        ([(0, 1), (2, 3)], [(0, 0), (0, 0), (1, 1), (1, 1)], [2, 2]),
        ([(0, 1)], [(0, 0), (1, 1)], [1, 1]),
        # Agents 1 and 2 listen as agent 0 does, but speak in different codes.
        ([(1, 2), (2, 1), (1, 0)], [(0, 0), (0, 0), (1, 0)], [2, 1]),
    ],
)
def test_agents_that_play_one_role_are_in_the_dialect_of_their_code(arcs, shifts, expected):
    rng, shifts = np.random.default_rng(0), np.array(shifts)
    (speakers, listeners), messages = rng.choice(arcs, 3000).T, rng.integers(4, size=3000)
    slips = rng.random(3000) < 0.03  # So that an agent that only listens is the most consistent.
    log = {"speaker": speakers, "listener": listeners, "message": messages}
    log["speaker_action"] = (messages + shifts[speakers, 0] + slips) % 4
    log["listener_action"] = (messages + shifts[listeners, 1]) % 4
    assert netcomm_env.metrics.dialect_sizes(log) == expected
