"""`Config`: a game, the society that plays it and its schedule, checked together."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pkgutil import resolve_name
from typing import Any, Generic, Self, TypeVar

from typing_extensions import override

from netcomm_env import registry
from netcomm_env.contract import check_form
from netcomm_env.core.options import Options, look_up, option, refuse_unknown
from netcomm_env.game import Game
from netcomm_env.society.contacts import check_replay, meetings_of
from netcomm_env.society.pairing import MeetingOptions
from netcomm_env.society.roster import Roster
from netcomm_env.society.schedule import Event, read_schedule
from netcomm_env.society.ties import RULES
from netcomm_env.society.topology import OneNode, Topology, TwoNodes

G_co = TypeVar("G_co", bound=Game, covariant=True)


def imported_code(what: str, value: Any) -> Any:
    """Return the function or class that "module:name" stands for. Any other callable is returned as it is."""
    if isinstance(value, str) and ":" in value:
        registry.imported(value, what)
        try:
            value = resolve_name(value)
        except (AttributeError, ValueError) as error:
            raise ValueError(f"{what} {value!r} cannot be imported: {error}") from error
    if not callable(value):
        raise ValueError(f'{what} must be a function, or "module:name" for one, not {value!r}')
    return value


@dataclass(frozen=True)
class ScheduleOptions(Options):
    """How the population changes."""

    schedule: Any = option(None, "A list of events, each with a round and graph, replace, commit or release.")


@dataclass(frozen=True)
class RewiringOptions(Options):
    """How ties follow outcomes."""

    rewire: Any = option(
        None,
        'A rule that changes ties: drop-failed, a table such as {"rule": "drop-failed", "threshold": 0.7}, '
        "or module:function of (graph, rounds, rng).",
    )
    rewire_every: int = option(1000, "Rounds between rewirings.", low=1)

    @override
    def check(self) -> None:
        if (rule := self.rewire) is None:
            self._refuse_idle(["rewire_every"], "without rewire")
            return
        if isinstance(rule, Mapping) or (isinstance(rule, str) and ":" not in rule):
            options: dict[str, Any] = dict(rule) if isinstance(rule, Mapping) else {"rule": rule}
            kind = look_up("rule for rewire", name := options.pop("rule", next(iter(RULES))), RULES)
            refuse_unknown(options, kind.names(), name)
            rule = kind(**options)
        if isinstance(rule, type) and rule in RULES.values():
            rule = rule()
        object.__setattr__(self, "rewire", imported_code("rewire", rule))

    @override
    def as_dict(self) -> dict[str, Any]:
        """Return the values by name. A bundled rule is given as a table, which a run's folder can hold."""
        names = [name for name, kind in RULES.items() if type(self.rewire) is kind]
        return super().as_dict() | ({"rewire": {"rule": names[0], **self.rewire.as_dict()}} if names else {})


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
    rewiring: RewiringOptions = field(default_factory=RewiringOptions)

    @staticmethod
    def option_classes(id: str) -> tuple[type[Options], ...]:
        """Return the classes that hold the options of `id`."""
        game, topology = registry.find(id)[1]
        if topology is None:
            return game, ScheduleOptions
        return topology, MeetingOptions, RewiringOptions, game, ScheduleOptions

    @classmethod
    def of(cls, id: str, /, **options: Any) -> "Config[Any]":
        """Check `options` and return the configuration."""
        id, entry = registry.find(id)
        names = [name for part in cls.option_classes(id) for name in part.names()]
        if len(set(names)) < len(names):
            raise ValueError(f"{id} has two options called {max(names, key=names.count)!r}: rename your own")
        refuse_unknown(options, names, id)
        game = entry.game.take(options)
        check_form(game)
        config: Config[Any] = Config.for_pair(game, id)
        if entry.topology:
            config = replace(
                config,
                topology=entry.topology.take(options),
                meeting=MeetingOptions.take(options),
                rewiring=RewiringOptions.take(options),
            )
        events = read_schedule(
            options.get("schedule"),
            config.topology,
            config.roster,
            rounds=None if game.terminates else game.max_cycles,
            checked_code=game.for_population(config.n_agents).checked_code,
        )
        game = game.for_turnover(config.n_agents, sum(len(event.replace) for event in events))
        later, rule = [event.graph for event in events if event.graph], config.rewiring.rewire
        if not entry.topology and later:
            raise ValueError(f"{id} is one fixed pair, so its schedule cannot change a graph")
        if entry.topology:
            meeting = config.meeting.settled(
                [config.topology, *later],
                one_agent_per_node=game.one_agent_per_node,
                rewires=rule is not None,
                may_write_weights=rule is not None and type(rule) not in RULES.values(),
            )
            config = replace(config, meeting=meeting)
        if meetings_of(config.topology) is not None:
            check_replay(config.meeting, rewires=rule is not None, changes_graph=bool(later))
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

    def unchanging(self) -> Self:
        """Return this configuration with no schedule and no rewiring, as tests of frozen agents are played."""
        return replace(self, events=(), rewiring=RewiringOptions())

    def settings(self) -> dict[str, Any]:
        """Return every option by name."""
        parts = (self.topology, self.meeting, self.rewiring) if self.has_graph else ()
        society = {name: value for part in parts for name, value in part.as_dict().items()}
        schedule = [event.as_dict(self.roster, self.topology) for event in self.events] or None
        return {**society, **self.game.as_dict(), "schedule": schedule}
