"""`Config`: a game, the society that plays it and its schedule, checked together."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, Self, TypeVar

from netcomm_env import registry
from netcomm_env.contract import check_form
from netcomm_env.core.options import Options, option, refuse_unknown
from netcomm_env.game import Game
from netcomm_env.society.pairing import MeetingOptions
from netcomm_env.society.roster import Roster
from netcomm_env.society.schedule import Event, read_schedule
from netcomm_env.society.topology import OneNode, Topology, TwoNodes

G_co = TypeVar("G_co", bound=Game, covariant=True)


@dataclass(frozen=True)
class ScheduleOptions(Options):
    """How the population changes."""

    schedule: Any = option(None, "A list of events, each with a round and graph, replace, commit or release.")


@dataclass(frozen=True)
class Config(Generic[G_co]):
    """Everything that defines one environment."""

    id: str
    game: G_co
    topology: Topology
    meeting: MeetingOptions = field(default_factory=MeetingOptions)
    events: tuple[Event, ...] = ()
    is_endless: bool = False
    """Whether an episode that would be truncated goes on instead, as in a run and its tests."""

    @staticmethod
    def option_classes(id: str) -> tuple[type[Options], ...]:
        """Return the classes that hold the options of `id`."""
        game, topology = registry.find(id)[1]
        return *((topology, MeetingOptions) if topology else ()), game, ScheduleOptions

    @classmethod
    def of(cls, id: str, /, **options: Any) -> "Config[Any]":
        """Check `options` and return the configuration."""
        id, entry = registry.find(id)
        names = [name for part in cls.option_classes(id) for name in part.names()]
        if len(set(names)) < len(names):
            raise ValueError(f"{id} has two options called {max(names, key=names.count)!r}: rename the game's")
        refuse_unknown(options, names, id)
        game = entry.game.take(options)
        check_form(game)
        config: Config[Any] = Config.for_pair(game, id)
        if entry.topology:
            config = replace(config, topology=entry.topology.take(options), meeting=MeetingOptions.take(options))
            config.meeting.check_on(config.topology, one_agent_per_node=game.one_agent_per_node)
        game = game.for_population(config.n_agents)
        events = read_schedule(
            options.get("schedule"),
            config.topology,
            config.roster,
            rounds=None if game.terminates else game.max_cycles,
            checked_code=game.checked_code,
            weighted=config.meeting.weighted,
        )
        if not entry.topology and any(event.graph for event in events):
            raise ValueError(f"{id} is one fixed pair, so its schedule cannot change a graph")
        return replace(config, game=game, events=events)

    @staticmethod
    def for_pair(game: Game, id: str = "pair") -> "Config[Any]":
        """Return the configuration in which one fixed pair plays `game`."""
        return Config(id, game, TwoNodes() if game.one_agent_per_node else OneNode())

    @property
    def n_agents(self) -> int:
        """The number of nodes. Unless the game has `one_agent_per_node`, each is an agent for each role."""
        return self.topology.size

    @property
    def has_graph(self) -> bool:
        """Whether a population plays, rather than one fixed pair."""
        return not isinstance(self.topology, OneNode | TwoNodes)

    @cached_property
    def roster(self) -> Roster:
        """The agents' names and numbers."""
        return Roster(self.n_agents, ("agent",) if self.game.one_agent_per_node else self.game.roles)

    def side_of(self, agent: int) -> int:
        """Return the place in `game.roles` of a role that this agent plays."""
        return agent // self.n_agents

    def changed(self, **options: Any) -> Self:
        """Return this configuration with other values of some of the game's options."""
        return replace(self, game=self.game.changed(**options))

    def settings(self) -> dict[str, Any]:
        """Return every option by name."""
        society = {**self.topology.as_dict(), **self.meeting.as_dict()} if self.has_graph else {}
        schedule = [event.as_dict(self.roster) for event in self.events] or None
        return {**society, **self.game.as_dict(), "schedule": schedule}
