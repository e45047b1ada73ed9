"""Traps that users fall into where netcomm meets their own code and other libraries."""

import itertools
import re
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
import supersuit
from pettingzoo.utils import BaseParallelWrapper
from stable_baselines3.common.vec_env import VecEnvWrapper

import baselines
import netcomm_env
import pattern_env
from netcomm_env.policies import FixedCode
from netcomm_env.wrappers import RecordMetrics
from pattern_env import metrics


def python(folder, *arguments):
    return subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True, timeout=300)


def weights(agent):
    return np.concatenate([array.ravel() for name, array in agent.state().items() if name.startswith("network/")])


@pytest.mark.slow
def test_agents_from_two_runs_learn_together(tmp_path):
    runs = []
    for seed in (0, 1):
        baselines.train("ring-v0", "dqn", seed=seed, rounds=200, keep=(), out=tmp_path / str(seed))
        runs.append(baselines.load(tmp_path / str(seed)))
    env = netcomm_env.make("ring-v0", max_cycles=1500)
    # The runs alternate around the ring, so every pair has one agent from each.
    agents = {name: runs[number % 2][name] for number, name in enumerate(env.possible_agents)}
    before = {name: weights(agent) for name, agent in agents.items()}
    for transition in netcomm_env.play(env, agents, seed=0):
        agents[transition.agent].learn(transition)
    changes = [float(np.abs(weights(agent) - before[name]).max()) for name, agent in agents.items()]
    assert min(changes) > 0, changes


def test_metrics_follow_a_reward_wrapper():
    game = netcomm_env.make("ring-v0", max_cycles=200)
    env = RecordMetrics(supersuit.reward_lambda_v0(game, lambda reward: 10 * reward))
    paid = [transition.reward for transition in netcomm_env.play(env, FixedCode(), seed=0)]
    assert env.metrics()["reward"] == pytest.approx(np.mean(paid), rel=0.01)


def test_probe_keeps_an_observation_wrapper():
    env = supersuit.observation_lambda_v0(netcomm_env.make("ring-v0"), lambda seen, _: 1 - seen, lambda space: space)

    def policy(observation):
        return FixedCode().act(1 - observation)

    played = itertools.islice(netcomm_env.play(env, policy, seed=0), 200)
    assert all(step.action % 4 == step.partner_action % 4 for step in played)  # In play, the code is perfect.
    assert netcomm_env.probe(env, policy, rounds=200).metrics()["cross_play"] == pytest.approx(1)


@pytest.mark.slow
def test_report_has_a_curve_for_each_algorithm(tmp_path):
    definition = {
        "env": "ring-v0",
        "algo": ["tabular-q", "random"],
        "settings": {"rounds": 200},
        "grid": {"message_noise": [0, 0.5]},
    }
    baselines.sweep(definition, tmp_path / "sweep", workers=1)
    report = (tmp_path / "sweep" / "report.html").read_text()
    captions = re.findall(r"Reward during training[^<]*", report)
    assert any("algo" in caption for caption in captions), captions


def test_rgb_array_list():
    env = gymnasium.make("netcomm/ring-v0", render_mode="rgb_array_list")
    env.reset(seed=0)
    env.step(0)
    assert [frame.ndim for frame in env.render()] == [3, 3]


def test_make_vec_takes_render_mode():
    envs = gymnasium.make_vec("netcomm/ring-v0", num_envs=2, render_mode="rgb_array")
    envs.reset(seed=0)
    assert [frame.ndim for frame in envs.render()] == [3, 3]


def test_make_vec_takes_max_episode_steps():
    envs = gymnasium.make_vec("netcomm/ring-v0", num_envs=2, max_episode_steps=4)
    envs.reset(seed=0)
    truncated = [bool(envs.step(np.zeros(2, int))[3].all()) for _ in range(4)]
    assert truncated == [False, False, False, True]


@pytest.mark.slow
def test_sb3_workers_find_the_id(tmp_path):
    # As in a notebook, there is no script for the workers to import again.
    code = """
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv

import netcomm_env

envs = make_vec_env("netcomm_env:netcomm/ring-v0", n_envs=1, vec_env_cls=SubprocVecEnv)
print(envs.reset().shape)
envs.close()
"""
    done = python(tmp_path, "-c", code)
    assert done.stdout.strip() == "(1, 9)", done.stderr


@pytest.mark.parametrize("mark", ["•", "≈"], ids=["bullet", "almost equal"])
def test_text_channel_takes_common_marks(mark):
    env = pattern_env.make("compositional-v0", channel="text", n_patterns=64)
    env.reset(seed=0)
    env.step(f"rises steadily, {mark} three hills")
    heard = env.observe("drawer_0")
    assert "rises steadily" in heard
    assert "three hills" in heard
    assert env.observation_space("drawer_0").contains(heard)


def test_posdis_of_a_perfect_code_with_nine_symbols():
    attributes = list(itertools.product(range(9), repeat=2))
    try:
        score = metrics.positional_disentanglement(attributes, attributes)
    except (TypeError, ValueError) as error:
        assert "vocab_size" in str(error)  # Asking for the size is right too.
    else:
        assert score == pytest.approx(1)


class Annealed:
    """Explores less with each call of `act`, as many learners do."""

    def __init__(self, seat):
        self.rng, self.space, self.calls = seat.rng, seat.action_space, 0
        self.is_drawer = seat.name.startswith("drawer")

    def act(self, observation):
        self.calls += 1
        if self.is_drawer:
            heights = np.linspace(0.1, 0.9, 21) + self.rng.normal(0, 20 / (20 + self.calls), 21)
            return heights.clip(0, 1).astype(np.float32)
        return self.rng.integers(self.space.nvec)

    def learn(self, transition):
        pass


def test_result_does_not_depend_on_curve_points():
    options = {"rounds": 40, "n_patterns": 64, "n_test_patterns": 16, "seed": 0}
    few, many = (baselines.train("pattern-v0", Annealed, curve_points=count, **options) for count in (1, 10))
    assert few.metrics["reward"] == many.metrics["reward"]


FAULTY = """
class Agent:
    def __init__(self, seat):
        pass

    def act(self, observation):
        {act}

    def learn({parameters}):
        pass
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("act", "parameters", "error"),
    [
        ("return int(open('my_table.txt').read())", "self, transition", "FileNotFoundError"),
        ("return 0", "self", "TypeError"),
        ("import netcomm_env; netcomm_env.make('ring-v0', colour=1)", "self, transition", "TypeError"),
    ],
    ids=["missing file", "wrong signature", "wrong call"],
)
def test_command_shows_the_traceback_of_a_users_error(tmp_path, act, parameters, error):
    (tmp_path / "mine.py").write_text(FAULTY.format(act=act, parameters=parameters))
    done = python(tmp_path, "-m", "baselines", "train", "ring-v0", "--algo", "mine:Agent", "--rounds", "20")
    assert "Traceback" in done.stderr, done.stderr
    assert error in done.stderr


def test_seeded_episodes_can_be_kept():
    env = RecordMetrics(pattern_env.make("pattern-v0", n_patterns=64))
    for episode in range(20):
        env.reset(seed=episode)
        env.step(np.zeros(6, int))
        env.step(np.full(21, 0.5, np.float32))
    assert len(env.log["score"]) == 20


@pytest.mark.parametrize(
    ("id", "view"),
    [
        *itertools.product(["ring-v0", "pattern-ring-v0"], ["parallel", "simultaneous", "gym", "vector", "sync"]),
        ("ring-v0", "sb3"),
    ],
)
def test_the_log_follows_a_reward_wrapper_on_every_view(id, view):
    options = {"n_agents": 4, **({} if id == "ring-v0" else {"n_patterns": 16})}
    wrappers = gymnasium.wrappers

    def rewards(factor):
        def scaled(reward):
            return factor * reward

        env = RecordMetrics(
            {
                "parallel": lambda: ScaledParallel(netcomm_env.make_parallel(id, **options), factor),
                "simultaneous": lambda: ScaledParallel(
                    netcomm_env.make_parallel(id, simultaneous=True, **options), factor
                ),
                "gym": lambda: wrappers.TransformReward(netcomm_env.make_gym(id, **options), scaled),
                "vector": lambda: wrappers.vector.TransformReward(netcomm_env.make_vec(id, 2, **options), scaled),
                "sync": lambda: gymnasium.vector.SyncVectorEnv(
                    [lambda: wrappers.TransformReward(netcomm_env.make_gym(id, **options), scaled)] * 2
                ),
                "sb3": lambda: ScaledVecEnv(netcomm_env.make_sb3(id, 2, 0, **options), factor),
            }[view]()
        )
        env.reset() if view == "sb3" else env.reset(seed=0)
        for step in range(24):
            if view in ("parallel", "simultaneous"):
                env.agents or env.reset()
                env.step({agent: sampled(env.action_space(agent), step) for agent in env.agents})
            elif view == "sb3":
                env.step(np.full(8, step % 16))
            else:
                env.step(sampled(env.unwrapped.action_space, step))
                if view == "gym" and id != "ring-v0":
                    env.reset()
        log = env.log
        if id != "ring-v0":
            return log["reward"]
        # Some views show only one player's reward, and then only that one passes through the wrapper.
        if view in ("gym", "sync"):
            return np.where(log["speaker"] == 0, log["speaker_reward"], log["listener_reward"])
        return log["listener_reward"] if view == "vector" else np.r_[log["speaker_reward"], log["listener_reward"]]

    assert rewards(1).any() and rewards(10) == pytest.approx(10 * rewards(1), abs=1e-5)


def sampled(space, seed):
    space.seed(seed)
    return space.sample()


class ScaledParallel(BaseParallelWrapper):
    def __init__(self, env, factor):
        super().__init__(env)
        self.factor = factor

    def step(self, actions):
        seen, rewards, *rest = self.env.step(actions)
        return seen, {agent: self.factor * reward for agent, reward in rewards.items()}, *rest


class ScaledVecEnv(VecEnvWrapper):
    def __init__(self, env, factor):
        super().__init__(env)
        self.factor = factor

    def reset(self):
        return self.venv.reset()

    def step_wait(self):
        seen, rewards, *rest = self.venv.step_wait()
        return seen, self.factor * rewards, *rest


@pytest.mark.parametrize("name", ["NormalizeObservation", "FlattenObservation"])
def test_wrappers_of_fixed_spaces_work_on_copies_of_the_gymnasium_view(name):
    envs = gymnasium.make_vec("netcomm/pattern-v0", 2, n_patterns=16, vectorization_mode="sync")
    envs = getattr(gymnasium.wrappers.vector, name)(envs)
    seen = envs.reset(seed=0)[0]
    assert seen in envs.observation_space and envs.step(envs.action_space.sample())[0] in envs.observation_space


@pytest.mark.slow
def test_the_command_prints_in_a_narrow_encoding(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    done = subprocess.run([sys.executable, "-m", "baselines", "list"], capture_output=True, check=True)
    assert b"small-world-v0" in done.stdout


@pytest.mark.slow
def test_without_numba_the_fused_engine_points_to_the_other(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    train = ("-m", "baselines", "train", "ring-v0", "--rounds", "30", "--window", "5", "--keep")
    refused = python(tmp_path, *train)
    assert refused.returncode == 2 and "--engine torch" in refused.stderr
    assert python(tmp_path, *train, "--engine", "torch").returncode == 0
