"""An optional group: `pip install -e ".[dev,interop]"`."""

import own_games  # noqa: F401
import pytest

from netcomm_env import make, make_parallel
from netcomm_env.wrappers import RecordMetrics

NEEDS = "needs the interop extra"


@pytest.mark.slow
@pytest.mark.parametrize("view", [make, make_parallel])
def test_torchrl_accepts_the_specs(view):
    envs = pytest.importorskip("torchrl.envs", reason=NEEDS)
    env = envs.PettingZooWrapper(view("ring-v0"), use_mask=view is make, categorical_actions=True)
    envs.check_env_specs(env)
    assert env.rollout(20).shape == (20,)


@pytest.mark.slow
def test_tianshou_collects():
    pytest.importorskip("tianshou", reason=NEEDS)
    from tianshou.algorithm.multiagent.marl import MultiAgentOffPolicyAlgorithm
    from tianshou.algorithm.random import MARLRandomDiscreteMaskedOffPolicyAlgorithm
    from tianshou.data import Collector, VectorReplayBuffer
    from tianshou.env import DummyVectorEnv, PettingZooEnv

    env = PettingZooEnv(make("ring-v0"))
    players = [MARLRandomDiscreteMaskedOffPolicyAlgorithm(env.action_space) for _ in env.agents]
    buffer = VectorReplayBuffer(200, 1)
    collector = Collector(
        MultiAgentOffPolicyAlgorithm(algorithms=players, env=env), DummyVectorEnv([lambda: env]), buffer
    )
    collector.reset(gym_reset_kwargs={"seed": 0})
    assert collector.collect(n_step=200, random=True).n_collected_steps == 200
    assert not buffer.rew[::2].any()  # Speakers' turns.
    assert buffer.rew[1::2].max() > 0


@pytest.mark.slow
def test_tianshou_keeps_to_the_masks():
    pytest.importorskip("tianshou", reason=NEEDS)
    from tianshou.algorithm.multiagent.marl import MultiAgentOffPolicyAlgorithm
    from tianshou.algorithm.random import MARLRandomDiscreteMaskedOffPolicyAlgorithm
    from tianshou.data import Collector, VectorReplayBuffer
    from tianshou.env import DummyVectorEnv, PettingZooEnv

    game = RecordMetrics(make("shelf-v0"))
    env = PettingZooEnv(game)
    players = [MARLRandomDiscreteMaskedOffPolicyAlgorithm(env.action_space) for _ in env.agents]
    both = MultiAgentOffPolicyAlgorithm(algorithms=players, env=env)
    collector = Collector(both, DummyVectorEnv([lambda: env]), VectorReplayBuffer(200, 1))
    collector.reset(gym_reset_kwargs={"seed": 0})
    collector.collect(n_step=200)
    assert len(game.log["gone"]) == 100 and (game.log["action_1"] != game.log["gone"]).all()
    assert set(game.log["action_1"]) == {0, 1, 2, 3}


@pytest.mark.slow
def test_torchrl_keeps_to_the_masks():
    envs = pytest.importorskip("torchrl.envs", reason=NEEDS)
    game = RecordMetrics(make("shelf-v0"))
    envs.PettingZooWrapper(game, use_mask=True, categorical_actions=True).rollout(200)
    assert len(game.log["gone"]) == 100 and (game.log["action_1"] != game.log["gone"]).all()


@pytest.mark.slow
def test_torchrl_plays_the_simultaneous_form_across_episodes():
    envs = pytest.importorskip("torchrl.envs", reason=NEEDS)
    game = RecordMetrics(make_parallel("ring-v0", simultaneous=True), clear_on_seed=True)
    env = envs.PettingZooWrapper(game, categorical_actions=True)
    envs.check_env_specs(env)
    env.set_seed(0)
    steps = env.rollout(20, break_when_any_done=False)
    assert steps["next", "terminated"].flatten().tolist() == [False, True] * 10
    paid = game.log["speaker_reward"].sum() + game.log["listener_reward"].sum()
    assert steps["next", "agent", "reward"].sum().item() == pytest.approx(paid, abs=1e-4)
    assert steps["agent", "observation"][-1, :, 5:9].any()  # The histories have outlived TorchRL's resets.
