"""The scripted English pair as a baseline."""

from collections.abc import Mapping
from typing import Any

from typing_extensions import override

from baselines.agent import PlayOnly, Seat
from baselines.pattern.trainer import PatternTrainer
from netcomm_env.core.arrays import Array
from pattern_env.policies import English

_REMEMBERED = 4096


class EnglishPlayer(PlayOnly):
    """One side of the pair. A summary plays the test set more than once, so descriptions are remembered."""

    def __init__(self, seat: Seat, options: Any) -> None:
        self._pair = English(seat.config)
        self._described: dict[bytes, str] = {}

    @override
    def act(self, observation: Array | str) -> Any:
        if isinstance(observation, str):
            return self._pair.drawer(observation)
        if len(self._described) > _REMEMBERED:
            self._described.clear()
        if (key := observation.tobytes()) not in self._described:
            self._described[key] = self._pair.describer(observation)
        return self._described[key]

    def state(self) -> dict[str, Array]:
        """Return nothing: there are no weights."""
        return {}

    @override
    def restore(self, state: Mapping[str, Array]) -> None:
        """Stay as scripted."""


class EnglishTrainer(PatternTrainer):
    """Nothing is learned."""

    @override
    def advance(self, until: int) -> None:
        self.position = self.plan.rounds
