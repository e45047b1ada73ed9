"""What the three PyTorch baselines share: a network for each player, and the loop over batches.

They train on whole messages and whole drawings, by the functions in `pattern_env.rules`, and are then
played in whatever form the environment has.
"""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor
from typing_extensions import override

from baselines.agent import (
    PlayOnly,
    Seat,
    agent_generator,
    generator_state,
    grouped,
    prefixed,
    restore_generator,
    restore_population,
)
from baselines.learners.networks import new_mlp
from baselines.learners.pattern.options import PairOptions
from baselines.learners.pattern.scripted import ScriptedTrainer
from baselines.runs.plan import Plan
from baselines.torch_tools import (
    checked_device,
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
            inputs, self._shape = game.n_points, (game.message_length, rules.n_symbols(game))
        else:
            inputs, self._shape = forms.message_size(game), (game.n_dots, outputs_per_dot)
        sizes = [inputs, *options.hidden_sizes, self._shape[0] * self._shape[1]]
        self.network = new_mlp(sizes, seat.rng).to(self.device)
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


class PairTrainer(ScriptedTrainer):
    """Each batch is played by one describer and one drawer, who then both take a step. In a population,
    the pairing sampler deals that pair.
    """

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self.options, self.rules, self.training = plan.options, self.config.game, self.config.game.supply
        self.device = checked_device(self.options.device)
        # NumPy makes all the noise, so a run draws the same numbers on any device.
        self.rng = streams.generator(plan.seed, streams.Stream.LEARNERS)
        by_rate: dict[float, list[Tensor]] = {}
        for seat in self.seats:
            rate = self.options.learning_rate if seat.learning_rate is None else seat.learning_rate
            by_rate.setdefault(rate, []).extend(self.agents[seat.name].network.parameters())
        self.optimizer = torch.optim.Adam([{"params": group} for group in by_rate.values()], fused=True)
        self._rates, self._frozen_from = list(by_rate), plan.run.frozen_from(self.config.roster, plan.rounds)
        self._loss = torch.zeros(())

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
        simulation = self.simulation
        while self.position < until:
            for number in simulation.newcomers if simulation.round == self.position else ():
                self._welcome(number)
            count = min(
                self.options.batch_size, self.plan.rounds - self.position, simulation.next_change - self.position
            )
            for group, rate in zip(self.optimizer.param_groups, self._rates, strict=True):
                group["lr"] = rate * min(1.0, 2 * (1 - self.progress))
            self.optimizer.zero_grad()
            nodes = simulation.society.pairer.pairs(self.position // self.options.batch_size, 1)[0, 0]
            numbers = nodes + self.config.roster.offsets
            players = [self.agents[self.seats[number].name] for number in numbers]
            loss = self.loss(players[0], players[1], count)
            loss.backward()
            for number, one in zip(numbers, players, strict=True):
                if self.position >= self._frozen_from[number]:
                    one.network.zero_grad()  # Adam passes over what has no gradient.
            self.optimizer.step()
            self.position, self._loss = self.position + count, loss.detach()
            if self.position >= simulation.next_change:
                simulation.skip_to(self.position)

    @override
    def diagnostics(self) -> dict[str, float]:
        return {"loss": float(self._loss), "learning_rate": self.optimizer.param_groups[0]["lr"]}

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
        self.simulation.skip_to(self.position)

    def _welcome(self, number: int) -> None:
        """Give a seat new weights, and the optimiser no memory of the old ones."""
        self.check_finite()  # A successor would hide it.
        seat = self.seats[number]
        seat.rng = agent_generator(self.plan.seed, number, int(self.simulation.generations[number]))
        self.agents[seat.name].restore(self.plan.make_agent(seat).state())
        for parameter in self.agents[seat.name].network.parameters():
            self.optimizer.state.pop(parameter, None)
