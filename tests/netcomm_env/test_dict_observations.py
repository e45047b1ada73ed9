"""`Dict` observations, in every view, check and test of frozen agents."""

import numpy as np
import pytest
import supersuit
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Text
from gymnasium.utils.env_checker import check_env
from pettingzoo import test as zoo
from stable_baselines3 import PPO

import baselines
import netcomm_env
from netcomm_env import check_game, make, make_gym, make_parallel, make_sb3, make_vec, play
from netcomm_env.wrappers import RecordMetrics


class Shifted(netcomm_env.Game):
    """The receiver must name the sender's state plus a shift that only it sees."""

    turns = ("sender", "receiver")
    messages = (0,)

    def observation_space(self, role):
        return Discrete(3) if role == "sender" else Dict(heard=Discrete(3), shift=MultiBinary(1))

    def action_space(self, role):
        return Discrete(3)

    def deal(self, rng, count):
        return {"state": rng.integers(3, size=count), "shift": rng.integers(2, size=(count, 1))}

    def observe(self, turn, rounds):
        return rounds["state"] if turn == 0 else {"shift": rounds["shift"], "heard": rounds.heard[0]}

    def rewards(self, rounds):
        return [rounds.actions[1] == (rounds["state"] + rounds["shift"][:, 0]) % 3] * 2

    def checked_code(self, code):
        return (0,)

    def committed_actions(self, role, observations, codes):
        return observations if role == "sender" else answer(observations)

    def probe(self, agents):
        return {"asked": agents["receiver_0"]({"heard": [0, 0], "shift": [[0], [1]]}) @ [1, 3]}


class Mixed(Shifted):
    """Both roles have one space, with a part of each kind."""

    one_agent_per_node = True
    probe = netcomm_env.Game.probe

    def observation_space(self, role):
        parts = {"own": Discrete(4), "flags": MultiBinary(1), "pair": MultiDiscrete([3, 2])}
        return Dict(heard=Discrete(3), observation=Box(0, 2, (2, 2)), **parts)

    def observe(self, turn, rounds):
        state, shift = rounds["state"] * (turn == 0), rounds["shift"] * turn
        parts = {"own": 1 + state, "flags": shift, "pair": np.column_stack([state, shift])}
        return {
            "heard": rounds.heard[0] if turn else 0 * state,
            "observation": state[:, None, None] * np.eye(2),
            **parts,
        }


netcomm_env.register("shifted", Shifted)
netcomm_env.register("mixed-parts", Mixed)


def answer(seen):
    return (seen["heard"] + seen["shift"][..., 0]) % 3


class Perfect:
    def act(self, seen):
        return answer(seen) if isinstance(seen, dict) else seen

    act_batch = act


def test_the_libraries_accept_each_view():
    check_game(Mixed)
    zoo.api_test(make("mixed-parts-ring-v0", n_agents=3, max_cycles=20), num_cycles=30)
    zoo.seed_test(lambda: make("mixed-parts-ring-v0", n_agents=3), num_cycles=20)
    for form in ({}, {"simultaneous": True, "continuing": True}):
        for id in ("mixed-parts-ring-v0", "shifted-ring-v0"):
            zoo.parallel_api_test(make_parallel(id, n_agents=4, max_cycles=20, **form), 30)
    for env in (make_gym("mixed-parts-v0"), make_gym("shifted-v0", role="receiver")):
        check_env(env, skip_render_check=True)


def test_the_views_show_the_same_observations():
    aec, parallel, vector = make("mixed-parts-v0"), make_parallel("mixed-parts-v0"), make_vec("mixed-parts-v0", 2)
    aec.reset(seed=3)
    everyone, batch = parallel.reset(seed=3)[0], vector.reset(seed=3)[0]
    for action in [2, 1, 0, 2, 1, 1]:
        seen, agent = aec.last()[0], aec.agent_selection
        assert batch in vector.observation_space and aec.state() in aec.state_space
        assert all(each in parallel.observation_space(name) for name, each in everyone.items())
        np.testing.assert_equal([everyone[agent], {key: part[0] for key, part in batch.items()}], [seen, seen])
        aec.step(action)
        everyone, batch = parallel.step({agent: action})[0], vector.step(np.full(2, action))[0]


def test_stable_baselines_trains_on_them():
    env = RecordMetrics(make_sb3("mixed-parts-ring-v0", n_agents=3, max_cycles=3))
    PPO("MultiInputPolicy", env, n_steps=16, batch_size=48, n_epochs=1).learn(48)
    assert len(env.log["sender"]) == 8


@pytest.mark.parametrize("policy", [Perfect(), Perfect().act])
@pytest.mark.parametrize("wrapper", [lambda env: env, lambda env: supersuit.reward_lambda_v0(env, float)])
def test_frozen_agents_get_them_singly_in_batches_and_through_wrappers(policy, wrapper, monkeypatch):
    monkeypatch.setattr("netcomm_env.evaluation.base.PROBED_ROUNDS", 600)
    env = RecordMetrics(wrapper(make("shifted-v0", max_cycles=5)), window=50)
    assert [step.reward for step in play(env, policy, seed=0)] == [1] * 10
    found = env.summary(policy)
    assert (found["greedy_reward"], found["cross_play"], found["asked"]) == (1, 1, 3)
    assert found["channel_gain"] == pytest.approx(2 / 3, abs=0.06)  # Three standard errors of 600 rounds.


def test_committed_agents_get_them():
    schedule = [{"round": 0, "commit": ["sender_0", "receiver_0"]}]
    metrics = baselines.train("shifted-v0", "random", rounds=50, schedule=schedule, curve_points=1).metrics
    assert (metrics["reward"], metrics["greedy_reward"], metrics["asked"]) == (1, 1, 3)


def test_a_table_learns_them_unless_the_channel_is_muted():
    both = baselines.train_with_control("shifted-v0", "tabular-q", rounds=6000, curve_points=1, test_points=0)
    assert both.run.metrics["greedy_reward"] > 0.6 > 0.4 > both.muted.metrics["greedy_reward"]
    with pytest.raises(ValueError, match="needs discrete observations"):
        baselines.train("mixed-parts-v0", "tabular-q", rounds=10)


def showing(**parts):
    def observe(game, turn, rounds):
        seen = Shifted.observe(game, turn, rounds)
        return seen | {key: part(rounds) for key, part in parts.items()} if turn else seen

    return {"observe": observe}


def receiving(space):
    return {"observation_space": lambda _, role: Discrete(3) if role == "sender" else space}


FAULTS = {
    r"must show rounds.heard\[0\] or zeros": showing(heard=lambda rounds: (rounds.heard[0] + 1) % 3),
    "past the channel": showing(shift=lambda rounds: rounds.actions[0][:, None] % 2),
    r"observation\['shift'\]: 2 in row": showing(shift=lambda rounds: 2 * rounds["shift"]),
    "with the keys .* not the keys": showing(more=lambda rounds: rounds["shift"]),
    "dict of arrays .* not ndarray": {"observe": lambda _, turn, rounds: rounds["state"]},
    "space of the partner's message": receiving(Dict(heard=Discrete(4), shift=MultiBinary(1))),
    "zeros before any message": {
        "messages": (),
        "observe": lambda _, turn, rounds: (
            {"shift": rounds["shift"], "heard": rounds["state"]} if turn else [0] * len(rounds)
        ),
    },
    "flat Dict of any but Text": receiving(Dict(words=Text(5))),
    "needs the key 'message'": {"action_space": lambda _, role: Dict(move=Discrete(3))},
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_is_named(cause):
    with pytest.raises(ValueError, match=cause):
        check_game(type("Faulty", (Shifted,), FAULTS[cause]))


def test_a_game_may_hide_what_was_heard():
    check_game(type("Deaf", (Shifted,), showing(heard=lambda rounds: rounds.heard[0] * rounds["shift"][:, 0])))
