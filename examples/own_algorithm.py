"""Your own algorithm: the receiver learns from its reward, and its gradient reaches the sender through the channel."""

import signalling  # noqa: F401  # It registers the game.
from torch import nn
from torch.distributions import Categorical

import baselines


class ThroughTheChannel(baselines.Algorithm):
    entropy_weight: float = 0.05

    def make_network(self, seat):
        return nn.Linear(seat.n_features, int(seat.action_space.n))

    def act(self, turn):
        logits = turn.network(turn.features)
        return Categorical(logits=logits).sample() if turn.explore else logits.argmax(1)

    def loss(self, turns):
        said, heard = turns
        speaking = Categorical(logits=said.network(said.features))
        listening = Categorical(logits=heard.network(heard.hearing(said, speaking.probs)))
        advantage = heard.returns - heard.agent_mean(heard.returns)  # A mean over all rows would couple the agents.
        said.report(sender_entropy=speaking.entropy())
        yield -self.entropy_weight * speaking.entropy()
        yield -advantage * listening.log_prob(heard.actions) - self.entropy_weight * listening.entropy()


run = baselines.train("signalling-ring-v0", ThroughTheChannel, rounds=60_000, learning_rate=0.1, curve_points=4)
reward = run.metrics["greedy_reward"]
print(f"reward {reward:.2f}, channel gain {run.metrics['channel_gain']:.2f}")
