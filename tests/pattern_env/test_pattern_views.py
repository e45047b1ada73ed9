import copy
import pickle
import warnings
from functools import partial
from operator import attrgetter

import gymnasium
import networkx as nx
import numpy as np
import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st
from pettingzoo import test as zoo
from stable_baselines3.common import env_checker
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import netcomm_env
from netcomm_env.society.topology import TOPOLOGIES
from pattern_env import language, make, make_gym, make_parallel, make_vec, play, rewards
from pattern_env.policies import Codebook
from pattern_env.wrappers import RecordMetrics, TensorBoard

IDS = ["pattern-v0", "compositional-v0", "spectral-v0"]
FORMS = [
    {},
    {"length_cost": 0.01, "message_noise": 0.3, "view_noise": 0.05},
    {"stepwise": True, "length_cost": 0.01, "dot_rewards": True},
    {"free_drawing": True},
    {"free_drawing": True, "stepwise": True, "dot_rewards": True},
]
each_form = pytest.mark.parametrize("form", FORMS, ids=lambda form: "+".join(form) or "default")
# The two roles differ, messages are MultiDiscrete, and heights run from 0 to 1.
EXPECTED = (
    "class of action spaces is different|different (observation|action) space|Observations are different"
    "|Action space for each agent|symmetric and normalized"
)


def scripted(env):
    codebook = Codebook.fit(env.unwrapped.game.config)
    return {"describer_0": codebook.describer, "drawer_0": codebook.drawer}


def sampling(env, seed=0):
    for agent in env.possible_agents:
        env.action_space(agent).seed(seed)
    return {agent: lambda _, agent=agent: env.action_space(agent).sample() for agent in env.possible_agents}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("id", "form"), [(id, {}) for id in IDS] + [("pattern-v0", {**form, "n_patterns": 256}) for form in FORMS[1:]]
)
def test_the_libraries_accept_each_view(id, form):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", f"(?s).*({EXPECTED})")
        zoo.api_test(make(id, **form), num_cycles=50)
        zoo.seed_test(lambda: make(id, **form))
        zoo.parallel_api_test(make_parallel(id, **form))
        zoo.parallel_seed_test(lambda: make_parallel(id, **form))
        zoo.state_test(make(id, **form), make_parallel(id, **form))
        for role in ("describer", "drawer"):
            check_env(make_gym(id, role=role, **form), skip_render_check=bool(form))
            env_checker.check_env(make_gym(id, role=role, **form))


def test_rendering_shows_pattern_message_and_drawing():
    zoo.render_test(partial(make, "pattern-v0", max_cycles=10))
    env = make("pattern-v0", render_mode="ansi")
    env.reset(seed=0)
    env.step([1, 2, 3, 4, 5, 6])
    env.step(np.ones(21))
    caption, top, *rest = env.render().splitlines()
    assert caption == "[1 2 3 4 5 6]   score 0.00"
    assert top.count("o") == 21 and "".join(rest).count(".") == 61


@pytest.mark.parametrize("id", IDS)
def test_each_id_plays_as_recorded(id, playthrough):
    env, rows = make(id, message_noise=0.3, view_noise=0.02), []
    for episode in range(6):
        env.reset(seed=None if episode else 7)
        rows.append(env.last()[0])
        env.step((np.arange(6) + episode) % 8)
        rows.append(env.last()[0])
        env.step(rows[-2][::-1][:84:4] / 2 + np.interp(np.linspace(0, 99, 21), range(100), rows[-2]) / 2)
        rows.append(list(env.rewards.values()))
    playthrough(id, rows)


@each_form
def test_the_drawer_sees_nothing_of_the_pattern_but_the_message(form):
    def drawers_view(patterns):
        env, seen = make("pattern-v0", patterns=patterns, **form), []
        env.reset(seed=3)
        policies = sampling(env)
        while not env.terminations["drawer_0"]:
            seen.append((env.observe("drawer_0"), env.infos["drawer_0"]))
            env.step(policies[env.agent_selection](None))
        return seen

    np.testing.assert_equal(drawers_view(np.arange(50.0)), drawers_view(np.sin(np.arange(50) / 4)))


@each_form
def test_all_views_play_the_same_game(form):
    aec, parallel, vector = (
        make("pattern-v0", **form),
        make_parallel("pattern-v0", **form),
        make_vec("pattern-v0", 3, **form),
    )
    for seed in (5, None):
        rows, info = vector.reset(seed=seed)
        aec.reset(seed=seed and seed + 2)
        seen, _ = parallel.reset(seed=seed and seed + 2)
        done = [False]
        while not done[0]:
            assert vector.observation_space.contains(rows)
            vector.action_space.seed(int(rows.sum()))
            actions, agent, is_active, observed = (
                vector.action_space.sample(),
                aec.agent_selection,
                info["active"][2],
                rows[2],
            )
            rows, paid, done, _, info = vector.step(actions)
            if is_active:
                assert (aec.observe(agent) == observed).all() and (seen[agent] == observed).all()
                aec.step(actions[2])
                seen, by_agent, *_ = parallel.step({agent: actions[2]})
                assert by_agent == aec.rewards == pytest.approx(dict.fromkeys(by_agent, paid[2]), abs=1e-6)
        assert all(aec.terminations.values()) and not parallel.agents


@each_form
@pytest.mark.parametrize("reward", ["gp", "absolute"])
def test_both_players_earn_the_drawings_score_less_the_cost(form, reward):
    env = RecordMetrics(make("pattern-v0", reward=reward, max_cycles=4, **form))
    steps = list(play(env, sampling(env), seed=0))
    first_choices = [step for before, step in zip([steps[-1], *steps], steps, strict=False) if before.role != step.role]
    log = env.log
    for row in range(4):
        placed = ~np.isnan(log["y"][row])
        score = rewards.score(reward, log["pattern"][row], log["x"][row][placed], log["y"][row][placed])
        earned = score - form.get("length_cost", 0) * (log["message"][row] < 8).sum()
        assert [step.reward for step in first_choices[2 * row : 2 * row + 2]] == pytest.approx([earned] * 2, abs=1e-4)


@each_form
def test_the_scripted_partners_are_competent(form):
    env = RecordMetrics(
        make("pattern-v0", split="test", max_cycles=30, **{**form, "message_noise": 0, "dot_rewards": False})
    )
    list(play(env, scripted(env), seed=0))
    assert env.metrics()["score"] > 0.7
    assert env.log["index"].tolist() == list(range(30))


@pytest.mark.parametrize("role", ["describer", "drawer"])
def test_the_gymnasium_view_pays_the_learner(role):
    env = make_gym("pattern-v0", role=role)
    policy, env_rewards = scripted(env)[f"{role}_0"], []
    for seed in range(20):
        _, reward, terminated, _, info = env.step(policy.act(env.reset(seed=seed)[0]))
        assert terminated and reward == info["score"]
        env_rewards.append(reward)
    assert np.mean(env_rewards) > 0.7


def test_a_muted_message_does_not_tell_its_length():
    def heard(message):
        env = make_vec("pattern-v0", 50, length_cost=0.1, message_noise=1)
        env.reset(seed=0)
        return env.step(np.tile(message, (50, 1)))[0]

    assert (heard([8] * 6) == heard([1, 2, 3, 4, 5, 6])).all()


def test_the_end_token_erases_the_rest_and_saves_its_cost():
    env = make("pattern-v0", length_cost=0.1)
    env.reset(seed=0)
    env.step([3, 1, 8, 2, 2, 2])
    assert env.last()[0].reshape(6, 9).argmax(1).tolist() == [3, 1, 8, 8, 8, 8]
    env.step(np.full(21, 0.5))
    assert env.rewards["describer_0"] == pytest.approx(-0.2)


def test_a_free_drawing_has_at_least_five_dots():
    env = make_gym("pattern-v0", free_drawing=True)
    env.reset(seed=0)
    assert [env.step([dot / 5, 0.5, 1.0])[2] for dot in range(5)] == [False] * 4 + [True]


def test_view_noise_blurs_the_view_only():
    clear, blurred = (make_vec("pattern-v0", 50, view_noise=noise).reset(seed=0)[0] for noise in (0, 0.03))
    assert (blurred - clear).std() == pytest.approx(0.03, rel=0.05)


def test_the_reward_can_be_the_users():
    env = make_gym("pattern-v0", reward=lambda pattern, x, y: float(y.sum() + x[-1] + len(pattern)))
    env.reset(seed=0)
    assert env.step(np.full(21, 0.5))[1] == 10.5 + 1 + 100


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_as_the_original_does(clone):
    env = make("pattern-v0", max_cycles=3, message_noise=0.5, n_patterns=64)
    env.reset()
    twin = clone(env)
    seen = attrgetter("agent", "observation", "action", "partner_action", "reward", "next_observation")
    np.testing.assert_equal(*(list(map(seen, play(each, sampling(each)))) for each in (twin, env)))


@pytest.mark.parametrize(
    ("turn", "action", "cause"),
    [
        (0, [0, 1, 2, 3, 4, 8], "describer's action: 8 is out of range: use 0 to 7"),
        (0, [0, 1, 2], r"integers of shape \(6,\)"),
        (0, np.zeros(6), "integers"),
        (1, [1.01] * 21, "drawer's action: 1.01 is out of range: use 0 to 1"),
        (1, [np.nan] * 21, "nan is out of range"),
        (1, None, "numbers of shape"),
    ],
)
def test_a_bad_action_is_refused(turn, action, cause):
    env = make("pattern-v0")
    env.reset(seed=0)
    if turn:
        env.step([0] * 6)
    with pytest.raises(ValueError, match=cause):
        env.step(action)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"reward": "perceptul"}, "did you mean 'perceptual'"),
        ({"dot_rewards": True}, "stepwise or free_drawing"),
        ({"patterns": np.ones(30)}, "constant"),
        ({"patterns": [1, 2, np.nan, 4, 5, 6, 7, 8, 9]}, "(?i)nan"),
        ({"patterns": [1.0]}, "points"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        make("pattern-v0", **options)


def test_the_ids_are_registered():
    assert pettingzoo.make("aec", "netcomm/spectral-v0").possible_agents == ["describer_0", "drawer_0"]
    assert gymnasium.make("netcomm/pattern-v0", role="describer").action_space.shape == (6,)


def test_tensorboard_gets_metrics_across_episodes_and_a_gallery(tmp_path):
    env = TensorBoard(make("pattern-v0"), tmp_path, every=10)
    policies = scripted(env)
    for _ in range(20):
        list(play(env, policies))
    env.close()
    events = EventAccumulator(str(tmp_path)).Reload()
    assert events.Scalars("metrics/score")[-1].value == pytest.approx(env.log["score"].mean())
    assert events.Tags()["images"] == ["gallery"]


@pytest.mark.slow
@pytest.mark.filterwarnings("error", "ignore:.*symmetric and normalized")
def test_the_text_channel_is_a_gymnasium_text_with_english_partners():
    describer, drawer = (make_gym("compositional-v0", role=role, channel="text") for role in ("describer", "drawer"))
    assert describer.action_space == drawer.observation_space and isinstance(
        drawer.observation_space, gymnasium.spaces.Text
    )
    for env in (describer, drawer):
        check_env(env, skip_render_check=True)
    zoo.parallel_api_test(make_parallel("pattern-v0", channel="text"))
    words = drawer.reset(seed=4)[0]
    describer.reset(seed=4)
    assert describer.step(words)[1] == drawer.step(language.draw(words))[1] > 0.3


def test_words_are_budgeted_paid_for_and_muted():
    env = RecordMetrics(make("pattern-v0", channel="text", max_words=3, length_cost=0.1))
    env.reset(seed=0)
    env.step(" Up,  up\nand away")
    assert env.last()[0] == "Up, up and"
    env.step(np.full(21, 0.5))
    found = env.metrics()
    assert (found["reward"], found["message_length"], found["lexical_diversity"]) == pytest.approx((-0.3, 3, 2 / 3))
    muted = make_vec("pattern-v0", 2, channel="text", message_noise=1)
    muted.reset(seed=0)
    assert muted.step(["rises", "falls fast"])[0] == ("", "")


@given(st.text() | st.text(min_size=1, max_size=5).map(lambda text: text * 1100) | st.integers())
def test_any_message_gives_a_drawing_or_a_refusal(message):
    env = make_gym("pattern-v0", role="describer", channel="text", n_patterns=2)
    env.reset(seed=0)
    if env.action_space.contains(message):
        assert 0 <= env.step(message)[1] <= 1
    else:
        with pytest.raises(ValueError, match="the limit is|must be text"):
            env.step(message)


@pytest.mark.parametrize("network", TOPOLOGIES)
def test_a_population_meets_as_in_the_networked_game(network, playthrough):
    id, options = f"pattern-{network}", {"graph": nx.petersen_graph()} if network == "graph-v0" else {}
    env = RecordMetrics(make(id, max_cycles=20, **options))
    tracing = {
        name: (lambda _: np.arange(6)) if "describer" in name else (lambda _: np.linspace(0, 1, 21))
        for name in env.possible_agents
    }
    steps = list(play(env, tracing, seed=4))
    talk = list(netcomm_env.play(netcomm_env.make(network, max_cycles=20, **options), lambda _: 0, seed=4))
    pairs, theirs = (np.reshape([int(step.agent.split("_")[1]) for step in each], (-1, 2)) for each in (steps, talk))
    assert ((pairs == theirs) | (pairs == theirs[:, :1])).all()  # But for self-play.
    playthrough(id, [env.log[name] for name in ("describer", "drawer", "index", "reward")])
    vector = make_vec(id, 2, **options)
    assert vector.reset(seed=3)[1]["agent"][1] == env.log["describer"][0]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_libraries_accept_a_population():
    zoo.api_test(make("pattern-ring-v0", n_agents=3, max_cycles=30), num_cycles=30)
    zoo.parallel_api_test(make_parallel("pattern-ring-v0", n_agents=3, max_cycles=30))
    env = RecordMetrics(make_gym("pattern-ring-v0", role="drawer", agent=4))
    check_env(env.unwrapped, skip_render_check=True)
    for _ in range(20):
        env.reset()
        env.step(np.full(21, 0.5))
    assert (set(env.log["describer"]), set(env.log["drawer"])) == ({3, 4, 5}, {4})
