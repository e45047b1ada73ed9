"""`Stage`: lets an algorithm play batches of rounds with the stacked weights, and gives them back as turns."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from typing_extensions import override

from baselines.algorithm import Algorithm, Reports, Role, Turn
from baselines.networks.base import Networks, each_tensor
from baselines.networks.rows import ByAgent
from baselines.trainers.replay import Table
from netcomm_env import Config, Game, Rounds
from netcomm_env.core.arrays import Array
from netcomm_env.core.spaces import MASK
from netcomm_env.evaluation.teams import Team
from netcomm_env.simulation import Simulation

_MANY_SAMPLES = 8
"""With so many, it pays to look for rounds in a row in which an agent sees the same."""


class Stage(Team):
    """Training, tests and loaded agents all play through one of these, so that they choose alike.

    `networks` and `weights`, shape (rows, size), are those of each kind of agent. A seat is an agent's number, counted
    on through the populations, and `rows_of` gives seats' rows in their weights.
    """

    def __init__(
        self,
        config: Config[Any],
        algorithm: Algorithm,
        networks: Sequence[Networks],
        weights: Sequence[Tensor],
        rows_of: Callable[[Array], Array],
    ) -> None:
        self._game: Game = config.game
        self._algorithm, self._networks, self._rows_of = algorithm, networks, rows_of
        self.weights, self._n_agents, self._device = weights, len(config.roster), weights[0].device
        self._roles = [Role(config.game, side, self._device) for side in range(len(config.game.roles))]
        self.frozen: Array | None = None
        """Which agents no longer explore, if any: bool (agents,)."""
        self.experience: Sequence[Array] = ()
        """For each kind, how many choices each row has learned from. Only exploration needs it."""
        self.progress, self.round, self.checks, self.reports = 1.0, 0, False, Reports()
        self.played: dict[int, list[Turn]] = {}
        """Each side's turns in the rounds at play."""

    @override
    @torch.no_grad()
    def act(self, seats: Array, turn: int, observations: Any, active: Array | None) -> Array:
        return self._act(seats, turn, observations, active, explore=False)

    def explore(
        self, simulation: Simulation, count: int, answers: Callable[[Simulation], Any] | None = None
    ) -> tuple[Table, list[Rounds]]:
        """Play the next `count` rounds. Return all that their turns need, and their batches.

        `answers` gives those of the turn at play, in place of the game's.
        """
        columns: dict[str, list[Any]] = {}
        earned: list[Array | None] = []

        def keep(turn: int, **values: Any) -> None:
            for name, value in values.items():
                if isinstance(value, dict):
                    keep(turn, **{f"{name}/{key}": part for key, part in value.items()})
                elif value is not None:
                    columns.setdefault(f"{turn}/{name}", []).append(value)

        def choose(simulation: Simulation) -> Array:
            rounds, turn, side = simulation.rounds, simulation.turn, simulation.side
            seats, active, self.round = rounds.seats[:, side], rounds.active, simulation.round
            actions = self._act(seats, turn, simulation.observations(), active, explore=True)
            learns = ~simulation.committed[seats % self._n_agents] & (True if active is None else active)
            played = self.played[side][-1]
            right = answers(simulation) if answers else self.answers_of(turn, rounds)
            keep(turn, seats=seats, learns=learns, features=played.features, answers=right)
            keep(turn, kept=played.kept, mask=played._legal)
            earned.append(simulation.earned)
            return actions

        batches, start = [], simulation.round
        for rounds in simulation.play(count, choose):
            batches.append(rounds)
            for turn, (side, before) in enumerate(zip(self._game.sides, earned, strict=True)):
                returns = rounds.rewards[side] if before is None else rounds.rewards[side] - before[side]
                keep(turn, actions=rounds.actions[turn], returns=returns, heard=rounds.heard.get(turn))
            earned.clear()
        if uneven := [name for name, parts in columns.items() if len(parts) != len(batches)]:
            raise ValueError(f"turn.{uneven[0].partition('/')[2]} is there in only some rounds: give it in all or none")
        self.round = start
        return {name: self._joined(parts) for name, parts in columns.items()}, batches

    def turns(self, table: Table, batches: Sequence[Rounds], order: Array | None) -> list[Turn]:
        """Return the turns of a table, as `loss` gets them. Its rows are those of `batches` in `order`, if given."""
        turns: list[Turn] = []
        for number, role in enumerate(self._game.turns):
            own = _under(str(number), table)
            seats, learns = (own[name].cpu().numpy() for name in ("seats", "learns"))
            earlier = [turn for turn in turns if turn.role == role]
            turn = self._turn(seats, number, own["features"], own.get("mask"), learns, earlier, explore=True)
            turn.kept, turn.returns = _under("kept", own), own["returns"]
            turn.actions, turn.answers = (own.get(name, _under(name, own) or None) for name in ("actions", "answers"))
            turn._heard, turn.values = own.get("heard"), partial(self._values, batches, order)
            turns.append(turn)
        return turns

    def _act(self, seats: Array, number: int, observations: Any, active: Array | None, *, explore: bool) -> Array:
        side, blank = self._game.sides[number], self._game.observation_batches[self._game.sides[number]].blank
        played, layout = self.played.get(side, []), self._roles[side].features
        if not number:
            self.played, played = {}, []
        elif played and (played[-1].number >= number or len(played[-1]) != len(seats)):
            played = []  # These are other rounds.
        self.played[side] = played
        # A loaded agent is not shown a turn that it skips. So that it acts as in training, such a turn is always blank.
        for skipped in [turn for turn in range(number) if self._game.sides[turn] == side][len(played) :]:
            self._act(seats, skipped, blank(len(seats)), np.zeros(len(seats), bool), explore=explore)
        features = layout.of(observations)
        if active is not None:
            features[~active], active = layout.of(blank(1)), active.copy()
        seen, legal = torch.as_tensor(features, device=self._device), self._roles[side].legal(observations, active)
        new_turn = partial(self._turn, seats, number, seen, legal, active, [*self.played[side]])
        actions = self._chosen(turn := new_turn(explore=explore))
        if explore and self.frozen is not None and (rows := self.frozen[seats % self._n_agents]).any():
            actions[rows] = self._chosen(greedy := new_turn(explore=False))[rows]
            for name in turn.kept.keys() & greedy.kept.keys():
                mask = torch.as_tensor(rows, device=self._device).view(-1, *[1] * (turn.kept[name].ndim - 1))
                turn.kept[name] = torch.where(mask, greedy.kept[name], turn.kept[name])
        if (masks := self._roles[side].masks) and (fault := masks.fault(observations[MASK], actions, active)):
            raise ValueError(f"{type(self._algorithm).__name__}.act must keep to turn.mask, but {fault}")
        self.played[side].append(turn)
        return actions

    def _chosen(self, turn: Turn) -> Array:
        """Return the algorithm's actions as the rules take them, or raise a ValueError that names its fault."""
        actions, batches = self._algorithm.act(turn), self._game.action_batches[self._game.sides[turn.number]]
        for name, rows in turn.kept.items():
            if not torch.is_tensor(rows) or rows.shape[:1] != (len(turn),):
                raise ValueError(f"turn.kept[{name!r}] must be one tensor, with a row for each of {len(turn)} rounds")
        try:
            return batches.checked(each_tensor(lambda rows: rows.detach().cpu().numpy(), actions), len(turn))
        except ValueError as error:
            title = type(self._algorithm).__name__
            raise ValueError(f"{title}.act gave no action from {batches.space}: {error}") from None

    def answers_of(self, turn: int, rounds: Rounds) -> Any:
        """Return the game's checked `answers`."""
        answers, batches = self._game.answers(turn, rounds), self._game.action_batches[self._game.sides[turn]]
        try:
            if isinstance(answers, Mapping) and answers.keys() <= batches.parts.keys():
                return {key: batches.parts[key].checked(part, len(rounds)) for key, part in answers.items()}
            return None if answers is None else batches.checked(answers, len(rounds))
        except ValueError as error:
            raise ValueError(f"{type(self._game).__name__}.answers must give actions, or None: {error}") from None

    def _turn(
        self,
        seats: Array,
        number: int,
        features: Tensor,
        legal: Tensor | None,
        active: Array | None,
        earlier: list[Turn],
        *,
        explore: bool,
    ) -> Turn:
        side, rows = self._game.sides[number], self._rows_of(seats)
        kind, repeats = side % len(self.weights), explore and self._algorithm.samples >= _MANY_SAMPLES
        network = ByAgent(self._networks[kind], self.weights[kind], rows, repeats, self.checks)
        turn = Turn(number, features, network, explore, earlier, self._roles[side], seats, self._n_agents, active)
        turn._legal = legal
        if explore:
            turn.progress, turn.round = self.progress, self.round
            turn._experience, turn._reports = self.experience[kind][rows], self.reports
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


def _under(prefix: str, table: Table) -> Table:
    """Return the columns whose names begin with "prefix/", by the rest of their names."""
    return {name[len(prefix) + 1 :]: rows for name, rows in table.items() if name.startswith(f"{prefix}/")}
