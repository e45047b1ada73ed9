"""The state of a batch of networked games. The views and the compiled trainer move it on."""

import itertools
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from typing_extensions import override

from netcomm_env.config import Config
from netcomm_env.core.arrays import Array
from netcomm_env.core.game import Game
from netcomm_env.core.streams import Stream
from netcomm_env.recorder import RoundRecorder
from netcomm_env.rules import ROUND, empty_seats
from netcomm_env.society import Society

MAX_STATE_BYTES = 2 * 10**9


class Batch(Game):
    """`n_games` games with the same options, all in the same round."""

    def __init__(self, config: Config, n_games: int = 1) -> None:
        super().__init__()
        self.id, self.config, self.n_games, self.rules = config.id, config, n_games, config.rules
        self.max_cycles = config.game.max_cycles
        size = n_games * config.n_agents * (self.rules.history + 4 * self.rules.n_actions + 8)
        if size > MAX_STATE_BYTES:
            raise ValueError(
                f"the agents' histories would take {size / 1e9:,.1f} GB, and the limit is "
                f"{MAX_STATE_BYTES / 1e9:.0f} GB: use fewer games or agents, or a shorter history"
            )
        later = [event.graph for event in config.events if event.graph]
        self.society = Society(config.topology, config.meeting, n_games, later)

    @override
    def reset(self, seed: int | None) -> None:
        self.society.reset(seed)
        self.keys = np.array(self.society.keys(Stream.CHANNEL))
        self.seats = empty_seats(self.rules, self.n_games, self.config.n_agents)
        self.records = np.zeros(self.n_games, ROUND)  # The round at play, in each game.
        self.round = self._events_done = 0
        self.generations = np.zeros(self.config.n_agents, int)  # How often each agent has been replaced.
        self.follow_schedule()
        self.started = True
        if seed is not None:
            for recorder in self.recorders:
                recorder.clear()

    @override
    def new_recorder(self, **options: Any) -> RoundRecorder:
        return RoundRecorder(self.config, self.society, **options)

    @override
    def settings(self) -> dict[str, Any]:
        return self.config.settings()

    @property
    def next_change(self) -> int:
        """The round before which the schedule's next event comes; a huge number if there is none."""
        events = self.config.events
        return events[self._events_done].round if self._events_done < len(events) else sys.maxsize

    @property
    def newcomers(self) -> list[int]:
        """The agents that were replaced just before this round."""
        done = (self.config.events[index] for index in reversed(range(self._events_done)))
        latest = itertools.takewhile(lambda event: event.round == self.round, done)
        return sorted({agent for event in latest for agent in event.replace})

    def follow_schedule(self) -> None:
        """Carry out the events that are due. Call it when `round` has moved on."""
        while self.next_change <= self.round:
            event = self.config.events[self._events_done]
            self._events_done += 1
            if event.graph:
                self.society.enter(self.society.era + 1)
            self.generations[list(event.replace)] += 1
            for history in (self.seats.recent, self.seats.counts, self.seats.played):
                history.reshape(self.n_games, self.config.n_agents, -1)[:, list(event.replace)] = 0
            self.seats.codes[[*event.replace, *event.release]] = -1
            if event.commit:
                self.seats.codes[list(event.commit)] = event.code

    def snapshot(self) -> dict[str, Array]:
        """Return the state between two rounds, less what follows from the seed."""
        return {"round": np.array(self.round), **self.seats._asdict()}

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        """Go on from `snapshot`, after a reset with the seed that it was played with."""
        self.round = int(snapshot["round"])
        self.follow_schedule()
        for name, array in self.seats._asdict().items():
            array[...] = snapshot[name]
