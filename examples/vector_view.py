"""Tabular Q-learning in 256 independent populations at once, on the vector view."""

import numpy as np

import netcomm_env

GAMES, AGENTS, ROUNDS = 256, 5, 5000
# On a ring, neighbours can earn nearly as much without a word. On a clique they need the channel.
env = netcomm_env.wrappers.RecordMetrics(netcomm_env.make_vec("clique-v0", GAMES, n_agents=AGENTS), window=200)
rng, games = np.random.default_rng(0), np.arange(GAMES)
values = rng.uniform(0, 1e-3, (GAMES, AGENTS, 2, 4, 16))  # By game, agent, role, signal and choice.

observations, info = env.reset(seed=0)
for _ in range(ROUNDS):
    chosen = []
    for role in range(2):  # All speakers, then all listeners.
        state = (games, info["agent"], role, observations[:, 1:5].argmax(1))
        choices = np.where(rng.random(GAMES) < 0.1, rng.integers(16, size=GAMES), values[state].argmax(1))
        chosen.append((*state, choices))
        observations, _, _, _, info = env.step(choices)
    # Both rewards arrive with the listener's step.
    for cell, reward in zip(chosen, (info["speaker_reward"], info["listener_reward"]), strict=True):
        values[cell] += 0.2 * (reward - values[cell])

rewards = env.metrics()["reward"]
reward = rewards.mean()
print(f"reward {reward:.2f} on average, from {rewards.min():.2f} to {rewards.max():.2f}")
