"""One PPO policy for all agents, one turn a step. sb3_simultaneous.py wastes fewer rows."""

from stable_baselines3 import PPO

import netcomm_env

# Each agent of each game is a row, and all but one are idle at any step: small games waste least.
env = netcomm_env.make_sb3("ring-v0", num_envs=2, seed=0, n_agents=3)
env = netcomm_env.wrappers.RecordMetrics(env, window=300)

# The speaker's reward comes one step after its choice, so gamma must be above 0; near 1 it only adds noise.
model = PPO("MlpPolicy", env, gamma=0.5, n_steps=256, batch_size=512, learning_rate=3e-3, seed=0)
model.learn(50_000)
reward = env.metrics()["reward"].mean()
print(f"reward {reward:.2f}")
