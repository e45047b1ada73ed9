"""A language model plays two games. Needs `pip install 'netcomm[transformers]'`, and downloads about 270 MB once."""

import numpy as np

import baselines
import pattern_env

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"  # Or any function from a prompt to a reply.


def agree_on_a_name(model=MODEL, rounds=60):
    """Six agents meet in pairs, and try to say the same one of ten names. They share one copy of the model."""
    run = baselines.train("naming-clique-v0", "language-model", model=model, n_agents=6, rounds=rounds, window=30)
    print(f"names match in {run.metrics['success']:.0%} of the last 30 rounds, and by chance in 10%")
    return run


def draw_from_words(model=MODEL, patterns=8):
    """The scripted describer puts each pattern in English, and the model draws it with no practice."""
    options = {"algos": {"describer_0": "english"}, "n_dots": 7, "n_test_patterns": patterns, "recall": 0}
    # The run's test has half as many rounds as the run.
    run = baselines.train("pattern-v0", "language-model", model=model, rounds=2 * patterns, **options)
    print(f"drawings score {run.metrics['reward']:.2f}, and {run.metrics['muted_reward']:.2f} with no description")
    return run


def my_describer(pattern):
    """A player with no learner around it: it gets 100 heights between 0 and 1, and returns text.

    For a person: show `pattern`, and `return input()`.
    """
    return "rises steadily" if pattern[50:].mean() > pattern[:50].mean() else "falls steadily"


# The scripted drawer reads the words and draws. With role="drawer", your player reads and draws instead.
env = pattern_env.make_gym("compositional-v0", role="describer", channel="text", split="test")
rewards = []
for seed in range(100):
    pattern, _ = env.reset(seed=seed)
    rewards.append(env.step(my_describer(pattern))[1])
reward = np.mean(rewards)
print(f"reward {reward:.2f}")

if __name__ == "__main__":
    for play in (agree_on_a_name, draw_from_words):
        print(*play().summary["notes"], sep="\n")
