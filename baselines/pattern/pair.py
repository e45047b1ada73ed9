"""What the three PyTorch baselines share: a network for each player, and the loop over batches.

They train on whole messages and whole drawings, by the functions in `pattern_env.rules`, and are then
played in whatever form the environment has.
"""

import itertools
from abc import abstractmethod
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from typing_extensions import override

from baselines.agent import PlayOnly, Seat, generator_state, grouped, prefixed, restore_generator, restore_population
from baselines.pattern.options import PairOptions
from baselines.pattern.trainer import PatternTrainer
from baselines.runs.plan import Plan
from baselines.torch_tools import (
    checked_device,
    isolated,
    module_state,
    optimizer_state,
    restore_module,
    restore_optimizer,
)
from netcomm_env.core import streams
from netcomm_env.core.arrays import Array
from pattern_env import forms, rules
from pattern_env.policies import Describer, Drawer


class Player(PlayOnly):
    """One player's network, and its greedy play."""

    def __init__(
        self, seat: Seat, options: PairOptions, outputs_per_dot: int, heights_from: Callable[[Tensor], Tensor]
    ):
        self._rules = game = seat.config.game
        self._heights_from = heights_from
        self.device = checked_device(options.device)
        self._describes = seat.name.startswith("describer")
        if self._describes:
            inputs, self._shape = seat.config.supply.n_points, (game.message_length, rules.n_symbols(game))
        else:
            inputs, self._shape = forms.message_size(game), (game.n_dots, outputs_per_dot)
        sizes = [inputs, *options.hidden_sizes, self._shape[0] * self._shape[1]]
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(int(seat.rng.integers(2**63)))
            layers = [layer for pair in itertools.pairwise(sizes) for layer in (nn.Linear(*pair), nn.ReLU())]
        self.network = nn.Sequential(*layers[:-1]).to(self.device)
        self._form = Describer(seat.config, self._describe) if self._describes else Drawer(seat.config, self._draw)

    def __call__(self, inputs: Array | Tensor) -> Tensor:
        """Map patterns to shape (n, tokens, symbols), or one-hot messages to (n, dots, outputs)."""
        values = torch.as_tensor(inputs, dtype=torch.float32, device=self.device)
        outputs: Tensor = self.network(4 * (values - 0.5) if self._describes else values)
        return outputs.view(len(values), *self._shape)

    @override
    def act(self, observation: Array) -> Any:
        return self._form.act(observation)

    def act_batch(self, observations: Array) -> Array:
        """Return an action for each row."""
        return self._form.act_batch(observations)

    def state(self) -> dict[str, Array]:
        """Return the weights."""
        return module_state(self.network)

    @override
    def restore(self, state: Mapping[str, Array]) -> None:
        restore_module(self.network, state)

    def _describe(self, patterns: Array) -> Array:
        return numpy(self(patterns).argmax(2))

    def _draw(self, tokens: Array) -> Array:
        return numpy(self._heights_from(self(rules.one_hot(self._rules, tokens))))


def numpy(tensor: Tensor) -> Array:
    """Return a tensor's values, from any device."""
    return tensor.detach().cpu().numpy()


def squashed(outputs: Tensor) -> Tensor:
    """Return heights, shape (n, n_dots), from a drawer with one output for each dot."""
    return outputs[..., 0].sigmoid()


def player(seat: Seat, options: PairOptions) -> Player:
    """Return a player whose drawer gives each height directly."""
    return Player(seat, options, 1, squashed)


class PairTrainer(PatternTrainer):
    """Each batch is played by one describer and one drawer, who then both take a step. In a population,
    the pairing sampler deals that pair.
    """

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self.options = plan.learner
        self.device = checked_device(self.options.device)
        # NumPy makes all the noise, so a run draws the same numbers on any device.
        self.rng = streams.generator(plan.seed, streams.Stream.LEARNERS)
        parameters = [parameter for agent in self.agents.values() for parameter in agent.network.parameters()]
        self.optimizer = torch.optim.Adam(parameters, self.options.learning_rate, fused=True)

    @classmethod
    @override
    def isolation(cls) -> AbstractContextManager[Any]:
        return isolated()

    @property
    def progress(self) -> float:
        """The share of the run that has been played."""
        return self.position / self.plan.rounds

    @property
    def cost_share(self) -> float:
        """How much of `length_cost` training feels: none in the first quarter, and all from half time.

        Any cost at the start would silence the describer before the drawer had learned to listen.
        """
        return float(np.clip(4 * self.progress - 1, 0, 1))

    @abstractmethod
    def loss(self, describer: Player, drawer: Player, count: int) -> Tensor:
        """Play about `count` rounds, and return the two players' losses added together."""

    @override
    def advance(self, until: int) -> None:
        while self.position < until:
            count = min(self.options.batch_size, self.plan.rounds - self.position)
            self.optimizer.param_groups[0]["lr"] = self.options.learning_rate * min(1.0, 2 * (1 - self.progress))
            self.optimizer.zero_grad()
            batch = self.position // self.options.batch_size
            first, second = (0, 0) if self.graph is None else self.society.dealer.deal(batch, 1)[0, 0]
            self.loss(self.agents[f"describer_{first}"], self.agents[f"drawer_{second}"], count).backward()
            self.optimizer.step()
            self.position += count

    def deal(self, count: int) -> tuple[Array, Array]:
        """Return the indices of `count` training patterns, and what the describer sees of them."""
        indices = self.rng.integers(len(self.training.patterns), size=count)
        views = self.training.patterns.values[indices]
        if self.rules.view_noise:
            views = rules.blurred(self.rules, views, self.rng.standard_normal(views.shape))
        return indices, views

    def transmit(self, tokens: Array) -> Array:
        """Return what the drawer hears of `tokens`."""
        if not self.rules.message_noise:
            return rules.ended(self.rules, tokens)
        return rules.transmit(self.rules, tokens, self.rng.random((len(tokens), 2 * self.rules.message_length)))

    def gumbel_noise(self, logits: Tensor) -> Tensor:
        """Return noise that turns the largest of `logits` into a sample."""
        return -self.tensor(self.rng.random(logits.shape, np.float32)).clamp(min=1e-9).log().neg().log()

    def tensor(self, array: Array) -> Tensor:
        """Return `array` on the device, with floats as float32."""
        return torch.as_tensor(array, dtype=torch.float32 if array.dtype.kind == "f" else None, device=self.device)

    @override
    def snapshot(self) -> dict[str, Array]:
        state = prefixed("agents", self.weights() or {}) | prefixed("optimizer", optimizer_state(self.optimizer))
        return state | {"trainer/rng": generator_state(self.rng)}

    @override
    def restore(self, snapshot: Mapping[str, Array]) -> None:
        parts = grouped(snapshot)
        restore_population(self.agents, parts["agents"])
        restore_optimizer(self.optimizer, parts.get("optimizer", {}))
        restore_generator(self.rng, parts["trainer"]["rng"])
