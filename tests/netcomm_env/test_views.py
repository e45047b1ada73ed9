import copy
from functools import partial

import gymnasium
import numpy as np
import pettingzoo
import pytest
import supersuit
from gymnasium.utils.env_checker import check_env
from pettingzoo import test as zoo
from stable_baselines3 import DQN
from stable_baselines3.common import env_checker, vec_env
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import netcomm_env
from netcomm_env import make, make_gym, make_parallel, make_sb3, make_vec, play
from netcomm_env.policies import ConstantPolicy, FixedCode
from netcomm_env.sb3 import MetricsCallback
from netcomm_env.wrappers import RecordMetrics, TensorBoard

SCHEDULE = [{"commit": [1, 2]}, {"round": 10, "replace": [0, 2, 4]}, {"round": 20, "graph": "small-world-v0"}]


def backwards(graph, rng, count):
    speakers = rng.integers(len(graph), size=count)
    return speakers, (speakers - 1) % len(graph)


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
def test_the_libraries_accept_each_id(each_id):
    id, options = each_id
    options = {**options, "max_cycles": 200}
    zoo.parallel_api_test(make_parallel(id, **options), num_cycles=500)
    zoo.parallel_seed_test(lambda: make_parallel(id, **options))
    zoo.state_test(make(id, **options), make_parallel(id, **options))
    check_env(make_gym(id, **options))
    env_checker.check_env(make_gym(id, **options))


@pytest.mark.filterwarnings("error")
def test_every_render_mode_passes():
    zoo.render_test(partial(make, "random-v0"))


def test_rendering_shows_the_pair_and_the_dialects():
    env = make("ring-v0", render_mode="ansi", max_cycles=600)
    list(
        play(
            env,
            {name: FixedCode(code=[0, 1, 2, 3][:: 1 if name < "agent_6" else -1]) for name in env.possible_agents},
            seed=0,
        )
    )
    assert (env.render().count("dialect 0"), env.render().count("dialect 1")) == (6, 4)
    env.reset()
    speaker = env.agent_selection
    env.step(9)
    assert f"{env.agent_selection} hears message 2 from {speaker}" in env.render("ignored")


@pytest.mark.parametrize(
    "options", [{}, {"pairing": backwards, "n_messages": 3, "n_actions": 5}, {"schedule": SCHEDULE}]
)
def test_all_views_play_the_same_game(each_id, options):
    id, needed = each_id
    options = {**needed, **options, "message_noise": 0.3, "history": 7, "max_cycles": 40}
    vector, aec, parallel = make_vec(id, 3, **options), make(id, **options), make_parallel(id, **options)
    rng = np.random.default_rng(0)
    for seed in (5, None):
        rows, info = vector.reset(seed=seed)
        aec.reset(seed=seed and seed + 2)
        seen, infos = parallel.reset(seed=seed and seed + 2)
        for turn in range(80):
            agent = aec.agent_selection
            assert agent == f"agent_{info['agent'][2]}" and infos[agent]["acting"]
            assert all(
                aec.infos[agent][key] == infos[agent][key] == info[key][2]
                for key in ("partner", "generation", "committed")
            )
            assert (aec.observe(agent) == rows[2]).all()
            assert all((aec.observe(name) == seen[name][: rows.shape[1]]).all() for name in aec.agents)
            choices = rng.integers(15, size=3)
            aec.step(choices[2])
            rows, rewards, _, truncated, info = vector.step(choices)
            seen, paid, _, truncations, infos = parallel.step(dict.fromkeys(parallel.agents, 0) | {agent: choices[2]})
            assert paid == aec.rewards and rewards[2] == paid[agent]
            assert sum(paid.values()) == info["speaker_reward"][2] + info["listener_reward"][2]
            assert truncated[2] == truncations[agent] == aec.truncations[agent] == (turn == 79)


def test_the_waiting_speaker_alone_sees_its_choice():
    env = make_parallel("ring-v0")
    speaker = next(name for name, info in env.reset(seed=0)[1].items() if info["acting"])
    seen = env.step({speaker: 4 * 2 + 1})[0]
    assert seen.pop(speaker)[9:].tolist() == [0, 0, 0, 1, 0, 0, 1, 0, 0]
    assert sum(observation[9:].sum() for observation in seen.values()) == 1  # The listener's turn flag.


def test_the_gymnasium_view_pays_each_round_at_once():
    env = RecordMetrics(make_gym("ring-v0", agent="agent_3", max_cycles=200, penalty_weight=0))
    observation, _ = env.reset(seed=0)
    for step in range(200):
        right = FixedCode().act(observation)
        observation, reward, terminated, truncated, info = env.step(right if step % 3 else right ^ 1)
        assert reward == info["success"] == (step % 3 > 0)
        assert (terminated, truncated) == (False, step == 199)
    assert set(env.log["speaker"]) == {2, 3, 4}
    assert np.mean(env.log["speaker"] == 3) == pytest.approx(0.5, abs=0.1)


def test_partners_can_be_the_users():
    env = make_gym("ring-v0", partners={"agent_1": ConstantPolicy(2), "agent_9": lambda _: 2}, penalty_weight=0)
    env.reset(seed=0)
    assert [env.step(action)[1] for action in [2, 3] * 10] == [1, 0] * 10


def test_play_speaks_in_the_terms_of_the_wrappers():
    env = supersuit.action_lambda_v1(
        make("ring-v0", max_cycles=1), lambda a, _: 5 * a, lambda _: gymnasium.spaces.Discrete(4)
    )
    steps = play(supersuit.reward_lambda_v0(env, lambda reward: 10 * reward), lambda _: 3)
    assert [(step.action, step.partner_action, step.reward) for step in steps] == [(3, 3, 10)] * 2


def test_the_ids_are_registered():
    assert pettingzoo.make("aec", "netcomm/ring-v0", n_agents=4).max_num_agents == 4
    assert pettingzoo.make("parallel", "netcomm/clique-v0", max_cycles=7).max_cycles == 7
    assert gymnasium.make("netcomm/ring-v0", n_messages=2).action_space.n == 8
    assert gymnasium.make_vec("netcomm/ring-v0", 5).reset(seed=0)[0].shape == (5, 9)


@pytest.mark.parametrize(("mode", "rounds"), [("vector_entry_point", 2), ("sync", 4)])
def test_gymnasiums_own_vector_tools_work(mode, rounds):
    recorded = RecordMetrics(gymnasium.make_vec("netcomm/ring-v0", 3, vectorization_mode=mode, max_cycles=rounds))
    env = gymnasium.wrappers.vector.DictInfoToList(gymnasium.wrappers.vector.RecordEpisodeStatistics(recorded))
    env.reset(seed=0)
    *_, (*_, truncated, infos) = (env.step(np.zeros(3, int)) for _ in range(4))
    assert truncated.all() and infos[2]["episode"]["l"] == 4
    assert len(recorded.log_of(2)["speaker"]) == rounds


def test_vector_copies_differ_and_each_has_metrics():
    env = RecordMetrics(make_vec("random-v0", 4, max_cycles=50))
    env.reset()
    for _ in range(101):  # The last step is the automatic reset.
        env.step(np.zeros(4, int))
    assert len({env.log_of(game)["speaker"].tobytes() for game in range(4)}) == 4
    assert len(env.log["speaker"]) == 50
    assert env.metrics()["reward"][3] == env.metrics(game=3)["reward"] != env.metrics(game=2)["reward"]
    assert (copy.deepcopy(env.unwrapped).step(np.ones(4, int))[0] == env.step(np.ones(4, int))[0]).all()


@pytest.mark.parametrize("actions", [[0, 16], [-1, 0], [0.0, 1.0], [0], 3])
def test_bad_vector_actions_are_refused(actions):
    env = make_vec("ring-v0", 2)
    with pytest.raises(ValueError, match="reset"):
        env.step([0, 0])
    env.reset()
    with pytest.raises(ValueError, match="out of range|must be 2 integers"):
        env.step(actions)


@pytest.mark.slow
def test_a_seeded_sb3_run_repeats_and_its_copies_differ():
    def run():
        env = RecordMetrics(make_sb3("ring-v0", 2, 0, max_cycles=30))
        model = DQN("MlpPolicy", vec_env.VecNormalize(env), seed=0, buffer_size=5000).learn(2000)
        return env, model.q_net.parameters().__next__().detach().numpy()

    (env, weights), (again, same) = run(), run()
    np.testing.assert_equal((env.log_of(1), weights), (again.log_of(1), same))
    assert (env.log_of(0)["speaker"] != env.log_of(1)["speaker"]).any()


def test_the_sb3_view_reports_truncation_video_and_attributes():
    env = make_sb3("ring-v0", 2, 4, max_cycles=1, render_mode="rgb_array")
    assert (env.reset()[10:] == list(make_parallel("ring-v0").reset(seed=5)[0].values())).all()
    env.step(np.zeros(20, int))
    _, rewards, dones, infos = env.step(np.zeros(20, int))
    assert dones.dtype == bool and dones.all() and rewards.sum() == 4
    assert all(info["TimeLimit.truncated"] and "terminal_observation" in info for info in infos)
    assert env.get_attr("max_cycles") == [1] * 20
    assert env.render().shape == (960, 640, 3)


@pytest.mark.parametrize("view", [make_gym, partial(make_sb3, num_envs=2)])
def test_the_sb3_callback_reaches_the_metrics(view, tmp_path):
    callback = MetricsCallback(every=10)
    DQN("MlpPolicy", view("ring-v0"), seed=0, buffer_size=1000, tensorboard_log=tmp_path).learn(400, callback)
    points = EventAccumulator(str(tmp_path / "DQN_1")).Reload().Scalars("metrics/success")
    assert 0 < points[-1].value == pytest.approx(callback.latest["success"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("view", "action", "steps"),
    [
        (make_parallel, {f"agent_{number}": 0 for number in range(10)}, 20),
        (make_gym, 0, 10),
        (partial(make_vec, num_envs=3), [0] * 3, 20),
        (partial(make_sb3, num_envs=2), np.zeros(20, int), 20),
    ],
)
def test_tensorboard_works_on_every_view(view, action, steps, tmp_path):
    env = TensorBoard(view("ring-v0"), tmp_path, every=5)
    env.reset()
    for _ in range(steps):
        env.step(action)
    env.close()
    events = EventAccumulator(str(tmp_path)).Reload()
    assert [point.step for point in events.Scalars("metrics/reward")] == [5, 10]
    assert events.Scalars("metrics/reward")[-1].value == pytest.approx(np.mean(env.metrics()["reward"]))
    assert "dialects" in events.Tags()["images"]


class Chat(netcomm_env.Game):
    turns, messages = ("writer", "reader"), (0,)

    def observation_space(self, role):
        return gymnasium.spaces.Discrete(2) if role == "writer" else gymnasium.spaces.Text(5)  # Its min_length is 1.

    def action_space(self, role):
        return gymnasium.spaces.Text(5) if role == "writer" else gymnasium.spaces.Discrete(2)

    def observe(self, turn, rounds):
        return rounds.heard[0] if turn else np.zeros(len(rounds), int)

    def rewards(self, rounds):
        return [rounds.actions[1]] * 2


def test_the_empty_text_of_an_agent_that_waits_is_in_its_space():
    netcomm_env.register("waiting-chat", Chat)
    aec, parallel = make("waiting-chat-v0"), make_parallel("waiting-chat-v0")
    aec.reset(seed=0)
    assert aec.observe("reader_0") == parallel.reset(seed=0)[0]["reader_0"] == ""
    assert all("" in env.observation_space("reader_0") for env in (aec, parallel))
    assert "" in make_gym("waiting-chat-v0", role="reader").observation_space


def test_a_closed_vector_view_says_so():
    env = make_vec("naming-v0", 2)
    assert not env.closed
    env.close()
    assert env.closed


def test_a_new_episode_makes_infos_only_for_its_players():
    env = make("referential-ring-v0", n_agents=50)
    env.reset(seed=0)
    env.reset()
    before = dict(env.infos)
    env.step([0, 0])
    env.step(0)
    env.reset()
    assert sum(env.infos[name] is not info for name, info in before.items()) <= 4
    assert sum(info["partner"] >= 0 for info in env.infos.values()) == 2


class Unanswered(Chat):
    turns, messages = ("writer", "reader", "writer"), (0,)

    def active(self, turn, rounds):
        return np.full(len(rounds), turn != 1)

    def observe(self, turn, rounds):
        return super().observe(turn % 2, rounds)


def test_the_vector_view_skips_no_turn_and_tells_where_a_round_ends():
    netcomm_env.register("unanswered", Unanswered)
    env, told = make_vec("unanswered-v0", 2, max_cycles=2), []
    env.reset(seed=0)
    for _ in range(5):
        info = env.step(env.action_space.sample())[-1]
        told.append([info[key][0] for key in ("turn", "active", "round_ended")])
    assert told == [[1, 0, 0], [2, 1, 0], [0, 1, 1], [1, 0, 0], [2, 1, 0]]
