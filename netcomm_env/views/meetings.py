"""One game as its named agents see it: whose turn it is, what each observes, and their infos."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from typing_extensions import override

from netcomm_env.config import Config
from netcomm_env.core.arrays import Array
from netcomm_env.core.options import Options, option
from netcomm_env.rounds import NUMBER, Rounds
from netcomm_env.simulation import Simulation
from netcomm_env.society.contacts import NO_MATCHINGS, meetings_of


class Meetings(Simulation):
    """What is behind the AEC, Parallel and Gymnasium views. With `focus`, only that agent's rounds are played."""

    pair: tuple[str, str]
    """The names of the round's two players."""
    infos: dict[str, dict[str, float]]
    """For each agent: its present or last `partner` (a node, or -1), how many newcomers have taken its place
    (`generation`), whether it is `committed`, and the game's own `infos` of its last round. All are numbers."""

    def __init__(self, config: Config[Any], *, focus: int | None = None) -> None:
        super().__init__(config)
        self.names, self.focus = config.roster.names, focus
        self.in_round: dict[int, Rounds] = {}
        """For each role, the last round of which its player's `start_round` was told."""
        self._offset = config.roster.offsets[1]
        self._observations = self.game.observation_batches
        self._reported = [(name, type(value)) for name, value in self.game.infos.items()]

    @override
    def reset(self, seed: int | None) -> None:
        if not self.started:
            self._first_infos = {name: {"partner": -1, **self.game.infos} for name in self.names}
            self._standing = np.full((2, len(self.names)), -1)
        self.infos = self._first_infos.copy()  # An episode may be one round, so nothing is made anew for each agent.
        self.in_episode: set[str] = set()
        """The agents with a `start_episode` that have been told of this episode."""
        super().reset(seed)
        self._note_standing()

    def act(self, action: Any) -> Array | None:
        """Check and play the acting agent's action. Return what it paid each of the round's players, or None."""
        return self.step(self._actions[self.side].checked_one(action))

    def observe_acting(self) -> Any:
        """Return what the acting agent sees, as a new object."""
        return self._observations[self.side].member(self.game.observe(self.turn, self.rounds), 0)

    def observe(self, agent: int) -> Any:
        """Return what any agent sees, as a new object."""
        for side in (self.side, 1 - self.side):
            if self.names[agent] == self.pair[side]:
                return self._observations[side].member(self._observe_players(side), 0)
        side = self.config.side_of(agent)
        seen = self.game.observe_idle(self.game.roles[side], self.memory, np.array([agent]))
        return self._observations[side].member(seen, 0)

    def observe_all(self) -> list[Any]:
        """Return every agent's observation in the Parallel view, with the game's cues."""
        game, nodes = self.game, self.rounds.players
        seats = np.arange(len(self.names)).reshape(-1, self.config.n_agents)
        seen = [
            batches.packed(game.observe_idle(role, self.memory, own))
            for role, own, batches in zip(game.roles, seats, self._observations, strict=False)
        ]
        for side in range(2):
            seen[side % len(seen)][nodes[:, side]] = self._observations[side].packed(self._observe_players(side))
        if game.n_cues:
            cues = np.zeros((len(self.names), game.n_cues), seen[0].dtype)
            cues[self.rounds.seats.T] = game.cues(self.turn, self.rounds)
            seen = [np.hstack([batch, cues[own]]) for batch, own in zip(seen, seats, strict=True)]
        each = zip(seen, self._observations, strict=False)
        return [row for batch, own in each for row in own.members(batch)]

    def _observe_players(self, side: int) -> Any:
        if side == self.side and not (self.over and self.terminates):
            return self.observations()
        return self.game.observe_waiting(self.game.roles[side], self.turn, self.rounds)

    @override
    def _start_population(self, seed: int | None) -> None:
        super()._start_population(seed)
        self._searched = 0

    @override
    def _follow_schedule(self) -> None:
        super()._follow_schedule()
        self._note_standing()

    def _note_standing(self) -> None:
        standing = np.array([self.generations, self.committed])
        changed = np.flatnonzero((standing != self._standing).any(axis=0))
        for agent, generation, committed in zip(changed.tolist(), *standing[:, changed].tolist(), strict=True):
            for infos in (self.infos, self._first_infos):
                name = self.names[agent]
                infos[name] = {**infos[name], "generation": generation, "committed": committed}
        self._standing = standing

    @override
    def _pairs_ahead(self) -> Array:
        if self.focus is None:
            return super()._pairs_ahead()
        side, node = divmod(self.focus, self.config.n_agents)
        sides = [0, 1] if self.game.one_agent_per_node else [side]
        pairs, self._searched = self.society.pairer.pairs_with(node, sides, self._searched)
        return pairs[:, None]

    @override
    def _announce(self, rounds: Rounds) -> None:
        names, infos = self.names, self.infos
        self._pairs: list[tuple[str, str]] = []
        for first, second, _, _ in rounds.index.tolist():
            one, other = self.pair = names[first], names[second + self._offset]
            self._pairs.append(self.pair)
            # New dicts, since a user may have kept the old ones.
            info = infos[one] = infos[one].copy()
            info["partner"] = second
            info = infos[other] = infos[other].copy()
            info["partner"] = first

    @override
    def _report(self, rounds: Rounds) -> None:
        infos = self.infos
        for name, kind in self._reported:
            for row, pair in enumerate(self._pairs):
                value = kind(rounds.columns[name].item(row))
                for agent in pair:
                    info = infos[agent] = infos[agent].copy()
                    info[name] = value


@dataclass(frozen=True)
class SimultaneousOptions(Options):
    """How all pairs play at once."""

    sit_out: float = option(0.05, "Chance that a pair sits a round out, so that rounds are no clock.", low=0, high=0.9)
    continuing: bool = option(False, "Play on for max_cycles rounds, rather than terminate after each.")


class SimultaneousMeetings(Meetings):
    """All pairs of a random matching play their rounds at once. `rounds` has a row for each pair."""

    def __init__(self, config: Config[Any], options: SimultaneousOptions) -> None:
        if config.meeting.pairing:
            raise ValueError("the simultaneous form draws its own matching along the graph's edges: leave pairing out")
        if meetings_of(config.topology) is not None:
            raise ValueError(NO_MATCHINGS)
        super().__init__(config)
        self._sit_out = options.sit_out
        if not options.continuing:
            self.max_cycles, self.terminates, self.runs_on = 1, True, True
        last_start = (self.max_cycles - 1) * max(1, config.n_agents // 2)
        if not self.runs_on and config.events and (when := config.events[-1].round) > last_start:
            raise ValueError(
                f"the event at round {when:,} would never happen, since an episode's last matching begins "
                f"by round {last_start:,}: raise max_cycles"
            )

    @override
    def _new_rounds(self) -> Rounds:
        index = self._index(self.society.pairer.matching(self.round, self._sit_out)[:, None])[:, 0]
        return Rounds(index, self._deals.of_rounds(index[:, NUMBER]) if self._deals else {}, self.memory, self.keys)
