"""The codebook and the English pair as baselines, and as fixed partners for other learners."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from typing_extensions import override

from baselines.agent import Seat
from baselines.runs.plan import Plan
from baselines.runs.trainer import Trainer
from netcomm_env import Transition
from netcomm_env.core import streams
from netcomm_env.core.arrays import Array
from netcomm_env.simulation import Simulation
from pattern_env.policies import Codebook, English

_REMEMBERED = 4096


class CodebookPlayer:
    """One side of a codebook. Unless it is given one, it fits the same as every other such player."""

    explore = False

    def __init__(self, seat: Seat, options: Any) -> None:
        self._config, self._role = seat.config, seat.roles[0]

    @cached_property
    def codebook(self) -> Codebook:
        """The codebook that it plays by."""
        return Codebook.fit(self._config)

    def act(self, observation: Array) -> Any:
        """Return the action for one observation."""
        return self.act_batch(observation[None])[0]

    def act_batch(self, observations: Array) -> Any:
        """Return an action for each row."""
        return getattr(self.codebook, self._role).act_batch(observations)

    def learn(self, transition: Transition) -> None:
        """Stay as fitted."""

    def state(self) -> dict[str, Array]:
        """Return the codebook."""
        return {"stages": self.codebook.stages}

    def restore(self, state: Mapping[str, Array]) -> None:
        """Take on a codebook."""
        self.codebook = Codebook(self._config, state["stages"])


class EnglishPlayer:
    """One side of the pair. A summary plays the test set more than once, so descriptions are remembered."""

    explore = False

    def __init__(self, seat: Seat, options: Any) -> None:
        self._pair = English(seat.config)
        self._described: dict[bytes, str] = {}

    def act(self, observation: Array | str) -> Any:
        """Return words for a pattern, or heights for words."""
        if isinstance(observation, str):
            return self._pair.drawer(observation)
        if len(self._described) > _REMEMBERED:
            self._described.clear()
        if (key := observation.tobytes()) not in self._described:
            self._described[key] = self._pair.describer(observation)
        return self._described[key]

    def learn(self, transition: Transition) -> None:
        """Stay as scripted."""

    def state(self) -> dict[str, Array]:
        """Return nothing: there are no weights."""
        return {}

    def restore(self, state: Mapping[str, Array]) -> None:
        """Stay as scripted."""


class ScriptedTrainer(Trainer):
    """Seats the players. No round is played."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self.simulation = Simulation(self.config)
        self.simulation.reset(plan.seed)
        self.agents = {}
        self.seats = list(plan.seats(self.agents))
        for seat in self.seats:
            self.agents[seat.name] = plan.make_agent(seat)

    @override
    def advance(self, until: int) -> None:
        self.position = self.plan.rounds
        self.simulation.skip_to(self.position)


class CodebookTrainer(ScriptedTrainer):
    """Fits one codebook for everyone, from the run's seed."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        codebook = Codebook.fit(self.config, streams.generator(plan.seed, streams.Stream.LEARNERS))
        for agent in self.agents.values():
            if isinstance(agent, CodebookPlayer):
                agent.codebook = codebook
