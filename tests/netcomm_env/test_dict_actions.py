"""`Dict` actions and masks, in every view, log, check and test of frozen agents."""

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete
from gymnasium.utils.env_checker import check_env
from language_tools import first
from own_games import Shelf
from pettingzoo import test as zoo

import baselines
import netcomm_env
from netcomm_env import check_game, make, make_gym, make_parallel, make_sb3, make_vec, play
from netcomm_env.wrappers import RecordMetrics


class Bidding(netcomm_env.Game):
    """The second player is to repeat a state. It sees the first's public `move`, and hears its `message`."""

    turns = ("first", "second")

    def observation_space(self, role):
        return Dict(heard=MultiDiscrete([3, 3]), own=Discrete(3), action_mask=Dict(move=MultiBinary(4)))

    def action_space(self, role):
        return Dict(message=MultiDiscrete([3, 3]), move=Discrete(4, start=1), flags=MultiBinary(2))

    def deal(self, rng, count):
        return {"state": rng.integers(3, size=count)}

    def observe(self, turn, rounds):
        return {
            "heard": rounds.heard[0] if turn else np.zeros((len(rounds), 2), int),
            "own": rounds.actions[0]["move"] - 1 if turn else rounds["state"],
            "action_mask": {"move": np.tile([1, 1, 1, 0], (len(rounds), 1))},
        }

    def rewards(self, rounds):
        return [rounds.actions[1]["move"] - 1 == rounds["state"]] * 2

    def metrics(self, rounds):
        return {"success": np.mean(rounds.actions[1]["move"] - 1 == rounds["state"])}

    def checked_code(self, code):
        return (0,)

    def committed_actions(self, role, observations, codes):
        return {"message": observations["heard"], "move": observations["own"] + 1, "flags": 0 * observations["heard"]}

    def probe(self, agents):
        seen = {"heard": [[0, 0]], "own": [2], "action_mask": {"move": [[0, 1, 1, 0]]}}
        return {"asked": agents["first_0"](seen)["move"][0]}


class Analogue(Bidding):
    def action_space(self, role):
        return Dict(**super().action_space(role), force=Box(0, 1, (2,)))


netcomm_env.register("bidding", Bidding)
netcomm_env.register("analogue", Analogue)


def deaf(seen):
    return {"message": [seen["own"]] * 2, "move": seen["own"] + 1, "flags": [0, 1]}


def talking(agent):
    def act(seen):
        return deaf(seen) | {"move": 1 if agent == "first_0" else seen["heard"][0] + 1}

    return act


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", ["bidding", "analogue", "shelf", "dialogue", "negotiation"])
def test_the_libraries_accept_each_view(name):
    check_game(make(f"{name}-v0").game)
    zoo.api_test(make(f"{name}-ring-v0", n_agents=3, max_cycles=20), num_cycles=30)
    zoo.seed_test(lambda: make(f"{name}-ring-v0", n_agents=3, max_cycles=20), num_cycles=20)
    for form in ({}, {"simultaneous": True, "continuing": True}):
        zoo.parallel_api_test(make_parallel(f"{name}-ring-v0", n_agents=4, max_cycles=20, **form), 30)
    for role in make(f"{name}-v0").game.roles:
        check_env(make_gym(f"{name}-v0", role=role, max_cycles=20), skip_render_check=True)


@pytest.mark.parametrize("id", ["bidding-v0", "analogue-v0"])
def test_the_views_play_one_game(id):
    aec, parallel, vector, sb3 = make(id), make_parallel(id), make_vec(id, 1), make_sb3(id, seed=3)
    aec.reset(seed=3)
    everyone, batch, rows = parallel.reset(seed=3)[0], vector.reset(seed=3)[0], sb3.reset()
    for turn in range(6):
        seen, agent = aec.last()[0], aec.agent_selection
        assert seen in aec.observation_space(agent) and batch in vector.observation_space
        assert aec.state() in aec.state_space
        np.testing.assert_equal(everyone[agent], seen)
        np.testing.assert_equal([batch["heard"][0], rows["heard"][turn % 2]], [seen["heard"]] * 2)
        aec.action_space(agent).seed(turn)
        action = aec.action_space(agent).sample(seen["action_mask"])
        aec.step(action)
        everyone, rows = parallel.step({agent: action})[0], sb3.step([action] * 2)[0]
        batch, paid, *_ = vector.step({key: np.array([part]) for key, part in action.items()})
        assert paid[0] == aec.rewards[agent]


def test_noise_touches_the_message_alone_and_the_log_has_each_part():
    env = RecordMetrics(make("bidding-v0", message_noise=1, max_cycles=300, render_mode="ansi"))
    assert {step.reward for step in play(env, deaf, seed=0)} == {1}
    log = env.log
    assert (log["action_0_move"] == log["state"] + 1).all() and (log["action_0_flags"] == [0, 1]).all()
    assert (log["heard_0"] == log["action_0_message"]).mean() == pytest.approx(1 / 3, abs=0.06)
    assert env.metrics()["success"] == 1
    env.reset(seed=0)
    env.step(deaf({"own": 1}))
    assert "first_0 plays message [1 1], move 2, flags [0 1]" in env.render()


def test_only_agents_who_listen_gain_from_the_channel():
    env = RecordMetrics(make("bidding-v0", max_cycles=5), window=50)
    list(play(env, deaf, seed=0))
    found = env.summary(deaf)
    assert [found[name] for name in ("greedy_success", "channel_gain", "causal_influence", "asked")] == [1, 0, 0, 3]
    found = env.summary({name: talking(name) for name in env.possible_agents})
    assert found["channel_gain"] == pytest.approx(2 / 3, abs=0.02)
    assert found["causal_influence"] == pytest.approx(np.log2(3), abs=0.01)


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        (deaf({"own": 2}) | {"move": 4}, r"action\['move'\] 4 is illegal: the action_mask allows 1, 2, 3"),
        ({"move": 1}, r"with the keys \['message', 'move', 'flags'\], not the keys \['move'\]"),
        (2, "not int"),
    ],
)
def test_a_bad_action_is_refused_and_the_game_goes_on(action, cause):
    env, parallel = make("bidding-v0"), make_parallel("bidding-v0")
    env.reset(seed=0), parallel.reset(seed=0)
    for step in (env.step, lambda action: parallel.step({"first_0": action})):
        with pytest.raises(ValueError, match=cause):
            step(action)
        step(deaf({"own": 0}))
    assert env.agent_selection == "second_0"


def test_the_vector_view_names_the_row_of_an_illegal_action():
    env = make_vec("shelf-v0", 3)
    masks = env.reset(seed=0)[0]["action_mask"]
    with pytest.raises(ValueError, match="in row 2 is illegal"):
        env.step([*masks[:2].argmax(axis=1), masks[2].argmin()])


def test_on_the_gymnasium_view_an_illegal_action_forfeits_the_round():
    env = RecordMetrics(make_gym("bidding-v0", role="second", partners=deaf))
    seen, _ = env.reset(seed=0)
    for number in range(40):
        seen, reward, *_, info = env.step(deaf(seen) | ({"move": 4} if number % 4 == 0 else {}))
        assert (reward, "4 is illegal" in info.get("illegal_action", "")) == (number % 4 > 0, number % 4 == 0)
    found = env.metrics()
    assert (found["reward"], found["illegal_share"], found["success"]) == (0.75, 0.25, 1)


def test_committed_agents_give_parts():
    schedule = [{"round": 0, "commit": ["first_0", "second_0"]}]
    metrics = baselines.train("bidding-v0", "random", rounds=50, schedule=schedule, curve_points=1).metrics
    assert (metrics["reward"], metrics["greedy_reward"], metrics["asked"]) == (1, 1, 3)


def showing(**parts):
    def observe(game, turn, rounds):
        return Bidding.observe(game, turn, rounds) | {key: part(rounds) for key, part in parts.items() if turn}

    return {"observe": observe}


def masking(space):
    return {"observation_space": lambda game, role: Dict(own=Discrete(3), action_mask=space)}


def leak(game, turn, rounds):
    return Bidding.observe(game, 0, rounds) | ({"own": rounds.actions[0]["message"][:, 0]} if turn else {})


FAULTS = [
    ("allows no move at turn 1", showing(action_mask=lambda rounds: {"move": np.zeros((len(rounds), 4), int)})),
    (r"keys \['move'\], not ndarray", showing(action_mask=lambda rounds: np.ones((len(rounds), 4), int))),
    ("past the channel", {"observe": leak}),
    ("past the channel", {"observe": leak, "messages": ()}),
    ("has action_mask, which nothing calls", {"action_mask": lambda game, turn, rounds: None}),
    ("must be a MultiBinary", masking(MultiBinary(4))),
    ("must be a MultiBinary", masking(Dict(move=MultiBinary(3)))),
    ("must be a MultiBinary", masking(Dict(flags=MultiBinary(2)))),
]


@pytest.mark.parametrize(("cause", "members"), FAULTS)
def test_a_fault_is_named(cause, members):
    with pytest.raises(ValueError, match=cause):
        check_game(type("Faulty", (Bidding,), members))


def test_a_skipped_turn_may_allow_nothing():
    class Skipping(Shelf):
        def active(self, turn, rounds):
            return (rounds["wanted"] > 0) | (turn == 0)

        def observe(self, turn, rounds):
            seen = super().observe(turn, rounds)
            return seen | {"action_mask": seen["action_mask"] & self.active(turn, rounds)[:, None]}

    netcomm_env.register("skipping-shelf", Skipping)
    assert baselines.train("skipping-shelf-v0", "ppo", rounds=500, curve_points=1).metrics["reward"] > 0


@pytest.mark.parametrize(
    ("id", "algo"),
    [
        *(("shelf-v0", algo) for algo in ("ppo", "reinforce", "batched-dqn", "dqn", "general-reinforce", "tabular-q")),
        *(("bidding-v0", algo) for algo in ("ppo", "reinforce", "gumbel", "general-reinforce", "tabular-q", "random")),
        *(("analogue-v0", algo) for algo in ("ppo", "gumbel", "random")),
    ],
)
def test_every_learner_keeps_to_the_mask_also_once_loaded(id, algo, tmp_path, monkeypatch):
    monkeypatch.setattr("netcomm_env.evaluation.base.PROBED_ROUNDS", 300)
    options = {"rounds": 300, "window": 100, "curve_points": 1, "keep": ["log", "csv"]}
    log = baselines.train(id, algo, out=tmp_path, **options).log()
    chosen = log["action_1"] if id == "shelf-v0" else log["action_1_move"]
    assert len(set(chosen)) > 2 and (chosen != log.get("gone", 4)).all()
    assert len(list(play(make(id, max_cycles=30), baselines.load(tmp_path), seed=0))) == 60


def test_a_language_model_is_offered_legal_choices_alone():
    prompts = []
    run = baselines.train("shelf-v0", "language-model", model=lambda p: prompts.append(p) or first(p), rounds=10)
    assert run.metrics["unusable_replies"] == 0
    assert {len(prompt.split("The choices are: ")[1].split(", ")) for prompt in prompts} == {3}
