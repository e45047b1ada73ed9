import networkx as nx
import numpy as np
import pytest
from scipy import stats

from netcomm_env import make, make_gym, metrics, play, probe
from netcomm_env.measures.structure import MAX_SOURCES
from netcomm_env.policies import ConstantPolicy, FixedCode, RandomPolicy
from netcomm_env.society.topology.drawn import Communities, ScaleFree
from netcomm_env.wrappers import RecordMetrics

APART = {"within_probability": 1, "between_probability": 0}
OTHER = [1, 2, 3, 0]


def graph_of(id, **options):
    env = make(id, **options)
    env.reset(seed=0)
    return env.unwrapped.graph


def named(policies):
    return {f"agent_{number}": policy for number, policy in enumerate(policies)}


def deaf(listener):
    return lambda observation: (FixedCode() if observation[0] else listener).act(observation)


def test_the_new_graphs_are_those_of_networkx():
    assert nx.is_isomorphic(graph_of("lattice-v0", n_agents=12), nx.grid_2d_graph(3, 4, periodic=True))
    assert nx.is_isomorphic(graph_of("lattice-v0", n_agents=12, n_rows=2, periodic=False), nx.grid_2d_graph(2, 6))
    rng, blocks = np.random.default_rng(0), np.full((3, 3), 0.1) + 0.7 * np.eye(3)
    for ours, theirs in [
        (ScaleFree(30), lambda seed: nx.barabasi_albert_graph(30, 2, seed=seed)),
        (Communities(20, False, 3, 0.8, 0.1), lambda seed: nx.stochastic_block_model([7, 7, 6], blocks, seed=seed)),
    ]:
        samples = [ours.draw(rng) for _ in range(200)], [theirs(seed) for seed in range(200)]
        for measure in (nx.average_clustering, lambda graph: np.var([degree for _, degree in graph.degree])):
            assert stats.ttest_ind(*([measure(graph) for graph in sample] for sample in samples)).pvalue > 0.001


def test_graph_statistics_match_networkx():
    club = nx.karate_club_graph()
    found = metrics.graph_statistics(club)
    assert found["clustering"] == pytest.approx(nx.average_clustering(club))
    assert found["path_length"] == pytest.approx(nx.average_shortest_path_length(club))
    assert (found["mean_degree"], found["degree_variance"]) == pytest.approx((78 * 2 / 34, 14.595), abs=1e-3)
    assert 0.40 < found["modularity"] <= 0.4198  # The best split known.
    apart = metrics.graph_statistics(graph_of("communities-v0", **APART))
    assert (apart["n_components"], apart["modularity"], apart["path_length"]) == (2, 0.5, 1)
    mixed = graph_of("communities-v0", n_agents=30, within_probability=0.1, between_probability=0.3)
    assert (
        metrics.graph_statistics(mixed)["modularity"]
        > 0.1
        > 0
        > metrics.graph_statistics(mixed, np.arange(30) // 15)["modularity"]
    )
    large = graph_of("small-world-v0", n_agents=2 * MAX_SOURCES)
    assert metrics.graph_statistics(large)["path_length"] == pytest.approx(
        nx.average_shortest_path_length(large), rel=0.02
    )


def test_one_shared_code():
    found = probe(make("ring-v0"), FixedCode())
    assert (found.cross_play == 1).all() and found.by_distance() == dict.fromkeys(range(6), 1)
    assert found.causal_influence == pytest.approx(2, abs=0.05)


def test_two_dialects():
    env = RecordMetrics(make("communities-v0", max_cycles=2000, graph_seed=0, **APART))
    policies = named([FixedCode()] * 5 + [FixedCode(code=OTHER)] * 5)
    found = probe(env, policies)
    assert (found.cross_play == np.kron(np.eye(2), np.ones((5, 5)))).all()
    assert found.metrics()["cross_play_within_community"] == 1
    assert found.metrics()["cross_play_strangers"] == found.metrics()["cross_play_between_communities"] == 0
    list(play(env, policies, seed=0))
    assert metrics.dialect_sizes(env.log) == [5, 5]
    assert np.isnan(metrics.rounds_to_consensus(env.log))


def test_cross_play_runs_from_the_rows_speaker_to_the_columns_listener():
    def two_faced(observation):
        return FixedCode(code=None if observation[0] else OTHER).act(observation)

    assert probe(make("ring-v0", n_agents=2), named([two_faced, FixedCode()])).cross_play.tolist() == [[0, 1], [0, 1]]


@pytest.mark.parametrize("listener", [ConstantPolicy(), RandomPolicy()])
def test_listeners_who_ignore_the_message(listener):
    found = probe(make("ring-v0", n_agents=4), deaf(listener)).metrics()
    assert found["causal_influence"] < 0.02
    assert found["cross_play"] == pytest.approx(0.25, abs=0.04)


def test_consistency_without_influence():
    # Each plays the action that it has played least. Two such agents keep in step, and nobody listens.
    def in_step(observation):
        return 5 * int(observation[5:].argmin())

    env = RecordMetrics(make("ring-v0", n_agents=2, max_cycles=1000, history=3))
    list(play(env, in_step, seed=0))
    assert env.metrics()["listening_consistency"] == pytest.approx(1)
    assert probe(env, in_step).causal_influence == pytest.approx(0, abs=1e-9)


def test_a_large_population_is_probed_in_a_sample_with_neighbours_in_it():
    found = probe(make("ring-v0", n_agents=500), FixedCode(), rounds=3000)
    assert len(found.agents) <= 100 and found.metrics()["cross_play_neighbours"] == 1


def test_consensus_is_dated_and_committed_agents_keep_their_code():
    schedule = [{"commit": range(5), "code": OTHER}, {"round": 1500, "commit": range(10), "code": OTHER}]
    env = RecordMetrics(make("clique-v0", max_cycles=4000, schedule=schedule))
    steps = list(play(env, FixedCode(), seed=0))
    assert all(step.action % 4 == OTHER[step.action // 4] for step in steps if step.agent == "agent_0")
    assert env.metrics(window=100)["success"] == 1
    assert metrics.rounds_to_consensus(env.log, every=1000, window=100) == 2000


def test_a_newcomer_is_announced_starts_afresh_and_is_timed():
    class Slow:
        def __init__(self):
            self.rounds = 0

        def act(self, observation):
            self.rounds += 1
            return FixedCode(code=OTHER if self.rounds <= 50 else None).act(observation)

    env = RecordMetrics(make("ring-v0", max_cycles=2000, schedule=[{"round": 500, "replace": "agent_3"}]))
    policies = named([FixedCode()] * 10)
    steps = list(play(env, policies, seed=0, on_newcomer=lambda name: policies.update({name: Slow()})))
    assert not next(step for step in steps[1000:] if step.agent == "agent_3").observation[5:].any()
    assert [env.infos[name]["generation"] for name in env.possible_agents] == [0, 0, 0, 1] + [0] * 6
    assert metrics.rounds_to_learn(env.log, 3, start=500) == 50 + 70
    with pytest.raises(ValueError, match="on_newcomer"):
        next(play(env, policies))


def test_the_graph_changes_at_its_round_and_returns_at_reset():
    plain = RecordMetrics(make("ring-v0", max_cycles=400))
    env = RecordMetrics(make("ring-v0", max_cycles=400, schedule=[{"round": 200, "graph": nx.star_graph(9)}]))
    for each in (plain, env):
        list(play(each, FixedCode(), seed=0))
    assert (env.log["listener"][:200] == plain.log["listener"][:200]).all()
    assert not (env.log["listener"] * env.log["speaker"])[200:].any()
    assert env.unwrapped.graph.degree[0] == 9
    env.reset()
    assert env.unwrapped.graph.degree[0] == 2


def test_a_schedule_counts_the_learners_rounds_on_the_gymnasium_view():
    env = make_gym("ring-v0", agent=5, schedule=[{"round": 20, "graph": nx.star_graph(9), "replace": 5}])
    infos = [env.reset(seed=0)[1], *(env.step(0)[4] for _ in range(39))]
    assert {(info["partner"], info["generation"]) for info in infos[:20]} == {(4, 0), (6, 0)}
    assert {(info["partner"], info["generation"]) for info in infos[20:]} == {(0, 1)}


def test_a_later_graph_is_matched_by_name():
    env = make("graph-v0", graph=nx.path_graph("abc"), schedule=[{"graph": nx.path_graph("cab")}])
    env.reset()
    assert sorted(env.unwrapped.graph.edges) == [(0, 1), (0, 2)]
    with pytest.raises(ValueError, match="node 'x', which the game's graph lacks"):
        make("graph-v0", graph=nx.path_graph("abc"), schedule=[{"graph": nx.path_graph("abcx")}])


@pytest.mark.parametrize(
    ("event", "cause"),
    [
        ({"replace": [10]}, "there is no agent 10"),
        ({"commit": ["agent_-1"]}, "there is no agent"),
        ({"graph": nx.path_graph(11)}, "there is no agent 10"),
        ({"graph": nx.path_graph(9)}, "leaves node 9 isolated"),
        ({"graph": {"id": "random-v0", "edge_probability": 0}}, "hopeless"),
        ({"graph": {"id": "ring-v0", "n_agents": 5}}, "has 5 agents"),
        ({"round": 100, "replace": [0]}, "outside the run"),
        ({"round": -1, "replace": [0]}, "outside the run"),
        ({"commit": [0], "code": [0, 1]}, "each of 4 messages"),
        ({"round": 5}, "changes nothing"),
        ({"replce": [0]}, "did you mean 'replace'"),
    ],
)
def test_a_bad_schedule_is_refused_at_once(event, cause):
    with pytest.raises(ValueError, match=f"event 1 of the schedule: .*{cause}"):
        make("ring-v0", max_cycles=100, schedule=[event])
