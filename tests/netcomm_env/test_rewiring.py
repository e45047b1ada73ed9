import gc
import itertools
import weakref

import networkx as nx
import numpy as np
import pytest

import netcomm_env
from netcomm_env import Config
from netcomm_env.evaluation.teams import Policies
from netcomm_env.policies import ConstantPolicy, FixedCode, RandomPolicy
from netcomm_env.simulation import Simulation
from netcomm_env.society.rewiring import Outcomes
from netcomm_env.society.ties import DropFailedTies


def edges(graph):
    return sorted(graph.edges if graph.is_directed() else map(tuple, map(sorted, graph.edges)))


def outcomes(rounds):
    """From rows of (speaker, listener, score)."""
    table = np.array(rounds)
    return Outcomes(table[:, :2].astype(int), np.array([table[:, 2]] * 2), table[:, 2])


class Turning:
    """Makes a star around the next agent each time, and keeps what it is given."""

    def __init__(self):
        self.calls = []

    def __call__(self, graph, rounds, rng):
        self.calls.append((edges(graph), rounds, rng.random()))
        centre = len(self.calls) % len(graph)
        return nx.Graph((centre, node) for node in graph if node != centre)


def play(env, count, policy=None, seed=0):
    steps = netcomm_env.play(env, policy or RandomPolicy(), seed=seed)
    return list(itertools.islice(steps, 2 * count))


def test_the_rule_gets_the_rounds_since_the_last_rewiring_and_its_graph_is_played_on():
    env = netcomm_env.make("ring-v0", n_agents=5, rewire=(rule := Turning()), rewire_every=20)
    steps = play(env, 70)
    pairs = np.array([int(step.agent[6:]) for step in steps]).reshape(-1, 2)
    rewards = np.array([step.reward for step in steps], np.float32).reshape(-1, 2)
    matches = [step.action % 4 == step.partner_action % 4 for step in steps[::2]]
    assert len(rule.calls) == 3
    assert rule.calls[0][0] == edges(nx.cycle_graph(5))
    assert rule.calls[1][0] == [(0, 1), (1, 2), (1, 3), (1, 4)]
    for number, (_, rounds, _) in enumerate(rule.calls):
        span = slice(20 * number, 20 * number + 20)
        assert (rounds.players == pairs[span]).all() and (rounds.rewards == rewards[span].T).all()
        assert rounds.scores.tolist() == matches[span]
        assert (pairs[span.stop :][:20] == number + 1).any(axis=1).all()
    assert len({draw for *_, draw in rule.calls}) == 3
    assert env.graph.degree[3] == 4 and nx.is_frozen(env.graph)
    env.reset()
    assert edges(env.graph) == edges(nx.cycle_graph(5))


def test_a_rule_that_changes_nothing_changes_nothing():
    plain, kept = (
        play(netcomm_env.make("small-world-v0", **more), 60)
        for more in ({}, {"rewire": lambda graph, rounds, rng: graph, "rewire_every": 7})
    )
    assert [(step.agent, step.reward) for step in plain] == [(step.agent, step.reward) for step in kept]


def test_each_game_of_the_vector_view_is_the_game_of_its_seed():
    options = {"rewire": "drop-failed", "rewire_every": 10}
    vector = netcomm_env.make_vec("ring-v0", 3, **options)
    seen, _ = vector.reset(seed=4)
    for _ in range(2 * 35):
        seen, *_ = vector.step(seen[:, 1:5].argmax(1) * 4 + (seen[:, 1] > 0.5))
    for copy, graph in enumerate(vector.graphs):
        env = netcomm_env.make("ring-v0", **options)
        play(env, 35, lambda seen: seen[1:5].argmax() * 4 + (seen[1] > 0.5), seed=4 + copy)
        assert edges(env.graph) == edges(graph) != edges(nx.cycle_graph(10))


def test_the_gymnasium_view_counts_the_learners_rounds():
    env = netcomm_env.make_gym("ring-v0", agent=1, rewire=(rule := Turning()), rewire_every=5)
    env.reset(seed=0)
    partners = [env.step(0)[4]["partner"] for _ in range(14)]
    assert [len(rounds) for _, rounds, _ in rule.calls] == [5, 5]
    assert partners[9:] == [2] * 5


def test_the_simultaneous_form_rewires_between_matchings():
    env = netcomm_env.make_parallel("ring-v0", simultaneous=True, rewire=(rule := Turning()), rewire_every=7)
    env.reset(seed=0)
    while len(rule.calls) < 3:
        env.step(dict.fromkeys(env.agents, 0)) if env.agents else env.reset()
    assert 7 <= len(rule.calls[0][1]) < 12
    assert sum(len(rounds) for _, rounds, _ in rule.calls) == 21 == env.simulation.round
    assert (rule.calls[2][1].players == 2).any(axis=1).all()


def test_a_scheduled_graph_replaces_the_rewired_one_and_the_rule_sees_only_rounds_on_it():
    schedule = [{"round": 25, "graph": "clique-v0"}, {"round": 40, "graph": "ring-v0"}]
    env = netcomm_env.make("ring-v0", n_agents=4, rewire=(rule := Turning()), rewire_every=10, schedule=schedule)
    play(env, 41)
    assert [len(rounds) for _, rounds, _ in rule.calls] == [10, 10, 5, 10]
    assert rule.calls[2][0] == edges(nx.complete_graph(4))
    assert edges(env.graph) == edges(nx.cycle_graph(4))


def ageing(graph, rounds, rng):
    """Depends on all that must be saved: attributes, the order of the edges, the rounds and the generator."""
    for *_, data in graph.edges(data=True):
        data["age"] = data.get("age", 0) + np.float32(rounds.rewards.sum())
    graph.graph["turn"] = graph.graph.get("turn", 0) + 1
    graph.nodes[0]["first"] = str(list(graph.edges)[graph.graph["turn"]])
    return DropFailedTies()(graph, rounds, rng)


@pytest.mark.parametrize("id", ["small-world-v0", "referential-ring-v0"])
@pytest.mark.parametrize("stop", [5, 10, 17, 25, 28])
def test_a_snapshot_goes_on_exactly(id, stop):
    config = Config.of(id, rewire=ageing, rewire_every=10, schedule=[{"round": 25, "graph": "small-world-v0"}])

    def play_to(simulation, end):
        while simulation.round < end:
            if simulation.over:
                simulation.reset(None)
            simulation.step(simulation.game.action_batches[simulation.side].blank(2))

    whole, resumed = Simulation(config, 2), Simulation(config, 2)
    whole.reset(3)
    resumed.reset(3)
    play_to(whole, stop)
    resumed.restore(whole.snapshot())
    for simulation in (whole, resumed):
        play_to(simulation, 45)
    assert whole.society.graphs[1].graph["turn"] == 2
    assert all(map(nx.utils.graphs_equal, whole.society.graphs, resumed.society.graphs))
    assert whole.notes() == resumed.notes()


def test_forks_and_probes_never_rewire():
    env = netcomm_env.make("ring-v0", n_agents=4, rewire=(rule := Turning()), rewire_every=10)
    play(env, 15)
    log = netcomm_env.FrozenAgents(env.simulation, Policies(env.config, FixedCode())).play_on(50)
    netcomm_env.probe(env, FixedCode())
    assert len(rule.calls) == 1
    assert ((log["speaker"] == 1) | (log["listener"] == 1)).all()


def test_old_graphs_are_let_go():
    env, graphs = netcomm_env.make("ring-v0", rewire="drop-failed", rewire_every=2), []
    for _ in zip(range(200), netcomm_env.play(env, RandomPolicy(), seed=0), strict=False):
        graphs.append(weakref.ref(env.graph))
    gc.collect()
    assert len({id(graph()) for graph in graphs if graph() is not None}) == 2  # The first and the last.


def test_rounds_cannot_be_skipped_without_their_outcomes():
    simulation = Simulation(Config.of("ring-v0", rewire="drop-failed", rewire_every=3))
    simulation.reset(0)
    for number, told in ((2, None), (2, outcomes([(0, 1, 0)])), (4, outcomes([(0, 1, 0)] * 4))):
        with pytest.raises(ValueError, match="cannot take rewire"):
            simulation.skip_to(number, told)
    simulation.skip_to(3, outcomes([(0, 1, 0)] * 3))
    assert not simulation.graph.has_edge(0, 1) and simulation.next_change == 6


def without(graph, *dropped):
    graph.remove_edges_from(dropped)
    return graph


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda graph: None, "must return a NetworkX graph"),
        (lambda graph: nx.path_graph(3), "node 3 is missing"),
        (lambda graph: nx.path_graph(5), "node 4 is new"),
        (lambda graph: without(graph, (0, 1), (0, 3)), "node 0 is isolated"),
        (lambda graph: nx.Graph([*graph.edges, (2, 2)]), "self-loop"),
        (nx.DiGraph, "must stay undirected"),
        (nx.MultiGraph, "multigraph"),
        (lambda graph: nx.Graph((a, b, {"weight": -1}) for a, b in graph.edges), "weight -1"),
        (lambda graph: nx.Graph((a, b, {"weight": 0}) for a, b in graph.edges), "weight 0"),
    ],
)
def test_an_unplayable_graph_is_refused(change, message):
    env = netcomm_env.make("ring-v0", n_agents=4, weighted=True, rewire=lambda g, *_: change(g), rewire_every=3)
    with pytest.raises(ValueError, match=f"rewire returned no playable graph for round 3: .*{message}"):
        play(env, 4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rewire_every": 5}, "no effect without rewire"),
        ({"rewire": "drop-failures"}, "did you mean 'drop-failed'"),
        ({"rewire": 3}, "must be a function"),
        ({"rewire": "no_such_module:rule"}, "cannot be imported"),
        ({"rewire": {"rule": "drop-failed", "most": 0}}, "most must be at least 1"),
        ({"rewire": "drop-failed", "rewire_every": 0}, "at least 1"),
        ({"rewire": "drop-failed", "rewire_every": 10**9, "max_cycles": 10**9}, "lower rewire_every"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        netcomm_env.make("ring-v0", **options)


def test_only_failed_ties_move_and_take_their_weight_along():
    graph = nx.cycle_graph(6)
    graph.edges[0, 1]["weight"] = 7
    rounds = outcomes([(0, 1, 0), (1, 0, 0), (0, 1, 1), (2, 3, 1), (3, 2, 0), (4, 5, 1), (0, 3, 0)])
    found = set()
    for seed in range(60):
        after = DropFailedTies()(graph, rounds, np.random.default_rng(seed))
        (new,) = set(edges(after)) - set(edges(graph))
        assert set(edges(graph)) - set(edges(after)) == {(0, 1)} and after.edges[new] == {"weight": 7}
        found.add(new)
    assert found == {(0, 2), (0, 3), (0, 4), (1, 3), (1, 4), (1, 5)}


def test_the_rules_options():
    graph, rounds = nx.cycle_graph(9), outcomes([(0, 1, 0.3), (0, 1, 0.3), (3, 4, 0.1), (6, 7, 0.6)])

    def dropped(**options):
        return set(edges(graph)) - set(edges(DropFailedTies(**options)(graph, rounds, np.random.default_rng(0))))

    assert dropped() == {(0, 1), (3, 4)}
    assert dropped(threshold=0.7) == {(0, 1), (3, 4), (6, 7)}
    assert dropped(most=1) == {(3, 4)}
    assert dropped(min_rounds=2) == {(0, 1)}


@pytest.mark.parametrize("graph", [nx.star_graph(5), nx.path_graph(2), nx.path_graph(6), nx.complete_graph(4)])
def test_nobody_is_left_isolated_though_every_tie_fails(graph):
    rng, count = np.random.default_rng(0), graph.number_of_edges()
    for _ in range(50):
        graph = DropFailedTies()(graph, outcomes([(*edge, 0) for edge in graph.edges]), rng)
        assert not list(nx.isolates(graph)) and not nx.number_of_selfloops(graph) and len(graph.edges) == count


def test_on_a_directed_graph_the_speaker_finds_a_new_listener():
    graph = nx.DiGraph([(0, 1), (1, 0), (2, 1), (1, 2), (2, 3), (3, 2)])
    rounds = outcomes([(0, 1, 0), (1, 0, 1), (2, 3, 0)])  # Nobody else speaks to agent 3.
    after = DropFailedTies()(graph, rounds, np.random.default_rng(0))
    assert set(graph.edges) - set(after.edges) == {(0, 1)}
    assert set(after.edges) - set(graph.edges) in ({(0, 2)}, {(0, 3)})


def test_ties_sort_two_fixed_codes_apart():
    policies = {f"agent_{number}": ConstantPolicy(number % 2) for number in range(12)}
    env = netcomm_env.make("ring-v0", n_agents=12, rewire="drop-failed", rewire_every=30)
    play(env, 900, policies)
    assert sum((one + other) % 2 for one, other in env.graph.edges) <= 1  # All twelve did at first.


def test_a_directed_graph_stays_directed_through_rewiring_and_a_schedule():
    schedule = [{"round": 30, "graph": "ring-v0"}, {"round": 40, "graph": nx.DiGraph([(2, 0), (2, 1), (2, 3), (2, 4)])}]
    options = {"n_agents": 5, "directed": True, "rewire": "drop-failed", "rewire_every": 10, "schedule": schedule}
    env = netcomm_env.make("small-world-v0", shortcut_probability=1, **options)
    steps, graphs = netcomm_env.play(env, RandomPolicy(), seed=0), []
    env.reset(seed=0)
    for _ in range(50):
        graphs.append(env.graph)
        speaking, _ = next(steps), next(steps)
        assert graphs[-1].has_edge(int(speaking.agent[6:]), int(speaking.partner[6:]))
    assert all(graph.is_directed() for graph in graphs)
    assert edges(graphs[29]) != edges(graphs[0])
    assert edges(graphs[30]) == [(0, 1), (1, 2), (2, 3), (3, 4), (4, 0)]
    assert edges(graphs[40]) == [(2, 0), (2, 1), (2, 3), (2, 4)]
    assert env.config.settings()["schedule"][0]["graph"] == {"id": "ring-v0", "n_agents": 5}


def test_a_clique_that_is_too_large_to_list_is_refused_at_once():
    with pytest.raises(ValueError, match="the limit is 3,000,000"):
        netcomm_env.make_vec("clique-v0", n_agents=20_000, rewire="drop-failed").reset(seed=0)


@pytest.mark.parametrize("name", ["directed", "rewire_every"])
def test_a_game_cannot_take_the_name_of_a_societys_option(name, monkeypatch):
    game = type("Clashing", (netcomm_env.games.coordination.Coordination,), {"__annotations__": {name: int}, name: 1})
    entries = netcomm_env.registry.entries()
    monkeypatch.setitem(entries, "clashing-v0", entries["ring-v0"]._replace(game=game))
    with pytest.raises(ValueError, match=f"two options called '{name}'"):
        Config.of("clashing-v0")
