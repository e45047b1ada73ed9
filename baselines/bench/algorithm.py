"""Benchmarks of a user's own algorithm, on Lewis's signalling game. Both learners are those of the manual."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from gymnasium.spaces import flatten
from torch import Tensor, nn
from torch.distributions import Categorical

import netcomm_env
from baselines.algorithm import Algorithm, Turn
from baselines.bench.timing import Row, alternating, micro, timer
from baselines.bench.views import _Guessing
from baselines.planning import make_plan
from baselines.runs.loop import new_trainer
from baselines.torch_tools import isolated

_ROUNDS, _AGENT_ROUNDS = 100_000, 2000


def _network(seat: Any, more_outputs: int = 0) -> nn.Module:
    return nn.Sequential(nn.Linear(seat.n_features, 32), nn.ReLU(), nn.Linear(32, seat.action_space.n + more_outputs))


class _ActorCritic(Algorithm):
    def make_network(self, seat: Any) -> nn.Module:
        return _network(seat, 1)

    def act(self, turn: Turn) -> Any:
        logits = turn.network(turn.features)[:, 1:]
        return Categorical(logits=logits).sample() if turn.explore else logits.argmax(1)

    def loss(self, turns: list[Turn]) -> Iterator[Tensor]:
        for turn in turns:
            out = turn.network(turn.features)
            policy, advantage = Categorical(logits=out[:, 1:]), turn.returns - out[:, 0]
            yield advantage**2 - policy.log_prob(turn.actions) * advantage.detach() - 0.05 * policy.entropy()


class _QNetwork:
    def __init__(self, seat: Any) -> None:
        self.seat, self.network = seat, _network(seat)
        self.optimizer = torch.optim.SGD(self.network.parameters(), lr=0.01)

    def values(self, observation: Any) -> Any:
        return self.network(torch.tensor(flatten(self.seat.observation_space, observation), dtype=torch.float32))

    def act(self, observation: Any) -> Any:
        if self.seat.rng.random() < 0.1:
            return self.seat.rng.integers(self.seat.action_space.n)
        return self.values(observation).argmax().item()

    def learn(self, transition: netcomm_env.Transition) -> None:
        self.optimizer.zero_grad()
        ((self.values(transition.observation)[transition.action] - transition.reward) ** 2).backward()
        self.optimizer.step()


def users_algorithm() -> Iterator[Row]:
    """Time training alone, with its log: the algorithm against the agent, and 1,000 agents against ten."""
    netcomm_env.register("guessing", _Guessing)
    with isolated():
        agent, ours, few, many = alternating(
            _round("ring", _QNetwork, _AGENT_ROUNDS),
            _round("ring", _ActorCritic, _ROUNDS),
            _round("scale-free", _ActorCritic, _ROUNDS),
            _round("scale-free", _ActorCritic, _ROUNDS, n_agents=1000),
        )
    yield Row("own algorithm, speed", micro(ours, "round"), f"own agent, {micro(agent, 'round')}", agent / ours, 40)
    what = "own algorithm with 1,000 agents, cost"
    yield Row(what, micro(many, "round"), f"10 agents, {micro(few, 'round')}", many / few, 2, True)


def _round(graph: str, algo: type, rounds: int, **options: Any) -> Callable[[], float]:
    trainer = new_trainer(make_plan(f"guessing-{graph}-v0", algo, 0, {"rounds": 10 * rounds, **options}))
    return timer(lambda: trainer.advance(trainer.position + rounds), rounds)
