"""The rules of the minimal agent (Baronchelli et al., 2006), over an array of its names, oldest first."""

import sys
from functools import lru_cache

import numpy as np

from baselines.learners.naming.options import MemoryOptions
from netcomm_env import Config
from netcomm_env.core.arrays import Array
from netcomm_env.core.compiling import jitable
from netcomm_env.games.naming import Naming
from netcomm_env.games.naming.rules import NO_NAME, SEVERAL
from netcomm_env.simulation import Simulation


def most_names(game: Naming, options: MemoryOptions) -> int:
    """Return how many names an agent can hold. The speaker form has no limit."""
    return options.memory if game.is_matching else sys.maxsize


def checked_names(game: Naming, names: Array) -> Array:
    """Return the names of agents from another run, unless this game lacks one of them."""
    if len(names) and not 0 <= names.min() <= names.max() < game.name_count:
        raise ValueError(f"the agents hold name {names.max():,}, and n_names is {game.name_count:,}: raise it")
    return names


def declare_names(game: Naming, simulation: Simulation, has_names: Array) -> None:
    """Tell the game which agents hold names that their rounds have not shown, so that they count only after a success.

    The speaker form would take the first name that such an agent hears for its only one, and find a false consensus.
    """
    if not game.is_matching:
        current, committed = simulation.memory["current"], np.flatnonzero(simulation.committed)
        current[(current == NO_NAME) & has_names] = SEVERAL
        current[committed[current[committed] != simulation.codes[committed].ravel()]] = SEVERAL


def inventors(config: Config[Naming]) -> Array:
    """Return the seat of the agent that may invent each name: first all agents, and then each newcomer in turn."""
    newcomers = [] if config.game.reuse_names else [agent for event in config.events for agent in event.replace]
    return np.concatenate([np.arange(config.n_agents), np.array(newcomers, int)])


def own_names(seats: Array, generations: Array) -> Array:
    """Return the name that each present agent would invent, given the `inventors` and the replacements so far."""
    names, arrived = np.empty(len(generations), int), seats[: len(generations) + generations.sum()]
    names[arrived] = np.arange(len(arrived))  # The last to take a seat counts.
    return names


@lru_cache(maxsize=4)
def invention_chances(game: Naming, n_inventors: int) -> Array:
    """Return the running chance of each name that an agent with none may say. It is empty if each has its own."""
    if game.is_matching:
        weights = 1 / np.arange(1, game.name_count + 1)
    else:
        weights = np.ones(game.name_count if game.name_count < n_inventors else 0)
    return np.asarray(weights.cumsum() / weights.sum())


@jitable
def say(names: Array, own: int, chances: Array, draw: float) -> int:
    """Return one of `names`, or else one by `invention_chances`, or else its `own`. `draw` is from [0, 1)."""
    if len(names):
        return int(names[int(draw * len(names))])
    return int(np.searchsorted(chances[:-1], draw)) if len(chances) else own


@jitable
def knows(names: Array, name: int) -> bool:
    """Return whether `name` is among `names`."""
    found = False
    for place in range(len(names)):  # With no early exit, the compiler compares many at once.
        found |= names[place] == np.int32(name)
    return found


@jitable
def take_in(slots: Array, count: int, name: int, is_known: bool, most: int) -> int:
    """Keep only `name` if it is known, and otherwise add it to the first `count` of `slots`. Return the new count."""
    if is_known:
        count = 0
    elif count == most:
        count -= 1
        for place in range(count):
            slots[place] = slots[place + 1]
    slots[count] = name
    return count + 1
