"""A game from outside the package gets all that the bundled ones have."""

import copy
import itertools
import os
import pickle
import random
from dataclasses import replace
from functools import partial
from pathlib import Path

import gymnasium
import networkx as nx
import numpy as np
import pettingzoo
import pytest
import signalling
from gymnasium.spaces import Dict, Discrete
from gymnasium.utils.env_checker import check_env
from own_games import Asking, Pointing
from pettingzoo import test as zoo
from signalling import Signalling
from stable_baselines3.common import env_checker

import netcomm_env
from netcomm_env import check_game, contract, make, make_gym, make_parallel, make_sb3, make_vec, play, registry
from netcomm_env.simulation import Simulation
from netcomm_env.wrappers import RecordMetrics

IDS = ["signalling-v0", "signalling-ring-v0", "signalling-random-v0", "asking-v0", "asking-ring-v0", "pointing-ring-v0"]


def sampling(env):
    for number, agent in enumerate(env.possible_agents):
        env.action_space(agent).seed(number)
    return {agent: lambda _, agent=agent: env.action_space(agent).sample() for agent in env.possible_agents}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("id", IDS)
def test_the_libraries_accept_every_view(id):
    short = {"max_cycles": 60}
    zoo.api_test(make(id, **short), num_cycles=60)
    zoo.seed_test(lambda: make(id, **short))
    zoo.parallel_api_test(make_parallel(id, **short))
    zoo.parallel_seed_test(lambda: make_parallel(id, **short))
    zoo.state_test(make(id, **short), make_parallel(id, **short))
    for role in make(id).game.roles:
        check_env(make_gym(id, role=role, **short), skip_render_check=id != IDS[0])
        env_checker.check_env(make_gym(id, role=role, **short))
    vector = make_vec(id, 3)
    for _ in range(7):
        seen = vector.step(vector.action_space.sample())[0] if vector.simulation.started else vector.reset(seed=0)[0]
        assert seen in vector.observation_space


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_it_renders_and_is_in_the_registries():
    zoo.render_test(partial(make, "signalling-v0"))
    env = pettingzoo.make("aec", "netcomm/signalling-ring-v0", render_mode="ansi", n_signals=5)
    env.reset(seed=0)
    env.step(4)
    assert "plays 4, heard as 4" in env.render()
    assert gymnasium.make("netcomm/signalling-v0", n_states=7).action_space == Discrete(7)
    assert make_sb3("signalling-ring-v0", 2, 0).reset().shape == (40,)
    with pytest.raises(ValueError, match="use make_gym"):
        make_sb3("signalling-v0", n_signals=5)


@pytest.mark.parametrize("id", ["signalling-small-world-v0", "asking-ring-v0", "pointing-v0"])
def test_all_views_and_copies_play_one_game(id):
    options = {"message_noise": 0.4, "max_cycles": 140}  # Past the end of a block of dealt rounds.
    aec, parallel, vector = make(id, **options), make_parallel(id, **options), make_vec(id, 3, **options)
    policies = sampling(aec)
    for seed in (5, None):
        aec.reset(seed=seed and seed + 2)
        seen, rows = parallel.reset(seed=seed and seed + 2)[0], vector.reset(seed=seed)[0]
        twin = pickle.loads(pickle.dumps(copy.deepcopy(aec)))
        while parallel.agents:
            agent = aec.agent_selection
            np.testing.assert_equal([seen[agent], rows[2], twin.observe(agent)], [aec.observe(agent)] * 3)
            action = policies[agent](None)
            aec.step(action), twin.step(action)
            seen, paid, *_ = parallel.step({agent: action})
            rows, rewards, *_ = vector.step(np.array([action] * 3))
            assert paid == aec.rewards == twin.rewards and rewards[2] == paid[agent]


def test_each_of_three_turns_is_credited_with_the_rest_of_its_round():
    def asker(seen):
        return seen[0] if seen[1] == 0 else seen[1] - 1

    env = RecordMetrics(make("asking-v0", max_cycles=50))
    steps = list(play(env, {"asker_0": asker, "oracle_0": lambda seen: seen[seen[2]]}, seed=0))
    assert [(step.role, step.reward) for step in steps] == [("asker", 1), ("oracle", 2), ("asker", 1)] * 50
    question, answer, guess = steps[:3]
    assert (question.round_ended, answer.round_ended, guess.round_ended) == (False, True, True)
    assert question.next_observation is guess.observation and answer.partner_action == guess.action
    assert [step.episode_ended for step in steps] == [False] * 148 + [True] * 2
    assert replace(question, reward=0).next_observation is guess.observation
    assert env.metrics() == {"reward": 1.5, "asker_reward": 1, "oracle_reward": 2, "success": 1}


def test_noise_redraws_that_share_of_tokens_and_each_turn_has_its_own():
    env = RecordMetrics(make_vec("asking-v0", 2000, message_noise=0.6))
    env.reset(seed=0)
    for _ in range(3):
        env.step(np.zeros(2000, int))
    flipped = np.array([[env.log_of(game)[f"heard_{turn}"][0] for turn in (0, 1)] for game in range(2000)])
    assert flipped.mean(axis=0) == pytest.approx(0.3, abs=0.03)
    assert flipped.all(axis=1).mean() == pytest.approx(0.09, abs=0.02)


def test_memory_outlives_short_episodes_and_a_newcomer_has_none():
    env = make("pointing-v0", schedule=[{"round": 4, "replace": "walker_0"}])
    welcomed, policies = [], sampling(env)
    steps = [step for seed in (0, None, None) for step in play(env, policies, seed=seed, on_newcomer=welcomed.append)]
    assert [step.observation[1] for step in steps[::2]] == [0, 0] + [1] * 7
    assert [step.observation[1] for step in steps[1::2]] == [0, 0, 1, 1, 0, 0, 1, 1, 1]
    assert welcomed == ["walker_0"] and [info["generation"] for info in env.infos.values()] == [0, 1]
    assert env.infos["pointer_0"]["miss"] == pytest.approx(1 - steps[-1].reward)


def test_probes_equal_a_case_worked_by_hand():
    # Nodes 0 and 1 share a code. Node 2 has it shifted by one, so that it always fails with them.
    shifts = [0, 0, 1]
    policies = {f"sender_{node}": lambda state, by=by: (state + by) % 3 for node, by in enumerate(shifts)}
    policies |= {f"receiver_{node}": lambda signal, by=by: (signal - by) % 3 for node, by in enumerate(shifts)}
    found = netcomm_env.probe(make("signalling-ring-v0", n_agents=3), policies)
    assert found.cross_play.tolist() == [[1, 1, 0], [1, 1, 0], [0, 0, 1]]
    assert found.scrambled == pytest.approx(1 / 3, abs=0.1)
    assert found.causal_influence == pytest.approx(np.log2(3), abs=0.02)
    silent = netcomm_env.probe(
        make("signalling-ring-v0", n_agents=3), policies | {f"sender_{n}": lambda _: 0 for n in range(3)}
    )
    assert silent.metrics()["channel_gain"] == silent.metrics()["causal_influence"] == 0


@pytest.mark.parametrize("game", [Signalling, Asking, Pointing, registry.find("ring-v0")[1].game])
def test_a_sound_game_passes(game):
    assert check_game(game, message_noise=0.5) is None


@pytest.mark.parametrize(
    "form", [{}, {"stepwise": True, "length_cost": 0.1}, {"free_drawing": True}, {"channel": "text"}]
)
def test_the_pattern_game_keeps_the_contract(form):
    assert check_game(registry.find("pattern-v0")[1].game, n_patterns=16, n_dots=6, message_noise=0.3, **form) is None


CALLS = itertools.count()
FAULTS = {
    "observe .*outside its space.*3 in row .* use 0 to 2": {"observe": lambda _, turn, rounds: rounds["state"] + 1},
    "observe .*outside its space.*shape": {"observe": lambda _, turn, rounds: rounds["state"][:, None]},
    "observe .*outside its space.*integers": {"observe": lambda _, turn, rounds: rounds["state"] / 2},
    "rewards must return an array for each of the two roles": {"rewards": lambda _, rounds: rounds["state"]},
    r"rewards must .* not shapes \(37, 2\)": {"rewards": lambda _, rounds: np.ones((len(rounds), 2))},
    r"rewards must .* not shapes \[\(\), \(\)\]": {"rewards": lambda _, rounds: (1, 1)},
    "rewards gave NaN": {"rewards": lambda _, rounds: (rounds["state"], rounds["state"] * np.nan)},
    "deal .*outside rng": {"deal": lambda _, rng, count: {"state": np.frombuffer(os.urandom(count), np.uint8) % 3}},
    "rewards .*outside rng": {"rewards": lambda _, rounds: np.full((2, len(rounds)), random.random())},
    "observe .*outside rng, or keeps state": {"observe": lambda _, turn, rounds: np.full(len(rounds), next(CALLS) % 3)},
    "deal must give 'state' a row for each": {"deal": lambda _, rng, count: {"state": rng.integers(3)}},
    "rewards .*keep rows apart": {"rewards": lambda _, rounds: [rounds["state"] - rounds["state"].mean()] * 2},
    "past the channel": {"observe": lambda _, turn, rounds: rounds.actions[0] if turn else rounds["state"]},
    "metrics must return a dict from names to single numbers": {"metrics": lambda _, rounds: {"hit": rounds["state"]}},
    "has transmitt: .* misspelling of transmit": {"transmitt": lambda _, turn, rounds: 0},
    "must name two roles": {"turns": ("sender", "sender")},
    "messages .* tuple of turns": {"messages": 0},
    "must be from a Discrete": {"observation_space": lambda _, role: Dict(state=Dict(inner=Discrete(3)))},
}


@pytest.mark.parametrize("fault", FAULTS)
def test_check_game_names_the_fault(fault):
    with pytest.raises(ValueError, match=fault):
        check_game(type("Faulty", (Signalling,), FAULTS[fault]))


@pytest.mark.parametrize(("right", "wrong"), [("rewards", "reward"), ("metrics", "metric"), ("messages", "message")])
def test_check_game_names_a_misspelling(right, wrong):
    parts = ("turns", "messages", "observation_space", "action_space", "deal", "observe", "rewards", "metrics")
    members = {wrong if name == right else name: vars(Signalling)[name] for name in parts}
    with pytest.raises(ValueError, match=f"{wrong}.* misspelling"):
        check_game(type("Faulty", (netcomm_env.Game,), {**members, "n_states": 3, "n_signals": 3}))


def test_a_member_with_a_similar_name_and_another_form_is_no_misspelling():
    contract.check_spelling(type("Sound", (Signalling,), {"states": ("dry", "wet"), "scores": lambda self: 0}))


def test_options_are_checked_and_names_are_not_taken_twice():
    with pytest.raises(ValueError, match="n_states must be a whole number"):
        make("signalling-v0", n_states=2.5)
    with pytest.raises(TypeError, match="did you mean 'n_states'"):
        make("signalling-v0", n_state=2)
    with pytest.raises(ValueError, match="no committed agents"):
        make("signalling-ring-v0", schedule=[{"commit": [0]}])
    for name in ("signalling", "ring"):
        with pytest.raises(ValueError, match="is taken"):
            netcomm_env.register(name, Asking)
    with pytest.raises(ValueError, match="do not annotate it"):
        type("Annotated", (Signalling,), {"__annotations__": {"turns": tuple}, "turns": ("a", "b")})


@pytest.mark.slow
def test_modules_and_installed_packages_register_games_and_topologies(tmp_path, python):
    (tmp_path / "mine.py").write_text(
        "import networkx, netcomm_env, signalling\n"
        "class Star(netcomm_env.Topology):\n"
        "    hub: int = 0\n"
        "    def draw(self, rng):\n"
        "        return networkx.star_graph([self.hub, *set(range(self.n_agents)) - {self.hub}])\n"
        "netcomm_env.register_topology('star', Star)\n"
    )
    code = (
        "import sys, netcomm_env as n\n"
        f"sys.path.append({str(Path(signalling.__file__).parent)!r})\n"
        "print(n.make('mine:signalling-star-v0', hub=3).graph.degree[3], 'pattern_env' in sys.modules)\n"
        "print(n.make('pattern-star-v0').max_num_agents, n.make('star-v0', n_agents=4).graph.degree[0])"
    )
    assert python(code, cwd=tmp_path).split() == ["9", "False", "20", "3"]
    with pytest.raises(ValueError, match="cannot be imported"):
        make("no_such_module:ring-v0")


@pytest.mark.parametrize(
    ("draw", "fault"),
    [
        (lambda _, rng: nx.path_graph(3), "nodes 0 to 9"),
        (lambda _, rng: nx.empty_graph(10), "no edges"),
        (lambda _, rng: nx.random_regular_graph(3, 10, seed=rng), "is_random"),
    ],
)
def test_a_faulty_topology_is_refused(draw, fault):
    with pytest.raises(ValueError, match=fault):
        type("Faulty", (netcomm_env.Topology,), {"draw": draw})().playable(np.random.default_rng(0))


def coded(shift_of=lambda node: 0, n_agents=1):
    policies = {f"sender_{n}": lambda state, n=n: (state + shift_of(n)) % 3 for n in range(n_agents)}
    return policies | {f"receiver_{n}": lambda signal, n=n: (signal - shift_of(n)) % 3 for n in range(n_agents)}


def registered(name, **members):
    game = type(name, (Signalling,), members)
    netcomm_env.register(name, game)
    return game


def set_state(value_of):
    return {"deal": netcomm_env.Game.deal, "start": lambda _, rounds: rounds.__setitem__("state", value_of(rounds) % 3)}


def counting_rewards(game, rounds):
    rounds.memory["played"][rounds.seats] += 1
    return Signalling.rewards(game, rounds)


SOURCES = {
    "by_number": set_state(lambda rounds: rounds.number),
    "by_players": set_state(lambda rounds: rounds.number + rounds.players.sum(1)),
    "by_memory": {
        **set_state(lambda rounds: rounds.memory["played"][rounds.seats[:, 0]]),
        "new_memory": lambda _, count: {"played": np.zeros(count, int)},
        "rewards": counting_rewards,
    },
}


@pytest.mark.parametrize("name", SOURCES)
def test_probes_play_the_real_game_wherever_its_state_comes_from(name):
    registered(name, **SOURCES[name])
    found = netcomm_env.probe(make(f"{name}-ring-v0", n_agents=3), coded(n_agents=3), rounds=300).metrics()
    assert found["cross_play"] == 1 and found["channel_gain"] == pytest.approx(2 / 3, abs=0.05)
    assert found["causal_influence"] == pytest.approx(np.log2(3), abs=0.05)


def test_probes_show_the_rules_the_true_players():
    registered("even", rewards=lambda _, rounds: [rounds.players[:, 1] % 2 == 0] * 2)
    found = netcomm_env.probe(make("even-ring-v0", n_agents=3), coded(n_agents=3), rounds=30)
    assert found.cross_play.tolist() == [[1, 0, 1]] * 3


def test_a_sample_with_many_neighbours_does_not_inflate_cross_play():
    registered("near", rewards=lambda _, rounds: [np.isin(np.ptp(rounds.players, axis=1), (1, 999))] * 2)
    found = netcomm_env.probe(make("near-ring-v0", n_agents=1000), coded(n_agents=1000)).metrics()
    assert found["cross_play"] == pytest.approx(2 / 999, abs=0.004)  # Three standard errors of 1,600 pairs.
    assert found["cross_play_strangers"] == found["cross_play_two_steps"] == 0
    assert found["cross_play_neighbours"] == 1


def test_a_subclass_changes_a_default_without_an_annotation():
    game = type("Large", (Signalling,), {"n_states": 10, "max_cycles": 20})
    assert (game().n_states, game().max_cycles, game(n_states=4).n_states, Signalling().n_states) == (10, 20, 4, 3)
    with pytest.raises(ValueError, match="at least 1"):
        game(max_cycles=0)


def test_a_skipped_turn_ends_alike_alone_and_in_a_batch():
    def after_turn(_, turn, rounds):
        rounds["turns"] = np.full(len(rounds), turn + 1)

    def rewards(_, rounds):
        return rounds["turns"], rounds["turns"]

    registered(
        "skipping",
        active=lambda _, turn, rounds: rounds["state"] > 0 if turn else None,
        after_turn=after_turn,
        rewards=rewards,
    )
    assert {step.reward for step in play(make("skipping-v0", max_cycles=30), coded(), seed=0)} == {2}
    # The learner sits a third of the rounds out, and is paid only for its own.
    env = make_gym("skipping-v0")
    env.reset(seed=0)
    assert {env.step(0)[1] for _ in range(30)} == {2}


@pytest.mark.parametrize(
    ("members", "fault"),
    [
        (
            {
                "turns": ("sender", "sender", "receiver"),
                "messages": (0, 1),
                "observe": lambda _, turn, rounds: rounds.actions[0] if turn == 2 else rounds["state"],
            },
            "action of turn 0 past the channel",
        ),
        (
            {
                **SOURCES["by_memory"],
                "start": lambda game, rounds: (
                    rounds.__setitem__("state", rounds.number % 3),
                    rounds.memory["played"].__iadd__(1),
                ),
            },
            "start or observe changes",
        ),
        (
            {**SOURCES["by_memory"], "metrics": lambda _, rounds: {"a": rounds.memory["played"].mean()}},
            "metrics get none",
        ),
        ({"active": lambda _, turn, rounds: rounds["state"] > 0}, "turn 0, which all play"),
    ],
)
def test_check_game_finds_faults_in_the_optional_parts(members, fault):
    with pytest.raises(ValueError, match=fault):
        check_game(type("Faulty", (Signalling,), members))


def test_a_metric_cannot_take_the_name_of_the_platforms():
    registered("clashing", metrics=lambda _, rounds: {"modularity": 1})
    env = RecordMetrics(make("clashing-v0", max_cycles=2))
    list(play(env, coded(), seed=0))
    with pytest.raises(ValueError, match="'modularity', a name that a run already uses"):
        env.metrics()


def test_play_calls_a_wrappers_observe_only_for_what_is_used():
    class Counted(pettingzoo.utils.BaseWrapper):
        calls = 0

        def observe(self, agent):
            self.calls += 1
            return super().observe(agent) + 10

    env = Counted(make("signalling-v0", max_cycles=5))
    steps = play(env, lambda _: 0, seed=0)
    first = next(steps)
    assert env.calls == 2 and first.next_observation >= 10
    late, *_ = steps
    assert env.calls == 11 and pickle.loads(pickle.dumps(first)).next_observation == first.next_observation
    with pytest.raises(ValueError, match="before the next round"):
        late.next_observation  # noqa: B018


def test_a_newcomer_has_no_memory_though_the_snapshot_is_from_just_before_it_came():
    config = netcomm_env.Config.of("pointing-v0", schedule=[{"round": 3, "replace": "walker_0"}])
    whole, resumed = Simulation(config), Simulation(config)
    whole.reset(0)
    resumed.reset(0)
    while not whole.over:
        whole.step(whole.game.action_batches[whole.side].blank(1))
    resumed.restore(whole.snapshot())
    whole.reset(None)
    assert resumed.memory["played"].tolist() == whole.memory["played"].tolist() == [3, 0]
