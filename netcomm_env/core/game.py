"""What a game offers to the views and wrappers, so that one set of those serves both games."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import gymnasium
import numpy as np

from netcomm_env.core.arrays import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Space = gymnasium.spaces.Space[Any]


def unit_box(size: int) -> gymnasium.spaces.Box:
    """Return the space of `size` float32 values in [0, 1]."""
    return gymnasium.spaces.Box(0.0, 1.0, (size,), np.float32)


class ResetNeeded(gymnasium.error.ResetNeeded, ValueError):
    """The environment was used before its first reset, or after its end."""


class Transition(NamedTuple):
    """One agent's choice, with the reward that this very choice earned."""

    agent: str
    role: str
    partner: str
    observation: Any
    action: Any
    partner_action: Any
    reward: float


class Recorder(ABC):
    """Keeps what a batch of games has played, and measures it."""

    def __init__(self, n_games: int) -> None:
        self.n_games = n_games
        self.after_record: Callable[[], None] | None = None

    @abstractmethod
    def record(self, rounds: Array) -> None:
        """Keep one settled round of each game: a structured array of shape (n_games,)."""

    @abstractmethod
    def clear(self) -> None:
        """Forget everything."""

    @abstractmethod
    def log(self, game: int) -> dict[str, Array]:
        """Return one game's rounds as columns."""

    @abstractmethod
    def metrics(self, game: int, **options: Any) -> dict[str, float]:
        """Return one game's metrics."""

    @abstractmethod
    def pictures(self, game: int) -> dict[str, "Figure"]:
        """Return pictures of one game, by name."""


class Game(ABC):
    """A batch of independent games that move in step."""

    id: str
    n_games: int
    started = False

    def __init__(self) -> None:
        self.recorders: list[Recorder] = []

    @abstractmethod
    def reset(self, seed: int | None) -> None:
        """Start again. With a seed, game i plays the game of `seed + i`."""

    @abstractmethod
    def new_recorder(self, **options: Any) -> Recorder:
        """Return a recorder for this game. It records once it is in `recorders`."""

    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """Return every option by name."""

    def announce(self, rounds: Array) -> None:
        """Hand one settled round of each game to the recorders."""
        for recorder in self.recorders:
            recorder.record(rounds)
            if recorder.after_record:
                recorder.after_record()

    def require_started(self) -> None:
        """Raise unless the game has been reset."""
        if not self.started:
            raise ResetNeeded("the environment has not been reset: call reset() first")


class TurnGame(Game):
    """One game, played a turn at a time. Agents are numbered as in `names`."""

    names: list[str]
    acting: int
    over: bool
    terminates: bool
    """Whether the end is a termination, rather than a truncation."""
    max_cycles: int
    state_space: Space

    @abstractmethod
    def observation_space(self, agent: int) -> Space:
        """Return a new observation space for `agent`."""

    @abstractmethod
    def action_space(self, agent: int) -> Space:
        """Return a new action space for `agent`."""

    @abstractmethod
    def observe(self, agent: int) -> Any:
        """Return what `agent` sees now, as a new object."""

    @abstractmethod
    def act(self, action: Any) -> Sequence[tuple[int, float]]:
        """Play the acting agent's turn, and return (agent, reward) for each agent that it paid."""

    @abstractmethod
    def take_infos(self) -> Sequence[tuple[int, dict[str, float]]]:
        """Return (agent, info) for each agent whose info changed since the last call or reset."""

    @abstractmethod
    def state(self) -> Array:
        """Return the global state, a member of `state_space`."""

    @abstractmethod
    def text(self) -> str:
        """Describe the present state for a terminal."""

    @abstractmethod
    def draw(self, figure: "Figure") -> None:
        """Draw the present state on an empty figure."""

    def parallel_observation_space(self, agent: int) -> Space:
        """Return the observation space in the Parallel view, which may add to the AEC one."""
        return self.observation_space(agent)

    def parallel_observations(self) -> Sequence[Any]:
        """Return every agent's observation in the Parallel view."""
        return [self.observe(agent) for agent in range(len(self.names))]

    def require_live(self) -> None:
        """Raise unless a turn can be played."""
        self.require_started()
        if self.over:
            raise ResetNeeded("the game is over: call reset() to play again")
