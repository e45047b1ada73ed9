"""The codebook as a baseline."""

from collections.abc import Mapping
from typing import Any

from typing_extensions import override

from baselines.agent import PlayOnly, Seat
from baselines.pattern.trainer import PatternTrainer
from netcomm_env.core import streams
from netcomm_env.core.arrays import Array
from pattern_env.policies import Codebook


class CodebookPlayer(PlayOnly):
    """One side of a codebook."""

    def __init__(self, seat: Seat, options: Any) -> None:
        self._seat = seat

    @override
    def act(self, observation: Array) -> Any:
        return self._side.act(observation)

    def act_batch(self, observations: Array) -> Array:
        """Return an action for each row."""
        return self._side.act_batch(observations)

    def state(self) -> dict[str, Array]:
        """Return the codebook."""
        return {"stages": self._stages}

    @override
    def restore(self, state: Mapping[str, Array]) -> None:
        self._stages = state["stages"]
        codebook = Codebook(self._seat.config, self._stages)
        self._side = codebook.describer if self._seat.name.startswith("describer") else codebook.drawer


class CodebookTrainer(PatternTrainer):
    """Fits one codebook for everyone. No round is played."""

    @override
    def advance(self, until: int) -> None:
        codebook = Codebook.fit(self.config, streams.generator(self.plan.seed, streams.Stream.LEARNERS))
        for agent in self.agents.values():
            if isinstance(agent, CodebookPlayer):
                agent.restore({"stages": codebook.stages})
        self.position = self.plan.rounds
