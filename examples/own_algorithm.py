"""Your own algorithm on the AEC environment: Roth-Erev reinforcement."""

import numpy as np

import netcomm_env


class Urn:
    """Draws a choice in proportion to the reward that it has earned in this situation."""

    def __init__(self, rng):
        self.rng, self.balls = rng, np.ones((2, 4, 16))

    def urn(self, observation):
        # The role, then the message heard or, for a speaker, the largest of its four random numbers.
        return self.balls[int(observation[0]), observation[1:5].argmax()]

    def act(self, observation):
        balls = self.urn(observation)
        return self.rng.choice(16, p=balls / balls.sum())

    def learn(self, transition):
        balls = self.urn(transition.observation)
        balls[:] = 0.98 * balls + 0.0005  # Forgetting keeps old luck from settling the matter.
        balls[transition.action] += max(transition.reward, 0)


# On a ring, neighbours can earn nearly as much without a word. On a clique they need the channel.
env = netcomm_env.wrappers.RecordMetrics(netcomm_env.make("clique-v0", n_agents=5, max_cycles=15_000), window=500)
rng = np.random.default_rng(0)
agents = {name: Urn(rng) for name in env.possible_agents}
for transition in netcomm_env.play(env, agents, seed=0):
    agents[transition.agent].learn(transition)
metrics = env.metrics()
reward = metrics["reward"]
print(f"reward {reward:.2f}, speaking consistency {metrics['speaking_consistency']:.2f}")
