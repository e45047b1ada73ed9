"""One stock SB3 PPO policy for all agents on the simultaneous form, beside a control that is trained muted."""

from stable_baselines3 import PPO

import netcomm_env


def train(seed=0, message_noise=0.0, steps=8000):
    """Return each agent's mean reward in the last 500 rounds that it played."""
    env = netcomm_env.make_sb3("ring-v0", simultaneous=True, n_agents=9, message_noise=message_noise)
    env = netcomm_env.wrappers.RecordMetrics(env)
    model = PPO("MlpPolicy", env, gamma=0.99, n_steps=200, batch_size=600, learning_rate=3e-3, seed=seed)
    model.learn(steps * env.num_envs)  # SB3 counts a step for each agent.
    # SB3's own mean would count a 0 for each agent that sat out. The log has only the rounds that were played.
    return netcomm_env.metrics.per_agent(env.log, window=500)["reward"]


if __name__ == "__main__":
    for label, noise in [("with the channel", 0.0), ("trained muted", 1.0)]:
        rewards = train(message_noise=noise)
        print(f"{label}: reward {rewards.mean():.2f}, lowest agent {rewards.min():.2f}")
