"""REINFORCE for both players. It needs nothing of the reward but its value."""

import numpy as np
from torch import Tensor
from typing_extensions import override

from baselines.learners.pattern.pair import PairTrainer, Player, numpy, squashed
from pattern_env import rules


class ReinforceTrainer(PairTrainer):
    """Each pattern gets several messages, and each message two drawings with opposite noise.

    The describer's baseline is the mean reward of a pattern's messages. The drawer's is that of a
    message's two drawings, which leaves out all the variance that it is not to blame for.
    """

    @override
    def loss(self, describer: Player, drawer: Player, count: int) -> Tensor:
        samples, spread = self.options.samples, self.options.dot_noise
        indices, views = self.deal(max(1, count // (2 * samples)))
        log_chances = describer(views).log_softmax(2).repeat_interleave(samples, dim=0)
        sampled = (log_chances + self.gumbel_noise(log_chances)).argmax(2)
        tokens, indices = numpy(sampled), np.repeat(indices, samples)

        means = squashed(drawer(rules.one_hot(self.rules, self.transmit(tokens))))
        noise = self.rng.standard_normal(means.shape, np.float32)
        up, down = (
            self.training.scorer.even(indices, np.clip(numpy(means) + side * noise, 0, 1)) for side in (spread, -spread)
        )
        drawer_gain = (self.tensor((up - down)[:, None] * noise / (2 * spread)) * means).sum(1)

        rewards = ((up + down) / 2 - self.cost_share * rules.cost(self.rules, tokens)).reshape(-1, samples)
        advantages = self.tensor((rewards - rewards.mean(axis=1, keepdims=True)).ravel())
        describer_gain = advantages * log_chances.gather(2, sampled[..., None]).sum((1, 2))
        entropy = -(log_chances.exp() * log_chances).sum((1, 2))
        bonus: float = self.options.entropy_weight * (1 - self.progress)
        loss: Tensor = -(describer_gain + drawer_gain + bonus * entropy).mean()
        return loss
