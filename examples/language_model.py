"""Where a language model, or a person, takes a seat: the text channel."""

import numpy as np

import pattern_env


def my_describer(pattern):
    """Put your model here. It gets 100 heights between 0 and 1, and returns text.

    For instance: `return my_model(f"In at most 52 words, describe this curve: {pattern.round(2)}")`.
    For a person: show `pattern`, and `return input()`.
    """
    return "rises steadily" if pattern[50:].mean() > pattern[:50].mean() else "falls steadily"


# The scripted drawer reads the words and draws. With role="drawer", your model reads and draws instead.
env = pattern_env.make_gym("compositional-v0", role="describer", channel="text", split="test")
rewards = []
for seed in range(100):
    pattern, _ = env.reset(seed=seed)
    rewards.append(env.step(my_describer(pattern))[1])
reward = np.mean(rewards)
print(f"reward {reward:.2f}")
