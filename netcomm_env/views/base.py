"""What the views of a game have in common."""

import copy
from collections.abc import Iterator
from functools import cached_property
from typing import Any, Generic, TypeVar

import networkx as nx
from gymnasium.spaces import Dict, Text

from netcomm_env.config import Config
from netcomm_env.core.arrays import Array
from netcomm_env.core.options import checked, unknown
from netcomm_env.core.spaces import MASK, Space
from netcomm_env.game import Game
from netcomm_env.simulation import Simulation
from netcomm_env.views.meetings import Meetings
from netcomm_env.views.rendering import METADATA, Viewer

S = TypeVar("S", bound=Simulation)
_CHECKERS = ("OrderEnforcing", "PassiveEnvChecker")
"""Wrappers that `gymnasium.make` adds, and that change nothing."""


class View(Generic[S]):
    """An environment that shows one simulation."""

    def __init__(self, simulation: S, render_mode: str | None) -> None:
        self.simulation = simulation
        self.viewer = Viewer(simulation, render_mode)
        self.render_mode = render_mode
        self.metadata: dict[str, Any] = {"name": simulation.config.id, "is_parallelizable": False, **METADATA}

    @property
    def config(self) -> Config[Any]:
        """The game, its society and its schedule."""
        return self.simulation.config

    @property
    def game(self) -> Game:
        """The rules, with their options."""
        return self.simulation.game

    @property
    def graph(self) -> nx.Graph:
        """The social network, as a frozen NetworkX graph on nodes 0..n-1."""
        if not self.config.has_graph:
            raise AttributeError(f"{self.config.id} has one pair of agents and no graph")
        return self.simulation.graph

    @property
    def max_cycles(self) -> int:
        """Rounds in an episode."""
        return self.simulation.max_cycles

    @max_cycles.setter
    def max_cycles(self, rounds: int) -> None:
        self.simulation.max_cycles = checked("max_cycles", rounds, int, low=1)

    def render(self, *_: Any) -> Any:
        """Render in the environment's `render_mode`. RLlib passes an argument, which is ignored."""
        return self.viewer.render()

    def close(self, **_: Any) -> None:
        """Close the window, if there is one."""
        self.viewer.close()


class MultiAgentView(View[Meetings]):
    """What the two PettingZoo views share: agents by name, their spaces, and the global state."""

    def __init__(self, simulation: Meetings, render_mode: str | None = None) -> None:
        super().__init__(simulation, render_mode)
        self.possible_agents = list(simulation.names)
        self.agents: list[str] = []
        self._numbers = {name: number for number, name in enumerate(simulation.names)}
        # Each agent has spaces of its own, so that each can be seeded. They are made when asked for.
        self._observation_spaces: dict[str, Space] = {}
        self._action_spaces: dict[str, Space] = {}

    def observation_space(self, agent: str) -> Space:
        """Return the observation space of `agent`, the same object at every call."""
        if agent not in self._observation_spaces:
            self._observation_spaces[agent] = self._new_observation_space(self._role(agent))
        return self._observation_spaces[agent]

    def action_space(self, agent: str) -> Space:
        """Return the action space of `agent`, the same object at every call."""
        if agent not in self._action_spaces:
            self._action_spaces[agent] = self.game.action_space(self._role(agent))
        return self._action_spaces[agent]

    @cached_property
    def state_space(self) -> Space:
        """The space of `state`."""
        return self.game.state_space(self.config.n_agents)

    def state(self) -> Array:
        """Return the global state, a member of `state_space`."""
        self.simulation.require_started()
        return self.game.state(self.simulation.scene())

    def _new_observation_space(self, role: str) -> Space:
        return observed_space(self.game, role)

    def _role(self, agent: str) -> str:
        return self.game.roles[self.config.side_of(self._number(agent))]

    def _number(self, agent: str) -> int:
        try:
            return self._numbers[agent]
        except KeyError:
            raise ValueError(unknown("agent", agent, self.possible_agents[:20])) from None


def observed_space(game: Game, role: str) -> Space:
    """Return the space of all that a role is shown. An agent that waits, or is muted, sees an empty text."""
    space = game.observation_space(role)
    if isinstance(space, Text):
        space = copy.copy(space)
        space.min_length = 0
    if isinstance(space, Dict) and (masks := game.mask_batches[game.roles.index(role)]):
        space = Dict([(key, copy.deepcopy(masks.shown) if key == MASK else part) for key, part in space.items()])
    return space


def simulation_of(env: Any, view: type = object) -> Meetings:
    """Return the simulation behind `env`, or raise a ValueError unless it is one game in this kind of `view`."""
    simulation = getattr(getattr(env, "unwrapped", None), "simulation", None)
    if not isinstance(simulation, Meetings) or not isinstance(env, view):
        raise ValueError(f"this needs an environment from netcomm_env.make(), not the {type(env).__name__} {env}")
    return simulation


def is_wrapped(env: Any) -> bool:
    """Return whether anything other than a monitor stands between `env` and its game."""
    return any("monitor" not in vars(layer) and type(layer).__name__ not in _CHECKERS for layer in layers_of(env))


def layers_of(env: Any) -> Iterator[Any]:
    """Yield the wrappers around an environment, from the outside in."""
    while env is not None and "simulation" not in vars(env) and env is not env.unwrapped:
        yield env
        env = vars(env).get("env", vars(env).get("venv"))
