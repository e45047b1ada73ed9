"""What the views of a game have in common."""

from typing import Any

from netcomm_env.core.arrays import Array
from netcomm_env.core.game import Game, Space, TurnGame
from netcomm_env.core.options import checked, unknown
from netcomm_env.core.rendering import RENDER_FPS, RENDER_MODES, Viewer


class TurnView:
    """An environment that shows one `TurnGame`."""

    def __init__(self, game: TurnGame, render_mode: str | None) -> None:
        self.game = game
        self.viewer = Viewer(game, render_mode)
        self.render_mode = render_mode
        self.metadata: dict[str, Any] = {
            "name": game.id,
            "render_modes": RENDER_MODES,
            "render_fps": RENDER_FPS,
            "is_parallelizable": False,
        }

    @property
    def games(self) -> list[Game]:
        """The games behind this view, where wrappers attach."""
        return [self.game]

    @property
    def graph(self) -> Any:
        """The social network, as a frozen NetworkX graph on nodes 0..n-1."""
        return self.game.graph  # type: ignore[attr-defined]

    @property
    def max_cycles(self) -> int:
        """Rounds in an episode."""
        return self.game.max_cycles

    @max_cycles.setter
    def max_cycles(self, rounds: int) -> None:
        self.game.max_cycles = checked("max_cycles", rounds, int, low=1)

    def render(self, *_: Any) -> Any:
        """Render in the environment's `render_mode`. RLlib passes an argument, which is ignored."""
        return self.viewer.render()

    def close(self) -> None:
        """Close the window, if there is one."""
        self.viewer.close()


class MultiAgentView(TurnView):
    """What the two PettingZoo views share: agents by name, their spaces, and the global state."""

    def __init__(self, game: TurnGame, render_mode: str | None = None) -> None:
        super().__init__(game, render_mode)
        self.possible_agents = list(game.names)
        self.agents: list[str] = []
        self.state_space = game.state_space
        self._numbers = {name: number for number, name in enumerate(game.names)}
        # Each agent has spaces of its own, so that each can be seeded. They are made when asked for.
        self._observation_spaces: dict[str, Space] = {}
        self._action_spaces: dict[str, Space] = {}

    def observation_space(self, agent: str) -> Space:
        """Return the observation space of `agent`, the same object at every call."""
        if agent not in self._observation_spaces:
            self._observation_spaces[agent] = self._new_observation_space(self._number(agent))
        return self._observation_spaces[agent]

    def action_space(self, agent: str) -> Space:
        """Return the action space of `agent`, the same object at every call."""
        if agent not in self._action_spaces:
            self._action_spaces[agent] = self.game.action_space(self._number(agent))
        return self._action_spaces[agent]

    def state(self) -> Array:
        """Return the global state, a member of `state_space`."""
        self.game.require_started()
        return self.game.state()

    def _new_observation_space(self, agent: int) -> Space:
        return self.game.observation_space(agent)

    def _number(self, agent: str) -> int:
        try:
            return self._numbers[agent]
        except KeyError:
            raise ValueError(unknown("agent", agent, self.possible_agents[:20])) from None
