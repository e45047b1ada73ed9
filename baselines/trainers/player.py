"""`Player`: one seat's agent of an algorithm, as `load` gives it."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import torch
from typing_extensions import override

from baselines.agent import PlayOnly, Seat
from baselines.algorithm import Algorithm
from baselines.networks.base import Network, Networks, Weights
from baselines.networks.modules import Stacked
from baselines.torch_tools import checked_device
from baselines.trainers.playing import Stage
from netcomm_env.core.arrays import Array, rows_in
from netcomm_env.core.masks import without_mask


class Player(PlayOnly):
    """A seat's weights in every population. It plays, without exploring, those of the one numbered `population`."""

    def __init__(self, seat: Seat, algorithm: Algorithm) -> None:
        self.algorithm, self.device, self.population = algorithm, checked_device(algorithm.device), 0
        self._game, self._seat = seat.config.game, seat
        self.networks = self._new_networks()
        self.rows = torch.zeros(algorithm.populations, self.networks.size, device=self.device)
        """Shape (populations, size). While it trains, these are rows of the trainer's stack."""
        self._turns = [turn for turn, role in enumerate(self._game.turns) if role in seat.roles]
        self._turn = self._turns[0]
        if len(self._turns) > len(seat.roles):  # Only then does it remember anything within a round.
            self.start_round = self._forget

    def at_turn(self, turn: int) -> None:
        """Be told which of the game's turns comes next. `play` does so; otherwise it takes its own in order."""
        self._turn = turn

    @override
    def act(self, observation: Any) -> Any:
        return rows_in(self.act_batch(self._game.observation_batches[self._side].joined([observation])), 0)

    def act_batch(self, observations: Any) -> Any:
        """Return the action for each row."""
        number, seen, chosen = (
            self._turn,
            self._game.observation_batches[self._side],
            self._game.action_batches[self._side],
        )
        rows = seen.packed(observations) if seen.parts else observations
        self._turn = next((turn for turn in self._turns if turn > number), self._turns[0])
        seats = np.full(len(rows), self._seat.number + self.population * len(self._seat.config.roster))
        return chosen.unpacked(self._stage.act(seats, number, observations, None))

    def in_population(self, population: int) -> Self:
        """Return the agent in this seat of another population."""
        twin = copy.copy(self)
        twin.population = population
        vars(twin).pop("_stage", None)
        if hasattr(self, "start_round"):
            twin.start_round = twin._forget
        return twin

    def state(self) -> dict[str, Array]:
        """Return a copy of the weights by name. With several populations, each array has a first axis for them."""
        return {name: view.cpu().numpy().copy() for name, view in self._views().items()}

    @override
    def restore(self, state: Mapping[str, Array]) -> None:
        views = self._views()
        for name in sorted(views.keys() | state.keys()):
            saved, wanted = (tuple(each[name].shape) if name in each else "absent" for each in (state, views))
            if saved != wanted:
                raise ValueError(
                    f"the saved weights do not fit this network: {name} is {saved} there, and {wanted} here. "
                    "Give the same network, sizes and populations as in that run"
                )
        for name, view in views.items():
            view.copy_(torch.tensor(state[name]))

    @property
    def _side(self) -> int:
        return int(self._game.sides[self._turn])

    @cached_property
    def _stage(self) -> Stage:
        return Stage(self._seat.config, self.algorithm, [self.networks], [self.rows], self._populations_of)

    def _populations_of(self, seats: Array) -> Array:
        return seats // len(self._seat.config.roster)

    def _forget(self) -> None:
        self._turn, self._stage.played = self._turns[0], {}

    def _new_networks(self) -> Networks:
        seat, title = self._seat, f"the network that {type(self.algorithm).__name__} makes for {self._seat.name}"
        seen = self._game.observation_parts(seat.roles[0]) or without_mask(seat.observation_space)
        seat = replace(seat, observation_space=seen)

        def made(rng: np.random.Generator) -> Mapping[str, Any]:
            networks = self.algorithm.make_network(replace(seat, rng=rng))
            return networks if isinstance(networks, dict) else {"": networks}

        def member(name: str, rng: np.random.Generator) -> Any:
            return made(rng)[name]

        with torch.random.fork_rng(devices=[]):
            members = made(np.random.default_rng(0)).items()
        stacked = (
            each if isinstance(each, Network) else Stacked(partial(member, name), title, self.device)
            for name, each in members
        )
        return Networks(dict(zip(dict(members), stacked, strict=True)))

    def _views(self) -> Weights:
        views = self.networks.split(self.rows)
        return views if len(self.rows) > 1 else {name: view[0] for name, view in views.items()}
