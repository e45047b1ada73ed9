"""The options of the networked game."""

from dataclasses import dataclass
from typing import Any, ClassVar

from typing_extensions import override

from netcomm_env.core.options import Options, look_up, option, refuse_unknown
from netcomm_env.rules import Rules
from netcomm_env.topology import TOPOLOGIES, Topology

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
class Config:
    """Everything that defines one environment."""

    DEFAULT_ROUNDS: ClassVar[int] = GameOptions.max_cycles
    id: str
    topology: Topology
    meeting: MeetingOptions
    game: GameOptions

    @staticmethod
    def option_classes(id: str) -> tuple[type[Topology], type[MeetingOptions], type[GameOptions]]:
        """Return the classes that hold the options of `id`."""
        return look_up("environment", id, TOPOLOGIES), MeetingOptions, GameOptions

    @classmethod
    def of(cls, id: str, /, **options: Any) -> "Config":
        """Check `options` and return the configuration."""
        topology, meeting, game = classes = cls.option_classes(id)
        refuse_unknown(options, [name for part in classes for name in part.names()], id)
        config = cls(id, topology.take(options), meeting.take(options), game.take(options))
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
        return {**self.topology.as_dict(), **self.meeting.as_dict(), **self.game.as_dict()}


def check_cells(n_agents: int, n_messages: int, n_actions: int) -> None:
    """Refuse sizes whose metrics would not fit in memory."""
    if (cells := n_agents * n_messages * n_actions) > MAX_CELLS:
        raise ValueError(f"agents x n_messages x n_actions is {cells:,}, and the limit is {MAX_CELLS:,}")
