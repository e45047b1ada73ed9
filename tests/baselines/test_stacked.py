"""The parts of the stacked trainer that know no game."""

import numpy as np
import pytest
import torch
from torch import nn

from baselines.networks.base import MLP
from baselines.trainers.stack import Stack


def test_a_stacked_mlp_gives_each_agent_what_its_own_module_would():
    network, rng = MLP([3, 5, 4, 2]), np.random.default_rng(0)
    weights = network.split(torch.tensor(np.stack([network.first_weights(rng) for _ in range(3)])))
    inputs = torch.tensor(rng.normal(size=(3, 7, 3)), dtype=torch.float32)
    for agent, outputs in enumerate(network(weights, inputs)):
        module = nn.Sequential(nn.Linear(3, 5), nn.ReLU(), nn.Linear(5, 4), nn.ReLU(), nn.Linear(4, 2))
        module.load_state_dict({name: array[agent] for name, array in weights.items()})
        torch.testing.assert_close(outputs, module(inputs[agent]))


def test_each_row_steps_as_an_adam_of_its_own_would_and_only_when_it_played():
    rng, rates = np.random.default_rng(0), np.array([0.1, 0.01, 0.1, 0.0])
    stack = Stack(MLP([6, 3]), 4, torch.device("cpu"))
    alone = [torch.zeros(stack.network.size, requires_grad=True) for _ in rates]
    optimizers = [torch.optim.Adam([weights], rate) for weights, rate in zip(alone, rates, strict=True)]
    for _ in range(30):
        plays = rng.random(4) < 0.6
        gradients = torch.tensor(rng.normal(size=(4, stack.network.size)), dtype=torch.float32)
        for row in np.flatnonzero(plays):
            alone[row].grad = gradients[row]
            optimizers[row].step()
        stack.step(gradients, rates * plays)
    torch.testing.assert_close(stack.weights, torch.stack(alone).detach())
    assert stack.steps[3] == 0
    assert stack.steps[:3].tolist() == pytest.approx(
        [float(next(iter(o.state.values()))["step"]) for o in optimizers[:3]]
    )
