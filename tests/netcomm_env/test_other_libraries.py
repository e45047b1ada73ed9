"""An optional group: `pip install -e ".[dev,interop]"`."""

import pytest

from netcomm_env import make, make_parallel

NEEDS = "needs the interop extra"


@pytest.mark.parametrize("view", [make, make_parallel])
def test_torchrl_accepts_the_specs(view):
    envs = pytest.importorskip("torchrl.envs", reason=NEEDS)
    env = envs.PettingZooWrapper(view("ring-v0"), use_mask=view is make, categorical_actions=True)
    envs.check_env_specs(env)
    assert env.rollout(20).shape == (20,)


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
