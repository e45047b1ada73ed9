"""`Stage`: lets an algorithm play batches of rounds with the stacked weights, and gives them back as turns."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from typing_extensions import override

from baselines.algorithm import Algorithm, Role, Turn
from baselines.networks.rows import ByAgent
from baselines.trainers.player import chosen
from baselines.trainers.replay import Table
from baselines.trainers.stack import Stack
from netcomm_env import Config, Rounds
from netcomm_env.core.arrays import Array
from netcomm_env.evaluation.teams import Team
from netcomm_env.simulation import Simulation

_KEPT = "kept/"
_MANY_SAMPLES = 8
"""With so many, it pays to look for rounds in a row in which an agent sees the same."""


class Stage(Team):
    """A seat is an agent's number, counted on through the populations. `rows` has each seat's row in its stack."""

    def __init__(self, config: Config[Any], algorithm: Algorithm, stacks: Sequence[Stack], rows: Array) -> None:
        self._game, self._algorithm, self._stacks, self._rows = config.game, algorithm, stacks, rows
        self._n_agents, self._device = len(config.roster), stacks[0].device
        self._roles = [Role(config.game, side, self._device) for side in range(len(config.game.roles))]
        self.weights = [stack.weights for stack in stacks]
        """What the networks compute with: each stack's weights, or a view of them that gathers a gradient."""
        self.frozen: Array | None = None
        """Which agents no longer explore, if any: bool (agents,)."""
        self.progress, self.round, self.checks = 1.0, 0, False
        self._turns: list[Turn] = []

    @override
    @torch.no_grad()
    def act(self, seats: Array, turn: int, observations: Any, active: Array | None) -> Array:
        return self._act(seats, turn, observations, active, explore=False)

    def explore(self, simulation: Simulation, count: int) -> tuple[Table, list[Rounds]]:
        """Play the next `count` rounds. Return all that their turns need, and their batches."""
        columns: dict[str, list[Any]] = {}
        earned: list[Array | None] = []

        def keep(turn: int, **values: Any) -> None:
            for name, value in values.items():
                if value is not None:
                    columns.setdefault(f"{turn}/{name}", []).append(value)

        def choose(simulation: Simulation) -> Array:
            rounds, turn = simulation.rounds, simulation.turn
            seats, active, self.round = rounds.seats[:, simulation.side], rounds.active, simulation.round
            actions = self._act(seats, turn, simulation.observations(), active, explore=True)
            active = np.ones(len(seats), bool) if active is None else active
            learns = active & ~simulation.committed[seats % self._n_agents]
            answers, played = self._game.answers(turn, rounds), self._turns[-1]
            keep(turn, seats=seats, active=active, learns=learns, features=played.features, answers=answers)
            keep(turn, **{_KEPT + name: each for name, each in played.kept.items()})
            earned.append(simulation.earned)
            return actions

        batches, start = [], simulation.round
        for rounds in simulation.play(count, choose):
            batches.append(rounds)
            for turn, (side, before) in enumerate(zip(self._game.sides, earned, strict=True)):
                returns = rounds.rewards[side] if before is None else rounds.rewards[side] - before[side]
                keep(turn, actions=rounds.actions[turn], returns=returns, heard=rounds.heard.get(turn))
            earned.clear()
        table, self.round = {name: self._joined(parts) for name, parts in columns.items()}, start
        if uneven := [name for name, rows in table.items() if rows.shape[:1] != (count * simulation.n_games,)]:
            name = uneven[0].rpartition("/")[2]
            raise ValueError(f"turn.kept[{name!r}] must be a tensor with a row for each round, in every call of act")
        return table, batches

    def turns(self, table: Table, batches: Sequence[Rounds], order: Array | None) -> list[Turn]:
        """Return the turns of a table, as `loss` gets them. Its rows are those of `batches` in `order`, if given."""
        turns: list[Turn] = []
        for number in range(len(self._game.turns)):
            own = {name.partition("/")[2]: rows for name, rows in table.items() if name.startswith(f"{number}/")}
            seats, active = (own[name].cpu().numpy() for name in ("seats", "active"))
            turn = self._turn(seats, number, own["features"], active, turns, explore=True)
            turn.kept = {name.removeprefix(_KEPT): rows for name, rows in own.items() if name.startswith(_KEPT)}
            turn.actions, turn.returns, turn.answers = own["actions"], own["returns"], own.get("answers")
            turn._heard, turn.values = own.get("heard"), partial(self._values, batches, order)
            turns.append(turn)
        return turns

    def _act(self, seats: Array, number: int, observations: Any, active: Array | None, *, explore: bool) -> Array:
        role = self._roles[self._game.sides[number]]
        features = torch.as_tensor(role.features.of(observations), device=self._device)
        if self._turns and (self._turns[-1].number >= number or len(self._turns[-1]) != len(seats)):
            self._turns = []  # These are other rounds.
        new_turn: Callable[..., Turn] = partial(self._turn, seats, number, features, active, self._turns)
        actions = chosen(self._algorithm, turn := new_turn(explore=explore), role)
        if explore and self.frozen is not None and (rows := self.frozen[seats % self._n_agents]).any():
            actions[rows] = chosen(self._algorithm, greedy := new_turn(explore=False), role)[rows]
            for name in turn.kept.keys() & greedy.kept.keys():
                mask = torch.as_tensor(rows, device=self._device).view(-1, *[1] * (turn.kept[name].ndim - 1))
                turn.kept[name] = torch.where(mask, greedy.kept[name], turn.kept[name])
        self._turns.append(turn)
        return actions

    def _turn(
        self, seats: Array, number: int, features: Tensor, active: Array | None, before: list[Turn], *, explore: bool
    ) -> Turn:
        side = self._game.sides[number]
        role, stack, rows = self._roles[side], self._stacks[side % len(self._stacks)], self._rows[seats]
        repeats = explore and self._algorithm.samples >= _MANY_SAMPLES
        network = ByAgent(stack.network, self.weights[side % len(self._stacks)], rows, repeats, self.checks)
        earlier = [turn for turn in before if turn.role == role.name]
        turn = Turn(number, features, network, explore, earlier, role, seats, self._n_agents, active)
        turn._experience, turn.progress, turn.round = stack.experience[rows], self.progress, self.round
        return turn

    def _values(self, batches: Sequence[Rounds], order: Array | None, name: str) -> Tensor:
        if not batches:
            raise ValueError("a memory does not keep turn.values: keep what you need in turn.kept, or use answers")
        values = self._joined([rounds[name] for rounds in batches])
        return values if order is None else values[order]

    def _joined(self, parts: Sequence[Any]) -> Tensor:
        if isinstance(parts[0], Tensor):
            return parts[0] if len(parts) == 1 else torch.cat([*parts])
        rows = np.concatenate(parts)
        return torch.as_tensor(rows, dtype=torch.float32 if rows.dtype.kind == "f" else None, device=self._device)
