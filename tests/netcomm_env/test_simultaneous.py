"""The simultaneous form, on every kind of game."""

import copy
import itertools
import runpy
from collections import Counter, defaultdict
from pathlib import Path

import cloudpickle
import networkx as nx
import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test
from pettingzoo.utils import BaseParallelWrapper

import pattern_env  # noqa: F401  (It registers its IDs.)
from netcomm_env import make, make_parallel, make_sb3, play, registry
from netcomm_env.policies import FixedCode
from netcomm_env.wrappers import RecordMetrics

SMALL = {"n_agents": 5, "n_dots": 4, "message_length": 3, "vocab_size": 2, "n_patterns": 64}
GAMES = {
    "coordination": ("ring-v0", {"n_agents": 7}),
    "pattern": ("pattern-ring-v0", SMALL),
    "stepwise": ("pattern-ring-v0", {**SMALL, "stepwise": True}),
    "free drawing": ("pattern-ring-v0", {**SMALL, "n_dots": 8, "free_drawing": True, "dot_rewards": True}),
    "one pair": ("pattern-v0", {name: value for name, value in SMALL.items() if name != "n_agents"}),
    "signalling": ("signalling-ring-v0", {"n_agents": 7}),
}


def together(id="ring-v0", **options):
    return make_parallel(id, simultaneous=True, **options)


@pytest.fixture
def signalling(monkeypatch):
    """Register the example's game for one test."""
    for table in ("_entries", "_games"):
        # Other tests import the example as a module, which registers another class under these names.
        kept = {key: value for key, value in getattr(registry, table).items() if "signalling" not in str(key)}
        monkeypatch.setattr(registry, table, kept)
    monkeypatch.setattr(registry.gymnasium, "register", lambda *_, **__: None)
    monkeypatch.setattr(registry.pettingzoo, "register", lambda *_, **__: None)
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "signalling.py"))


@pytest.fixture(params=GAMES)
def new_game(request):
    if request.param == "signalling":
        request.getfixturevalue("signalling")
    id, options = GAMES[request.param]
    return lambda **more: together(id, **options, **more)


def steps(env, episodes, policy=None, seed=0):
    """Yield (observations, infos, actions, rewards) for each step. Only the acting agents are given actions."""
    for number, name in enumerate(env.possible_agents):
        env.action_space(name).seed(number)
    for episode in range(episodes):
        seen, infos = env.reset(seed=None if episode else seed)
        while env.agents:
            acting = [name for name in env.agents if infos[name]["acting"]]
            actions = {name: policy(seen[name]) if policy else env.action_space(name).sample() for name in acting}
            after, rewards, _, _, news = env.step(actions)
            yield seen, infos, actions, rewards
            seen, infos = after, news


def node(name):
    return int(name.rpartition("_")[2])


def matchings(env, count, seed=0):
    """Return the (first, second) nodes of each pair, for `count` matchings."""
    found = []
    for number in range(count):
        infos = env.reset(seed=None if number else seed)[1]
        found.append([(node(name), info["partner"]) for name, info in infos.items() if info["acting"]])
    return found


def recorded(env, episodes, policy=None):
    env = RecordMetrics(env)
    list(steps(env, episodes, policy))
    return env


def least_used(observation):
    return int(observation[5:9].argmin())


def coded(observation):
    return FixedCode().act(observation[:9])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", [{}, {"continuing": True, "max_cycles": 5}])
def test_pettingzoos_checks_pass(new_game, form):
    parallel_api_test(new_game(**form), num_cycles=20)
    parallel_seed_test(lambda: new_game(**form), num_cycles=20)


def test_observations_and_states_are_in_their_spaces_and_infos_keep_their_keys(new_game):
    env, keys = new_game(), set()
    for seen, infos, _, _ in steps(env, 10):
        assert all(env.observation_space(name).contains(seen[name]) for name in env.possible_agents)
        assert env.state_space.contains(env.state())
        keys |= {tuple((key, type(value)) for key, value in sorted(info.items())) for info in infos.values()}
    assert len(keys) == 1 and {kind for _, kind in keys.pop()} <= {int, float}


@pytest.mark.slow
def test_the_log_holds_what_each_pair_was_paid(new_game):
    env, paid, met = RecordMetrics(new_game()), Counter(), Counter()
    for _, _, _, rewards in steps(env, 40):
        paid.update(rewards)
    log, game, names = env.log, env.game, env.possible_agents
    for side, (role, column) in enumerate(zip(game.roles, game.reward_columns, strict=True)):
        for player, reward in zip(log[role], log[column], strict=True):
            met[names[player + env.config.roster.offsets[side]]] += float(reward)
    assert dict(met) == pytest.approx(dict(paid), abs=1e-4) and any(paid.values())
    assert len(log[game.roles[0]]) == env.simulation.round


def test_a_copy_goes_on_as_the_original_does(new_game):
    env = new_game()
    list(itertools.islice(steps(env, 5), 3))
    twins = [copy.deepcopy(env), cloudpickle.loads(cloudpickle.dumps(env))]
    for _ in range(12):
        actions = {name: env.action_space(name).sample() for name in env.agents}
        results = [each.step(actions) if actions else each.reset() for each in (env, *twins)]
        for result in results[1:]:
            np.testing.assert_equal(result, results[0])


def test_pairs_follow_edges_and_leave_no_two_neighbours_free(each_id):
    env = together(each_id[0], sit_out=0, **each_id[1])
    drawn = matchings(env, 150)
    for pairs in drawn:
        players = [player for pair in pairs for player in pair]
        assert len(set(players)) == len(players)
        assert all(env.graph.has_edge(*pair) for pair in pairs)
        assert not env.graph.subgraph(set(env.graph) - set(players)).edges
    assert {frozenset(pair) for pairs in drawn for pair in pairs} == set(map(frozenset, env.graph.edges))


def exact_chances(graph, weighted):
    """Return each ordered pair's chance to meet, by going through every order of the agents and every choice."""
    chances, orders = Counter(), list(itertools.permutations(graph))

    def go_on(order, taken, chance):
        if not order:
            return
        free = {} if order[0] in taken else {n: edge for n, edge in graph[order[0]].items() if n not in taken}
        weights = {other: edge["weight"] if weighted else 1 for other, edge in free.items()}
        for other, weight in weights.items():
            chances[order[0], other] += (share := chance * weight / sum(weights.values()))
            go_on(order[1:], taken | {order[0], other}, share)
        if not free:
            go_on(order[1:], taken, chance)

    for order in orders:
        go_on(order, set(), 1 / len(orders))
    return chances


@pytest.mark.parametrize("weighted", [False, True])
def test_pairs_meet_as_often_as_the_rule_says(weighted):
    graph = nx.empty_graph(5)
    graph.add_weighted_edges_from([(0, 1, 9), (0, 2, 1), (0, 3, 3), (1, 2, 0.5), (2, 3, 6), (3, 4, 1)])
    drawn = matchings(together("graph-v0", graph=graph, weighted=weighted, sit_out=0), 3000)
    found = {pair: count / 3000 for pair, count in Counter(itertools.chain(*drawn)).items()}
    assert found == pytest.approx(dict(exact_chances(graph, weighted)), abs=0.03)
    assert found != pytest.approx(dict(exact_chances(graph, not weighted)), abs=0.03)


@pytest.mark.parametrize(("options", "chance"), [({"sit_out": 0}, 0), ({}, 0.05), ({"sit_out": 0.3}, 0.3)])
def test_pairs_sit_out_by_chance(options, chance):
    sizes = [len(pairs) for pairs in matchings(together("clique-v0", n_agents=20, **options), 500)]
    assert np.mean(sizes) / 10 == pytest.approx(1 - chance, abs=0.02 if chance else 0)


def test_some_pair_always_plays():
    assert all(matchings(together(n_agents=3, sit_out=0.9), 100))


def test_the_seed_decides_the_matchings():
    env = pettingzoo.make("parallel", "netcomm/ring-v0", simultaneous=True)
    assert matchings(env, 20, seed=1) == matchings(env, 20, seed=1) != matchings(env, 20, seed=2)


@pytest.mark.parametrize(("episodes", "form"), [(200, {}), (1, {"continuing": True, "max_cycles": 200})])
def test_observations_and_rewards_are_those_of_a_naive_model(episodes, form):
    env, past, said = together(n_agents=7, history=6, penalty_weight=2, sit_out=0.2, **form), defaultdict(list), {}
    for seen, infos, actions, rewards in steps(env, episodes):
        due = dict.fromkeys(env.possible_agents, 0.0)
        for name in env.possible_agents:
            assert seen[name][5:9] == pytest.approx([past[name][-6:].count(action) / 6 for action in range(4)])
            if name not in actions and name not in said:  # The unmatched, and listeners before their turn.
                assert not seen[name][:5].any() and not seen[name][9:].any()
        for listener in actions if said else ():
            speaker = f"agent_{infos[listener]['partner']}"
            assert seen[listener][:5].tolist() == [0, *np.eye(4)[said[speaker] // 4]]
            assert seen[speaker][9:].tolist() == [0, *np.eye(4)[said[speaker] // 4], *np.eye(4)[said[speaker] % 4]]
            for name, choice in [(speaker, said[speaker]), (listener, actions[listener])]:
                past[name].append(choice % 4)
                share = past[name][-6:].count(choice % 4) / len(past[name][-6:])
                penalty = 2 * min(0, 1 / 4 - share) * (len(past[name]) > 1)
                due[name] = (said[speaker] % 4 == actions[listener] % 4) + penalty
        assert rewards == pytest.approx(due)
        said = {} if said else actions
    assert min(map(len, past.values())) > 100


def test_each_signalling_pair_has_its_own_state_and_reward(signalling):
    played, differed = steps(together("signalling-ring-v0", n_agents=8), 100), 0
    for (states, _, sent, early), (heard, infos, named, rewards) in zip(played, played, strict=True):
        due = dict.fromkeys(rewards, 0.0)
        for receiver, guess in named.items():
            sender = f"sender_{infos[receiver]['partner']}"
            assert heard[receiver] == sent[sender]
            due[sender] = due[receiver] = float(guess == states[sender])
        assert rewards == due and not any(early.values())
        differed += len({int(states[sender]) for sender in sent}) > 1
    assert differed > 60


@pytest.mark.parametrize("kind", ["pattern", "stepwise", "free drawing"])
def test_each_pattern_round_is_the_one_that_a_lone_pair_plays(kind):
    """A round's pattern follows from its number, so the AEC game can replay each pair's actions in order."""
    id, options = GAMES[kind]
    options = {**options, "length_cost": 0.01}
    env, rounds = RecordMetrics(together(id, **options)), defaultdict(list)
    numbers, lengths = {}, set()
    for seen, infos, actions, _ in steps(env, 12):
        for name, action in actions.items():
            pair = (node(name), infos[name]["partner"])[:: 1 if name.startswith("describer") else -1]
            rounds[len(lengths), pair].append((seen[name], action))
        if not env.agents:
            log = env.log
            for number in range(len(numbers), len(log["reward"])):
                numbers[number] = len(lengths), (log["describer"][number], log["drawer"][number])
            lengths.add(len(numbers))
    alone = RecordMetrics(make(id, max_cycles=len(numbers), **options))
    alone.reset(seed=0)
    for key in numbers.values():
        for observation, action in rounds[key]:
            np.testing.assert_array_equal(alone.last()[0], observation)
            alone.step(action)
    assert len(numbers) > 12 and env.log["reward"] == pytest.approx(alone.log["reward"])


def test_everyone_terminates_after_a_round_and_only_a_seed_clears_the_histories():
    env = together(n_agents=5)
    env.reset(seed=0)
    actions = dict.fromkeys(env.agents, 2)
    assert not any(env.step(actions)[2].values())
    last, _, terminated, truncated, _ = env.step(actions)
    assert all(terminated.values()) and not any(truncated.values()) and not env.agents
    with pytest.raises(Exception, match="call reset"):
        env.step(actions)
    counts = np.array([row[5:9] for row in last.values()])
    assert counts[:, 2].any()
    np.testing.assert_array_equal([row[5:9] for row in env.reset()[0].values()], counts)
    assert not np.any([row[5:9] for row in env.reset(seed=0)[0].values()])


def test_the_continuing_form_is_truncated_and_then_starts_afresh():
    env = together(continuing=True, max_cycles=3)
    env.reset(seed=0)
    ends = [env.step(dict.fromkeys(env.agents, 2))[2:4] for _ in range(6)]
    assert [set(truncated.values()) for _, truncated in ends] == [{False}] * 5 + [{True}]
    assert not any(any(terminated.values()) for terminated, _ in ends)
    assert not np.any([row[5:9] for row in env.reset()[0].values()])


def test_both_forms_play_the_same_matchings(new_game):
    def pairs(env):
        return [env.log[role].tolist() for role in env.game.roles]

    assert pairs(recorded(new_game(), 8)) == pairs(recorded(new_game(continuing=True, max_cycles=8), 1))


@pytest.mark.parametrize(("episodes", "form"), [(30, {}), (1, {"continuing": True, "max_cycles": 30})])
def test_a_schedule_counts_meetings_and_acts_before_the_next_matching(episodes, form):
    before, after = nx.Graph([(0, 1), (2, 3)]), nx.Graph([(0, 2), (1, 3)])
    schedule = [{"round": 39, "graph": after, "replace": [0]}, {"round": 50, "commit": [1], "code": [3, 3, 3, 3]}]
    env = RecordMetrics(together("graph-v0", graph=before, schedule=schedule, sit_out=0, **form))
    starts = list(steps(env, episodes, lambda _: 0))[::2]
    log = env.log
    assert abs(log["speaker"] - log["listener"]).tolist() == [1] * 40 + [2] * 20
    assert [infos["agent_0"]["generation"] for _, infos, _, _ in starts] == [0] * 20 + [1] * 10
    assert [round(100 * seen["agent_0"][5]) for seen, _, _, _ in starts] == [*range(20), *range(10)]
    assert [infos["agent_1"]["committed"] for _, infos, _, _ in starts] == [0] * 25 + [1] * 5
    own = np.where(log["speaker"] == 1, log["speaker_action"], log["listener_action"])
    assert own[(log["speaker"] == 1) | (log["listener"] == 1)].tolist() == [0] * 25 + [3] * 5


def test_metrics_count_only_the_rounds_that_were_played():
    metrics = recorded(together(n_agents=9, sit_out=0.5), 600, coded).metrics(window=100)
    assert metrics["success"] == 1 and metrics["reward"] > 0.95


def test_metrics_follow_a_wrapper_that_changes_rewards():
    class Tenfold(BaseParallelWrapper):
        def step(self, actions):
            seen, rewards, *rest = self.env.step(actions)
            return seen, {name: 10 * reward for name, reward in rewards.items()}, *rest

    plain, scaled = recorded(together(), 30).log, recorded(Tenfold(together()), 30).log
    for column in ("speaker_reward", "listener_reward"):
        assert scaled[column] == pytest.approx(10 * plain[column], abs=1e-5)


def test_success_can_be_had_on_an_odd_ring_with_no_channel():
    """Neighbours take turns between two codes, in each of which a speaker's action is the other's listening one."""
    env = RecordMetrics(together(n_agents=9, message_noise=1))
    for episode in range(400):
        env.reset(seed=None if episode else 0)
        for turn in range(2):
            env.step({name: (node(name) + turn) % 2 for name in env.agents})
    metrics = env.metrics()
    assert metrics["success"] > 0.85 and metrics["reward"] < 0.7


@pytest.mark.slow
def test_playing_in_every_round_is_a_clock_and_sitting_out_stops_it():
    clock, stopped = (
        recorded(together("clique-v0", message_noise=1, **form), 1500, least_used).metrics(window=1000)
        for form in ({"sit_out": 0}, {})
    )
    assert clock["success"] == 1 and clock["reward"] > 0.99
    assert stopped["success"] == pytest.approx(0.25, abs=0.05)


def test_a_matching_takes_games_from_the_hub():
    options = {"n_agents": 20, "graph_seed": 0}
    one_by_one = RecordMetrics(make("scale-free-v0", max_cycles=3000, **options))
    list(play(one_by_one, FixedCode(), seed=0))
    hub = max(one_by_one.graph, key=one_by_one.graph.degree)
    usual, matched = (
        np.mean((log["speaker"] == hub) | (log["listener"] == hub))
        for log in (one_by_one.log, recorded(together("scale-free-v0", **options), 400).log)
    )
    assert matched < 0.15 and usual > matched + 0.05


@pytest.mark.slow
@pytest.mark.parametrize(
    ("form", "n_steps", "truncated"),
    [({"max_cycles": 2}, 4, True), ({"simultaneous": True}, 2, False)],
)
def test_sb3s_infos_at_done_are_those_of_the_last_step(form, n_steps, truncated):
    env = make_sb3("ring-v0", 2, 0, n_agents=2, **form)
    env.reset()
    for _ in range(n_steps):
        seen, rewards, dones, infos = env.step(np.zeros(4, int))
    assert dones.all() and (rewards > 0).all()
    assert [(info["success"], info["TimeLimit.truncated"]) for info in infos] == [(1, truncated)] * 4
    assert [info["success"] for info in env.reset_infos] == [0] * 4
    assert all(info["terminal_observation"][5] > 0 for info in infos)
    assert seen[:, 5].any() != truncated  # Histories survive a termination alone.


def test_sb3s_copies_play_the_games_of_their_own_seeds():
    env = RecordMetrics(make_sb3("ring-v0", 2, 5, simultaneous=True, sit_out=0.3))
    seen = env.reset()
    for _ in range(40):
        seen = env.step(np.array([coded(row) for row in seen]))[0]
    for game in range(2):
        alone = RecordMetrics(together(sit_out=0.3))
        list(steps(alone, 20, coded, seed=5 + game))
        np.testing.assert_equal(env.log_of(game), alone.log)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"simultaneous": False, "sit_out": 0.1}, "sit_out has no effect"),
        ({"simultaneous": "yes"}, "true or false"),
        ({"sit_out": 1}, "at most 0.9"),
        ({"max_cycles": 5}, "continuing=True"),
        ({"continuing": True, "max_cycles": 0}, "at least 1"),
        ({"pairing": lambda graph, rng, count: None}, "leave pairing out"),
        ({"continuing": True, "max_cycles": 4, "schedule": [{"round": 16, "replace": [0]}]}, "would never happen"),
    ],
)
def test_what_cannot_be_played_is_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        make_parallel("ring-v0", **{"simultaneous": True, **options})


def test_a_missing_action_is_named_and_plays_nothing():
    env = together()
    *others, last = (name for name, info in env.reset(seed=0)[1].items() if info["acting"])
    with pytest.raises(ValueError, match=f"turn of {last}"):
        env.step(dict.fromkeys(others, 0))
    assert not any(env.step(dict.fromkeys(env.agents, 0))[2].values())
