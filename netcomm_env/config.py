"""The options of the networked game."""

from dataclasses import dataclass
from typing import Any, ClassVar

from typing_extensions import override

from netcomm_env.core.options import Options, look_up, option, refuse_unknown
from netcomm_env.graphs import check_weights
from netcomm_env.rules import Rules
from netcomm_env.schedule import Event, read_schedule
from netcomm_env.topology import TOPOLOGIES, Given, Topology

MAX_SYMBOLS = 256
MAX_CELLS = 50_000_000
"""Limit on agents x messages x actions, the size of the table behind the metrics."""


@dataclass(frozen=True)
class MeetingOptions(Options):
    """Who meets whom, on any kind of graph."""

    weighted: bool = option(False, "Choose listeners in proportion to the edges' weight.")
    graph_seed: int | None = option(None, "Pin a random graph, whatever the seed of the game.", low=0)
    pairing: Any = option(None, "Your own sampler: (graph, generator, count) -> (speakers, listeners).")

    @override
    def check(self) -> None:
        if self.pairing is not None and not callable(self.pairing):
            raise ValueError(f"pairing must be a function of (graph, generator, count), not {self.pairing!r}")
        if self.pairing is not None and self.weighted:
            raise ValueError("weighted has no effect on your own pairing: read the weights in the sampler")

    def check_on(self, topology: Topology) -> None:
        """Refuse a user's graph that these options make unplayable."""
        if self.weighted and isinstance(topology, Given):
            check_weights(topology.graph)


@dataclass(frozen=True)
class GameOptions(Options):
    """The rules."""

    n_actions: int = option(4, "Number of actions.", low=1, high=MAX_SYMBOLS)
    n_messages: int = option(4, "Number of messages.", low=1, high=MAX_SYMBOLS)
    history: int = option(100, "Actions that the overuse penalty looks back on.", low=1, high=10_000)
    coordination_reward: float = option(1.0, "Reward for matching actions.", low=-1e6, high=1e6)
    penalty_weight: float = option(1.0, "Weight of the overuse penalty.", low=0, high=1e6)
    message_noise: float = option(0.0, "Chance that the listener hears a random message.", low=0, high=1)
    max_cycles: int = option(120_000, "Rounds until truncation.", low=1)


@dataclass(frozen=True)
class ScheduleOptions(Options):
    """How the population changes."""

    schedule: Any = option(None, "A list of events, each with a round and graph, replace, commit or release.")


@dataclass(frozen=True)
class Config:
    """Everything that defines one environment."""

    DEFAULT_ROUNDS: ClassVar[int] = GameOptions.max_cycles
    id: str
    topology: Topology
    meeting: MeetingOptions
    game: GameOptions
    events: tuple[Event, ...]

    @staticmethod
    def option_classes(id: str) -> tuple[type[Options], ...]:
        """Return the classes that hold the options of `id`."""
        return look_up("environment", id, TOPOLOGIES), MeetingOptions, GameOptions, ScheduleOptions

    @classmethod
    def of(cls, id: str, /, **options: Any) -> "Config":
        """Check `options` and return the configuration."""
        refuse_unknown(options, [name for part in cls.option_classes(id) for name in part.names()], id)
        topology, meeting, game = TOPOLOGIES[id].take(options), MeetingOptions.take(options), GameOptions.take(options)
        meeting.check_on(topology)
        sizes = {"rounds": game.max_cycles, "n_messages": game.n_messages, "n_actions": game.n_actions}
        events = read_schedule(options.get("schedule"), topology, weighted=meeting.weighted, **sizes)
        config = cls(id, topology, meeting, game, events)
        check_cells(config.n_agents, config.game.n_messages, config.game.n_actions)
        return config

    @property
    def n_agents(self) -> int:
        """The number of agents."""
        return self.topology.size

    @property
    def observation_size(self) -> int:
        """The length of an observation."""
        return 1 + self.game.n_messages + self.game.n_actions

    @property
    def rules(self) -> Rules:
        """The options that the rules depend on."""
        return Rules(*(getattr(self.game, name) for name in Rules._fields))

    def settings(self) -> dict[str, Any]:
        """Return every option by name."""
        schedule = [event.as_dict() for event in self.events] or None
        return {**self.topology.as_dict(), **self.meeting.as_dict(), **self.game.as_dict(), "schedule": schedule}


def check_cells(n_agents: int, n_messages: int, n_actions: int) -> None:
    """Refuse sizes whose metrics would not fit in memory."""
    if (cells := n_agents * n_messages * n_actions) > MAX_CELLS:
        raise ValueError(f"agents x n_messages x n_actions is {cells:,}, and the limit is {MAX_CELLS:,}")
