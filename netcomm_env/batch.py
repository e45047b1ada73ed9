"""The state of a batch of networked games. The views and the compiled trainer move it on."""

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
        self.society = Society(config.topology, config.meeting, n_games)

    @override
    def reset(self, seed: int | None) -> None:
        self.society.reset(seed)
        self.keys = np.array(self.society.keys(Stream.CHANNEL))
        self.seats = empty_seats(self.rules, self.n_games * self.config.n_agents)
        self.records = np.zeros(self.n_games, ROUND)  # The round at play, in each game.
        self.round = 0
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

    def snapshot(self) -> dict[str, Array]:
        """Return the state between two rounds, less what follows from the seed."""
        return {"round": np.array(self.round), **self.seats._asdict()}

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        """Go on from `snapshot`, after a reset with the seed that it was played with."""
        self.round = int(snapshot["round"])
        for name, array in self.seats._asdict().items():
            array[...] = snapshot[name]
