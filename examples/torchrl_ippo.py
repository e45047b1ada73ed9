"""TorchRL's PPO with networks of its own for each agent (IPPO), beside a control that is trained muted."""

import numpy as np
import torch
from tensordict import TensorDict
from tensordict.nn import TensorDictModule
from torch.distributions import Categorical
from torchrl.modules import MultiAgentMLP, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss

import netcomm_env

BATCH, EPOCHS, MINIBATCHES = 250, 4, 2  # A batch holds whole episodes, of two steps each.


def stacked(by_agent):
    return torch.from_numpy(np.array(list(by_agent.values()), np.float32))


def collect(env, policy):
    """Play a batch. TorchRL's PettingZooWrapper can do this too, but takes several times as long."""
    steps = []
    while len(steps) < BATCH:
        seen = stacked(env.reset()[0])
        while env.agents:
            choices = policy(seen).softmax(-1).multinomial(1)[:, 0]
            after, rewards, ends, _, _ = env.step(dict(zip(env.agents, choices.tolist(), strict=True)))
            steps.append((seen, choices, seen := stacked(after), stacked(rewards), stacked(ends)))
    seen, choices, after, rewards, ends = map(torch.stack, zip(*steps, strict=True))
    chances, ends = Categorical(logits=policy(seen)).log_prob(choices), ends[..., None].bool()
    outcome = {"observation": after, "reward": rewards[..., None], "done": ends, "terminated": ends}
    return TensorDict(observation=seen, action=choices, action_log_prob=chances, next=outcome, batch_size=choices.shape)


def train(seed=0, message_noise=0.0, steps=20_000, n_agents=9):
    """Return each agent's mean reward in the last 500 rounds that it played."""
    torch.manual_seed(seed)
    env = netcomm_env.make_parallel("ring-v0", simultaneous=True, n_agents=n_agents, message_noise=message_noise)
    env = netcomm_env.wrappers.RecordMetrics(env)
    env.reset(seed=seed)
    (n_inputs,), n_choices = env.observation_space("agent_0").shape, int(env.action_space("agent_0").n)
    policy, critic = (
        MultiAgentMLP(n_inputs, n_outputs, n_agents, centralized=False, share_params=False, num_cells=[64])
        for n_outputs in (n_choices, 1)
    )
    logits = TensorDictModule(policy, ["observation"], ["logits"])
    actor = ProbabilisticActor(logits, ["logits"], distribution_class=Categorical, return_log_prob=True)
    loss = ClipPPOLoss(actor, TensorDictModule(critic, ["observation"], ["state_value"]), entropy_coeff=0.04)
    loss.make_value_estimator(gamma=0.99, lmbda=1.0, time_dim=0)
    adam = torch.optim.Adam(loss.parameters(), 0.01)

    for done in range(0, steps, BATCH):
        exploration = 1 - done / steps  # Early on it keeps all four messages alive. Later it only costs reward.
        with torch.no_grad():
            batch = loss.value_estimator(collect(env, policy))
        for _ in range(EPOCHS):
            for rows in torch.randperm(BATCH).chunk(MINIBATCHES):
                parts = loss(batch[rows])
                adam.zero_grad()
                (parts["loss_objective"] + parts["loss_critic"] + exploration * parts["loss_entropy"]).backward()
                adam.step()
    # A mean over the batch would count a 0 for each agent that sat out. The log has only the rounds that were played.
    return netcomm_env.metrics.per_agent(env.log, window=500)["reward"]


if __name__ == "__main__":
    for label, noise in [("with the channel", 0.0), ("trained muted", 1.0)]:
        rewards = train(message_noise=noise)
        print(f"{label}: reward {rewards.mean():.2f}, lowest agent {rewards.min():.2f}")
