"""Stock SB3 DQN learns the language of scripted partners, on the Gymnasium view."""

from stable_baselines3 import DQN
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor

import netcomm_env
from netcomm_env.sb3 import MetricsCallback

# A step is a whole round with its own reward, so there is nothing to discount.
model = DQN("MlpPolicy", netcomm_env.make_gym("ring-v0"), gamma=0.0, seed=0)
callback = MetricsCallback(every=5000)  # Give the model `tensorboard_log` to see these as curves.
model.learn(10_000, callback=callback)

test_env = Monitor(netcomm_env.make_gym("ring-v0", max_cycles=2000))
test_env.reset(seed=1)
reward = evaluate_policy(model, test_env, n_eval_episodes=1)[0] / 2000
print(f"reward {reward:.2f} when greedy, success {callback.latest['success']:.2f} while exploring")
