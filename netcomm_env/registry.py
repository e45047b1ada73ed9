"""The IDs: every registered game, on every registered topology."""

import inspect
import re
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module, metadata
from typing import NamedTuple, TypeVar

import gymnasium
import pettingzoo

from netcomm_env.core.options import look_up
from netcomm_env.game import Game
from netcomm_env.society.topology import TOPOLOGIES, Topology

T = TypeVar("T")
NAMESPACE = "netcomm"
_FACTORIES = "netcomm_env.factories"


class Entry(NamedTuple):
    """What an ID stands for."""

    game: type[Game]
    topology: type[Topology] | None
    """None for one fixed pair."""


_games: dict[tuple[str, int], tuple[type[Game], bool]] = {}
_entries: dict[str, Entry] = {}


def register(name: str, game: type[Game], *, version: int = 0, on_graphs: bool = True) -> None:
    """Give a game its IDs: `name-v0` for one fixed pair, and `name-ring-v0` and so on for every topology.

    They work with `make` and its siblings and `baselines.train`, and as `netcomm/name-v0` in PettingZoo and
    Gymnasium. Raise `version` when the game's behaviour changes. `on_graphs=False` leaves only the pair.
    """
    if not (isinstance(game, type) and issubclass(game, Game)):
        raise ValueError(f"register takes a subclass of netcomm_env.Game, not {game!r}")
    _check_name(name or "unnamed")
    _add(dict(_ids(name, version, game, on_graphs, TOPOLOGIES)))
    _games[name, version] = game, on_graphs


def register_topology(name: str, topology: type[Topology]) -> None:
    """Add a kind of graph. Every game, earlier or later, gets an ID on it, and a schedule can name it `name-v0`."""
    if not (isinstance(topology, type) and issubclass(topology, Topology)):
        raise ValueError(f"register_topology takes a subclass of netcomm_env.Topology, not {topology!r}")
    _check_name(name)
    added = {f"{name}-v0": topology}
    _add({id: entry for key, game in _games.items() for id, entry in _ids(*key, *game, added) if entry.topology})
    TOPOLOGIES.update(added)


def find(id: str) -> tuple[str, Entry]:
    """Return an ID without its module, and its entry. `module:ID` imports the module first."""
    id = imported(id, "environment")
    if not isinstance(id, str) or id not in _entries:
        load_plugins("netcomm.games")
    try:
        return id, look_up("environment", id, _entries, "netcomm list")
    except ValueError as error:
        raise ValueError(f"{error}. For a game of your own, import its module or write module:ID") from None


def entries() -> Mapping[str, Entry]:
    """Return every ID, those of installed packages included."""
    load_plugins("netcomm.games")
    return _entries


def id_patterns() -> dict[type[Game], list[str]]:
    """Return each game's IDs in brief, with GRAPH for the name of any topology."""
    load_plugins("netcomm.games")
    found: dict[type[Game], list[str]] = {}
    for key, (game, on_graphs) in _games.items():
        found.setdefault(game, []).extend(id for id, _ in _ids(*key, game, on_graphs, {"GRAPH": Topology}))
    return found


def imported(name: T, what: str) -> T:
    """Return `name` without its `module:`, once that module has been imported."""
    if not isinstance(name, str) or ":" not in name:
        return name
    module, _, rest = name.partition(":")
    try:
        import_module(module)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise  # The module is there, and it is one of its own imports that failed.
        raise ValueError(f"{what} {name!r} cannot be imported: {error}") from None
    return rest  # type: ignore[return-value]


@cache
def load_plugins(group: str) -> None:
    """Import the modules that installed packages list under an entry point. They register on import."""
    for entry_point in metadata.entry_points(group=group):
        entry_point.load()


def first_line(thing: object) -> str:
    """Return the first line of the object's own docstring."""
    return inspect.cleandoc(thing.__doc__ or "").partition("\n")[0]


def same_definition(first: object, second: object) -> bool:
    """Return whether two classes or functions have one name, as when a notebook's cell is run again."""
    return getattr(first, "__qualname__", first) == getattr(second, "__qualname__", second) and (
        first.__module__ == second.__module__ or "__main__" in (first.__module__, second.__module__)
    )


def _check_name(name: str) -> None:
    if not isinstance(name, str) or not re.fullmatch(r"\w+(-\w+)*", name) or re.search(r"-v\d+$", name):
        raise ValueError(f"a name is words joined by hyphens, with no version, such as 'my-game', not {name!r}")


def _ids(
    name: str, version: int, game: type[Game], on_graphs: bool, topologies: Mapping[str, type[Topology]]
) -> Iterator[tuple[str, Entry]]:
    if name:  # The coordination game has none: its IDs are the topologies' own.
        yield f"{name}-v{version}", Entry(game, None)
    for id, topology in topologies.items() if on_graphs else ():
        yield f"{name}-{id.removesuffix('-v0')}-v{version}".removeprefix("-"), Entry(game, topology)


def _add(added: Mapping[str, Entry]) -> None:
    for id in added.keys() & _entries.keys():
        if not all(
            old is new or (old and new and same_definition(old, new))
            for old, new in zip(_entries[id], added[id], strict=True)
        ):
            raise ValueError(f"the ID {id} is taken, by {_entries[id].game.__name__}: choose another name or version")
    for id in [id for id in added if id not in _entries]:
        # The ID cannot be passed as `id`: Gymnasium hands these arguments back to its own `make`.
        name, arguments = f"{NAMESPACE}/{id}", {"env_id": id}
        pettingzoo.register("aec", name, f"{_FACTORIES}:aec_entry", kwargs=arguments)
        pettingzoo.register("parallel", name, f"{_FACTORIES}:parallel_entry", kwargs=arguments)
        vector = f"{_FACTORIES}:vector_entry"
        gymnasium.register(name, f"{_FACTORIES}:gym_entry", vector_entry_point=vector, kwargs=arguments)
    _entries.update(added)
