"""The interface of an algorithm: PyTorch code that plays and learns from a batch of rounds, for all agents at once."""

import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import torch
from gymnasium.spaces import Dict, flatdim
from torch import Tensor
from typing_extensions import override

from baselines.agent import Seat
from baselines.networks.features import Features
from baselines.networks.heads import Head, Policy
from baselines.runs.learner import LearnerOptions
from netcomm_env import Config, Game
from netcomm_env.core.arrays import Array
from netcomm_env.core.options import Declared, option
from netcomm_env.core.spaces import HEARD, MASK, Space, message_of

Reports = dict[str, list[Tensor | float]]
"""What an update has reported, by name."""


class Algorithm(Declared, LearnerOptions):
    """Subclass this with `make_network`, `act` and `loss`. Every annotated field is an option, as in a game.

    An algorithm keeps no state of its own. netcomm holds each agent's weights and its Adam, seeds PyTorch's generator,
    and saves and resumes the run.
    """

    learning_rate: float = option(0.01, "The step size of each agent's own Adam.", low=0, high=10)
    batch_size: int = option(50, "Rounds in an update, for each node.", low=1, high=10**6)
    epochs: int = option(1, "Steps of Adam in an update, each with a call of loss.", low=1, high=1000)
    share_weights: bool = option(False, "One network for all agents of a role.")
    samples: int = option(1, "Rounds in a row that have the same pair and deal.", low=1, high=10**5)
    memory: int = option(0, "Last rounds that are kept for each node, to replay.", low=0, high=10**6)
    replay_size: int = option(32, "With a memory, the rounds that each step replays, for each node.", low=1, high=10**6)
    populations: int = option(1, "Independent populations, trained at once and each listed.", low=1, high=10**5)
    reset_optimizers: bool = option(False, "Start every agent's Adam afresh whenever a newcomer arrives.")
    device: str = option("cpu", "Where PyTorch computes: cpu, cuda, cuda:1, ...")

    acts_with_gradient: ClassVar[bool] = False
    """Whether `act` is to record gradients where it can, so that `loss` may spare a second pass.

    It cannot in a game with memory, or after the first epoch: see if what you have `kept` has `requires_grad`.
    """

    def make_network(self, seat: Seat) -> Any:
        """Return a new `nn.Module` for one agent, or a dict of them by name, in which "" is the main one."""
        raise NotImplementedError

    def act(self, turn: "Turn") -> Any:
        """Return an action for each row of the turn: a tensor or, for a `Dict` space, a dict of them."""
        raise NotImplementedError

    def loss(self, turns: list["Turn"]) -> Iterable[Tensor]:
        """Give each of the turns of some finished rounds, in order, a loss for every row: shape (n,)."""
        raise NotImplementedError

    def rate_factor(self, progress: float) -> float:
        """Return the factor on the learning rates once this share of the run has been played."""
        return 1.0

    def check_game(self, game: Game) -> None:
        """Raise a ValueError if the algorithm cannot learn this game."""

    @override
    def check(self) -> None:
        for name in ("make_network", "act", "loss"):
            if getattr(type(self), name) is getattr(Algorithm, name):
                raise ValueError(f"{type(self).__name__} has no method {name}: it needs make_network, act and loss")
        if self.batch_size % self.samples:
            raise ValueError(f"batch_size must be a multiple of the {self.samples} samples, not {self.batch_size}")
        if self.memory and self.samples > 1:
            raise ValueError("a memory replays single rounds, so it cannot keep samples together: leave one out")

    @override
    def size(self, config: Config[Any]) -> int:
        """Return roughly how many bytes a run takes. A network is taken to have its `hidden_sizes`, or 64 units."""
        game, hidden = config.game, np.ravel(self.as_dict().get("hidden_sizes") or 64).tolist()
        layers = [[flatdim(game.observation_space(r)), *hidden, flatdim(game.action_space(r))] for r in game.turns]
        weights = sum((before + 1) * after for each in layers[:2] for before, after in itertools.pairwise(each))
        rounds = 4 * self.batch_size * sum(map(sum, layers)) + self.memory * sum(each[0] + 8 for each in layers)
        return 4 * self.populations * config.n_agents * (6 * weights + rounds)


class Role:
    """What all turns of one role have in common."""

    def __init__(self, game: Game, side: int, device: torch.device) -> None:
        self.game, self.name, self.device = game, game.roles[side], device
        self.features = Features(game.observation_parts(self.name) or game.observation_space(self.name))
        self.action_space = game.action_space(self.name)
        self.head, self.masks = Head.of(self.action_space, device), game.mask_batches[side]
        self.as_heard = Features(game.message_batches[side].space)
        self.blank_message = game.message_batches[side].no_actions(1).ravel()

    def legal(self, observations: Any, active: Array | None) -> Tensor | None:
        """Return which of the head's outputs the masks allow, bool (n, outputs). A skipped turn allows all."""
        if self.masks is None:
            return None
        masks = self.masks.by_key(observations[MASK])
        legal = np.ones((len(next(iter(masks.values()))), self.head.size), bool)
        for key, mask in masks.items():
            legal[:, self.head.spans[key]] = mask if active is None else mask | ~active[:, None]
        return torch.as_tensor(legal, device=self.device)

    def place_of(self, message: Space) -> slice | None:
        """Return the columns of the features in which a message from this space could be, if there are any."""
        space = self.features.space
        if isinstance(space, Dict):
            return self.features.places[HEARD] if space.spaces.get(HEARD) == message else None
        return slice(None) if space == message else None


@dataclass(eq=False)
class Turn:
    """One turn of many rounds. Each tensor has a row for each round.

    Attributes:
        number: The turn's place in the game's `turns`.
        features: What the players see, as float32 of shape (n, `seat.n_features`), with discrete values one-hot
            and no mask.
        network: Applies each row's own network to one tensor or several. `part` names another than the main one,
            and `only=turn.active` spares the rows that skip the turn.
        explore: Whether to explore. It is false in tests.
        earlier: This role's earlier turns of these rounds.
        kept: Tensors that `act` keeps for `loss`, or for the role's later turns.
        progress: The share of the run that has been played, from 0 to 1. It is 1 without `explore`.
        round: With `explore`, the number of the round in the first row.
        actions: In `loss`, what was played: a tensor, or a dict of them. Discrete actions are int64.
        returns: In `loss`, what the round paid from this choice on, shape (n,).
        answers: In `loss`, the right actions if the game's `answers` gives them, and otherwise None.
        values: In `loss`, a function from the name of a value of the rounds, such as one that was dealt, to it.
    """

    number: int
    features: Tensor
    network: Callable[..., Any]
    explore: bool
    earlier: list["Turn"]
    _role: Role
    _seats: Array
    _n_seats: int
    _active: Array | None = None
    _experience: Array | None = None
    _heard: Tensor | None = None
    _legal: Tensor | None = None
    progress: float = 1.0
    round: int = 0
    kept: dict[str, Tensor] = field(default_factory=dict)
    actions: Any = field(init=False, repr=False)
    returns: Tensor = field(init=False, repr=False)
    answers: Any = None
    values: Callable[[str], Tensor] = field(init=False, repr=False)
    _reports: Reports = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self._seats)

    @property
    def role(self) -> str:
        """The role that acts."""
        return self._role.name

    @property
    def game(self) -> Game:
        """The rules, with their options."""
        return self._role.game

    @property
    def action_space(self) -> Space:
        """The space of one row's action."""
        return self._role.action_space

    @property
    def head(self) -> Head:
        """Turns a network's outputs into choices and their chances, in whatever space the actions have."""
        return self._role.head

    @cached_property
    def observations(self) -> Any:
        """What the players see, in the space's own shape: a tensor, or a dict of them for a `Dict` space."""
        seen = self._role.features.members(self.features)
        return seen if self._legal is None else seen | {MASK: self.mask}

    @property
    def mask(self) -> Any:
        """The legal actions, bool (n, actions); a dict of those for some keys of a `Dict` action; or None."""
        if self._legal is None or not (self._role.masks and self._role.masks.parts):
            return self._legal
        return {key: self._legal[:, self.head.spans[key]] for key in self._role.masks.parts}

    def choose(self, outputs: Tensor, spread: float = 0.1) -> Any:
        """Return legal actions, given logits of shape (n, `seat.n_outputs`): samples if it explores, or the likeliest.

        A continuous entry has its mean there, and is sampled with a `spread` that is a share of its range.
        """
        noise = self.head.noise(outputs, spread) if self.explore else None
        return self.head.actions(self.head.choose(self.masked(outputs), noise))

    def policy(self, outputs: Tensor, spread: float = 0.1) -> Policy:
        """Return the distribution that `choose` samples. Its `log_prob(actions)` and `entropy()` have shape (n,)."""
        return self.head.policy(self.masked(outputs), spread)

    def masked(self, outputs: Tensor) -> Tensor:
        """Return logits or values of shape (n, `head.size`), with those of illegal actions far below all others."""
        return outputs if self._legal is None else outputs.masked_fill(~self._legal, -1e9)

    @property
    def agents(self) -> Tensor:
        """Who acts, as in `seat.number`: int64, shape (n,)."""
        return self._tensor(self._seats % self._n_seats)

    @property
    def active(self) -> Tensor:
        """Which rows play this turn, bool (n,). The others see a blank. In `loss`, a committed agent's do not."""
        return self._tensor(np.ones(len(self), bool) if self._active is None else self._active)

    @property
    def experience(self) -> Tensor:
        """How many choices each row's agent has learned from, shape (n,). A newcomer's start at 0."""
        return self._tensor(np.zeros(len(self), int) if self._experience is None else self._experience)

    def agent_mean(self, values: Tensor) -> Tensor:
        """Return for each row the mean of `values` (n,) over its own agent's rows, which keeps agents independent."""
        seats, weights = self._tensor(self._seats), self.active.to(values.dtype)
        totals = values.new_zeros(2, int(self._seats.max()) + 1).index_add(
            1, seats, torch.stack([values * weights, weights])
        )
        return (totals[0] / totals[1].clamp(min=1))[seats]

    def report(self, **values: Tensor | float) -> None:
        """Give some values curves of their own, as `learner/<name>`: their means over all calls in an update."""
        for name, each in values.items():
            self._reports.setdefault(name, []).append(each.detach() if isinstance(each, Tensor) else each)

    def hearing(self, message: "Turn", chances: Tensor) -> Tensor | None:
        """Return `features` with a gradient that leads through the channel, or None if they do not show the message.

        It is for `loss`. `message` is the partner's latest turn that is a message, and `chances` are its tokens'
        probabilities side by side, shape (n, columns), or its continuous values. No gradient passes through a token
        that noise has changed, that the game does not show, or that a committed agent sent.
        """
        place, layout = self._role.place_of(message._role.as_heard.space), message._role.as_heard
        if place is None or message._heard is None:
            return None
        rows, shape = self.active & message.active, (len(self), -1)
        shown = layout.members(self.features[:, place]).reshape(shape)
        heard, sent = message._heard.reshape(shape), message_of(message.actions).reshape(shape)
        is_shown, rows = shown == heard, rows[:, None]
        if (is_hidden := ~is_shown & rows).any():
            # The key "heard" may hold blanks in some rounds. Any other observation must be the message in all.
            blank = self._tensor(message._role.blank_message)
            if not self._role.features.parts or not ((shown != blank) & rows).any():
                return None
            is_shown &= (shown != blank) | ~is_hidden.any(0)  # There, a blank that was said may not have been shown.
        is_intact = is_shown & (heard == sent) & rows
        slope = (chances - chances.detach()) * is_intact.repeat_interleave(self._tensor(np.array(layout.widths)), dim=1)
        start, end, _ = place.indices(self.features.shape[1])
        return self.features + torch.nn.functional.pad(slope, (start, self.features.shape[1] - end))

    def _tensor(self, array: Array) -> Tensor:
        return torch.as_tensor(array, device=self._role.device)
